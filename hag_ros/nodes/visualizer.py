"""Draws the camera and the grounding node's results for RViz. It does nothing while nobody listens."""

import math
import time
from collections import deque
from contextlib import suppress

import numpy as np
from pydantic import Field
from rclpy.node import Node
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from hag_model.core.errors import HagError
from hag_model.drawing.overlay import draw_overlay
from hag_model.grasping import GraspSettings
from hag_model.media.frame import Frame
from hag_model.media.messages import stamp_of
from hag_model.media.pairing import Arrival, History, PairingSettings
from hag_model.pipeline.records import Status, describe_query
from hag_ros.camera.input import CameraInput
from hag_ros.camera.transforms import FrameSettings
from hag_ros.camera.view_frame import ViewFrame
from hag_ros.messages.candidates import from_gripper, from_message, from_polygon, to_transform
from hag_ros.messages.images import compress_image, encode_image
from hag_ros.messages.rviz import affordance_cloud, scene_markers, workspace_marker
from hag_ros.msg import ActionList, ObjectArray
from hag_ros.msg import GraspCandidateArray as Result
from hag_ros.plumbing.parameters import Parameters
from hag_ros.plumbing.subscription import LATCHED, MatchedSubscription
from hag_ros.plumbing.worker import tick
from hag_ros.requests.clicks import Clicks

_IDLE_RATE = 5.0  # pictures a second, while there is no answer to show


class VisualizerSettings(PairingSettings, FrameSettings):
    depth_scale: float = GraspSettings.model_fields["depth_scale"]  # type: ignore[assignment]
    workspace: tuple[float, ...] = GraspSettings.model_fields["workspace"]  # type: ignore[assignment]
    marker_lifetime: float = Field(2.0, gt=0, le=3600, description="How long an answer stays in view, s")
    view_frame: str = Field("hag_view", description="The name of a frame on the camera, for RViz to fix on")
    max_rate: float = Field(10.0, gt=0, description="The most pictures that are drawn a second")


class VisualizerNode(Node):
    def __init__(self) -> None:
        super().__init__("visualizer_node")
        self._tunables = Parameters(self, VisualizerSettings, read_only=["view_frame"])
        self._overlay = self.create_publisher(Image, "overlay", 2)
        self._compressed = self.create_publisher(CompressedImage, "overlay/compressed", 2)
        self._markers = self.create_publisher(MarkerArray, "markers", 2)
        self._cloud = self.create_publisher(PointCloud2, "cloud", 2)
        # A result names an image that came a model's latency ago, so a few seconds of them are kept.
        self._camera = CameraInput(self, self._draw, self._settings, queue=5)
        self._view, self._heatmaps = ViewFrame(self, self._settings().view_frame), History()
        self._clicks = Clicks(self, self._camera, self._action_to_click, lambda: self._settings().depth_scale)
        self._heatmap_topic = MatchedSubscription(self, "heatmap", [Image], self._on_heatmap, depth=2)
        self._scenes: deque[tuple[float, ObjectArray]] = deque(maxlen=30)  # with when each came
        self._scene_topic: Subscription | None = None
        self._undrawn: deque[Result] = deque(maxlen=4)
        self._unmarked: Result | None = None
        self._actions, self._last_action = ActionList(), ""
        self._idle_on: Arrival | None = None
        self._answered = self._drawn = self._marked = -math.inf
        self.create_subscription(Result, "grasp_candidates", self._on_result, 2)
        self.create_subscription(ActionList, "actions", self._on_actions, LATCHED)
        tick(self, self._on_tick)

    def _settings(self) -> VisualizerSettings:
        return self._tunables.values

    def _wants_pictures(self) -> bool:
        return any(topic.get_subscription_count() for topic in (self._overlay, self._compressed, self._cloud))

    def _action_to_click(self) -> str:
        """The last that was asked for, or else pick_up, or else the model's first."""
        known = self._actions.actions
        return next((name for name in (self._last_action, "pick_up", *known) if name in known), "")

    def _on_tick(self) -> None:
        wanted = self._wants_pictures()
        self._camera.refresh(self._clicks.expected() or wanted)
        self._heatmap_topic.refresh(wanted)
        marked, settings = self._markers.get_subscription_count(), self._settings()
        if (wanted or marked) and not self._scene_topic:
            self._scene_topic = self.create_subscription(ObjectArray, "objects", self._on_scene, 2)
        elif self._scene_topic and not (wanted or marked):  # the grounding node then stops listing them
            self.destroy_subscription(self._scene_topic)
            self._scene_topic = None
        if marked and time.monotonic() - self._answered > settings.marker_lifetime:
            self._markers.publish(
                self._with_workspace(scene_markers(None, self._scene_at(None), settings.marker_lifetime))
            )
        self._draw()

    def _on_scene(self, message: ObjectArray) -> None:
        self._scenes.append((time.monotonic(), message))

    def _scene_at(self, header: Header | None) -> ObjectArray | None:
        """The one that is nearest to that stamp, or the newest."""
        fresh = [
            one for came, one in self._scenes if time.monotonic() - came < self._settings().marker_lifetime
        ]
        return min(
            fresh[::-1],
            key=lambda one: abs(stamp_of(one.header) - stamp_of(header)) if header else 0,
            default=None,
        )

    def _on_actions(self, message: ActionList) -> None:
        self._actions = message

    def _on_heatmap(self, message: Image) -> None:
        self._heatmaps.add(message, time.monotonic(), seconds=0.5)
        self._draw()

    def _on_result(self, result: Result) -> None:
        self._answered, self._last_action, self._unmarked = time.monotonic(), result.action, result
        self._undrawn.appendleft(result)
        self._draw()

    def _draw(self) -> None:
        now, settings = time.monotonic(), self._settings()
        if self._unmarked and now - self._marked >= 1 / settings.max_rate:
            if self._markers.get_subscription_count():
                markers = scene_markers(
                    self._unmarked, self._scene_at(self._unmarked.header), settings.marker_lifetime
                )
                self._markers.publish(self._with_workspace(markers))
            self._unmarked, self._marked = None, now
        if now - self._drawn < 1 / settings.max_rate or not self._wants_pictures():
            return
        with suppress(HagError):  # the grounding node reports a bad frame, depth or calibration
            if now - self._answered < settings.marker_lifetime:
                self._draw_result()
            elif now - self._drawn >= 1 / _IDLE_RATE:
                self._undrawn.clear()
                self._draw_idle()

    def _draw_result(self) -> None:
        """The newest whose image and heatmap have come. A refusal goes on the newest image."""
        for age, result in enumerate(self._undrawn):
            has_heatmap = result.status in (Result.OK, Result.NOTHING_FOUND)
            stamp = stamp_of(result.header) if has_heatmap else None
            heatmap = None if stamp is None else self._heatmaps.nearest(stamp)
            colour = self._newest() if stamp is None else self._camera.pairer.colours.nearest(stamp)
            if colour and (heatmap or not has_heatmap):
                while len(self._undrawn) > age:
                    self._undrawn.pop()
                why = result.candidates[0].reason if result.candidates else Status(result.status).name
                label = describe_query(
                    result.action, result.object
                ) + f": {why.lower().replace('_', ' ')}" * bool(why)
                self._idle_on = None
                self._publish(colour, label, result, heatmap.message if heatmap else None)
                return

    def _draw_idle(self) -> None:
        if (colour := self._newest()) and colour is not self._idle_on:
            self._idle_on, known = colour, ", ".join(self._actions.actions)
            self._publish(colour, f"Ask for: {known}" if known else "Waiting for the model", Result(), None)

    def _newest(self) -> Arrival | None:
        """The newest image that has its depth, if any has."""
        pairer = self._camera.pairer
        return next((colour for colour in pairer.colours if pairer.depth_for(colour)), pairer.colours.newest)

    def _publish(self, colour: Arrival, label: str, result: Result, heatmap: Image | None) -> None:
        self._drawn, header = time.monotonic(), colour.message.header
        frame = self._camera.pairer.capture(colour).decode()
        heat = np.zeros(frame.rgb.shape[:2], np.float32)
        if heatmap and (heatmap.height, heatmap.width) == heat.shape:
            heat += np.frombuffer(heatmap.data, np.uint8).reshape(heat.shape) / np.float32(255)
        if self._overlay.get_subscription_count() or self._compressed.get_subscription_count():
            to_optical = to_transform(
                result.camera_pose.position, result.camera_pose.orientation
            ).inverse.matrix
            candidates = [from_message(one).transformed(to_optical) for one in result.candidates]
            people = [from_polygon(polygon) for polygon in result.people]
            scene, gripper = self._scene_at(header), GraspSettings(**from_gripper(result.gripper))
            objects = {one.id: from_polygon(one.outline) for one in scene.objects} if scene else {}
            overlay = draw_overlay(
                frame.rgb, heat, candidates, frame.intrinsics, gripper, label, people, objects
            )
            for topic, encode in ((self._overlay, encode_image), (self._compressed, compress_image)):
                if topic.get_subscription_count():
                    topic.publish(encode(overlay, header))
        self._publish_cloud(frame, heat, header)

    def _publish_cloud(self, frame: Frame, heat: np.ndarray, header: Header) -> None:
        depth, lens, axes = frame.depth, frame.intrinsics, self._camera.optical_axes(header.frame_id)
        self._view.hang_on(header.frame_id, axes)
        aligned = depth is not None and lens and depth.shape == heat.shape == (lens.height, lens.width)
        if aligned and self._cloud.get_subscription_count():
            assert depth is not None and lens
            self._cloud.publish(
                affordance_cloud(header, frame.rgb, heat, depth, lens, axes, self._settings().depth_scale)
            )

    def _with_workspace(self, array: MarkerArray) -> MarkerArray:
        settings, info = self._settings(), self._camera.pairer.info
        if len(settings.workspace) != 6:
            return array
        if settings.target_frame:
            array.markers.append(workspace_marker(settings.target_frame, np.eye(4), settings.workspace))
        elif info:
            frame_id = info.header.frame_id
            array.markers.append(
                workspace_marker(frame_id, self._camera.optical_axes(frame_id), settings.workspace)
            )
        return array
