"""An algorithm's figures, and their two written forms: ASI2 XML, and the table that the built-in version is kept as.

Comments are not read. Nothing that could move a level is passed over: what is not understood is refused.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from ligase.hivdb.conditions import Term, number, parse_item, parse_scores
from ligase.hivdb.genes import consensus

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_BAND = re.compile(r"\s*(-INF|-?\d+(?:\.\d+)?)\s+TO\s+(INF|-?\d+(?:\.\d+)?)\s*=>\s*(\d+)\s*")


class Band(NamedTuple):
    lowest: float
    highest: float
    level: int


@dataclass(frozen=True)
class Rule:
    """A sum of terms, and the level that each sum gives. One that names a level outright is a sum of 0 or 1."""

    terms: tuple[Term, ...]
    bands: tuple[Band, ...]
    scored: bool = True

    def level(self, score: float) -> int:
        """A score between two bands takes the upper."""
        return next((band for band in self.bands if score <= band.highest), self.bands[-1]).level


@dataclass(frozen=True)
class Drug:
    name: str
    gene: str
    family: str
    rules: tuple[Rule, ...]

    @cached_property
    def triggers(self) -> tuple[dict[frozenset[int], set[int]], ...]:
        """For each rule, its terms' numbers by the positions that must all differ from consensus for one to count."""
        triggers: tuple[dict[frozenset[int], set[int]], ...] = tuple({} for _ in self.rules)
        for rule, own in zip(self.rules, triggers, strict=True):
            for index, term in enumerate(rule.terms):
                for item in term:
                    own.setdefault(item.condition.needs(consensus(self.gene)), set()).add(index)
        return triggers


@dataclass(frozen=True)
class Algorithm:
    """One version of a set of rules, such as HIVdb 10.1, as `load` gives it."""

    name: str
    version: str
    date: str
    levels: Mapping[int, str]
    """Each level's name. The lowest is susceptible."""
    drugs: Mapping[str, Drug]

    @cached_property
    def positions(self) -> dict[str, frozenset[int]]:
        """For each gene, those that some rule names."""
        named: dict[str, frozenset[int]] = {}
        for drug in self.drugs.values():
            own = (_positions(term) for rule in drug.rules for term in rule.terms)
            named[drug.gene] = named.get(drug.gene, frozenset()).union(*own)
        return named

    @cached_property
    def digest(self) -> str:
        """Of the figures, so it is the same for the table and for the XML that it came from."""
        drugs = [
            (drug.name, drug.gene, drug.family, rule.bands, [[item[::2] for item in term] for term in rule.terms])
            for drug in self.drugs.values()
            for rule in drug.rules
        ]
        return blake3(ascii((self.name, self.version, dict(self.levels), drugs)).encode()).hexdigest()

    def __repr__(self) -> str:
        return f"<Algorithm {self.name} {self.version}: {len(self.drugs)} drugs>"


def _positions(term: Term) -> frozenset[int]:
    return frozenset(residue.position for item in term for residue, _ in item.condition.residues())


def from_xml(data: bytes) -> Algorithm:
    """Raises ValueError, which says what is wrong and where."""
    from xml.etree import ElementTree  # it fetches no DTD and no outside entity

    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is not XML ({error})") from None
    if root.tag != "ALGORITHM" or root.find("DRUG") is None:
        raise ValueError("it has no <ALGORITHM> with a <DRUG> in it")
    levels = {
        _whole(_text(each, "ORDER")): _text(each, "ORIGINAL") for each in root.iterfind("DEFINITIONS/LEVEL_DEFINITION")
    }
    gene_of, family_of = _members(root, "GENE_DEFINITION", "DRUGCLASSLIST"), _members(root, "DRUGCLASS", "DRUGLIST")
    drugs: dict[str, Drug] = {}
    for element in root.iterfind("DRUG"):
        written = _text(element, "NAME")
        name, family = written.removesuffix("/r"), family_of.get(written, "")
        try:
            if family not in gene_of:
                raise ValueError("it is in no <DRUGCLASS> that a <GENE_DEFINITION> lists")
            if name in drugs:
                raise ValueError("it is defined twice")
            rules = tuple(_rules(element, root, gene_of[family], levels))
            if not rules:
                raise ValueError("it has no <RULE> that gives a level")
        except ValueError as fault:
            raise ValueError(f"drug {written}: {fault}") from None
        drugs[name] = Drug(name, gene_of[family], family, rules)
    version, date = ((root.findtext(tag) or "").strip() for tag in ("ALGVERSION", "ALGDATE"))
    return Algorithm(_text(root, "ALGNAME"), version, date, levels, drugs)


def _text(element: Element, path: str) -> str:
    if not (text := " ".join((element.findtext(path) or "").split())):
        raise ValueError(f"<{element.tag}> lacks <{path}>")
    return text


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"the level {text!r} is not a whole number")
    return int(text)


def _members(root: Element, tag: str, listing: str) -> dict[str, str]:
    groups = root.iterfind(f"DEFINITIONS/{tag}")
    return {member.strip(): _text(each, "NAME") for each in groups for member in _text(each, listing).split(",")}


def _rules(drug: Element, root: Element, gene: str, levels: Mapping[int, str]) -> Iterator[Rule]:
    for element in drug.iterfind("RULE"):
        condition, ranges = _text(element, "CONDITION"), element.find("ACTIONS/SCORERANGE")
        if ranges is not None:
            own = ranges.find("USE_GLOBALRANGE") is None
            bands = _bands(_text(element, "ACTIONS/SCORERANGE") if own else _text(root, "DEFINITIONS/GLOBALRANGE"))
            rule = Rule(parse_scores(condition, consensus(gene)), bands)
        elif element.find("ACTIONS/LEVEL") is not None:
            bands = Band(0, 0, min(levels, default=1)), Band(1, 1, _whole(_text(element, "ACTIONS/LEVEL")))
            rule = Rule(((parse_item(condition, 1, consensus(gene)),),), bands, scored=False)
        elif element.find("ACTIONS/COMMENT") is not None:
            continue
        else:
            raise ValueError("a <RULE> has no <SCORERANGE>, <LEVEL> or <COMMENT> among its <ACTIONS>")
        if unknown := [band.level for band in rule.bands if band.level not in levels]:
            raise ValueError(f"level {unknown[0]} has no <LEVEL_DEFINITION>")
        yield rule


def _bands(text: str) -> tuple[Band, ...]:
    bands = []
    for part in text.removeprefix("(").removesuffix(")").split(","):
        if not (found := _BAND.fullmatch(part)):
            raise ValueError(f"expected a range of scores, such as `10 TO 14 => 2`, at {part.strip()[:30]!r}")
        bands.append(Band(number(found[1]), number(found[2]), int(found[3])))
    return tuple(sorted(bands))


def to_table(algorithm: Algorithm) -> str:
    """For an algorithm such as HIVdb, whose drugs each have one score, all on one scale."""
    rules = [rule for drug in algorithm.drugs.values() for rule in drug.rules]
    if len(rules) != len(algorithm.drugs) or any(rule.bands != rules[0].bands for rule in rules):
        raise ValueError("the table holds one score a drug, all on one scale")
    rows: list[tuple[object, ...]] = [("algorithm", algorithm.name, algorithm.version, algorithm.date)]
    rows += [("level", band.level, band.lowest, band.highest, algorithm.levels[band.level]) for band in rules[0].bands]
    for drug, rule in zip(algorithm.drugs.values(), rules, strict=True):
        rows.append(("drug", drug.name, drug.gene, drug.family))
        rows += [
            ("score", drug.name, n, item.text, item.points) for n, term in enumerate(rule.terms, 1) for item in term
        ]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def from_table(text: str) -> Algorithm:
    rows: dict[object, list[list[str]]] = {}
    for kind, *cells in (line.split("\t") for line in text.splitlines() if not line.startswith("#")):
        rows.setdefault((kind, cells[0]) if kind == "score" else kind, []).append(cells)
    bands = tuple(Band(number(lowest), number(highest), int(level)) for level, lowest, highest, _ in rows["level"])
    drugs = {}
    for name, gene, family in rows["drug"]:
        terms = tuple(
            tuple(parse_item(condition, number(points), consensus(gene)) for _, _, condition, points in items)
            for _, items in groupby(rows["score", name], key=lambda row: row[1])
        )
        drugs[name] = Drug(name, gene, family, (Rule(terms, bands),))
    name, version, date = rows["algorithm"][0]
    return Algorithm(name, version, date, {int(row[0]): row[3] for row in rows["level"]}, drugs)
