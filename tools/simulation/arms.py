"""Robot arms and grippers from MuJoCo Menagerie, each alone on a plain ground, to be cut out."""

from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np

from tools.simulation.camera import Rendering, capture

_ARMS = (
    "franka_emika_panda/panda.xml",
    "franka_emika_panda/panda.xml",
    "kuka_iiwa_14/iiwa14.xml",
    "ufactory_xarm7/xarm7.xml",
    "ufactory_lite6/lite6.xml",
    "trossen_wx250s/wx250s.xml",
    "trossen_vx300s/vx300s.xml",
    "unitree_z1/z1.xml",
    "robotiq_2f85/2f85.xml",
    "franka_emika_panda/hand.xml",
)


def arm_views(
    rng: np.random.Generator, number: int, menagerie: Path, size: tuple[int, int]
) -> Iterator[Rendering]:
    """Forty poses of one of them, seen from around its hand. `bodies` is 0 off the robot."""
    model = mujoco.MjModel.from_xml_path(str(menagerie / _ARMS[number % len(_ARMS)]))
    model.vis.global_.offwidth, model.vis.global_.offheight = size
    model.vis.quality.offsamples, model.light_castshadow[:] = 0, False
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    with mujoco.Renderer(model, *size[::-1]) as renderer:
        for _ in range(40):
            if model.nkey:
                turns = np.ptp(model.jnt_range, axis=1) > 2
                data.qpos = model.key_qpos[0] + rng.normal(0, 0.4, model.nq) * turns
            mujoco.mj_forward(model, data)
            light = model.vis.headlight
            light.ambient[:], light.diffuse[:] = rng.uniform((0.15, 0.3), (0.5, 0.8))
            camera.lookat = data.xpos[-1] + rng.normal(0, 0.03, 3) * model.stat.extent
            camera.distance = model.stat.extent * np.exp(rng.uniform(-0.9, 0.5) + (model.nkey == 0))
            camera.azimuth, camera.elevation = rng.uniform(0, 360), rng.uniform(-60, 10)
            renderer.update_scene(data, camera)
            seen = capture(renderer, np.zeros(model.ngeom, np.uint8), np.eye(4), model.vis.global_.fovy)
            if (seen.bodies > 0).mean() > 0.02:
                yield seen
