"""Every word of a phrase is honoured, or the phrase is refused. The places are model-labelled."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hag_model import Frame, Query, Status
from hag_model.core.errors import NotUnderstoodError
from hag_model.selection.phrases import RANKS, RELATIONS, Phrase, parse

PLACES = {  # on the first of the real tables
    "white mug": (305, 260),
    "black mug": (205, 190),
    "drill": (375, 130),
    "soup can": (540, 380),
    "spam can": (75, 310),
    "cracker box": (510, 240),
}


@pytest.fixture(scope="module")
def table(pipeline, real):
    return cache(lambda name: pipeline.scene(real(name)))


def meant(pipeline, scene, phrase):
    answer = pipeline.answer(scene, Query("pick_up", phrase))
    ids = {one.object_id for one in answer.candidates}
    return {name for name, (u, v) in PLACES.items() if scene.labels[v, u] in ids}, answer


@pytest.mark.parametrize(
    ("phrase", "names"),
    [
        ("white mug", {"white mug"}),
        ("the mug that is not white", {"black mug"}),
        ("the left mug", {"black mug"}),
        ("the mug on the right", {"white mug"}),
        ("the can next to the cracker box", {"soup can"}),
        ("the cans", {"soup can", "spam can"}),
        ("anything except the drill", set(PLACES) - {"drill"}),
        ("a cordless power drill with a battery", {"drill"}),
        ("weiße Tasse", {"white mug"}),
    ],
)
def test_a_phrase_selects_what_it_means(pipeline, table, phrase, names):
    found, answer = meant(pipeline, table(0), phrase)
    assert found == names and all(0.5 <= one.match <= 1 for one in answer.candidates)


@pytest.mark.parametrize(
    ("phrase", "words"),
    [
        ("red mug", ["No red mug", "white one"]),
        ("blue drill", ["No blue drill"]),
        ("the knife", ["is no knife in view"]),
    ],
)
def test_when_nothing_fits_the_message_says_what_is_there(pipeline, table, phrase, words):
    _, answer = meant(pipeline, table(0), phrase)
    assert answer.status is Status.NOTHING_FOUND and all(word in answer.message for word in words)


@pytest.mark.parametrize(
    ("phrase", "word"),
    [
        ("the mug's rim", "rim"),
        ("the blades of the scissors", "blades"),
        ("the bottle cap", "cap"),
        ("the mug between the bowls", "between"),
        ("the heaviest can", "heaviest"),
    ],
)
def test_a_word_that_cannot_be_honoured_is_named(pipeline, table, phrase, word):
    _, answer = meant(pipeline, table(0), phrase)
    assert answer.status is Status.NOT_UNDERSTOOD and f"'{word}'" in answer.message and not answer.candidates


def test_a_relation_that_needs_depth_says_so(pipeline, real):
    answer = pipeline.answer(Frame(real(0).rgb), Query("pick_up", "the nearest mug"))
    assert answer.status is Status.NOT_UNDERSTOOD and "needs depth" in answer.message


def test_a_name_works_with_the_camera_upside_down(pipeline, real):
    frame = real(0)
    camera = frame.intrinsics.model_copy(
        update={"cx": 639 - frame.intrinsics.cx, "cy": 479 - frame.intrinsics.cy}
    )
    rolled = replace(
        frame, rgb=np.rot90(frame.rgb, 2).copy(), depth=np.rot90(frame.depth, 2).copy(), intrinsics=camera
    )
    answer, (u, v) = pipeline.answer(rolled, Query("pick_up", "white mug")), PLACES["white mug"]
    assert {one.object_id for one in answer.candidates} == {answer.scene.labels[479 - v, 639 - u]}


@given(st.sampled_from(sorted(RANKS)), st.sampled_from(sorted(RELATIONS)), st.sampled_from(["red", "blue"]))
def test_each_rank_colour_and_relation_lands_in_the_phrase(rank, relation, colour):
    landmark = ((RELATIONS[relation].strip(), Phrase("bowl")),)
    assert parse(f"The {rank} {colour} mug {relation} the bowl.") == Phrase(
        "mug", (colour,), (RANKS[rank],), landmark
    )


@given(
    st.lists(st.sampled_from([*RANKS, *RELATIONS, "the", "not", "mug", "red", "and", "of", "all"]))
    | st.lists(st.text())
)
def test_any_words_are_parsed_or_refused(words):
    try:
        assert parse(" ".join(words)).description
    except NotUnderstoodError as error:
        assert str(error).endswith(".")


def test_a_second_name_on_a_scene_embeds_no_object_again(pipeline, table, monkeypatch):
    meant(pipeline, table(0), "white mug")
    monkeypatch.setattr("hag_model.perception.recognition.Recognizer.embed_image", None)
    assert meant(pipeline, table(0), "drill")[0] == {"drill"}


def test_a_rank_finds_the_second_mug_although_its_handle_is_hidden(pipeline, table):
    scene = table("osd-learn33")
    assert list(pipeline.explain(scene, "the right mug").matches) == [scene.labels[275, 450]]
