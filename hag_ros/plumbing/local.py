"""DDS on one host: room for whole frames, staying off the network, and starting nodes without `ros2 launch`."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ament_index_python import get_package_prefix, get_package_share_directory

_GRACE_SECONDS = 10
_FAST_DDS_2 = ("jazzy",)  # whose variables start with FASTRTPS


def make_room_for_images() -> None:
    """Before `rclpy.init`, in a process that publishes images. A user's own Fast DDS settings win.

    A frame overflows the default 512 kB, and then arrives only once its lost parts are sent again.
    """
    if not any(name.startswith(("FASTRTPS_", "FASTDDS_")) for name in os.environ):
        profile = Path(get_package_share_directory("hag_ros")) / "config" / "large_images.xml"
        prefix = "FASTRTPS" if os.environ.get("ROS_DISTRO", "jazzy") in _FAST_DDS_2 else "FASTDDS"
        os.environ[f"{prefix}_DEFAULT_PROFILES_FILE"] = str(profile)


def stay_on_this_host() -> None:
    """Before `rclpy.init`: keep this process and its children off the network, in their own domain."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    for peers in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(peers, None)


@contextmanager
def running(
    executable: str, namespace: str, log: IO[str] | None = None, **parameters: object
) -> Iterator["subprocess.Popen[bytes]"]:
    """One of the package's nodes, as a process that ends with the block."""
    path = Path(get_package_prefix("hag_ros")) / "lib" / "hag_ros" / executable
    command = [str(path), "--ros-args", "-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, default=str, ensure_ascii=False)}"]  # JSON is YAML
    with subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
