"""Labelled renders: tables of made-up and scanned objects, cabinets, and robot arms."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import mujoco
import numpy as np

from hag_model.datasets import umd
from hag_model.media.image import read_image, resize
from hag_model.training.synthesis.backgrounds import background
from tools.simulation import household
from tools.simulation.arms import arm_views
from tools.simulation.cabinets import cabinet_scene
from tools.simulation.camera import Rendering, look_at, render
from tools.simulation.layout import arrange
from tools.simulation.materials import Material
from tools.simulation.objects import DISTRACTORS, TOOLS, Maker, Part, mug
from tools.simulation.scans import Scan
from tools.simulation.scene import Scene, World
from tools.simulation.sensor import noisy_colour
from tools.starter.labels import CHANNELS, Labelled

_SIZE = (512, 384)


def tables(
    rng: np.random.Generator, scans: Sequence[Scan], textures: Sequence[Path], rooms: Sequence[Path]
) -> Iterator[Labelled]:
    """Three views of one table. Past its edge lies a photo of a room, of which nothing is known."""
    handled: list[Sequence[Maker]] = [[mug], TOOLS, household.HANDLED, [scan for scan in scans if scan.parts]]
    plain: list[Sequence[Maker]] = [DISTRACTORS + household.PLAIN, *[[s for s in scans if not s.parts]] * 2]

    def draw(kinds: list[Sequence[Maker]], count: int) -> list[Maker]:
        chosen = (kinds[index] for index in rng.integers(len(kinds), size=count))
        return [kind[rng.integers(len(kind))] for kind in chosen]

    makers = draw(handled, int(rng.integers(4))) + draw(plain, int(rng.integers(1, 7)))
    surface = None
    if rng.random() < 0.4:
        surface = Material(
            resize(read_image(textures[int(rng.integers(len(textures)))]), 512, 512) / 255, 0.1
        )
    world = World(rng, surface)
    for pieces in arrange([make(rng) for make in makers], rng, gaps=(0, float(rng.choice([0.02, 0.1])))):
        world.add(pieces)
    scene = world.compile(rounds=0)
    with mujoco.Renderer(scene.model, *_SIZE[::-1]) as renderer:
        for _ in range(3):
            target, distance = np.array([*rng.uniform(-0.1, 0.1, 2), 0.04]), np.exp(rng.uniform(-1.1, 0.3))
            pose = look_at(target, rng.uniform(0, 360), rng.triangular(8, 35, 90), distance)
            seen = render(scene, renderer, pose, field_of_view=rng.uniform(40, 62))
            labelled = _labelled(scene, seen, rng)
            rays = seen.intrinsics.rays(np.indices(seen.depth.shape)[::-1].reshape(2, -1).T)
            places = (rays * seen.depth.reshape(-1, 1)) @ pose[:2, :3].T + pose[:2, 3]
            beyond = (np.abs(places) > rng.uniform(0.4, 1, 2)).any(axis=1).reshape(seen.depth.shape)
            beyond &= seen.bodies == 0
            labelled.rgb[beyond], labelled.known[:, beyond] = background(rooms, _SIZE, rng)[beyond], False
            yield labelled


def cabinets(rng: np.random.Generator) -> Iterator[Labelled]:
    scene = cabinet_scene(rng)
    with mujoco.Renderer(scene.model, *_SIZE[::-1]) as renderer:
        for _ in range(2):
            target = np.array([0, rng.uniform(-0.2, 0.2), rng.uniform(0.3, 0.7)])
            pose = look_at(target, 180 + rng.uniform(-50, 50), rng.uniform(-5, 45), rng.uniform(0.35, 1.6))
            yield _labelled(scene, render(scene, renderer, pose, field_of_view=rng.uniform(42, 62)), rng)


def arms(rng: np.random.Generator, number: int, menagerie: Path) -> Iterator[Labelled]:
    for seen in arm_views(rng, number, menagerie, _SIZE):
        labelled = Labelled.blank(seen.rgb, known=False)
        labelled.mark(seen.bodies > 0, "robot")
        labelled.cut_outs[seen.bodies > 0] = 1
        yield labelled


def _labelled(scene: Scene, seen: Rendering, rng: np.random.Generator) -> Labelled:
    labelled = Labelled.blank(noisy_colour(seen, rng), known=True)
    for number, action in enumerate((*umd.ACTIONS, "open"), start=1):
        labelled.targets[CHANNELS.index(action)] = seen.parts == number
    labelled.set_known(seen.parts == Part.VESSEL, False, "contain", "wrap_grasp")
    inner = cv2.erode(np.pad(seen.depth, 2), np.ones((5, 5), np.uint8))[2:-2, 2:-2]
    for body in scene.objects:
        outline = seen.bodies == body
        if outline.any() and not np.isin(seen.parts[outline], (Part.FURNITURE, Part.PULL)).any():
            around = cv2.dilate(outline.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool) & ~outline
            in_front = around & (seen.bodies > 0) & (seen.depth < np.median(seen.depth[outline]))
            whole = outline.sum() > 1500 and in_front.sum() < 20 and (inner[outline] > 0).all()
            labelled.mark_object(outline, whole)
    return labelled
