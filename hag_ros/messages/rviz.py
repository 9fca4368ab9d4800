"""Objects, grasps, parts and the workspace as markers, and a heatmap as a coloured cloud."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from geometry_msgs.msg import Point, Pose, Vector3
from rclpy.duration import Duration
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from hag_model.drawing.overlay import BEST_COLOUR, OTHER_COLOUR, blend_heat, object_colour, reasons_in_words
from hag_model.geometry.transform import Transform
from hag_model.grasping import GraspSettings, Reason, gripper_boxes, lift_depth
from hag_model.grasping.gripper import Box, gripper_lines
from hag_model.media.intrinsics import Intrinsics
from hag_ros.messages.candidates import from_gripper, from_message, named, to_pose, to_transform, xyz
from hag_ros.msg import GraspCandidateArray, ObjectArray

_YELLOW, _MAGENTA = (255, 220, 40), (255, 90, 255)
_ARROW, _LETTERS = 0.08, 0.022  # metres
_CLOUD_POINTS = 320 * 240  # about; larger images are sampled down
_FIELDS = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate(("x", "y", "z", "rgb"))
]


def scene_markers(
    result: GraspCandidateArray | None, objects: ObjectArray | None, lifetime: float
) -> MarkerArray:
    """Replaces all earlier markers."""
    markers = [*_object_markers(objects, result), *_grasp_markers(result), *_part_markers(result)]
    for number, marker in enumerate(markers, start=1):
        marker.id, marker.lifetime = number, Duration(seconds=lifetime).to_msg()
    source = result or objects
    return MarkerArray(
        markers=[Marker(header=source.header if source else Header(), action=Marker.DELETEALL), *markers]
    )


def _grasp_markers(result: GraspCandidateArray | None) -> Iterator[Marker]:
    """Each grasp is a jaw; the best also shows its body, and where to move next."""
    if result is None:
        return
    settings = GraspSettings(**from_gripper(result.gripper))
    for rank, grasp in enumerate(one for one in result.candidates if one.has_pose and one.width):
        colour, thickness = (OTHER_COLOUR, 0.002) if rank else (BEST_COLOUR, 0.005)
        yield _lines(
            result.header, "grippers", gripper_lines(grasp.width, settings), grasp.pose, colour, thickness
        )
        if not rank:
            body = np.concatenate([box.edges for box in gripper_boxes(grasp.width, settings)])
            yield _lines(result.header, "body", body, grasp.pose, colour, 0.001)
            yield _arrow(result.header, "direction", grasp.pose.position, grasp.direction, _YELLOW)


def _part_markers(result: GraspCandidateArray | None) -> Iterator[Marker]:
    """A part that is not grasped, or a free spot: a ring of its size, and its normal."""
    for one in result.candidates if result else ():
        if (
            result
            and one.has_part
            and (one.reason == Reason.NOT_GRASPABLE.name or (one.has_pose and not one.width))
        ):
            axis, angles = np.array(xyz(one.axis)), np.linspace(0, 2 * np.pi, 25)[:, None]
            ring = (
                np.cos(angles) * one.size.x * axis
                + np.sin(angles) * one.size.y * np.cross(xyz(one.normal), axis)
            ) / 2
            ends = np.stack([ring[:-1], ring[1:]], axis=1)
            yield _lines(result.header, "parts", ends, Pose(position=one.center), _MAGENTA, 0.003)
            yield _arrow(result.header, "normals", one.center, one.normal, _MAGENTA)


def _object_markers(objects: ObjectArray | None, result: GraspCandidateArray | None) -> Iterator[Marker]:
    """Each one's box, and over it its number with the reason that it has no grasp."""
    reasons = reasons_in_words([from_message(one) for one in result.candidates]) if result else {}
    for one in objects.objects if objects else ():
        if objects and one.has_box:
            colour = object_colour(one.id)
            yield _lines(
                objects.header, "objects", Box((0, 0, 0), xyz(one.size)).edges, one.pose, colour, 0.0015
            )
            above = to_transform(one.pose.position, one.pose.orientation).apply(
                (0, 0, one.size.z / 2 + _LETTERS)
            )
            tag = _lines(
                objects.header,
                "numbers",
                np.zeros((0, 3)),
                Pose(position=Point(**named("xyz", above))),
                colour,
                0.0,
            )
            tag.type, tag.scale.z = Marker.TEXT_VIEW_FACING, _LETTERS
            tag.text = f"{one.id} {reasons.get(one.id, '')}".strip().replace(
                " ", "_"
            )  # RViz draws a space a metre wide
            yield tag


def _arrow(
    header: Header, namespace: str, start: Point, direction: Vector3, rgb: tuple[int, int, int]
) -> Marker:
    arrow = _lines(
        header, namespace, _ARROW * np.array([(0, 0, 0), xyz(direction)]), Pose(position=start), rgb, 0.003
    )
    arrow.type, arrow.scale.y, arrow.scale.z = Marker.ARROW, 0.01, 0.015
    return arrow


def workspace_marker(frame_id: str, pose: np.ndarray, workspace: Sequence[float]) -> Marker:
    """The box's edges. `pose` [4, 4] places its axes in the frame."""
    low, high = np.reshape(workspace, (2, 3))
    box = Box(tuple((low + high) / 2), tuple(high - low))
    marker = _lines(
        Header(frame_id=frame_id), "workspace", box.edges, to_pose(Transform(pose)), _YELLOW, 0.002
    )
    marker.frame_locked = True
    return marker


def _lines(
    header: Header, namespace: str, ends: np.ndarray, pose: Pose, rgb: tuple[int, int, int], thickness: float
) -> Marker:
    return Marker(
        header=header,
        ns=namespace,
        type=Marker.LINE_LIST,
        pose=pose,
        scale=Vector3(x=thickness),
        color=ColorRGBA(**named("rgb", np.divide(rgb, 255)), a=1.0),
        points=[Point(x=x, y=y, z=z) for x, y, z in ends.reshape(-1, 3).astype(float).tolist()],
    )


def affordance_cloud(
    header: Header,
    rgb: np.ndarray,
    heatmap: np.ndarray,
    depth: np.ndarray,
    intrinsics: Intrinsics,
    pose: np.ndarray,
    depth_scale: float,
) -> PointCloud2:
    """The image's colours, tinted by heat. All three images have the intrinsics' size.

    `pose` [4, 4] is the optical frame's, in the header's frame.
    """
    step = max(1, round((depth.size / _CLOUD_POINTS) ** 0.5))
    sampled = np.s_[::step, ::step]
    points = cv2.transform(lift_depth(depth, intrinsics, step, depth_scale), pose[:3])
    colours = blend_heat(np.ascontiguousarray(rgb[sampled]), heatmap[sampled])
    packed = cv2.cvtColor(colours, cv2.COLOR_RGB2BGRA).view(np.float32)  # PCL's 0xAARRGGBB in a float
    rows = np.concatenate([points, packed], axis=2, dtype=np.float32)[np.isfinite(points[..., 2])]
    cloud = PointCloud2(
        header=header,
        height=1,
        width=len(rows),
        fields=_FIELDS,
        point_step=16,
        row_step=rows.nbytes,
        is_dense=True,
    )
    cloud.data.frombytes(rows.tobytes())
    return cloud
