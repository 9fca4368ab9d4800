"""All that `hag eval` measures, ready to be printed, dumped as JSON or put in a report."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from hag_model.core.progress import track
from hag_model.datasets.records import AnnotatedImage
from hag_model.evaluation.agreement import ActionAgreement
from hag_model.evaluation.metrics import METRICS
from hag_model.evaluation.scoring import BASELINES, Item, Predictor, Summary, evaluate, summarize

HEADINGS = ("", "Items", "KLD", "SIM", "AUC-J", "NSS", "Hit")


@dataclass(frozen=True)
class Confusion:
    """The video branch's actions, against the true ones."""

    actions: tuple[str, ...]
    counts: list[list[int]]  # [true][predicted]
    training_clips: int | None = (
        0  # how many of the clips the model trained on; None if its file does not say
    )

    @classmethod
    def of(
        cls,
        actions: Sequence[str],
        true: Sequence[str],
        predicted: Sequence[str],
        training_clips: int | None = 0,
    ) -> "Confusion":
        pairs = Counter(zip(true, predicted, strict=True))
        return cls(
            tuple(actions), [[pairs[row, column] for column in actions] for row in actions], training_clips
        )

    @property
    def clips(self) -> int:
        return sum(map(sum, self.counts))

    @property
    def accuracy(self) -> float:
        return sum(row[index] for index, row in enumerate(self.counts)) / self.clips

    @property
    def summary(self) -> str:
        text = f"Action accuracy: {self.accuracy:.3f} on {self.clips} clips"
        if self.training_clips is None:
            return f"{text}. The model's file does not say whether they are its training clips."
        return (
            text
            + f", of which {self.training_clips} are its training clips" * bool(self.training_clips)
            + "."
        )


@dataclass
class Results:
    items: list[Item] = field(default_factory=list)
    baselines: dict[str, Summary] = field(default_factory=dict)
    unscored: list[str] = field(default_factory=list)  # the data's actions that the model does not know
    confusion: Confusion | None = None
    agreements: list[ActionAgreement] = field(default_factory=list)

    @classmethod
    def of(cls, predict: Predictor, images: Sequence[AnnotatedImage], actions: Collection[str]) -> "Results":
        items = evaluate(predict, track(images, "Scoring"), actions)
        baselines = {
            name: summarize(evaluate(baseline, images, actions)) for name, baseline in BASELINES.items()
        }
        unscored = sorted({action for image in images for action in image.actions} - set(actions))
        return cls(items, baselines, unscored)

    def by_action(self) -> dict[str, Summary]:
        actions = sorted({item.action for item in self.items})
        return {
            action: summarize([item for item in self.items if item.action == action]) for action in actions
        }

    def rows(self) -> list[list[str]]:
        """The table under `HEADINGS`: means with their standard errors."""
        summaries = [*self.by_action().items(), ("All actions", summarize(self.items))]
        summaries += [(f"{name.capitalize()} baseline", summary) for name, summary in self.baselines.items()]
        return [
            [name, str(summary.items), *(_cell(summary.mean[m], summary.standard_error[m]) for m in METRICS)]
            for name, summary in summaries
        ]

    def as_json(self) -> dict[str, Any]:
        result = _summary_json(summarize(self.items))
        result["actions"] = {action: _summary_json(summary) for action, summary in self.by_action().items()}
        result["baselines"] = {name: _summary_json(summary) for name, summary in self.baselines.items()}
        result["unscored_actions"] = self.unscored
        if self.confusion:
            result["accuracy"] = self.confusion.accuracy
            result["confusion"] = {"actions": self.confusion.actions, "counts": self.confusion.counts}
            result["training_clips"] = self.confusion.training_clips
        if self.agreements:
            result["contacts"] = {one.action: one.as_json() for one in self.agreements}
        return result


def _cell(mean: float, error: float) -> str:
    return "-" if math.isnan(mean) else f"{mean:.3f}" + ("" if math.isnan(error) else f" ± {error:.3f}")


def _summary_json(summary: Summary) -> dict[str, Any]:
    def without_nan(values: dict[str, float]) -> dict[str, float | None]:
        return {name: None if math.isnan(value) else value for name, value in values.items()}

    return {
        **without_nan(summary.mean),
        "items": summary.items,
        "standard_error": without_nan(summary.standard_error),
    }
