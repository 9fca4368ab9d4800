"""Objects that are asked for in words, on other labs' RGB-D frames: python -m benchmarks.naming

Phrases with colours and relations are made from the labelled boxes, where those leave no doubt. Settings are chosen
with --tuning, whose sources are not the ones reported.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations

import numpy as np
import typer

from benchmarks.scenes import LabelledScene, labelled_scenes, print_row
from hag_model import Pipeline, Query
from hag_model.selection.vocabulary import COLOURS

Boxes = list[list[int]]
_UNLIKE = {
    "red": "blue",
    "orange": "blue",
    "yellow": "purple",
    "green": "red",
    "white": "blue",
}  # or else yellow
_APART = 0.06  # of the image's width, between two boxes' middles; and metres, between their depths


def phrases_of(scene: LabelledScene) -> Iterator[tuple[str, Boxes]]:
    """Each with the boxes of what it means. With none, the right answer is nothing."""
    named: dict[str, Boxes] = scene.labels["objects"]
    kinds = defaultdict[str, Boxes](list)
    for name, boxes in named.items():
        colour, _, kind = name.partition(" ")
        kind = kind if colour in COLOURS and kind != "juice" else name
        kinds[kind] += [box for box in boxes if box not in kinds[kind]]
        if kind != name:
            yield name, boxes
            if not any((unlike := _UNLIKE.get(colour, "yellow")) in other for other in named):
                yield f"{unlike} {kind}", []
    for kind, boxes in kinds.items():
        for words, measure in ((("left", "right"), _across), (("nearest", "farthest"), _range)):
            ordered = sorted((measure(scene, box), box) for box in boxes)
            for word, ((first, box), (second, _)) in (
                zip(words, (ordered[:2], ordered[:-3:-1]), strict=True) if boxes[1:] else ()
            ):
                if abs(first - second) > _APART:
                    yield f"the {word} {kind}", [box]
    alone = [(kind, boxes[0]) for kind, boxes in kinds.items() if len(boxes) == 1]
    for (kind, box), (landmark, other) in permutations(alone[:3], 2):
        if box[2] < other[0] or box[0] > other[2]:
            yield f"the {kind} left of the {landmark}", [box] * (box[2] < other[0])


def _across(scene: LabelledScene, box: list[int]) -> float:
    return (box[0] + box[2]) / 2 / scene.frame.rgb.shape[1]


def _range(scene: LabelledScene, box: list[int]) -> float:
    assert scene.frame.depth is not None and scene.frame.intrinsics
    u, v = (box[0] + box[2]) // 2, (box[1] + box[3]) // 2
    ray = np.linalg.norm(scene.frame.intrinsics.rays(np.array([[u, v]])))
    depths = scene.frame.depth[v - 8 : v + 8, u - 8 : u + 8]
    return float(ray * np.median(depths[depths > 0]) / 1000) if (depths > 0).any() else np.nan


def main(model: str = "starter", action: str = "pick_up", tuning: bool = False) -> None:
    pipeline, rows = Pipeline.load(model), defaultdict[str, list[tuple[str, bool]]](list)
    outcomes = Counter[str]()
    for labelled in labelled_scenes(tuning):
        scene = pipeline.scene(labelled.frame)
        asked = [("name", name, boxes) for name, boxes in labelled.labels["objects"].items()]
        asked += [("absent", name, []) for name in labelled.labels["absent"]]
        asked += [("phrase", words, boxes) for words, boxes in phrases_of(labelled)]
        for kind, words, boxes in asked:
            first, item = (
                pipeline.answer(scene, Query(action, words)).candidates[:1],
                f"{labelled.name}:{words};",
            )
            on_it = any(labelled.inside(one, boxes) for one in first)
            rows[f"{kind} right"].append((item, on_it if boxes else not first))
            rows[f"{kind} wrong"].append((item, bool(first) and not on_it))
            if kind == "name" and on_it:
                outcomes[first[0].reason.name if first[0].reason else "a pose"] += 1
    print("| | Result | Failed on |\n|---|---|---|")
    print_row("A name: the first candidate is on that object", rows["name right"], name_those=False)
    print(
        "| What those get |", ", ".join(f"{name}: {count}" for name, count in outcomes.most_common()), "| |"
    )
    print_row("It is on another object", rows["name wrong"], name_those=True)
    print_row("An absent name gives nothing", rows["absent right"], name_those=False)
    print_row("Colours and relations: right", rows["phrase right"], name_those=False)
    print_row("Colours and relations: a wrong object", rows["phrase wrong"], name_those=True)


if __name__ == "__main__":
    typer.run(main)
