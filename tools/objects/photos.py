"""Model-labelled objects in real photos: OWL-ViT's boxes, outlined by SAM. What is doubtful stays unknown."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit

from hag_model.core.progress import track
from hag_model.media.masks import area, box_of, components
from hag_model.perception.detection import Detector, box_iou
from hag_model.perception.outlines import Segmenter
from tools.objects.examples import UNKNOWN, Example
from tools.starter.sources import SOURCES, GivenBoxes
from tools.starter.things import GROUP_OF

_LIMITS = {  # files of each source
    "droid": 600,
    "robots": 150,
    "tools": 250,
    "coco": 200,
    "imagenet": 350,
    "demos": 15,
    "mugs": 80,
    "office": 150,
    "rooms": 100,
    "doors": 70,
    "oxford": 61,
    "groceries": 60,
}
_LOOSE = ("vessel", "tool", "plain", "doubtful")
_DOUBTFUL, _LIKELY = 0.025, 0.07  # the detector's scores
_MOST = 24  # boxes that are outlined in one photo
_MIN_QUALITY, _MIN_FIT = 0.75, 0.65  # SAM's own estimate, and the IoU of its mask's box with the prompt


def label_photos(data: Path, folder: Path, device: str) -> None:
    labeller = _Labeller(device)
    for source in (replace(one, limit=_LIMITS[one.name]) for one in SOURCES if one.name in _LIMITS):
        for number, path in enumerate(track(source.files(data), f"Labelling {source.name}")):
            if not (folder / f"{source.name}-{number}-0.npz").exists():
                given = [(name, box) for name, box in source.boxes(path) if GROUP_OF[name] in _LOOSE]
                for index, rgb in reversed(list(enumerate(source.pictures(path)))):
                    example = Example(rgb, labeller.instances(rgb, given))
                    example.write(folder / f"{source.name}-{number}-{index}.npz")


class _Labeller:
    def __init__(self, device: str) -> None:
        self._detector, self._segmenter = Detector(device, patches=588), Segmenter(device)
        self._queries = np.array([self._detector.query(name) for name in GROUP_OF])
        self._loose = np.isin(list(GROUP_OF.values()), _LOOSE)

    def instances(self, rgb: np.ndarray, given: GivenBoxes) -> np.ndarray:
        boxes = self._boxes(rgb, given)
        instances = np.zeros(rgb.shape[:2], np.uint8)
        for left, top, right, bottom in boxes[:, :4].round().astype(int):
            instances[top:bottom, left:right] = UNKNOWN
        if not len(likely := boxes[boxes[:, 4] > _LIKELY][:_MOST, :4]):
            return instances
        segments, kept = self._segmenter.in_boxes(rgb, likely), list[np.ndarray]()
        for box, whole, quality in zip(likely, segments.masks, segments.quality, strict=True):
            mask = np.any([np.zeros_like(whole), *components(whole)], axis=0) if whole.any() else whole
            fits = quality > _MIN_QUALITY and box_iou(box[None], box_of(mask)[None])[0, 0] > _MIN_FIT
            if fits and all(area(mask & other) < 0.3 * min(area(mask), area(other)) for other in kept):
                kept.append(mask)
                left, top, right, bottom = box.round().astype(int)
                if np.count_nonzero(box_iou(box[None], boxes) > 0) == 1:  # nothing else is near
                    instances[top:bottom, left:right] = 0
        for number, mask in enumerate(sorted(kept, key=area, reverse=True), start=1):
            instances[mask] = number
        return instances

    def _boxes(self, rgb: np.ndarray, given: GivenBoxes) -> np.ndarray:
        """[n, 5] in pixels, best first: those that are likelier to show a loose thing than anything else."""
        proposals = self._detector.propose(rgb)
        scores = expit(proposals.weights @ self._queries.T)
        loose, other = scores[:, self._loose].max(axis=1), scores[:, ~self._loose].max(axis=1)
        found = np.column_stack([proposals.boxes, loose])[(loose > _DOUBTFUL) & (loose > 0.7 * other)]
        kept = np.array([[*box.clip(0, 1), 1] for _, box in given]).reshape(-1, 5)
        for box in found[np.argsort(-found[:, 4])]:
            if box_iou(box[None], kept).max(initial=0) < 0.45:
                kept = np.vstack([kept, box])
        return kept * (*np.tile(rgb.shape[1::-1], 2), 1)
