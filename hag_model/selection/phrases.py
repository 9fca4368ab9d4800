"""The grammar of a phrase. Each word is given a meaning, or the phrase is refused with that word.

phrase       description [relation phrase | position]... [except phrase [and phrase]...]
description  [determiner] [rank | colour]... [kind]
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import lru_cache

from hag_model.core.errors import NotUnderstoodError
from hag_model.selection.vocabulary import COLOURS, everyday_names

MAX_WORDS = 40


def _table(**spellings: str) -> dict[str, str]:
    return {
        word: meaning.replace("_", " ") for meaning, words in spellings.items() for word in words.split("|")
    }


RANKS = _table(
    left="left|leftmost|left most|left hand|far left",
    right="right|rightmost|right most|right hand|far right",
    middle="middle|centre|center|central|middlemost",
    nearest="nearest|closest|near|nearer|closer|front|frontmost",
    farthest="farthest|furthest|far|farther|further|back|rear|rearmost",
    biggest="biggest|largest|bigger|larger|big|large",
    smallest="smallest|tiniest|smaller|small|little|tiny",
    tallest="tallest|taller|tall",
    shortest="shortest|shorter|short",
    highest="highest|topmost|uppermost|upper|top",
    lowest="lowest|lower|bottom",
)
RELATIONS = _table(
    next_to="next to|beside|near|near to|by|close to|adjacent to|alongside",
    nearest_to="nearest to|nearest|closest to",
    farthest_from="farthest from|furthest from",
    on="on|on top of|atop|onto|upon|above",
    in_="in|inside|inside of|into|within",
    under="under|underneath|beneath|below",
    left_of="left of|to the left of|on the left of|on the left side of",
    right_of="right of|to the right of|on the right of|on the right side of",
    in_front_of="in front of",
    behind="behind",
)
_COLOUR_WORDS = {name: name for name in COLOURS} | _table(
    black="schwarz|schwarze|schwarzer|schwarzes|noir|noire|negro|negra|nero|nera|preto|preta",
    grey="gray|silver|grau|graue|grauer|graues|gris|grise|grigio|grigia",
    white="weiss|weisse|weisser|weisses|blanc|blanche|blanco|blanca|bianco|bianca|branco|branca",
    red="crimson|maroon|rot|rote|roter|rotes|rouge|rojo|roja|rosso|rossa|vermelho|vermelha",
    yellow="gold|golden|gelb|gelbe|gelber|gelbes|jaune|amarillo|amarilla|giallo|gialla|amarelo|amarela",
    green="grün|grüne|grüner|grünes|vert|verte|verde",
    blue="navy|blau|blaue|blauer|blaues|bleu|bleue|azul|blu",
    purple="violet",
    brown="tan|beige|braun|braune|brauner|braunes|marron|marrón",
)
_POSITION = re.compile(
    rf" (?:(?:on|in|at|to) (?:the )?({'|'.join(RANKS)})(?: side| hand side)?"
    r"|(nearest|closest|farthest|furthest)(?: (?:to|from) (?:the camera|me)| away)?)$"
)
_RELATION = re.compile(rf"(?:^| )({'|'.join(sorted(RELATIONS, key=len, reverse=True))}) ")
_EXCEPT = re.compile(
    r"(?:^| )(?:(?:but|and) not|except for|except|but|other than|apart from|excluding|not)(?: |$)"
)
_FILLER = re.compile(
    r"\b(?:(?:that|which) (?:is|are)|that's|please|(?:standing|sitting|lying)(?= (?:on|in|next)))\b"
)
_ONE, _ALL = {"the", "a", "an", "any", "some", "one"}, {"all", "every", "each", "both"}
_ANY_ONE, _ANY_ALL = (
    {"one", "thing", "object", "item", "anything", "something"},
    {"everything", "ones", "things", "objects", "items"},
)
SUPPORTS = _table(support="table|desk|counter|countertop|shelf|floor|bench|workbench|bin|tabletop").keys()
_PARTS = _table(
    part="base|blade|body|bottom|cap|edge|grip|handle|head|knob|label|lid|neck|rim|side|spout|tip|top"
)
_PAIRS = _table(
    pair="scissors|pliers|tongs|glasses|sunglasses|headphones|shears|tweezers|chopsticks|calipers"
)
_UNKNOWABLE = re.compile(
    r"\b(or|nor|neither|no|without|between|among|around|over|opposite|across|against|facing|touching|holding|held|"
    r"from|at|to|towards?|than|most|least|more|less|this|these|those|that|which|it|its|my|your|his|her|our|their|"
    r"other|another|same|next|last|first|second|third|fourth|fifth|\d+(?:st|nd|rd|th)|two|three|four|five|"
    r"heavy|heavier|heaviest|lightest|longest|widest|thinnest|oldest|newest|best|cheapest|"
    r"empty|full|clean|dirty|broken|hot|cold|wet|dry|new|old|favou?rite|upside|upright)\b"
)
_CAN_SAY = (
    "Say a kind and a colour; left, right, middle, nearest, farthest, biggest or smallest; "
    "next to, on, in, under or behind another object; and not or except."
)


@dataclass(frozen=True)
class Phrase:
    kind: str = ""  # empty means any
    colours: tuple[str, ...] = ()
    ranks: tuple[str, ...] = ()
    relations: tuple[tuple[str, "Phrase"], ...] = ()
    excluded: tuple["Phrase", ...] = ()
    plural: bool = False

    @property
    def description(self) -> str:
        return " ".join([" and ".join(self.colours), self.kind or "object"]).strip()

    @property
    def parts(self) -> list["Phrase"]:
        """Itself, and each phrase within it."""
        return [
            self,
            *(
                part
                for one in (*self.excluded, *(other for _, other in self.relations))
                for part in one.parts
            ),
        ]


@lru_cache(256)
def parse(text: str) -> Phrase:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").replace("n't ", " not ")
    words = _FILLER.sub(
        " ", re.sub(r"[_,.;:!?()\"-]", " ", re.sub(r"\bnon-", "not_", text).replace("not_", "non "))
    ).split()
    if len(words) > MAX_WORDS or len(text) > 12 * MAX_WORDS:
        raise NotUnderstoodError(
            f"That is past the limit of {MAX_WORDS} words for an object. Say it in fewer."
        )
    if not any(character.isalnum() for character in "".join(words)):
        raise NotUnderstoodError(f"{text!r} names no object. {_CAN_SAY}")
    wanted, *unwanted = _EXCEPT.split(" ".join(words))
    if not all(unwanted):
        raise NotUnderstoodError(f"Nothing follows {words[-1]!r}. {_CAN_SAY}")
    phrase = _placed(wanted)
    excluded = (_placed(one) for clause in unwanted for one in re.split(r" (?:and|or|nor) ", clause))
    return replace(phrase, excluded=(*phrase.excluded, *excluded))


def _placed(text: str) -> Phrase:
    relation, position = _RELATION.search(text), _POSITION.search(f" {text}")
    while (
        relation
        and not relation.start()
        and relation[1] in RANKS
        and text[relation.end() :].split()[0] not in _ONE
    ):
        relation = _RELATION.search(text, relation.end() - 1)  # "nearest mug" is a rank
    if position and (not relation or relation.start() + 1 >= position.start()):
        phrase = _placed(text[: max(position.start() - 1, 0)])
        return replace(phrase, ranks=(*phrase.ranks, RANKS[position[1] or position[2]]))
    if relation and text[: relation.start()] in _ONE and relation[1] in RANKS:
        relation = _RELATION.search(text, relation.end() - 1)
    if not relation:
        return _described(text.split())
    phrase = _placed(text[: relation.start()])
    return replace(phrase, relations=((RELATIONS[relation[1]].strip(), _placed(text[relation.end() :])),))


def _described(words: list[str]) -> Phrase:
    phrase = Phrase()
    while words and (words[0] in _ONE | _ALL or (words[0] == "of" and phrase.plural)):
        phrase = replace(phrase, plural=phrase.plural or words[0] in _ALL)
        words = words[1:]
    while words and " ".join(words) not in everyday_names():
        pair, word = " ".join(words[:2]), words[0]
        after = words[1] if words[1:] else ""
        if rank := RANKS.get(pair) if after else None:
            phrase, words = replace(phrase, ranks=(*phrase.ranks, rank)), words[2:]
        elif word in RANKS and after != "of":
            phrase, words = replace(phrase, ranks=(*phrase.ranks, RANKS[word])), words[1:]
        elif word == "non" and after:
            phrase, words = (
                replace(phrase, excluded=(*phrase.excluded, _described([after, "one"]))),
                words[2:],
            )
        elif word in _COLOUR_WORDS and pair != "orange juice":
            phrase, words = replace(phrase, colours=(*phrase.colours, _COLOUR_WORDS[word])), words[1:]
        elif (
            word in ("light", "dark", "bright", "pale", "and")
            and after in _COLOUR_WORDS
            and (word != "and" or phrase.colours)
        ):
            words = words[1:]  # a shade is its colour
        else:
            break
    return _of_kind(phrase, words)


def _of_kind(phrase: Phrase, words: list[str]) -> Phrase:
    kind = " ".join(words)
    if not words or kind in _ANY_ONE | _ANY_ALL:
        return replace(phrase, plural=phrase.plural or kind in _ANY_ALL)
    head = (
        next((index for index, word in enumerate(words) if word in ("of", "with") and index), len(words)) - 1
    )
    for index in reversed(range(head + 1)):  # other languages put a colour last, or after their article
        if words[index] in _COLOUR_WORDS and head and words[index : index + 2] != ["orange", "juice"]:
            phrase = replace(phrase, colours=(*phrase.colours, _COLOUR_WORDS[words.pop(index)]))
            head -= 1
    if " ".join(words) not in everyday_names():
        if unknown := _UNKNOWABLE.search(kind) or re.search(r"\b(and) (?:the |an? |\S+$)", kind):
            raise NotUnderstoodError(f"The word {unknown[1]!r} is not understood. {_CAN_SAY}")
        if word := next((one for one in words[1 : head + 1] if one in RANKS and one not in _PARTS), None):
            rest = _of_kind(phrase, [one for one in words if one != word])
            return replace(rest, ranks=(*rest.ranks, RANKS[word]))
        if len(words) > 1 and _singular(words[head]) in _PARTS:
            raise NotUnderstoodError(
                f"The word {words[head]!r} names a part, and it is the action that chooses the part, as grasp does "
                "a handle. Name the whole object."
            )
    is_plural = _singular(words[head]) != words[head]
    words[head] = _singular(words[head])
    return replace(phrase, kind=" ".join(words), plural=phrase.plural or is_plural)


def _singular(word: str) -> str:
    if word in _PAIRS or word in everyday_names() or not re.search(r"[a-z]{2}[^su']s$", word):
        return word
    stems = (word[:-1], word[:-2], word[:-3] + "y", word[:-3] + "fe", word[:-3] + "f")
    heads = {name.rpartition(" ")[2] for name in everyday_names()}
    return next(
        (stem for stem in stems if stem in heads),
        word[:-2] if re.search(r"(x|ch|sh|ss)es$", word) else word[:-1],
    )
