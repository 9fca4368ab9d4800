"""Candidates, poses and outlines to messages and back."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Point32, Polygon, Pose, PoseArray, Quaternion, Vector3

from hag_model.core.actions import normalize_action
from hag_model.geometry.transform import Transform, Vector
from hag_model.grasping import Candidate, GraspSettings, Reason
from hag_model.grasping.candidate import describe
from hag_model.pipeline import Query, Status
from hag_model.pipeline.records import PLACE, describe_query
from hag_ros.msg import GraspCandidate, GraspCandidateArray, Gripper

_PART_VECTORS = ("normal", "axis", "size")


def query_of(message: Any) -> Query:
    """From an ActionRequest, a call of Ground or a goal of FindGrasps. An id wins over words, and words over a point."""
    action, roi = normalize_action(message.action), message.roi
    by_id = bool(message.object_id) and action != PLACE
    words = message.object.strip() * (not by_id)
    at = (float(message.at[0]), float(message.at[-1])) if len(message.at) and not (words or by_id) else None
    size = tuple(abs(float(side)) for side in message.size if np.isfinite(side))
    return Query(
        action, words, at, (roi.x_offset, roi.y_offset, roi.width, roi.height), message.object_id, size
    )


def to_message(candidate: Candidate) -> GraspCandidate:
    message = GraspCandidate(
        score=float(candidate.score),
        u=float(candidate.u),
        v=float(candidate.v),
        outline=to_polygon(candidate.outline),
        reason=candidate.reason.name if candidate.reason else "",
        heat=float(candidate.heat),
        quality=float(candidate.quality),
        object_id=candidate.object_id,
        direction=Vector3(**named("xyz", candidate.direction or (0, 0, 0))),
        match=float(candidate.match),
        under=candidate.under,
    )
    if candidate.center:
        message.has_part, message.center = True, Point(**named("xyz", candidate.center))
        for name in _PART_VECTORS:
            setattr(message, name, Vector3(**named("xyz", getattr(candidate, name))))
    if candidate.position and candidate.orientation and candidate.width is not None:
        message.has_pose, message.width = True, float(candidate.width)
        message.pose = Pose(
            position=Point(**named("xyz", candidate.position)),
            orientation=Quaternion(**named("xyzw", candidate.orientation)),
        )
    return message


def from_message(message: GraspCandidate) -> Candidate:
    p, q, posed = message.pose.position, message.pose.orientation, message.has_pose
    return Candidate(
        message.score,
        message.u,
        message.v,
        from_polygon(message.outline),
        position=xyz(p) if posed else None,
        orientation=(q.x, q.y, q.z, q.w) if posed else None,
        width=message.width if posed else None,
        reason=Reason.__members__.get(message.reason),
        heat=message.heat,
        quality=message.quality,
        object_id=message.object_id,
        direction=xyz(message.direction) if posed else None,
        match=message.match,
        under=tuple(message.under),
        **{name: xyz(getattr(message, name)) for name in ("center", *_PART_VECTORS) if message.has_part},
    )


def to_gripper(settings: GraspSettings) -> Gripper:
    return Gripper(**{name: getattr(settings, name) for name in Gripper.get_fields_and_field_types()})


def from_gripper(message: Gripper) -> dict[str, Any]:
    """The settings that it stands for. None, in a result that does not say."""
    return {name: getattr(message, name) for name in Gripper.get_fields_and_field_types() if message.gripper}


def summary_of(result: GraspCandidateArray) -> str:
    """A few lines for people."""
    lines = [
        f"{describe_query(result.action, result.object)}: {Status(result.status).name} in {result.header.frame_id}"
    ]
    lines += [
        f"{rank:3}. {describe(from_message(one))}" for rank, one in enumerate(result.candidates, start=1)
    ]
    return "\n".join(filter(None, [*lines, result.message]))


def poses_of(result: GraspCandidateArray) -> PoseArray:
    return PoseArray(header=result.header, poses=[c.pose for c in result.candidates if c.has_pose])


def to_polygon(outline: np.ndarray) -> Polygon:
    return Polygon(points=[Point32(x=u, y=v) for u, v in outline.astype(float).tolist()])


def from_polygon(polygon: Polygon) -> np.ndarray:
    return np.array([(point.x, point.y) for point in polygon.points], np.float32).reshape(-1, 2)


def to_pose(pose: Transform) -> Pose:
    return Pose(
        position=Point(**named("xyz", pose.position)),
        orientation=Quaternion(**named("xyzw", pose.orientation)),
    )


def to_transform(position: Any, rotation: Quaternion) -> Transform:
    """From the two fields of a Pose or of a Transform."""
    return Transform.of(xyz(position), (rotation.x, rotation.y, rotation.z, rotation.w))


def xyz(message: Any) -> Vector:
    return message.x, message.y, message.z


def named(fields: str, values: Iterable[float]) -> dict[str, float]:
    return dict(zip(fields, map(float, values), strict=True))
