"""Short RGB-D films of a table, in which things move, hide, leave and change places. Each knows the truth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from hag_model import Frame
from hag_model.geometry.transform import Transform
from tools.objects.packages import cuboid
from tools.simulation.camera import look_at, render
from tools.simulation.layout import arrange
from tools.simulation.materials import printed
from tools.simulation.objects import Maker, vertices_of
from tools.simulation.scene import World
from tools.simulation.sensor import noisy_colour, noisy_depth

SPEED = 0.2  # m / s
_PARKED = np.array([0, 0, -1.0])  # under the table


@dataclass(frozen=True)
class Shot:
    frame: Frame
    bodies: np.ndarray  # uint8 [H, W]
    depth: np.ndarray  # exact
    poses: dict[int, Transform]  # of each body, in the world
    camera: np.ndarray  # [4, 4], likewise


class FilmSet:
    """The first object is the target. With `twin`, the second is its copy. A board lies ready to cover it."""

    def __init__(self, makers: Sequence[Maker], seed: int, twin: bool = False) -> None:
        self.rng = rng = np.random.default_rng(seed)
        things, world = [make(rng) for make in makers], World(rng)
        placed = arrange(things[:1] * twin + things, rng, gaps=(0.02, 0.06))
        side = 0.75 * np.ptp(vertices_of(placed[0]), axis=0).max() + 0.05
        board = cuboid(np.array([side, side, 0.01]), printed(rng, 300, 6), (3, 3, 0), pictures=1)
        for pieces in (*placed, [board]):
            world.add(pieces).add_freejoint()
        self.scene = world.compile()
        *self.objects, self.board = self.scene.objects
        self.target, self.other = self.objects[:2]
        self.middles = {body: self.scene.data.xipos[body].copy() for body in self.scene.objects}
        self._rest, self._view = self.scene.data.qpos.copy(), rng.uniform((0, 45, 0.7), (360, 80, 0.85))
        self.camera = look_at(np.zeros(3), *self._view)
        heading = rng.uniform(0, 2 * np.pi)
        self.heading = np.array([np.cos(heading), np.sin(heading), 0])

    def film(self, event: "Event", seconds: float, rate: float) -> Iterator[Shot]:
        scene, start = self.scene, self.camera
        with mujoco.Renderer(scene.model, 480, 640) as renderer:
            for time in np.arange(0, seconds, 1 / rate).tolist():
                scene.data.qpos[:], self.camera = self._rest, start
                self.shift(self.board, _PARKED)
                event(self, time)
                seen = render(scene, renderer, self.camera, field_of_view=46)
                images = noisy_colour(seen, self.rng), noisy_depth(seen, self.rng)
                frame = Frame(*images, seen.intrinsics, self.camera, time)
                poses = {
                    body: Transform.of(scene.data.xpos[body], np.roll(scene.data.xquat[body], -1))
                    for body in scene.objects
                }
                yield Shot(frame, seen.bodies, seen.depth, poses, self.camera)
        self.camera = start

    def shift(self, body: int, by: np.ndarray) -> None:
        """From where it rests."""
        place = self.scene.model.jnt_qposadr[self.scene.model.body_jntadr[body]]
        self.scene.data.qpos[place : place + 3] = self._rest[place : place + 3] + by

    def cover(self, aside: float) -> None:
        """The board, between the camera and the target, `aside` metres to the right."""
        middle = self.middles[self.target]
        between = middle + 0.35 * (self.camera[:3, 3] - middle) + aside * self.camera[:3, 0]
        self.shift(self.board, between - self.middles[self.board])


Event = Callable[[FilmSet, float], None]


def conveyor(stage: FilmSet, time: float) -> None:
    for body in stage.objects:
        stage.shift(body, SPEED * (time - 0.75) * stage.heading)


def wrist_camera(stage: FilmSet, time: float) -> None:
    """It moves and turns about the table."""
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("z", 0.3 * time).as_matrix()
    motion[:3, 3] = SPEED * (time - 0.75) * stage.heading
    stage.camera = motion @ stage.camera


def hidden(stage: FilmSet, time: float) -> None:
    """Wholly, from 1 s to 3 s."""
    stage.cover(np.interp(time, (0.4, 1, 3, 3.6), (-0.55, 0, 0, 0.55)))


def taken(stage: FilmSet, time: float) -> None:
    hidden(stage, time)
    if time > 2:
        stage.shift(stage.target, _PARKED)


def swapped(stage: FilmSet, time: float) -> None:
    """Its neighbour takes its place, behind the board."""
    taken(stage, time)
    if time > 2:
        stage.shift(stage.other, (stage.middles[stage.target] - stage.middles[stage.other]) * (1, 1, 0))


def snatched(stage: FilmSet, time: float) -> None:
    """Between two frames, in plain view."""
    if time > 1:
        stage.shift(stage.target, _PARKED)
