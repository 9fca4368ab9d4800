"""`make bench`: one table. Run it on a quiet machine.

python -m benchmarks.speed [calls] [node] [offline]
"""

import os
import sys
from functools import partial
from pathlib import Path

from benchmarks.speed import baselines, calls
from benchmarks.speed.inputs import frame_files
from benchmarks.speed.timing import Timing, time_in_turns
from hag_model import Grounder

_SIZES = ((640, 480), (3840, 2160))
_PLAIN, _VIT, _LIVE = "Plain HAG-Net", "Eager ViT-S", "Live model, 224 px"


def row(name: str, timing: Timing, *notes: str) -> None:
    times = f"{1000 * timing.median:.0f} | " + (f"{1000 * timing.p95:.0f}" if timing.seconds[1:] else "")
    remarks = "; ".join(filter(None, [*notes, timing.note]))
    print(f"| {name} | {times} | {timing.peak_megabytes:.0f} | {remarks} |", flush=True)


def time_calls() -> None:
    colour, depth, camera = frame_files()[0]
    ground = partial(calls.command, "ground", colour, "--action", "grasp")
    works = {  # name: (work, the baselines to compare it with)
        _PLAIN: (baselines.plain_hagnet, []),
        _VIT: (baselines.eager_vit, []),
        "HAG-Net's own heatmap": (calls.hagnet, [_PLAIN]),
        _LIVE: (partial(calls.live, 224, 224), [_PLAIN, _VIT]),
        f"{_LIVE}, all actions": (partial(calls.live, 224, 224, None), [_LIVE]),
        f"{_LIVE}, the bundled table": (partial(calls.live_on_the_bundled_table, 224, 224), [_PLAIN]),
        "Live model, 640x480, the bundled table": (partial(calls.live_on_the_bundled_table, 640, 480), []),
        **{f"Live model, {w}x{h}": (partial(calls.live, w, h), [_PLAIN]) for w, h in _SIZES},
        **{
            f"Planning, {w}x{h}": (partial(calls.planning, w, h), [f"Live model, {w}x{h}"]) for w, h in _SIZES
        },
        "`Pipeline.scene`": (calls.scene, [_VIT]),
        "`Pipeline.answer`, grasp": (partial(calls.answer, "grasp"), []),
        "`Pipeline.answer`, pick_up": (partial(calls.answer, "pick_up"), [_VIT]),
        "`Pipeline.answer`, pick_up a mug": (partial(calls.answer, "pick_up", "mug"), []),
        "Another name, on a known scene": (calls.naming, [_VIT]),
        "`hag ground --object`": (partial(ground, "--object", "mug"), []),
        "`hag --help`": (partial(calls.command, "--help"), []),
        "`hag ground`, one photo": (ground, []),
        "`hag ground --depth`": (partial(ground, "--depth", depth, "--intrinsics", camera), []),
    }
    timings = time_in_turns({name: work for name, (work, _) in works.items()})  # type: ignore[misc]
    for name, timing in timings.items():
        ratios = [f"{timings[other].median / timing.median:.1f}x {other}" for other in works[name][1]]
        row(name, timing, *ratios)


def time_nodes() -> None:
    from benchmarks.speed.node import time_node

    row("Node, 640x480, moving", time_node(640, 480))
    row("Node, 640x480, moving, a mug by name", time_node(640, 480, name="mug"))
    row("Node, 640x480, still", time_node(640, 480, moving=False))
    row("Node, 1280x720, moving", time_node(1280, 720))


def time_offline() -> None:
    if not os.environ.get("HAG_TEST_DATA"):
        print("Training is not timed: it needs UMD in HAG_TEST_DATA.", file=sys.stderr)
        return
    from benchmarks.speed.growth import time_commands

    for (name, small), (_, large) in zip(time_commands(1), time_commands(10), strict=True):
        row(f"`hag {name}`", small)
        row(f"`hag {name}`, ten times the data", large, f"{large.median / small.median:.1f} times as long")
    from benchmarks.speed.training import time_training  # last: a child's peak memory starts from ours

    plain, ours = time_training()
    row("Plain training, a clip", plain)
    row("HAG-Net training, a clip", ours, f"{plain.median / ours.median:.1f}x plain training")


def main() -> None:
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0].strip("\t: ")
    print(f"{cpu}, {len(os.sched_getaffinity(0))} cores; the live model runs on {Grounder.load().device}\n")
    print("| Work | Median, ms | p95, ms | Peak MB | Speed against, and notes |\n|---|--:|--:|--:|---|")
    parts = {"calls": time_calls, "node": time_nodes, "offline": time_offline}
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
