"""Rates, latency, drops and what is wrong, for /diagnostics and the log."""

import statistics
import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_REPORT_SECONDS = 1.0
_REPEAT_SECONDS = 10.0  # between log lines about one kind of problem
_WINDOW = 5  # reports over which rates are taken


class Health:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._counts: deque[tuple[float, int, int, int]] = deque(
            [(time.monotonic(), 0, 0, 0)], maxlen=_WINDOW
        )
        self._latencies: deque[float] = deque(maxlen=30)
        self._logged: dict[object, float] = {}
        self._results = self._inferences = self._bad_frames = 0
        self._last_bad_frame = ""

    def count(self, latency: float, bad_frame: str = "") -> None:
        """A frame is done with. `bad_frame` is why it could not be read."""
        if bad_frame:
            self._bad_frames, self._last_bad_frame = self._bad_frames + 1, bad_frame
        else:
            self._results += 1
            self._latencies.append(latency)

    def count_inference(self) -> None:
        self._inferences += 1

    def warn(self, kind: object, message: str) -> None:
        """Log it, unless this kind of problem was logged a moment ago."""
        now = time.monotonic()
        if now - self._logged.get(kind, -_REPEAT_SECONDS) >= _REPEAT_SECONDS:
            self._logged[kind] = now
            self._node.get_logger().warning(message)

    @property
    def report_due(self) -> bool:
        return time.monotonic() - self._counts[-1][0] >= _REPORT_SECONDS

    def report(self, level: bytes, message: str, images: int, details: dict[str, str]) -> None:
        """`images` counts all that the camera has sent."""
        now = time.monotonic()
        then, images_then, results_then, inferences_then = self._counts[0]
        self._counts.append((now, images, self._results, self._inferences))
        values = details | {
            "camera_hz": f"{(images - images_then) / (now - then):.1f}",
            "result_hz": f"{(self._results - results_then) / (now - then):.1f}",
            "model_hz": f"{(self._inferences - inferences_then) / (now - then):.1f}",
            "latency_ms": f"{1000 * statistics.median(self._latencies):.0f}" if self._latencies else "",
            "frames_skipped": str(max(0, images - self._results - self._bad_frames)),
            "bad_frames": str(self._bad_frames),
            "last_bad_frame": self._last_bad_frame,
        }
        status = DiagnosticStatus(
            level=level,
            name=self._node.get_fully_qualified_name(),
            message=message,
            hardware_id=details["device"],
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
