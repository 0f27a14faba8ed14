"""ASI2's language of conditions, and what they come to for a protein of which part is unknown.

    scores     = "SCORE FROM (" term, ... ")"
    term       = condition "=>" number | "MAX (" term, ... ")"
    condition  = part "AND" part ... | part "OR" part ...
    part       = "184VI" | "184(NOT VI)" | "NOT" part | "EXCLUDE" part | "(" condition ")"
               | "SELECT" ("EXACTLY" n | "ATLEAST" n | "NOTMORETHAN" n | "ATLEAST" n "AND" "NOTMORETHAN" n)
                 "FROM (" condition, ... ")"

Every connective is a count of the parts that hold. A condition is true, false, or None where it turns on the unknown.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, NoReturn, TypeVar

from ligase.hivdb.genes import ANYTHING, STOP

T = TypeVar("T")
Letters = frozenset[str]
NONE: Letters = frozenset()

_TOKEN = re.compile(r"=>|[(),]|[^\s(),=]+|\S")
_RESIDUE = re.compile(r"[A-Z]?([1-9]\d{0,5})([A-Zid*]*)")
_NUMBER = re.compile(r"-?\d{1,9}(\.\d+)?")
_DEEPEST = 50


class Protein(NamedTuple):
    """What is known of one gene in one sample. A position that is in neither mapping holds the consensus."""

    consensus: str
    present: Mapping[int, Letters]
    """What a position holds: several letters for a mixture, and none if it was not read."""
    possible: Mapping[int, Letters]
    """What else it may hold."""

    def at(self, position: int) -> Letters:
        found = self.present.get(position)
        return frozenset(self.consensus[position - 1 : position]) if found is None else found


class Residue(NamedTuple):
    position: int
    letters: Letters

    def holds(self, protein: Protein) -> bool | None:
        if not self.letters.isdisjoint(protein.at(self.position)):
            return True
        return False if self.letters.isdisjoint(protein.possible.get(self.position, NONE)) else None

    def residues(self, rising: bool = True) -> Iterator[tuple[Residue, bool]]:
        """Each residue named, and whether its presence can only help the condition to hold."""
        yield self, rising

    def needs(self, consensus: str) -> frozenset[int]:
        """Positions without a change at each of which the condition cannot hold."""
        return frozenset(() if consensus[self.position - 1 : self.position] in self.letters else [self.position])


class Count(NamedTuple):
    least: int
    most: int
    parts: tuple[Condition, ...]

    def holds(self, protein: Protein) -> bool | None:
        fewest, most = 0, len(self.parts)
        for part in self.parts:
            answer = part.holds(protein)
            fewest, most = fewest + (answer is True), most - (answer is False)
            if most < self.least or fewest > self.most:
                return False
        return True if self.least <= fewest and most <= self.most else None

    def residues(self, rising: bool = True) -> Iterator[tuple[Residue, bool]]:
        for part in self.parts:
            yield from part.residues(rising and self.most >= len(self.parts))

    def needs(self, consensus: str) -> frozenset[int]:
        parts = self.parts if self.least >= len(self.parts) else ()
        return frozenset(position for part in parts for position in part.needs(consensus))


Condition = Residue | Count


class Item(NamedTuple):
    text: str
    condition: Condition
    points: float


Term = tuple[Item, ...]
"""Of the items that hold, the highest counts, even if it is negative."""


def parse_scores(text: str, consensus: str) -> tuple[Term, ...]:
    """Raises ValueError, which says what was expected and where."""
    parser = _Parser(text, consensus)
    parser.expect("SCORE", "FROM")
    return parser.ending(parser.listed(parser.term))


def parse_item(text: str, points: float, consensus: str) -> Item:
    parser = _Parser(text, consensus)
    return Item(" ".join(text.split()), parser.ending(parser.condition()), points)


def number(text: str) -> float:
    """An int where it is whole, so that it prints as one."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)


class _Parser:
    def __init__(self, text: str, consensus: str) -> None:
        self._text, self._consensus = text, consensus
        self._tokens = [*((found[0], found.start()) for found in _TOKEN.finditer(text)), ("", len(text))]
        self._at = self._depth = 0

    @property
    def _next(self) -> str:
        return self._tokens[self._at][0]

    def _refuse(self, wanted: str) -> NoReturn:
        rest = " ".join(self._text[self._tokens[self._at][1] :][:200].split())[:30]
        raise ValueError(f"expected {wanted} at {repr(rest) if rest else 'its end'}")

    def _take(self, token: str) -> bool:
        taken = self._next == token
        self._at += taken
        return taken

    def _match(self, pattern: str | re.Pattern[str], wanted: str) -> re.Match[str]:
        found = re.fullmatch(pattern, self._next) or self._refuse(wanted)
        self._at += 1
        return found

    def _nested(self, read: Callable[[], T]) -> T:
        self._depth += 1
        if self._depth > _DEEPEST:
            self._refuse(f"no more than {_DEEPEST} levels of nesting")
        value = read()
        self._depth -= 1
        return value

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if not self._take(token):
                self._refuse(f"`{token}`")

    def ending(self, value: T) -> T:
        return self._refuse("nothing more") if self._next else value

    def listed(self, read: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        values = [self._nested(read)]
        while self._take(","):
            values.append(self._nested(read))
        self.expect(")")
        return tuple(values)

    def term(self) -> Term:
        if self._take("MAX"):
            return tuple(item for term in self.listed(self.term) for item in term)
        start = self._tokens[self._at][1]
        condition = self.condition()
        text = " ".join(self._text[start : self._tokens[self._at][1]].split())
        self.expect("=>")
        return (Item(text, condition, number(self._match(_NUMBER, "a score")[0])),)

    def condition(self) -> Condition:
        parts = [self._part()]
        joiner = self._next
        while joiner in ("AND", "OR") and self._take(joiner):
            parts.append(self._part())
        if self._next in ("AND", "OR"):  # programs that read ASI2 do not agree on which binds first
            self._refuse("brackets, to say whether AND or OR comes first,")
        return parts[0] if len(parts) == 1 else Count(len(parts) if joiner == "AND" else 1, len(parts), tuple(parts))

    def _part(self) -> Condition:
        if self._take("("):
            inner = self._nested(self.condition)
            self.expect(")")
            return inner
        if self._take("NOT") or self._take("EXCLUDE"):
            return Count(0, 0, (self._nested(self._part),))
        return self._selection() if self._take("SELECT") else self._residue()

    def _selection(self) -> Condition:
        limits = [self._limit()]
        either = self._take("OR")
        if either or self._take("AND"):
            limits.append(self._limit())
        self.expect("FROM")
        parts = self.listed(self.condition)
        counts = tuple(Count(least, len(parts) if most is None else most, parts) for least, most in limits)
        return counts[0] if len(counts) == 1 else Count(1 if either else 2, 2, counts)

    def _limit(self) -> tuple[int, int | None]:
        word = self._match("EXACTLY|ATLEAST|NOTMORETHAN", "`EXACTLY`, `ATLEAST` or `NOTMORETHAN`")[0]
        count = int(self._match(r"\d{1,6}", "a number")[0])
        return 0 if word == "NOTMORETHAN" else count, None if word == "ATLEAST" else count

    def _residue(self) -> Residue:
        found = self._match(_RESIDUE, "a mutation, such as 184VI,")
        position = int(found[1])
        if found[2]:
            return Residue(position, frozenset(found[2].replace("Z", STOP)))
        self.expect("(", "NOT")
        letters = self._match("[A-Zid*]+", "amino acids")[0].replace("Z", STOP)
        self.expect(")")
        return Residue(position, ANYTHING - {*letters, self._consensus[position - 1 : position]})
