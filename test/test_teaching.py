"""`hag teach`, from the command line to the model that it writes."""

from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from benchmarks.touched_parts import labelled_clips
from hag_model import Grounder, HagError
from hag_model.contact.footage import ClipNetworks
from hag_model.contact.pointing import Mark
from hag_model.core.actions import LIFT
from hag_model.core.errors import CancelledError
from hag_model.media.image import read_image, write_image
from hag_model.media.sources import Clip
from hag_model.media.video import read_frames
from hag_model.models.model_file import Action
from hag_model.training.synthesis.pasting import CutOut
from hag_model.training.synthesis.views import TrainingView
from hag_model.training.teach.checks import is_learned, why_not_saved
from hag_model.training.teach.dark_photos import DarkPhoto
from hag_model.training.teach.demonstrations import read_clip, study
from hag_model.training.teach.inputs import find_clips, parse_marks, review_paths
from hag_model.training.teach.restyling import with_slimmer_head
from hag_model.training.teach.targets import look_alikes
from hag_model.training.teach.teaching import read_base, teach

BLADE, BLADE_BOX = (238, 172), (177, 155, 272, 188)
A, B = Path("one/a.mov"), Path("two/b=2.mov")


def off_the_handle(x, y):
    return -cv2.pointPolygonTest(labelled_clips()["mug_functo"].outlines[0], (float(x), float(y)), True)


@pytest.fixture
def bare_table(tmp_path):
    for index in range(2):
        write_image(tmp_path / "bare" / f"{index}.png", np.full((90, 120, 3), 150, np.uint8))
    return tmp_path / "bare"


@pytest.fixture(scope="module")
def networks():
    return ClipNetworks("cpu")


@pytest.fixture(scope="module")
def staged(knife):
    """A frame source with depth, in which a hand takes the knife by its handle."""
    frames = list(knife.demonstration(200))
    return SimpleNamespace(path=Path("staged"), frames=lambda *_: iter(frames))


def test_points_and_boxes_name_their_clips():
    assert parse_marks([" 12, 30.5@1.5s"], [], [A]) == {A: Mark((12, 30.5), 1.5)}
    marks = parse_marks(["a=1,2@0"], ["two/b=2.mov=3,4,5,6@.5"], [A, B])
    assert marks == {A: Mark((1, 2), 0), B: Mark((3, 4, 5, 6), 0.5)}


@pytest.mark.parametrize("texts", [["1,2"], ["a=-1,2@3"], ["1,2@3"], ["c=1,2@3"], ["a=1,2@3", "a.mov=4,5@6"]])
def test_an_unclear_point_is_refused(texts):
    with pytest.raises(HagError, match="point"):
        parse_marks(texts, [], [A, B])


def test_folders_give_each_video_once_with_a_review_of_its_own(tmp_path):
    for name in ("x/cup.MOV", "y/cup.mp4", "y/._cup.mp4", "y/notes.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    clips = [clip.path for clip in find_clips([tmp_path, tmp_path / "x" / "cup.MOV"])]
    assert [clip.name for clip in clips] == ["cup.MOV", "cup.mp4"]
    assert len(set(review_paths(clips, tmp_path))) == 2


def test_a_second_object_of_the_kind_is_not_taught_as_background():
    features = np.random.default_rng(0).normal(size=(12, 12, 256))
    features[9, 9] = features[2, 2]
    whole = np.zeros((120, 120), bool)
    whole[20:30, 20:30] = True
    alike = look_alikes(features, whole)
    assert alike[90:100, 90:100].all() and not alike[:70].any()


@pytest.mark.parametrize("turns", range(4))
def test_a_tools_head_is_slimmed_and_its_handle_stays_the_part(turns):
    handle, head = np.zeros((2, 200, 200), bool)
    handle[95:105, 20:100] = head[80:120, 100:180] = True
    handle, head = np.rot90(handle, turns), np.rot90(head, turns)
    maps = np.float32(handle)[None]
    tool = CutOut(TrainingView(np.zeros((200, 200, 3), np.uint8), maps, maps), handle | head)
    slimmed = with_slimmer_head(tool, handle_width=1, head_width=0.25)
    outline, part = np.rot90(slimmed.silhouette, -turns), np.rot90(slimmed.view.targets[0], -turns)
    assert outline[:, [40, 160]].sum(axis=0) == pytest.approx([10, 10], abs=1)
    assert part[100, 20:100].all() and not part[:, 100:].any()


def test_a_staged_hand_teaches_the_knifes_handle_and_to_lift(staged, knife, scene):
    stages, pictures = set(), []
    model = teach(
        [staged],
        Action(name="take", graspable=True),
        on_picture=lambda _, picture: pictures.append(picture),
        on_progress=lambda stage, _: stages.add(stage),
    )
    heatmap = Grounder.load(model).heatmaps(scene.rgb)["take"]
    assert heatmap[knife.point[::-1]] > 0.5 and heatmap[BLADE[::-1]] < 0.2
    assert model.spec.actions[0].motion == LIFT and "Training" in stages and len(pictures) == 2


def test_teaching_can_be_cancelled(staged):
    with pytest.raises(CancelledError):
        teach([staged], Action(name="take", graspable=True), cancelled=lambda: True)


@pytest.mark.parametrize("box", [False, True])
def test_a_mark_on_the_blade_teaches_the_blade_alone(staged, networks, knife, starter, box):
    pixels = BLADE_BOX if box else BLADE
    target = study(staged, networks, Mark(pixels, 0)).target
    part = target.scene.targets[0] > 0
    assert part[BLADE[::-1]] and not part[knife.point[::-1]]
    assert "finds its part in only" in why_not_saved(starter, "grasp", [target], [], 0)


def test_an_action_that_lights_up_what_must_stay_dark_is_not_saved(staged, networks, starter, scene):
    targets = [study(staged, networks).target]
    table = scene.folder / "color.png"
    assert not why_not_saved(starter, "grasp", targets, [], 0)
    assert not why_not_saved(starter, "grasp", targets, [DarkPhoto.parse(f"{table}@150,140,250,200")], 0)
    for text in (str(table), f"{table}@280,130,380,175"):
        assert "color.png" in why_not_saved(starter, "grasp", targets, [DarkPhoto.parse(text)], 0)
    assert "everyday" in why_not_saved(starter, "grasp", targets, [], 0.5)
    with pytest.raises(HagError, match="holds none"):
        DarkPhoto.parse(f"{table}@700,0,800,50")


def test_a_clip_with_one_view_of_its_part_is_not_checked_on_a_copy_of_it(staged, networks, starter):
    frames = list(staged.frames())
    brief = SimpleNamespace(path=Path("brief"), frames=lambda *_: iter(frames[:1]))
    target = study(brief, networks, Mark(BLADE_BOX, 0)).target
    assert not target.later
    assert is_learned(starter, "cut", target) and not is_learned(starter, "grasp", target)


def test_a_correction_does_not_look_for_the_hands_again(staged, networks, monkeypatch):
    before = read_clip(staged, networks).people
    monkeypatch.setattr(networks, "_engine", None)
    after = read_clip(staged, networks, Mark(BLADE, 0)).people
    assert after[8].hand.any() and (after[8].person & ~after[8].hand).any()
    assert all((a.hand == b.hand).all() for a, b in zip(before, after, strict=True))


def test_a_known_action_is_replaced_only_when_asked(hag, bare_table, starter):
    out = bare_table / "m.safetensors"
    status, _, err = hag("teach", bare_table, "--action", "Wrap Grasp", "--base", "starter", "--out", out)
    assert status == 1 and "--replace" in err
    kept = read_base("starter", Action(name="wrap_grasp", graspable=True), replace=True).spec.action_names
    assert set(starter.actions) - set(kept) == {"wrap_grasp"}


def test_an_existing_model_is_kept(hag, bare_table, tmp_path):
    out = tmp_path / "m.safetensors"
    out.write_text("mine")
    status, _, err = hag("teach", bare_table, "--action", "pour", "--out", out)
    assert status == 1 and "--overwrite" in err and out.read_text() == "mine"


def test_useless_clips_are_named_and_nothing_is_written(hag, bare_table, tmp_path):
    broken, out = tmp_path / "broken.mp4", tmp_path / "m.safetensors"
    broken.write_text("not a video")
    status, _, err = hag("teach", bare_table, broken, "--action", "pour", "--out", out)
    assert status == 1 and not out.exists()
    assert f"{bare_table}: no hand is seen" in err and f"Cannot read the video {broken}" in err


def test_a_named_point_overrides_the_hand(data, networks):
    """The hand takes the mug, but the user points at the bowl."""
    clip = Clip(labelled_clips()["mug_functo"].path)
    target = study(clip, networks, Mark((668, 585), 0.2)).target
    columns = np.nonzero(target.scene.targets[0])[1]
    assert target.scene.targets[0, 585, 668] > 0 and columns.min() > 600
    with pytest.raises(HagError, match="outside"):
        study(clip, networks, Mark((2000, 10), 0))


def test_one_clip_adds_a_handle_and_leaves_the_starter_alone(hag, data, bare_table, tmp_path, starter):
    clip = labelled_clips()["mug_functo"].path
    out = tmp_path / "pour.safetensors"
    status, _, err = hag("teach", clip, bare_table, "--action", "Pour", "--base", "starter", "--out", out)
    assert status == 0 and f"Skipped: {bare_table}" in err
    assert read_image(tmp_path / "pour.review" / "mug_functo.jpg").std() > 20

    grounder, first = Grounder.load(out), next(read_frames(clip)).rgb
    assert grounder.actions == (*starter.actions, "pour") and grounder.is_graspable("pour")
    heatmaps = grounder.heatmaps(first)
    for action, before in starter.heatmaps(first).items():
        np.testing.assert_allclose(heatmaps[action], before, atol=1e-4)
    _, peak, _, place = cv2.minMaxLoc(heatmaps["pour"])
    assert peak > 0.5 and off_the_handle(*place) < 8

    (path,) = (data / "umd" / "mug_15").glob("*_rgb.jpg")
    handle = np.load(str(path).replace("rgb.jpg", "label_rank.npy"))[..., 0] == 1
    heatmap = grounder.heatmaps(read_image(path), ["pour"])["pour"]
    assert heatmap[handle].sum() > 0.4 * heatmap.sum()


def test_depth_in_other_steps_reaches_teaching_in_metres(hag, scene, tmp_path, monkeypatch):
    for kind, image in (("color", scene.rgb), ("depth", np.rint(4000 * scene.depth).astype(np.uint16))):
        for index in range(2):
            write_image(tmp_path / "clip" / kind / f"{index}.png", image)
    (tmp_path / "clip/camera.yaml").write_bytes((scene.folder / "camera.yaml").read_bytes())

    def stop(*arguments, **options):
        clips = next(one for one in arguments if isinstance(one, list))
        raise HagError(f"{np.nanmax(np.abs(next(clips[0].frames()).depth - scene.depth)):.3f} m off")

    monkeypatch.setattr("hag_model.training.teach.teaching.teach", stop)
    options = ("--action", "take", "--depth-scale", 0.00025, "--out", tmp_path / "model.safetensors")
    assert "0.000 m off" in hag("teach", tmp_path / "clip", *options)[2]
