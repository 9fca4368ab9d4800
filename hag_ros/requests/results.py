"""Outcomes as messages, on the node's output topics."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import cv2
import numpy as np
from geometry_msgs.msg import Polygon, PoseArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String

from hag_model.geometry.transform import Transform
from hag_model.media.pairing import Capture
from hag_model.pipeline import Answer, Query
from hag_ros.camera.transforms import Transforms
from hag_ros.messages.candidates import poses_of, summary_of, to_gripper, to_message, to_polygon, to_pose
from hag_ros.messages.images import encode_image
from hag_ros.messages.objects import to_detections, to_objects
from hag_ros.msg import GraspCandidate, ObjectArray
from hag_ros.msg import GraspCandidateArray as Result
from hag_ros.requests.request import Outcome


class Results:
    def __init__(self, node: Node, transforms: Transforms, settings: Callable[[], Any]) -> None:
        self._node, self._transforms, self._settings = node, transforms, settings
        self._converted: tuple[Answer, bytes, list[GraspCandidate], list[Polygon]] | None = None
        self._listed: tuple[np.ndarray, bytes, ObjectArray] | None = None
        self._heatmaps = node.create_publisher(Image, "heatmap", 2)
        self._results = node.create_publisher(Result, "grasp_candidates", 10)
        self._poses = node.create_publisher(PoseArray, "grasp_poses", 10)
        self._summaries = node.create_publisher(String, "summary", 2)
        self._objects = node.create_publisher(ObjectArray, "objects", 2)
        self._masks = node.create_publisher(Image, "object_masks", 2)
        self._detections = None
        if find_spec("vision_msgs"):
            from vision_msgs.msg import Detection3DArray

            self._detections = node.create_publisher(Detection3DArray, "detections", 2)

    @property
    def scene_is_wanted(self) -> bool:
        return any(
            one and one.get_subscription_count() for one in (self._objects, self._masks, self._detections)
        )

    def message(self, query: Query, request_id: int, outcome: Outcome) -> Result:
        capture, answer = outcome.capture, outcome.answer
        header = capture.colour.header if capture else Header(stamp=self._node.get_clock().now().to_msg())
        result = Result(header=header, action=query.action, object=query.object, request_id=request_id)
        result.status, result.message, result.gripper = (
            int(outcome.status),
            outcome.message,
            to_gripper(self._settings()),
        )
        if capture and answer:
            result.header, change = self._placed(capture)
            key, scene = change.matrix.tobytes(), answer.scene
            if not (self._converted and self._converted[0] is answer and self._converted[1] == key):
                moved = capture.camera_pose is None and not np.array_equal(change.matrix, np.eye(4))
                candidates = [
                    to_message(one.transformed(change.matrix) if moved else one) for one in answer.candidates
                ]
                people = [
                    to_polygon(outline) for outline in scene.keep_out.person_outlines(scene.frame.rgb.shape)
                ]
                self._converted = (answer, key, candidates, people)  # a still scene repeats its answer
            result.candidates, result.people = self._converted[2:]
            result.camera_pose = to_pose(
                change if capture.camera_pose is None else Transform(capture.camera_pose)
            )
        return result

    def publish(self, query: Query, request_id: int, outcome: Outcome) -> None:
        result = self.message(query, request_id, outcome)
        if outcome.answer and outcome.capture and self._heatmaps.get_subscription_count():
            heat = cv2.convertScaleAbs(outcome.answer.heatmap, alpha=255)
            self._heatmaps.publish(encode_image(heat, outcome.capture.colour.header))
        self._results.publish(result)
        self._poses.publish(poses_of(result))
        if self._summaries.get_subscription_count():
            self._summaries.publish(String(data=summary_of(result)))

    def publish_scene(self, outcome: Outcome) -> None:
        if not (outcome.scene and outcome.capture):
            return
        scene, (header, change) = outcome.scene, self._placed(outcome.capture)
        if not (
            self._listed
            and self._listed[0] is scene.grid_labels
            and self._listed[1] == change.matrix.tobytes()
        ):
            self._listed = (scene.grid_labels, change.matrix.tobytes(), to_objects(scene, header, change))
        array = self._listed[2]
        array.header = header
        if self._masks.get_subscription_count():
            image = encode_image(scene.labels.astype(np.uint16), outcome.capture.colour.header)
            image.encoding = "mono16"
            self._masks.publish(image)
        self._objects.publish(array)
        if self._detections and self._detections.get_subscription_count():
            self._detections.publish(to_detections(array))

    def _placed(self, capture: Capture) -> tuple[Header, Transform]:
        """A result's header, and the pipeline's frame in that header's. Without a pose, it has the optical axes."""
        header = capture.colour.header
        if capture.camera_pose is None:
            return header, Transform(self._transforms.optical_axes(header.frame_id, self._settings()))
        return Header(stamp=header.stamp, frame_id=capture.pose_frame), Transform()
