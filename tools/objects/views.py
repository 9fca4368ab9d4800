"""Training views: an example reframed, with robots and real things pasted in, through a real camera's faults."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from hag_model.media.intrinsics import Intrinsics
from hag_model.media.masks import area, box_of, smoothness
from hag_model.training.synthesis.views import degrade, log_uniform, placement, recolour
from tools.objects.examples import UNKNOWN, Example
from tools.objects.faulty_depth import faulty_depth, smooth_noise

SIZE = (448, 336)
_MIDDLE = (np.array(SIZE) - 1) / 2


@dataclass(frozen=True)
class ObjectViews:
    workcells: list[Path]
    photos: list[Path]
    arms: list[Path]

    @classmethod
    def of(cls, work: Path) -> "ObjectViews":
        return cls(*(sorted(work.glob(f"{name}/[!.]*.npz")) for name in ("workcells", "photos", "arms")))

    def rendered(self, index: int, rng: np.random.Generator) -> tuple[Example, Intrinsics]:
        view = _reframed(Example.read(self.workcells[index % len(self.workcells)]), rng, most_zoom=1.5)
        if rng.random() < 0.22:
            view = self._with_arm(view, rng)
        lens = Intrinsics(width=SIZE[0], height=SIZE[1], fx=view.focal, fy=view.focal, cx=223.5, cy=167.5)
        return replace(view, rgb=_photographed(view.rgb, rng), depth=faulty_depth(view, rng)), lens

    def photo(self, index: int, rng: np.random.Generator) -> Example:
        view = _reframed(_read_photo(self.photos[index % len(self.photos)]), rng, most_zoom=1.8)
        centre = rng.uniform(0.25, 0.75, 2) * SIZE
        for _ in range(rng.integers(1, 9) * (rng.random() < 0.5)):
            view = self._with_thing(view, centre + rng.normal(0, 55, 2), rng)
        return replace(view, rgb=_photographed(view.rgb, rng))

    def _with_arm(self, view: Example, rng: np.random.Generator) -> Example:
        """In front of what it covers, or nearly."""
        arm = Example.read(self.arms[rng.integers(len(self.arms))])
        assert arm.depth is not None and view.depth is not None
        scale, target = log_uniform(rng, 0.9, 1.6), rng.uniform((0.1, 0), (0.9, 0.55)) * SIZE
        arm = _warped(arm, placement((256, 192), target, scale, rng.normal(0, 40), rng.random() < 0.5))
        if not (robot := arm.instances > 0).any():
            return view
        assert arm.depth is not None
        depth = arm.depth * np.percentile((view.depth / arm.depth.clip(0.01))[robot], 8) * rng.uniform(0.7, 1)
        robot &= depth < view.depth
        shade = cv2.GaussianBlur(
            np.roll(robot, rng.integers(-90, 90, 2), (0, 1)) * np.float32(1), (0, 0), 1.5
        )
        shaded = (view.rgb * (1 - rng.uniform(0, 0.5) * shade[..., None])).astype(np.uint8)
        rgb = np.where(robot[..., None], arm.rgb, shaded)
        return Example(rgb, view.instances * ~robot, np.where(robot, depth, view.depth), view.focal)

    def _with_thing(self, view: Example, target: np.ndarray, rng: np.random.Generator) -> Example:
        """One that is cut out of another photo."""
        source = _read_photo(self.photos[rng.integers(len(self.photos))])
        whole = np.setdiff1d(source.instances, [0, UNKNOWN, *source.instances[[0, -1]].flat])
        if not len(whole) or area(mask := source.instances == rng.choice(whole)) < 1200:
            return view
        box = box_of(mask)
        scale = min(log_uniform(rng, 35, 190) / (box[2:] - box[:2]).max(), 1.5)
        affine = placement((box[:2] + box[2:]) / 2, target, scale, rng.normal(0, 30), rng.random() < 0.5)
        thing = _warped(Example(source.rgb, mask.view(np.uint8)), affine)
        alpha = cv2.GaussianBlur(thing.instances.astype(np.float32), (0, 0), 0.7)[..., None]
        number = view.instances[view.instances != UNKNOWN].max(initial=0) + 1
        rgb = (alpha * thing.rgb + (1 - alpha) * view.rgb).astype(np.uint8)
        return Example(rgb, np.where(thing.instances, number, view.instances).astype(np.uint8))


def _read_photo(path: Path) -> Example:
    """A ragged outline is seldom an object's."""
    photo = Example.read(path)
    for number in np.setdiff1d(photo.instances, [0, UNKNOWN]):
        left, top, right, bottom = box_of(photo.instances == number).astype(int)
        window = photo.instances[top:bottom, left:right]
        if smoothness(np.pad(mask := window == number, 4)) < 0.85:
            window[mask] = UNKNOWN
    return photo


def _reframed(example: Example, rng: np.random.Generator, most_zoom: float) -> Example:
    size = np.array(example.rgb.shape[1::-1])
    scale = (SIZE / size).max() * most_zoom ** (rng.random() ** 2)
    source = (size - 1) / 2 + rng.uniform(-0.5, 0.5, 2) * (size - SIZE / scale)
    view = _warped(example, placement(source, _MIDDLE, scale, 0, rng.random() < 0.5))
    return replace(view, focal=example.focal * scale)


def _warped(example: Example, affine: np.ndarray) -> Example:
    def exactly(values: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(values, affine, SIZE, flags=cv2.INTER_NEAREST)

    scale = np.sqrt(abs(np.linalg.det(affine[:, :2])))
    rgb = cv2.GaussianBlur(example.rgb, (0, 0), 0.4 / scale) if scale < 0.7 else example.rgb
    depth = None if example.depth is None else exactly(example.depth)
    return Example(
        cv2.warpAffine(rgb, affine, SIZE, borderMode=cv2.BORDER_REPLICATE), exactly(example.instances), depth
    )


def _photographed(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    light = 1 + rng.uniform(0, 0.2) * smooth_noise(rng, rgb.shape[:2], rng.integers(80, 300))[..., None]
    lit = (rgb * light * rng.uniform(0.9, 1.1, 3).astype(np.float32)).clip(0, 255).astype(np.uint8)
    return degrade(recolour(lit, rng, hue_chance=0.2), rng)
