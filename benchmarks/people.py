"""Whether people are kept out, and at what cost: python -m benchmarks.people [MODEL...]

None of these people trained the people model. The hands' boxes are Oxford Hand's own. Elsewhere, people are
model-labelled by OWL-ViT and SAM, which share nothing with the people model at run time.
"""

from collections.abc import Iterator
from functools import cache
from typing import Annotated

import cv2
import numpy as np
import typer
from scipy.spatial import KDTree

from benchmarks.scenes import labelled_scenes, print_row
from benchmarks.touched_parts import data_folder, labelled_clips
from hag_model import Frame, Pipeline, Query, find_candidates
from hag_model.grasping import Candidate, GraspSettings, lift_depth
from hag_model.grasping.gripper import swept_boxes
from hag_model.media.image import read_image
from hag_model.media.masks import distance_inside, scale_mask
from hag_model.media.recording import Recording
from hag_model.media.video import read_frames
from hag_model.perception.detection import Detector, distinct_boxes
from hag_model.perception.outlines import Segmenter
from hag_model.pipeline import Stream
from tools.starter.sources import held_out_hands, oxford_boxes

_GLOVES = {
    "bare": None,
    "black": (25, 25, 28),
    "blue": (60, 90, 200),
    "white": (225, 225, 220),
    "dark skin": (75, 50, 40),
}
_MIN_HAND = 0.03  # of the image's longer side; a smaller hand is out of any arm's reach
_networks = cache(lambda: (Detector("cpu"), Segmenter("cpu")))


def outlines(rgb: np.ndarray, name: str, min_score: float) -> list[np.ndarray]:
    detector, segmenter = _networks()
    boxes = distinct_boxes(detector.propose(rgb).scored(detector.query(name)), 2)
    boxes = boxes[boxes[:, 4] > min_score, :4] * np.tile(rgb.shape[1::-1], 2)
    return list(segmenter.in_boxes(rgb, boxes).masks) if len(boxes) else []


@cache
def hands(tuning: bool) -> dict[str, list[tuple[np.ndarray, np.ndarray]]]:
    """Pictures, each with the mask of one hand. Every other photo and clip is for choosing settings."""
    photos, clips = [], []
    for path in list(filter(held_out_hands, sorted(data_folder().glob("hands/*.jpg"))))[tuning::2]:
        rgb = read_image(path)
        boxes = [box * np.tile(rgb.shape[1::-1], 2) for _, box in oxford_boxes(path)]
        if boxes := [box for box in boxes if min(box[2:] - box[:2]) > _MIN_HAND * max(rgb.shape)]:
            photos += [(rgb, mask) for mask in _networks()[1].in_boxes(rgb, np.array(boxes)).masks]
    for clip in [clip for clip in labelled_clips().values() if clip.half == "held_out"][tuning::2]:
        for frame in read_frames(clip.path, fps=1, stop=4, max_side=640):
            clips += [(frame.rgb, mask) for mask in outlines(frame.rgb, "hand", 0.15)]
    return {"photos": photos, "clips": clips}


def gloved(rgb: np.ndarray, hand: np.ndarray, colour: tuple[int, int, int] | None) -> np.ndarray:
    if colour is None:
        return rgb
    shading = cv2.GaussianBlur(rgb.mean(axis=2), (0, 0), 1.5)
    return np.where(
        hand[..., None], (shading[..., None] / (shading[hand].mean() + 1) * colour).clip(0, 255), rgb
    ).astype(np.uint8)


def views(
    rgb: np.ndarray, hand: np.ndarray
) -> Iterator[tuple[str, np.ndarray, np.ndarray, tuple[int, int, int, int] | None]]:
    for name, colour in _GLOVES.items():
        yield name, gloved(rgb, hand, colour), hand, None
    left, top, width, height = cv2.boundingRect(hand.view(np.uint8))
    yield "within a tight roi", rgb, hand, (left, top, width, height)
    row = top + height // 2
    half = np.s_[:row] if row > len(rgb) / 2 else np.s_[row:]
    yield "half out of view", rgb[half].copy(), hand[half].copy(), None


def score_hands(pipelines: dict[str, Pipeline], tuning: bool) -> None:
    """A hand is hot if any action reaches the threshold on its inner half."""
    print("| Hands | Seen as | Mostly masked | " + " | ".join(f"Hot, {name}" for name in pipelines) + " |")
    for source, items in hands(tuning).items():
        rows: dict[str, list[list[bool]]] = {}
        for name, rgb, hand, roi in (view for item in items if item[1].sum() > 30 for view in views(*item)):
            if not (inner := distance_inside(hand) > 0.5 * distance_inside(hand).max()).any():
                continue
            maps = [list(one.grounder.heatmaps(rgb, roi=roi).values()) for one in pipelines.values()]
            keep_out = maps[0][0].keep_out
            assert keep_out
            masked = scale_mask(keep_out.people, hand.shape)[inner].mean() > 0.9
            rows.setdefault(name, []).append(
                [masked, *(np.max(one, axis=0)[inner].max() >= 0.4 for one in maps)]
            )
        for name, row in rows.items():
            print(
                f"| {len(row)} in {source} | {name} | "
                + " | ".join(f"{share:.1%}" for share in np.mean(row, axis=0))
                + " |",
                flush=True,
            )


def gap(grasp: Candidate, people: KDTree, settings: GraspSettings) -> float:
    """Metres from the gripper and its approach to the nearest point of a person."""
    assert grasp.orientation and grasp.width
    body = np.concatenate([box.lattice(3, 8, 12) for box in swept_boxes(grasp.width, settings)])
    return float(people.query(grasp.pose.apply(body))[0].min())


@cache
def sequence() -> list[tuple[Frame, KDTree | None]]:
    frames = []
    for frame in Recording(data_folder() / "sequence").frames():
        assert frame.depth is not None and frame.intrinsics
        masks = [
            distance_inside(mask) > 4
            for name in ("hand", "person")
            for mask in outlines(frame.rgb, name, 0.1)
        ]
        points = lift_depth(frame.depth, frame.intrinsics)[
            np.any([np.zeros(frame.depth.shape, bool), *masks], axis=0)
        ]
        points = points[np.isfinite(points[:, 2])][::5]
        frames.append((frame, KDTree(points) if len(points) else None))
    return frames


def score_sequence(name: str, pipeline: Pipeline) -> None:
    """With a look at every frame, and at every fifth."""
    for action in filter(pipeline.grounder.is_graspable, pipeline.grounder.actions):
        for every in (1, 5):
            stream, gaps = Stream(pipeline, Query(action)), []
            for index, (frame, people) in enumerate(sequence()):
                answer = stream.follow(frame) if index % every else stream.answer(frame)
                assert answer
                gaps += [
                    gap(one, people, pipeline.settings)
                    for one in answer.candidates
                    if one.has_pose and people
                ]
            near = sum(one < pipeline.settings.person_clearance for one in gaps)
            print(
                f"{name}, {action}, a look every {every}: {near} of {len(gaps)} poses within the clearance; "
                f"the nearest at {min(gaps, default=np.nan):.3f} m"
            )


def score_kept(pipeline: Pipeline) -> None:
    """In the scenes with no person: the regions that have a pose without the people model, and keep one with it."""
    kept = []
    for scene in (
        one for tuning in (False, True) for one in labelled_scenes(tuning) if not one.labels["people"]
    ):
        frame = scene.frame
        for action in filter(pipeline.grounder.is_graspable, pipeline.grounder.actions):
            maps = (
                call(frame.rgb, [action])[action]
                for call in (pipeline.grounder.raw_heatmaps, pipeline.grounder.heatmaps)
            )
            before, after = (
                [one for one in find_candidates(heat, frame.depth, frame.intrinsics) if one.has_pose]
                for heat in maps
            )
            for one in {
                one.outline.tobytes(): one for one in before if not scene.inside(one, scene.labels["robot"])
            }.values():
                kept.append(
                    (
                        f"{scene.name}:{action}",
                        any(
                            cv2.pointPolygonTest(one.outline, (other.u, other.v), True) > -10
                            or other.position == one.position
                            for other in after
                        ),
                    )
                )
    print_row("Grasps kept where no person is", kept, name_those=False)


def main(models: Annotated[list[str] | None, typer.Argument()] = None, tuning: bool = False) -> None:
    pipelines = {name: Pipeline.load(name) for name in models or ["starter"]}
    score_hands(pipelines, tuning)
    for name, pipeline in pipelines.items():
        score_sequence(name, pipeline)
        score_kept(pipeline)


if __name__ == "__main__":
    typer.run(main)
