"""The objects that a phrase means, and why each other one is not meant."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from scipy.special import logit

from hag_model.core.errors import NotUnderstoodError
from hag_model.perception.recognition import Recognizer
from hag_model.scene.records import Scene, Track
from hag_model.selection.naming import Recognition, recognise, recognition_of
from hag_model.selection.phrases import SUPPORTS, Phrase
from hag_model.selection.relations import NEED_DEPTH, ranked_first, related

MIN_MATCH = 0.5
_MAY_BE = 0.1  # the match at which an object is left out by "except", or taken for a landmark
_AS_GOOD = 2.5  # log-odds behind the best match, within which another is of the kind too


@dataclass
class Selection:
    matches: dict[int, float] = field(default_factory=dict)  # by id, best first. Some may be hidden.
    why_not: dict[int, str] = field(default_factory=dict)
    message: str = ""  # why there is no match
    names: dict[int, str] = field(
        default_factory=dict
    )  # what each object seems to be, if the phrase needed that


def recognise_for(scene: Scene, phrase: Phrase, recognizer: Recognizer) -> None:
    """The slow half: all that `select` will read of each object."""
    if _needs_recognition(phrase):
        kinds = [part.kind for part in phrase.parts if part.kind]
        for track in scene.tracks:
            recognise(scene, track, kinds, recognizer)


def is_recognised(scene: Scene, phrase: Phrase) -> bool:
    kinds = {part.kind for part in phrase.parts} - {""}
    known = map(recognition_of, scene.tracks)
    return not _needs_recognition(phrase) or all(one and kinds <= one.matches.keys() for one in known)


def select(scene: Scene, phrase: Phrase, among: Sequence[Track]) -> Selection:
    """Hidden objects take part, so that "the left mug" does not become another while it is covered."""
    if not scene.view.cloud:
        used = {
            word for part in phrase.parts for word in (*part.ranks, *(name for name, _ in part.relations))
        }
        if word := min(used & NEED_DEPTH, default=None):
            raise NotUnderstoodError(
                f"The word {word!r} needs depth. Without it, say left, right, middle or next to."
            )
    selection = Selection()
    chosen = _Selector(scene, selection).narrow(phrase, list(among), MIN_MATCH)
    selection.matches = {one.id: _match(one, phrase.kind) for one in chosen}
    selection.names = {
        one.id: f"{known.colour} {known.name}" for one in among if (known := recognition_of(one))
    }
    return selection


class _Selector:
    def __init__(self, scene: Scene, selection: Selection) -> None:
        self._scene, self._selection = scene, selection

    def narrow(self, phrase: Phrase, tracks: list[Track], least: float) -> list[Track]:
        what = phrase.description
        if phrase.kind:
            fitting = [one for one in tracks if _match(one, phrase.kind) >= least]
            if (
                fitting
                and not phrase.colours
                and not phrase.plural
                and not (phrase.ranks or phrase.relations or phrase.excluded)
            ):
                best = max(logit(_match(one, phrase.kind)) for one in fitting)
                fitting = [one for one in fitting if logit(_match(one, phrase.kind)) >= best - _AS_GOOD]
            if len(fitting) == 1 and phrase.ranks:  # "the right mug" says that there are two
                doubtful = sorted(tracks, key=lambda one: -_match(one, phrase.kind))[1:2]
                fitting += [one for one in doubtful if _match(one, phrase.kind) >= 2 * _MAY_BE]
            fitting.sort(key=lambda one: -_match(one, phrase.kind))
            there = _listed(_known(one).name for one in self._scene.visible if not one.sighting.fixed)
            tracks = self._keep(
                tracks,
                fitting,
                f"not {_a(phrase.kind)}",
                f"There is no {what} in view" + f"; there {there}" * bool(there),
            )
        if phrase.colours and tracks:
            fitting = [one for one in tracks if _known(one).is_coloured(phrase.colours)]
            there = _listed(f"{_known(one).colour} one" for one in tracks)
            tracks = self._keep(
                tracks, fitting, f"not {' and '.join(phrase.colours)}", f"No {what}; there {there}"
            )
        for relation, other in phrase.relations:
            tracks = self._related(tracks, relation, other, phrase)
        for other in phrase.excluded:
            unwanted = _Selector(self._scene, Selection()).narrow(other, tracks, _MAY_BE)
            tracks = self._keep(
                tracks,
                [one for one in tracks if one not in unwanted],
                "left out by the phrase",
                f"The phrase leaves out every {what}",
            )
        for rank in reversed(phrase.ranks) if tracks else ():
            tracks = self._keep(tracks, ranked_first(rank, tracks, self._scene), f"not the {rank}", "")
        return tracks

    def _related(self, tracks: list[Track], relation: str, other: Phrase, phrase: Phrase) -> list[Track]:
        if not tracks:
            return tracks
        inner = Selection()
        anchors = _Selector(self._scene, inner).narrow(other, list(self._scene.tracks), MIN_MATCH)
        if other.kind in SUPPORTS and relation in ("on", "in") and other == Phrase(other.kind):
            fitting = [one for one in tracks if one.support or one.rests_on or not self._scene.surfaces]
        elif anchors:
            fitting = related(relation, tracks, anchors, self._scene, phrase.plural)
        else:
            return self._keep(tracks, [], f"there is no {other.description}", inner.message.rstrip("."))
        where = f"{relation} the {other.description}"
        return self._keep(tracks, fitting, f"not {where}", f"No {phrase.description} is {where}")

    def _keep(self, tracks: list[Track], kept: list[Track], why_not: str, if_none: str) -> list[Track]:
        self._selection.why_not |= {one.id: why_not for one in tracks if one not in kept}
        if not kept and not self._selection.message:
            self._selection.message = f"{if_none}."
        return kept


def _needs_recognition(phrase: Phrase) -> bool:
    return any(part.kind or part.colours for part in phrase.parts)


def _known(track: Track) -> Recognition:
    known = recognition_of(track)
    assert known
    return known


def _match(track: Track, kind: str) -> float:
    return _known(track).matches[kind] if kind else 1.0


def _a(noun: str) -> str:
    is_pair = noun.endswith("s") and not noun.endswith("ss")
    return noun if is_pair else f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _listed(nouns: Iterable[str]) -> str:
    """Such as "is a white one and a black one"."""
    counts = Counter(nouns).most_common(8)
    items = [
        _a(noun)
        if count == 1
        else f"{count} {noun}{'es' if noun.endswith(('x', 'sh', 'ss')) else 's' * (noun[-1] != 's')}"
        for noun, count in counts
    ]
    verb = "are " if counts and counts[0][1] > 1 else "is "
    return verb + " and ".join(filter(None, [", ".join(items[:-1]), items[-1]])) if items else ""
