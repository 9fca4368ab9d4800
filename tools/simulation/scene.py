"""A table of objects as a MuJoCo model, at rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from tools.simulation.gripper import BOX_GRIPPER, Gripper
from tools.simulation.layout import arrange
from tools.simulation.materials import Material, table_top
from tools.simulation.objects import DISTRACTORS, TOOLS, Maker, Part, Piece
from tools.simulation.shapes import triangles

LAYOUTS = ("alone", "clutter", "tools")  # with nothing; with things that have no handle; with tools too
_SETTLING_ROUNDS = 50
_WORLD = """
<mujoco>
  <option timestep="0.002" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <visual>
    <global offwidth="1280" offheight="960"/>
    <quality shadowsize="2048" offsamples="0"/>
    <map znear="0.05" zfar="10" shadowclip="0.8"/>
  </visual>
  <statistic extent="1" center="0 0 0"/>
  <default><geom friction="0.5 0.005 0.0001" solref="0.005 1" solimp="0.95 0.99 0.001"/></default>
  <worldbody>
    <geom name="table" type="plane" size="4 4 0.25"/>
    <camera name="camera"/>
  </worldbody>
</mujoco>
"""


@dataclass(frozen=True)
class Scene:
    model: mujoco.MjModel
    data: mujoco.MjData
    objects: list[int]  # body ids; the camera looks at the first
    parts: np.ndarray  # the `Part` of each geom
    gripper: Gripper | None


def describe(seed: int) -> tuple[Maker, str]:
    """The main object and the layout of a benchmark scene. Fifteen seeds in a row hold every pair."""
    return TOOLS[seed % len(TOOLS)], LAYOUTS[seed % len(LAYOUTS)]


def benchmark_scene(seed: int, gripper: Gripper = BOX_GRIPPER) -> Scene:
    rng = np.random.default_rng(seed)
    tool, layout = describe(seed)
    others = {"alone": (), "clutter": DISTRACTORS, "tools": TOOLS + DISTRACTORS}[layout]
    neighbours = (
        [others[index] for index in rng.integers(len(others), size=rng.integers(3, 6))] if others else []
    )
    return build_scene([tool, *neighbours], rng, gripper)


def build_scene(makers: Sequence[Maker], rng: np.random.Generator, gripper: Gripper = BOX_GRIPPER) -> Scene:
    world = World(rng)
    for pieces in arrange([make(rng) for make in makers], rng):
        world.add(pieces).add_freejoint()
    return world.compile(gripper)


class World:
    """A scene in the making: an endless table, lights, and the bodies that are added."""

    def __init__(self, rng: np.random.Generator, surface: Material | None = None) -> None:
        self.spec = mujoco.MjSpec.from_string(_WORLD)
        self._bodies: list[mujoco.MjsBody] = []
        self._parts: list[tuple[mujoco.MjsGeom, Part]] = []
        material = _add_material(self.spec, surface or table_top(rng), repeat=rng.uniform(1.5, 3))
        self.spec.geom("table").material = material
        _add_lights(self.spec, rng)

    def add(self, pieces: Sequence[Piece]) -> mujoco.MjsBody:
        """A body that is fixed, until it is given a joint."""
        body = self.spec.worldbody.add_body()
        self._bodies.append(body)
        self._parts += [(geom, piece.part) for piece in pieces for geom in _add_piece(self.spec, body, piece)]
        return body

    def compile(self, gripper: Gripper | None = BOX_GRIPPER, rounds: int = _SETTLING_ROUNDS) -> Scene:
        """After up to `rounds` of settling, each of 40 steps."""
        if gripper:
            gripper.add_to(self.spec)
        model = self.spec.compile()
        data = mujoco.MjData(model)
        for round_ in range(rounds):
            mujoco.mj_step(model, data, nstep=40)
            if round_ > 3 and np.abs(data.qvel).max() < 0.01:
                break
            data.qvel[:] *= 0.3  # so that nothing is left rocking
        labels = np.full(model.ngeom, Part.NONE, np.uint8)
        for geom, part in self._parts:
            labels[geom.id] = part
        return Scene(model, data, [body.id for body in self._bodies], labels, gripper)


def _add_lights(spec: mujoco.MjSpec, rng: np.random.Generator) -> None:
    tint = 1 + rng.uniform(-0.08, 0.08) * np.array([1, 0, -1])
    spec.visual.headlight.ambient = rng.uniform(0.28, 0.45) * tint
    spec.visual.headlight.diffuse = rng.uniform(0.1, 0.25) * tint
    spec.visual.headlight.specular = (0.15, 0.15, 0.15)
    for power, shadow in ((rng.uniform(0.25, 0.5), True), (rng.uniform(0.1, 0.3), False)):
        position = np.array([*rng.uniform(-2, 2, 2), 3])
        spec.worldbody.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            pos=position,
            dir=-position,
            diffuse=power * tint,
            specular=power * tint,
            castshadow=shadow,
        )


def _add_material(spec: mujoco.MjSpec, material: Material, repeat: float | None = None) -> str:
    name = f"material{len(spec.materials)}"
    height, width = material.texture.shape[:2]
    texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D, width=width, height=height)
    texture.data = (255 * material.texture.clip(0, 1)).astype(np.uint8).tobytes()
    added = spec.add_material(name=name, specular=material.gloss, shininess=0.4)
    added.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    if repeat:
        added.texrepeat, added.texuniform = (repeat, repeat), True
    return name


def _add_piece(spec: mujoco.MjSpec, body: mujoco.MjsBody, piece: Piece) -> list[mujoco.MjsGeom]:
    def add(vertices: np.ndarray, **mesh: object) -> mujoco.MjsGeom:
        name = f"mesh{len(spec.meshes)}"
        spec.add_mesh(name=name, uservert=vertices.ravel(), **mesh)
        return body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name)

    faces, coordinates = piece.faces, piece.texture_coordinates
    if faces is None or coordinates is None:
        rings, sides = piece.surface.shape[:2]
        faces = triangles(piece.surface)
        coordinates = np.dstack(np.meshgrid(np.linspace(0, 1, sides), np.linspace(0.02, 0.98, rings)))
    skin = add(
        piece.surface,
        userface=faces.ravel(),
        usertexcoord=coordinates.ravel(),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
    skin.material, skin.contype, skin.conaffinity, skin.density = _add_material(spec, piece.material), 0, 0, 0
    hulls = [add(hull) for hull in piece.hulls]
    for hull in hulls:
        hull.density, hull.group = piece.material.density, 3  # the group is not drawn
    return [skin, *hulls]
