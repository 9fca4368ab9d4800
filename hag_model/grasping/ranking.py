"""One list of candidates, from those of each object."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

from hag_model.geometry.transform import Transform, vector
from hag_model.grasping.candidate import Candidate, Reason
from hag_model.grasping.grasp import Grasp
from hag_model.media.intrinsics import Intrinsics

Ranked = tuple[float, Candidate]  # with its priority
_ENOUGH = 10  # candidates, past which no object gets a second grasp


def posed(region: Candidate, outcome: Grasp | Reason, camera: Transform, intrinsics: Intrinsics) -> Ranked:
    """The region with its grasp, or with the reason that it has none."""
    if isinstance(outcome, Reason):
        return region.score, replace(region, reason=outcome)
    pose = camera @ outcome.pose
    u, v = (
        intrinsics.project(outcome.grip[None])[0]
        .clip(0, (intrinsics.width - 1, intrinsics.height - 1))
        .tolist()
    )
    return outcome.priority, replace(
        region,
        score=outcome.score,
        u=u,
        v=v,
        position=pose.position,
        orientation=pose.orientation,
        width=outcome.width,
        heat=outcome.heat,
        quality=outcome.quality,
        direction=vector(camera.rotate(outcome.direction)),
    )


def in_turns(
    sources: Sequence[Iterator[Ranked]], limit: int, seconds_after_refusal: bool = True
) -> list[Candidate]:
    """Each source's best grasp, then each one's next, and last the refusals. A source gives grasps or one refusal."""

    def turn() -> list[Candidate]:
        return [
            one
            for _, one in sorted(
                filter(None, (next(source, None) for source in sources)), key=lambda pair: -pair[0]
            )
        ]

    firsts = turn()
    grasps, refused = ([one for one in firsts if one.has_pose is wanted] for wanted in (True, False))
    room = min(limit, _ENOUGH) - len(refused) if seconds_after_refusal or not refused else 0
    while len(grasps) < room and (more := turn()):
        grasps += more[: room - len(grasps)]
    # One that is kept from before, or is another object's first, may outrank a better one. Scores keep that order.
    scores = accumulate((one.score for one in grasps), min)
    return [*(replace(one, score=score) for one, score in zip(grasps, scores, strict=True)), *refused][:limit]
