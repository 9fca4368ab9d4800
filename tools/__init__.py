"""What builds the shipped assets, and the simulator. Run each as `python -m tools.<name>`."""

import os
from importlib import import_module
from importlib.util import find_spec

os.environ.setdefault("MUJOCO_GL", "osmesa")  # needs no display; read when MuJoCo is imported

# OSMesa lends its LLVM to the whole process, and triton, which torch imports late, crashes if it binds to that.
if find_spec("triton"):
    import_module("triton")
