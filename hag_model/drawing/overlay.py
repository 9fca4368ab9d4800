"""A heatmap and its candidates, drawn over the image."""

import colorsys
import textwrap
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from hag_model.grasping.candidate import Candidate, Reason
from hag_model.grasping.gripper import gripper_lines
from hag_model.grasping.settings import DEFAULT_SETTINGS, GraspSettings
from hag_model.media.intrinsics import Intrinsics
from hag_model.pipeline.records import Answer
from hag_model.scene import Scene

_OPACITY = 0.6  # of the hottest pixels
BEST_COLOUR, OTHER_COLOUR = (40, 255, 90), (120, 200, 255)
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_LABEL_COLUMNS = 50  # characters across the image
_PERSON = (255, 60, 220)
_PALETTE = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_TURBO).reshape(256, 1, 3)
_PALETTE = np.ascontiguousarray(_PALETTE[..., ::-1])


def heat_colours(heat: np.ndarray) -> np.ndarray:
    """Values in 0..1 [H, W] -> uint8 RGB [H, W, 3], from blue to red."""
    return cv2.applyColorMap(cv2.convertScaleAbs(heat, alpha=255), _PALETTE)


def blend_heat(rgb: np.ndarray, heatmap: np.ndarray) -> np.ndarray:
    """A copy of uint8 `rgb` [H, W, 3], tinted as far as `heatmap` [H, W] is hot."""
    canvas = rgb.copy()
    heatmap = np.asarray(heatmap, np.float32)
    left, top, width, height = cv2.boundingRect((heatmap > 0.02).view(np.uint8))
    if width:
        window = np.s_[top : top + height, left : left + width]
        weight = heatmap[window] * _OPACITY
        canvas[window] = cv2.blendLinear(heat_colours(heatmap[window]), canvas[window], weight, 1 - weight)
    return canvas


def draw_overlay(
    rgb: np.ndarray,
    heatmap: np.ndarray,
    candidates: Sequence[Candidate] = (),
    intrinsics: Intrinsics | None = None,
    settings: GraspSettings = DEFAULT_SETTINGS,
    label: str = "",
    people: Sequence[np.ndarray] = (),
    objects: Mapping[int, np.ndarray] = {},
    notes: Mapping[int, str] = {},
) -> np.ndarray:
    """uint8 RGB [H, W, 3]. The best grasp is green, with its fingers in full; the others are blue jaws.

    `people` are outlines [N, 2] in pixels, which are tinted. `objects` are outlines by id, each numbered with its note
    or with the reason that it has no grasp.
    """
    canvas = blend_heat(rgb, heatmap)
    pen = max(1, round(max(rgb.shape[:2]) / 800))
    if len(people):
        tinted = cv2.fillPoly(
            canvas.copy(), [np.rint(outline).astype(np.int32) for outline in people], _PERSON
        )
        cv2.addWeighted(canvas, 0.7, tinted, 0.3, 0, dst=canvas)
        _draw_lines(canvas, people, _PERSON, 2 * pen, closed=True)
    for number, outline in objects.items():
        _draw_lines(canvas, [outline], object_colour(number), pen, closed=True)
    for candidate in candidates:
        _draw_lines(canvas, [candidate.outline], _WHITE, pen, closed=True)
    for rank, candidate in reversed(list(enumerate(candidates))):
        colour = OTHER_COLOUR if rank else BEST_COLOUR
        if candidate.width and intrinsics is not None:
            _draw_gripper(canvas, candidate, intrinsics, settings, colour, pen, in_full=not rank)
        else:
            centre = round(candidate.u), round(candidate.v)
            cv2.circle(canvas, centre, 5 * pen, _BLACK, cv2.FILLED, cv2.LINE_AA)
            cv2.circle(canvas, centre, 4 * pen, colour, cv2.FILLED, cv2.LINE_AA)
    notes = {**reasons_in_words(candidates), **notes}
    for number, outline in objects.items():
        _draw_tag(canvas, f"{number} {notes.get(number, '')}".strip(), outline, object_colour(number), pen)
    _draw_label(canvas, label, pen)
    return canvas


def draw_answer(answer: Answer, settings: GraspSettings = DEFAULT_SETTINGS, label: str = "") -> np.ndarray:
    """uint8 RGB: its frame, with the heat, each object and the grasps."""
    return _draw_on(answer.scene, answer.heatmap, answer.candidates, settings, label, {})


def draw_scene(scene: Scene, notes: Mapping[int, str] = {}, label: str = "") -> np.ndarray:
    """uint8 RGB: its frame, with each object outlined and numbered."""
    return _draw_on(
        scene, np.zeros(scene.frame.rgb.shape[:2], np.float32), (), DEFAULT_SETTINGS, label, notes
    )


def object_colour(number: int) -> tuple[int, int, int]:
    red, green, blue = (round(255 * value) for value in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.55, 1))
    return red, green, blue


def reasons_in_words(candidates: Sequence[Candidate]) -> dict[int, str]:
    """By id, for each object that has no grasp for a reason of its own."""
    posed, general = (
        {one.object_id for one in candidates if one.has_pose},
        (Reason.NOT_GRASPABLE, Reason.NO_DEPTH),
    )
    return {
        one.object_id: " ".join([one.reason.name.lower().replace("_", " "), *map(str, one.under)])
        for one in reversed(candidates)
        if one.reason and one.reason not in general and one.object_id not in posed
    }


def _draw_on(
    scene: Scene,
    heatmap: np.ndarray,
    candidates: Sequence[Candidate],
    settings: GraspSettings,
    label: str,
    notes: Mapping[int, str],
) -> np.ndarray:
    frame, objects = scene.frame, {one.id: one.outline for one in scene.objects}
    optical = [one.transformed(scene.view.camera.inverse.matrix) for one in candidates]
    people = scene.keep_out.person_outlines(frame.rgb.shape)
    return draw_overlay(
        frame.rgb, heatmap, optical, frame.intrinsics, settings, label, people, objects, notes
    )


def _draw_tag(
    canvas: np.ndarray, text: str, outline: np.ndarray, colour: tuple[int, int, int], pen: int
) -> None:
    """At the top of the outline."""
    if not len(outline):
        return
    font = (cv2.FONT_HERSHEY_SIMPLEX, max(0.35, canvas.shape[1] / 1500))
    (width, height), descent = cv2.getTextSize(text, *font, pen)
    left = max(min(round(outline[:, 0].mean() - width / 2), canvas.shape[1] - width - 2 * pen), 2 * pen)
    base = max(round(outline[:, 1].min()) - descent, height + pen)
    cv2.rectangle(
        canvas,
        (left - 2 * pen, base - height - pen),
        (left + width + 2 * pen, base + descent),
        _BLACK,
        cv2.FILLED,
    )
    cv2.putText(canvas, text, (left, base), *font, colour, pen, cv2.LINE_AA)


def _draw_label(canvas: np.ndarray, label: str, pen: int) -> None:
    font, top = (cv2.FONT_HERSHEY_SIMPLEX, max(0.35, canvas.shape[1] / (18 * _LABEL_COLUMNS))), 0
    for line in textwrap.wrap(label, _LABEL_COLUMNS, max_lines=4):
        (width, height), descent = cv2.getTextSize(line, *font, pen)
        bottom = top + height + descent + 6 * pen
        cv2.rectangle(canvas, (0, top), (width + 12 * pen, bottom), _BLACK, cv2.FILLED)
        cv2.putText(canvas, line, (6 * pen, top + height + 4 * pen), *font, _WHITE, pen, cv2.LINE_AA)
        top = bottom


def _draw_gripper(
    canvas: np.ndarray,
    grasp: Candidate,
    intrinsics: Intrinsics,
    settings: GraspSettings,
    colour: tuple[int, int, int],
    pen: int,
    in_full: bool,
) -> None:
    assert grasp.orientation is not None and grasp.width is not None
    lines = gripper_lines(grasp.width, settings, boxes=2 * in_full)
    points = grasp.pose.apply(lines.reshape(-1, 3))
    if (points[:, 2] > 0).all():
        _draw_lines(canvas, list(intrinsics.project(points).reshape(-1, 2, 2)), colour, pen, closed=False)


def _draw_lines(
    canvas: np.ndarray, lines: Sequence[np.ndarray], colour: tuple[int, int, int], pen: int, closed: bool
) -> None:
    cv2.polylines(
        canvas, [np.rint(line).astype(np.int32) for line in lines], closed, colour, pen, cv2.LINE_AA
    )
