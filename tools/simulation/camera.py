"""Looking at a scene: colour, exact depth, and the part that each pixel shows."""

from dataclasses import dataclass

import cv2
import mujoco
import numpy as np

from hag_model.media.intrinsics import Intrinsics
from tools.simulation.objects import Part
from tools.simulation.scene import Scene

_MIN_HANDLE_AREA = 4e-4  # square metres that must face the camera for a handle to count as in view
_VIEWPOINT_TRIES = 20


@dataclass(frozen=True)
class Rendering:
    rgb: np.ndarray  # uint8 [H, W, 3]
    depth: np.ndarray  # float32 metres [H, W]
    parts: np.ndarray  # uint8 [H, W] of `Part`
    bodies: np.ndarray  # uint8 [H, W]: the body's id, 0 on the table
    intrinsics: Intrinsics
    pose: np.ndarray  # [4, 4]: the optical frame in the world


def look_at(target: np.ndarray, azimuth: float, elevation: float, distance: float) -> np.ndarray:
    """The pose [4, 4] of a level optical frame. Angles are in degrees."""
    azimuth, elevation = np.radians([azimuth, elevation])
    right = np.array([np.sin(azimuth), -np.cos(azimuth), 0])
    ahead = np.array([*np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)]), -np.sin(elevation)])
    axes = np.column_stack([right, np.cross(ahead, right), ahead, target - distance * ahead])
    return np.vstack([axes, (0, 0, 0, 1)])


def random_view(
    scene: Scene,
    rng: np.random.Generator,
    width: int = 640,
    height: int = 480,
    elevations: tuple[float, float] = (30, 85),
) -> Rendering:
    """From `elevations` degrees up and 0.45-0.85 m away, with any handle of the first object in view."""
    handled = scene.objects and (scene.parts[scene.model.geom_bodyid == scene.objects[0]] == Part.GRASP).any()
    with mujoco.Renderer(scene.model, height, width) as renderer:
        for _ in range(_VIEWPOINT_TRIES):
            target = np.array([*rng.uniform(-0.05, 0.05, 2), 0.02])
            pose = look_at(target, rng.uniform(0, 360), rng.uniform(*elevations), rng.uniform(0.45, 0.85))
            view = render(scene, renderer, pose, field_of_view=rng.uniform(42, 50))
            if not handled or _handle_area(view, scene.objects[0]) >= _MIN_HANDLE_AREA:
                break
    return view


def render(
    scene: Scene,
    renderer: mujoco.Renderer,
    pose: np.ndarray,
    field_of_view: float,
    shown: mujoco.MjvOption | None = None,
) -> Rendering:
    """`field_of_view` is vertical, in degrees."""
    camera = scene.model.camera("camera")
    camera.pos, camera.fovy = pose[:3, 3], field_of_view
    mujoco.mju_mat2Quat(camera.quat, (pose[:3, :3] * (1, -1, -1)).ravel())  # MuJoCo's cameras look along -z
    mujoco.mj_forward(scene.model, scene.data)
    renderer.update_scene(scene.data, "camera", shown)
    return capture(renderer, scene.parts, pose, field_of_view)


def capture(
    renderer: mujoco.Renderer, parts: np.ndarray, pose: np.ndarray, field_of_view: float
) -> Rendering:
    """What `renderer` has been shown. `parts` has the `Part` of each geom."""
    rgb = renderer.render()
    renderer.enable_depth_rendering()
    depth = renderer.render()
    renderer.enable_segmentation_rendering()
    geoms = renderer.render()[..., 0]
    renderer.disable_segmentation_rendering()
    height, width = depth.shape
    focal = height / 2 / np.tan(np.radians(field_of_view) / 2)
    intrinsics = Intrinsics(
        width=width, height=height, fx=focal, fy=focal, cx=(width - 1) / 2, cy=(height - 1) / 2
    )
    bodies = np.where(geoms < 0, 0, renderer.model.geom_bodyid[geoms]).astype(np.uint8)
    return Rendering(
        cv2.GaussianBlur(rgb, (3, 3), 0.6), depth, parts[geoms.clip(0)], bodies, intrinsics, pose
    )


def _handle_area(view: Rendering, body: int) -> float:
    return float(
        np.square(view.depth[(view.parts == Part.GRASP) & (view.bodies == body)] / view.intrinsics.fx).sum()
    )
