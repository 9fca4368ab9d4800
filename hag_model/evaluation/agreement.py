"""A model against the contacts in clips, which needs no labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from hag_model.drawing.sheets import captioned, contact_tile, sheet
from hag_model.grasping.settings import DEFAULT_SETTINGS
from hag_model.media.masks import dilated

MAX_FALSE_ALARMS = 0.15
HEADINGS = ("Action", "Agrees with other clips", "Agrees with its training clips", "False alarms", "Verdict")
_SLACK = 0.03  # of a close-up's side, by which a peak may miss the part
_TILES = 10
_LEGEND = "Colour: the heatmap, from blue to red. White: the touched part. Yellow frame: a miss."


def finds_part(heat: np.ndarray, part: np.ndarray) -> bool:
    """Whether the peak is on the part, and passes the threshold."""
    return bool(
        heat.max() >= DEFAULT_SETTINGS.threshold and dilated(part, _SLACK * len(part)).flat[heat.argmax()]
    )


@dataclass
class ActionAgreement:
    """Of one action. Each list says, for a clip, whether the heatmap finds the part that the hand took."""

    action: str
    false_alarms: float | None = None  # the share of everyday scenes on which it passes the threshold
    held_out: list[bool] = field(default_factory=list)
    trained_on: list[bool] = field(default_factory=list)
    tiles: dict[bool, list[np.ndarray]] = field(default_factory=lambda: {False: [], True: []})

    missed: list[str] = field(default_factory=list)  # the clips
    lit: list[str] = field(default_factory=list)  # photos that must stay dark, and do not

    def add(self, clip: str, rgb: np.ndarray, part: np.ndarray, heat: np.ndarray, trained_on: bool) -> None:
        (self.trained_on if trained_on else self.held_out).append(found := finds_part(heat, part))
        if not found and clip not in self.missed:
            self.missed.append(clip)
        if len(self.tiles[trained_on]) < _TILES:
            self.tiles[trained_on].append(captioned(contact_tile(rgb, part, heat, missed=not found), clip))

    @property
    def problem(self) -> str:
        """Why its poses cannot be trusted, and what to film; empty if they can."""
        if not self.held_out:
            return (
                "It is not checked on any clip that it did not train on. Film three or more, each of another "
                "object: start with the hand away, take hold, then move the object."
            )
        if 2 * sum(self.held_out) < len(self.held_out):
            return (
                "It misses the touched part in most other clips. Film more objects from closer by, and take "
                "hold of the same kind of part in each."
            )
        if (self.false_alarms or 0) > MAX_FALSE_ALARMS:
            return "It lights up on everyday things. Film a part that stands out from the rest of its object."
        return f"It still lights up on {', '.join(self.lit)}." if self.lit else ""

    def row(self) -> list[str]:
        """Under `HEADINGS`."""
        shares = [
            f"{sum(found)} of {len(found)}" if found else "-" for found in (self.held_out, self.trained_on)
        ]
        alarms = "not measured" if self.false_alarms is None else f"{self.false_alarms:.0%}"
        missed = f" Missed: {', '.join(self.missed[:_TILES])}." if self.missed else ""
        return [self.action, *shares, alarms, (self.problem or "Passes.") + missed]

    def as_json(self) -> dict[str, object]:
        counts = {
            name: {"agree": sum(found), "clips": len(found)}
            for name, found in (("held_out", self.held_out), ("training", self.trained_on))
        }
        return counts | {"false_alarms": self.false_alarms, "missed": self.missed, "problem": self.problem}


def agreement_sheet(agreements: Iterable[ActionAgreement]) -> np.ndarray | None:
    """uint8 RGB: heatmaps on the clips' objects, with each touched part outlined, and misses framed."""
    rows: Sequence[tuple[str, Sequence[np.ndarray]]] = [
        (f"{one.action}: {'its training clips' if trained_on else 'clips that it did not train on'}", tiles)
        for one in agreements
        for trained_on, tiles in one.tiles.items()
        if tiles
    ]
    return sheet(rows, _LEGEND) if rows else None
