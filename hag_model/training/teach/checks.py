"""Trying a taught action before it is saved."""

from collections.abc import Sequence

import numpy as np

from hag_model.evaluation.agreement import MAX_FALSE_ALARMS, finds_part
from hag_model.grasping.settings import DEFAULT_SETTINGS
from hag_model.runtime.grounder import Grounder
from hag_model.training.teach.dark_photos import DarkPhoto
from hag_model.training.teach.targets import TrainingTarget

_MAX_ON_PEOPLE = 0.02  # of their pixels


def is_learned(grounder: Grounder, action: str, target: TrainingTarget) -> bool:
    return any(_found(grounder, action, target))


def _found(grounder: Grounder, action: str, target: TrainingTarget) -> list[bool]:
    """Whether it finds the part in each other frame of the clip or, if none shows it, in the one that it trained on."""
    own = target.cut_out.view
    views = target.later or [(own.rgb, own.targets[0] > 0)]
    return [finds_part(grounder.raw_heatmaps(rgb, [action])[action], part) for rgb, part in views]


def why_not_saved(
    grounder: Grounder,
    action: str,
    targets: Sequence[TrainingTarget],
    dark: Sequence[DarkPhoto],
    false_alarms: float,
) -> str:
    """Empty if the action passes."""
    found = [one for target in targets for one in _found(grounder, action, target)]
    if 2 * sum(found) < len(found):
        return (
            f"it finds its part in only {sum(found)} of {len(found)} frames. "
            "Film the part from closer by, or name it with --box."
        )
    hot = [
        grounder.raw_heatmaps(rgb, [action])[action][person] >= DEFAULT_SETTINGS.threshold
        for target in targets
        for rgb, person in target.bystanders
    ]
    if hot and np.concatenate(hot).mean() > _MAX_ON_PEOPLE:
        return "it lights up on the person. Start with the hand out of view, or name the part with --box."
    if false_alarms > MAX_FALSE_ALARMS:
        return (
            f"it lights up on {false_alarms:.0%} of everyday pictures. "
            "Film a part that stands out from what is around it, from closer by."
        )
    if lit := [str(photo.path) for photo in dark if photo.lights_up(grounder, action)]:
        return (
            f"it still lights up on {', '.join(lit)}. If that shows a true part too, "
            "name only what must stay dark: PHOTO@LEFT,TOP,RIGHT,BOTTOM."
        )
    return ""
