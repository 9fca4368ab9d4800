"""Ray-traced shapes on a table, whose true geometry is known."""

import numpy as np
from scipy.spatial.transform import Rotation

from hag_model import Intrinsics, find_candidates
from hag_model.grasping import lift_depth

CAMERA = Intrinsics(width=640, height=480, fx=600, fy=600, cx=319.5, cy=239.5)
BAR = ((-0.06, -0.012, 0), (0.06, 0.012, 0.025))  # opposite corners; the table is z = 0


class Table:
    """Boxes and balls (centre, radius) on a table, seen from 0.6 m. `heat` is 1 on the first of them."""

    def __init__(self, *shapes, yaw=0.0, tilt=30.0, camera=CAMERA, floor=0.0):
        self.camera = camera
        self.turn = Rotation.from_euler("xz", [180 + tilt, yaw], degrees=True).as_matrix()
        self.eye = -0.6 * self.turn[:, 2]
        rays = lift_depth(np.ones((camera.height, camera.width), np.float32), camera) @ self.turn.T + 1e-12
        hits = [self._hit(rays, *map(np.array, shape)) for shape in shapes]
        hits.append((floor - self.eye[2]) / rays[..., 2])
        self.depth = np.min(hits, axis=0).astype(np.float32)
        self.heat = (hits[0] == np.min(hits, axis=0)).astype(np.float32)

    def _hit(self, rays, a, b):
        if b.ndim == 0:
            squared = np.square(rays).sum(axis=2)
            nearest = rays @ (a - self.eye) / squared
            inside = nearest**2 - (np.square(a - self.eye).sum() - b**2) / squared
            return np.where(inside > 0, nearest - np.sqrt(np.abs(inside)), np.inf)
        low, high = (a - self.eye) / rays, (b - self.eye) / rays
        enter, leave = np.minimum(low, high).max(axis=2), np.maximum(low, high).min(axis=2)
        return np.where(enter < leave, enter, np.inf)

    def plan(self, **options):
        return find_candidates(self.heat, self.depth, self.camera, **options)

    def pose(self, grasp):
        """The position and the x, y and z axes, on the table."""
        axes = self.turn @ Rotation.from_quat(grasp.orientation).as_matrix()
        return self.turn @ grasp.position + self.eye, *axes.T


def assert_clear_and_holding(grasp, depth, camera):
    """No measured point is in the default gripper or its path, and some are between the fingers."""
    v, u = np.nonzero(np.isfinite(depth))
    points = camera.rays(np.column_stack([u, v])) * depth[v, u, None]
    x, y, z = Rotation.from_quat(grasp.orientation).inv().apply(points - grasp.position).T
    swept, outside = (abs(x) < 0.01) & (z < 0) & (z > -0.145), abs(y) - grasp.width / 2
    assert not (swept & (outside > 0) & (outside < 0.01)).any()
    assert not ((abs(x) < 0.02) & (abs(y) < 0.05) & (z < -0.045) & (z > -0.185)).any()
    assert (swept & (outside < 0)).sum() >= 6
    assert 0 < grasp.width <= 0.08


def gap_to(points, grasp):
    """The least distance from the points to the default gripper, anywhere along its approach."""
    local = Rotation.from_quat(grasp.orientation).inv().apply(points - grasp.position)
    fingers = ((-0.01, -grasp.width / 2 - 0.01, -0.145), (0.01, grasp.width / 2 + 0.01, 0))
    palm = ((-0.02, -0.05, -0.185), (0.02, 0.05, -0.045))
    return min(np.linalg.norm(local - local.clip(*box), axis=1).min() for box in (fingers, palm))
