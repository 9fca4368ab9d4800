"""Points of a keyframe with their colour and depth, and their direct alignment with a later view.

It is Gauss-Newton on both kinds of residual (Kerl et al., 2013). Blurred depth also holds a plain thing by its outline.
"""

from typing import NamedTuple

import numpy as np

from hag_model.geometry.jit import inlined, jit
from hag_model.geometry.projector import Projector, depth_tolerance, moved, pixel_at, project
from hag_model.geometry.transform import axes_around
from hag_model.scene.view import View

_NOISE = np.array([5, 3, 3, 0.003], np.float32)  # of Y, Cr, Cb and depth
_SLIP = 0.8  # pixels by which a point may be off, which on an edge outweighs the noise
_STEPS = 5  # on each layer, at most
_CONVERGED, _LEVER = 0.0003, 0.1  # metres that a step moves a point which is that far from the middle
_SHIFT, _TURN = 0.03, 0.03  # metres and radians: the prior's spread around the guess
_INDEPENDENT = 40.0  # how many of a template's residuals count as that
_SEARCH_STEPS, _SEARCH_POINTS = 6, 48
_HIDDEN_COST = 0.3


class Template(NamedTuple):
    points: np.ndarray  # float32 [N, 3] in the keyframe's optical frame
    values: np.ndarray  # float32 [2, N, 4] on each layer. Depth is taken from the point's own z.
    weights: np.ndarray  # float32 [2, N, 4]: one over the spread of each residual; 0 where there is no depth
    colours: np.ndarray  # float32 [N, 3], as they were seen
    brightness: float


class Agreement(NamedTuple):
    """Shares of a template's points."""

    seen: float  # as they were
    hidden: float  # behind something, or out of view
    missing: float  # seen through, or in another colour


def make_template(view: View, mask: np.ndarray, depth: np.ndarray, count: int) -> Template:
    """Up to `count` of the pixels in `mask`, half of them on edges. `depth` [h, w] has no holes there."""
    pixels = np.argwhere(mask)
    pixels = pixels[np.random.default_rng(0).integers(len(pixels), size=min(6 * count, 2 * len(pixels)))]
    rows, columns = pixels.T
    (up, down), (left, right) = (
        (np.maximum(at - 1, 0), np.minimum(at + 1, side - 1))
        for at, side in zip(pixels.T, view.shape, strict=True)
    )
    layers, z = view.layers, depth[rows, columns]
    slopes = (
        np.hypot(
            layers[:, down, columns] - layers[:, up, columns], layers[:, rows, right] - layers[:, rows, left]
        )
        / 2
    )
    noise = _NOISE * np.where(np.arange(4) == 3, np.maximum(z[:, None] ** 2, 0.5), 1)
    weights = 1 / np.hypot(noise, _SLIP * slopes)
    weights[:, view.depth[rows, columns] == 0, 3] = 0
    values = layers[:, rows, columns] - z[:, None] * (np.arange(4) == 3)
    weights[np.isnan(weights + values)] = 0
    edges = np.argsort(-np.nan_to_num(slopes[0] * weights[0]).sum(axis=1), kind="stable")[: count // 2]
    kept = np.random.default_rng(0).permutation(np.union1d(edges, np.arange(min(count // 2, len(z)))))
    arrays = (
        (view.rays[:, rows, columns] * z).T[kept],
        np.nan_to_num(values[:, kept]),
        weights[:, kept],
        view.colour[rows, columns][kept],
    )
    points, values, weights, colours = (np.ascontiguousarray(one, np.float32) for one in arrays)
    return Template(points, values, weights, colours, view.brightness)


class Aligner:
    """Poses are [4, 4], from a template's frame to the view's. Pixels in `claimed` belong to something else."""

    def __init__(self, view: View, claimed: np.ndarray) -> None:
        self._view, self._images = view, (view.depth, claimed, view.projector)

    def cost(self, template: Template, pose: np.ndarray) -> float:
        """From 0 to 1."""
        return _cost(
            template, pose, 0, self._view.layers, self._gain(template), len(template.points), *self._images
        )

    def refine(self, template: Template, guess: np.ndarray) -> np.ndarray:
        return _refine(template, guess, self._view.layers, self._gain(template), *self._images)

    def search(self, template: Template, guess: np.ndarray, normal: np.ndarray, radius: float) -> np.ndarray:
        """The best of a grid of shifts across `normal`, refined."""
        steps = (
            np.mgrid[-_SEARCH_STEPS : _SEARCH_STEPS + 1, -_SEARCH_STEPS : _SEARCH_STEPS + 1].reshape(2, -1).T
        )
        shifts = steps @ axes_around(normal)[:2] * (radius / _SEARCH_STEPS)
        return self.refine(
            template, _search(template, guess, shifts, self._view.layers, self._gain(template), *self._images)
        )

    def agreement(self, template: Template, pose: np.ndarray) -> Agreement:
        return Agreement(*_agreement(template, pose, self._view.colour, self._gain(template), *self._images))

    def _gain(self, template: Template) -> float:
        """Undoes auto exposure."""
        return min(max(template.brightness / self._view.brightness, 0.6), 1.6)


@inlined
def _is_hidden(z: float, row: int, column: int, depth: np.ndarray, claimed: np.ndarray) -> bool:
    return row < 0 or claimed[row, column] > 0 or 0 < depth[row, column] < z - 2.5 * depth_tolerance(z)


@jit
def _cost(
    template: Template,
    pose: np.ndarray,
    level: int,
    layers: np.ndarray,
    gain: float,
    count: int,
    depth: np.ndarray,
    claimed: np.ndarray,
    projector: Projector,
) -> float:
    count, total, sample = min(count, len(template.points)), 0.0, np.empty((3, 4))
    for index in range(count):
        x, y, z = moved(pose, template.points[index, 0], template.points[index, 1], template.points[index, 2])
        u, v = project(projector, x, y, z)
        row, column = pixel_at(depth, u, v)
        if _is_hidden(z, row, column, depth, claimed) or not _sample(layers, level, u, v, z, gain, sample):
            total += _HIDDEN_COST
            continue
        for channel in range(4):
            residual = (sample[0, channel] - template.values[level, index, channel]) * template.weights[
                level, index, channel
            ]
            total += 0.25 * (residual**2 / (2 + residual**2) if residual == residual else _HIDDEN_COST)
    return total / count


@inlined
def _sample(
    layers: np.ndarray, level: int, u: float, v: float, z: float, gain: float, sample: np.ndarray
) -> bool:
    """Fills `sample` [3, 4] with each channel's value and its slopes along u and v. False at the image's edge."""
    if not (0 <= u < layers.shape[2] - 1 and 0 <= v < layers.shape[1] - 1):
        return False
    row, column = int(v), int(u)
    right, down = u - column, v - row
    for channel in range(4):
        a, b = layers[level, row, column, channel], layers[level, row, column + 1, channel]
        c, d = layers[level, row + 1, column, channel], layers[level, row + 1, column + 1, channel]
        upper, lower = a + right * (b - a), c + right * (d - c)
        sample[0, channel] = upper + down * (lower - upper)
        sample[1, channel], sample[2, channel] = b - a + down * (d - c - b + a), lower - upper
    sample[0, 0], sample[0, 3] = gain * sample[0, 0], sample[0, 3] - z
    return True


@jit
def _search(
    template: Template,
    guess: np.ndarray,
    shifts: np.ndarray,
    layers: np.ndarray,
    gain: float,
    depth: np.ndarray,
    claimed: np.ndarray,
    projector: Projector,
) -> np.ndarray:
    best, least, pose = guess, np.inf, guess.copy()
    for shift in shifts:
        pose[:3, 3] = guess[:3, 3] + shift
        cost = (
            _cost(template, pose, 1, layers, gain, _SEARCH_POINTS, depth, claimed, projector)
            + 0.3 * np.abs(shift).sum()
        )
        if cost < least:
            best, least = pose.copy(), cost
    return best


@jit
def _refine(
    template: Template,
    guess: np.ndarray,
    layers: np.ndarray,
    gain: float,
    depth: np.ndarray,
    claimed: np.ndarray,
    projector: Projector,
) -> np.ndarray:
    """Each step is a shift, and a turn about the template's middle."""
    points, pose, so_far = template.points, guess.copy(), np.zeros(6)
    prior = np.array([_SHIFT**-2] * 3 + [_TURN**-2] * 3)
    sample, jacobian = np.empty((3, 4)), np.empty(6)
    middle = (points[:, 0].mean(), points[:, 1].mean(), points[:, 2].mean())
    step = 0
    while step < 2 * _STEPS:
        level, hessian, gradient = 1 - step // _STEPS, np.diag(prior), prior * so_far
        centre = moved(pose, *middle)
        for index in range(len(points)):
            x, y, z = moved(pose, points[index, 0], points[index, 1], points[index, 2])
            u, v = project(projector, x, y, z)
            row, column = pixel_at(depth, u, v)
            if _is_hidden(z, row, column, depth, claimed) or not _sample(
                layers, level, u, v, z, gain, sample
            ):
                continue
            a, b, c = x - centre[0], y - centre[1], z - centre[2]
            for channel in range(4):
                weight = template.weights[level, index, channel]
                residual = (sample[0, channel] - template.values[level, index, channel]) * weight
                if weight == 0 or residual != residual:
                    continue
                dx = weight * sample[1, channel] * projector.pinhole[0] / z
                dy = weight * sample[2, channel] * projector.pinhole[1] / z
                dz = -(dx * x + dy * y) / z - weight * (channel == 3)
                jacobian[0], jacobian[1], jacobian[2] = dx, dy, dz
                jacobian[3], jacobian[4], jacobian[5] = b * dz - c * dy, c * dx - a * dz, a * dy - b * dx
                robust = _INDEPENDENT / len(points) / (1 + residual**2 / 2)
                for first in range(6):
                    gradient[first] += robust * jacobian[first] * residual
                    for second in range(6):
                        hessian[first, second] += robust * jacobian[first] * jacobian[second]
        change = -np.linalg.solve(hessian, gradient)
        so_far += change
        pose = _increment(change, centre) @ pose
        moves = np.abs(change[:3]).max() + _LEVER * np.abs(change[3:]).max()
        step += 1 if moves > _CONVERGED * (1 + 3 * level) else _STEPS - step % _STEPS
    return pose


@jit
def _increment(change: np.ndarray, centre: tuple[float, float, float]) -> np.ndarray:
    """[4, 4], by Cayley's formula, which gives an exact rotation."""
    x, y, z = change[3] / 2, change[4] / 2, change[5] / 2
    cross, motion = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]]), np.eye(4)
    rotation = np.eye(3) + 2 * (cross + cross @ cross) / (1 + x * x + y * y + z * z)
    motion[:3, :3], motion[:3, 3] = rotation, change[:3] + np.array(centre) - rotation @ np.array(centre)
    return motion


@jit
def _agreement(
    template: Template,
    pose: np.ndarray,
    colour: np.ndarray,
    gain: float,
    depth: np.ndarray,
    claimed: np.ndarray,
    projector: Projector,
) -> tuple[float, float, float]:
    """A point is seen if its own pixel or a neighbour matches it. A shadow changes Y by up to a third."""
    seen = hidden = 0
    for index in range(len(template.points)):
        x, y, z = moved(pose, template.points[index, 0], template.points[index, 1], template.points[index, 2])
        row, column = pixel_at(depth, *project(projector, x, y, z))
        luma, red, blue = template.colours[index, 0], template.colours[index, 1], template.colours[index, 2]
        has_depth, found = template.weights[0, index, 3] > 0, False
        for down, right in ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)):
            r, c = row + down, column + right
            if row >= 0 and 0 <= r < depth.shape[0] and 0 <= c < depth.shape[1] and not claimed[r, c]:
                now = gain * colour[r, c, 0]
                found = abs(now - luma) < 10 + 0.3 * max(now, luma) and (
                    abs(colour[r, c, 1] - red) + abs(colour[r, c, 2] - blue)
                    < 14 + 0.25 * (abs(red - 128) + abs(blue - 128))
                )
                found &= not has_depth or depth[r, c] == 0 or abs(depth[r, c] - z) < depth_tolerance(z)
                if found:
                    break
        seen += found
        hidden += not found and (row < 0 or depth[row, column] < z - depth_tolerance(z))
    count = len(template.points)
    return seen / count, hidden / count, (count - seen - hidden) / count
