"""The tracked scene as changes to MoveIt's planning scene. It needs moveit_msgs only when a change is made."""

from collections.abc import Collection
from typing import Any

import numpy as np
from geometry_msgs.msg import Pose

from hag_model.geometry.boxes import OrientedBox
from hag_model.geometry.transform import Transform, rigid
from hag_ros.messages.candidates import to_pose, to_transform, xyz
from hag_ros.messages.moveit import collision_id, tracked_id
from hag_ros.msg import Object, ObjectArray

_TOLERANCE = 0.004  # metres by which a box's corner may move before MoveIt is told
_SLAB, _SUNK = (
    0.02,
    0.004,
)  # metres: a support's thickness, and how far its top lies under the measured surface
_THINNEST = 0.004


class PlanningSceneSync:
    """Remembers what was sent, so that a still scene sends nothing."""

    def __init__(self) -> None:
        self._sent: dict[str, tuple[str, OrientedBox]] = {}

    def changes(self, scene: ObjectArray, in_world: Collection[str], attached: Collection[str]) -> list[Any]:
        """`CollisionObject`s, given the names that MoveIt has now. A hidden object stays; a held one is left alone."""
        from moveit_msgs.msg import CollisionObject
        from shape_msgs.msg import SolidPrimitive

        boxes = {collision_id(one.id): _box_of(one) for one in scene.objects if one.has_box}
        boxes |= {collision_id(one.id): _slab_under(one) for one in scene.supports}
        kept = {*boxes, *map(collision_id, [*scene.hidden, *(one.id for one in scene.objects)])}
        self._sent = {name: sent for name, sent in self._sent.items() if name in in_world}
        changes = [
            CollisionObject(header=scene.header, id=name, operation=CollisionObject.REMOVE)
            for name in in_world
            if tracked_id(name) and name not in kept
        ]
        for name, box in boxes.items():
            if name not in attached and not self._is_current(name, scene.header.frame_id, box):
                self._sent[name] = scene.header.frame_id, box
                added = CollisionObject(
                    header=scene.header, id=name, pose=to_pose(box.pose), operation=CollisionObject.ADD
                )
                added.primitives = [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=box.size.tolist())]
                added.primitive_poses = [Pose()]
                changes.append(added)
        return changes

    def _is_current(self, name: str, frame_id: str, box: OrientedBox) -> bool:
        frame, sent = self._sent.get(name, (None, box))
        return frame == frame_id and np.abs(sent.corners - box.corners).max() < _TOLERANCE


def _box_of(one: Object) -> OrientedBox:
    return OrientedBox(
        to_transform(one.pose.position, one.pose.orientation), np.maximum(xyz(one.size), _THINNEST)
    )


def _slab_under(support: Object) -> OrientedBox:
    top, down = _box_of(support), Transform(rigid(np.eye(3), (0, 0, -_SUNK - _SLAB / 2)))
    return OrientedBox(top.pose @ down, np.array([*top.size[:2], _SLAB]))
