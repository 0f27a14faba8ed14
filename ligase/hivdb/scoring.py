"""Scores a drug against a protein, and finds the range of scores that the unknown part of the protein allows.

The score counts only what was seen. It is no floor, since some rules score negatively. A position that was not read may
hold any mixture, so the highest score has every mutation that only ever adds, and the lowest has none of them; the few
that can also take away are tried in every combination.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Literal, NamedTuple

from ligase.errors import NoSuchName
from ligase.hivdb import mutations as written
from ligase.hivdb.conditions import NONE, Item, Protein, Term
from ligase.hivdb.genes import mutation_name
from ligase.hivdb.rules import Algorithm, Drug, Rule
from ligase.hivdb.versions import BUILT_IN, Named, load

Status = Literal["assessed", "indeterminate", "not assessed"]

_MOST_TRIED = 8  # with more, the range is still safe, and may be wider than need be
_NAMES = """
    3TC:LMV 3TC:lamivudine ABC:abacavir AZT:ZDV AZT:zidovudine D4T:stavudine DDI:didanosine FTC:emtricitabine
    TDF:tenofovir DOR:doravirine DPV:dapivirine EFV:efavirenz ETR:etravirine NVP:nevirapine RPV:rilpivirine
    ATV:atazanavir DRV:darunavir FPV:fosamprenavir IDV:indinavir LPV:lopinavir NFV:nelfinavir SQV:saquinavir
    TPV:tipranavir BIC:bictegravir CAB:cabotegravir DTG:dolutegravir EVG:elvitegravir RAL:raltegravir LEN:lenacapavir
    ISL:islatravir
"""
_OTHER_NAMES = {pair[4:].upper(): pair[:3] for pair in _NAMES.split()}


class Fired(NamedTuple):
    """A rule that the mutations meet."""

    condition: str
    """As the rules write it, such as `41L AND 215FY`."""
    score: float | None
    """None for a rule that names a level outright."""
    mutations: tuple[str, ...]


class Result(NamedTuple):
    """One drug's score and level, and the rules behind them."""

    drug: str
    gene: str
    status: Status
    score: float | None
    """None if the drug is not assessed, or if its rules give levels with no score."""
    level: int
    """Of the mutations that were seen, as Sierra gives it. It stands only if the drug is assessed."""
    interpretation: str
    """The level's name. Empty unless the drug is assessed."""
    lowest: float | None
    highest: float | None
    mutations: tuple[str, ...]
    """Those that meet a rule."""
    unread: tuple[int, ...]
    """The unknown positions that could move the score."""
    rules: tuple[Fired, ...]


class Scores(Mapping[str, Result]):
    """Each drug's result, worked out when it is asked for. `ATV/r` finds `ATV`, and `lamivudine` finds `3TC`."""

    def __init__(self, algorithm: Algorithm, proteins: Mapping[str, Protein]) -> None:
        self.algorithm, self._proteins = algorithm, proteins

    def __getitem__(self, name: str) -> Result:
        drugs, plain = self.algorithm.drugs, str(name).upper().removesuffix("/R")
        drug = drugs.get(name) or drugs.get(plain) or drugs.get(_OTHER_NAMES.get(plain, ""))
        if drug is None:
            raise NoSuchName(f"{self.algorithm.name} has no drug {name!r}. It has {', '.join(drugs)}.")
        return assess(drug, self._proteins[drug.gene], self.algorithm.levels)

    def __iter__(self) -> Iterator[str]:
        return iter(self.algorithm.drugs)

    def __len__(self) -> int:
        return len(self.algorithm.drugs)

    def __repr__(self) -> str:
        scores = (f"{each.drug} {each.score if each.interpretation else each.status}" for each in self.values())
        return f"<{self.algorithm.name} {self.algorithm.version}: {', '.join(scores)}>"


def score(mutations: str | Iterable[str], algorithm: Named = BUILT_IN) -> Scores:
    """Every drug's result for a virus that is consensus B but for these mutations, such as `["RT:M184V"]`."""
    rules = load(algorithm)
    return Scores(rules, written.proteins(mutations, rules.positions))


def assess(drug: Drug, protein: Protein, levels: Mapping[int, str]) -> Result:
    seen, named = protein._replace(possible={}), {*protein.present, *protein.possible}
    level = worst = min(levels)
    figures: list[tuple[float, float, float]] = []
    fired: list[Fired] = []
    found: set[tuple[int, str]] = set()
    unread: set[int] = set()
    for rule, triggers in zip(drug.rules, drug.triggers, strict=True):
        touched = {index for needs in filter(named.issuperset, triggers) for index in triggers[needs]}
        terms = [rule.terms[index] for index in sorted(touched)]
        total: float = 0
        for met in filter(None, ([item for item in term if item.condition.holds(seen)] for term in terms)):
            causes = [_causes(drug, item, seen) for item in met]
            best, own = max(zip(met, causes, strict=True), key=lambda pair: pair[0].points)
            total += best.points
            found.update(*causes)
            fired.append(Fired(best.text, best.points if rule.scored else None, _names(own)))
        open_terms = [term for term in terms if len(set(_bounds(term, protein))) > 1] if protein.possible else []
        settled = total - sum(_bounds(term, seen)[0] for term in open_terms)
        total, lowest, highest = (round(each, 6) for each in (total, *_range(open_terms, protein, settled)))
        unread.update(_undecided(open_terms, protein))
        level, worst = max(level, rule.level(total)), max(worst, _worst(rule, lowest, highest))
        figures += [(total, lowest, highest)] * rule.scored
    score, low, high = map(max, zip(*figures, strict=True)) if figures else (None, None, None)
    details = low, high, _names(found), tuple(sorted(unread)), tuple(fired)
    if level == min(levels) < worst:
        return Result(drug.name, drug.gene, "indeterminate", score, level, "", *details)
    return Result(drug.name, drug.gene, "assessed", score, level, levels[level], *details)


def _causes(drug: Drug, item: Item, protein: Protein) -> set[tuple[int, str]]:
    """The position and the name of each mutation that an item names and the protein has."""
    return {
        (position, mutation_name(drug.gene, position, letter))
        for (position, letters), _ in item.condition.residues()
        for letter in letters & protein.at(position)
    }


def _names(found: Iterable[tuple[int, str]]) -> tuple[str, ...]:
    return tuple([name for _, name in sorted(found)])


def _bounds(term: Term, protein: Protein) -> tuple[float, float]:
    answers = [(item.points, item.condition.holds(protein)) for item in term]
    sure = max((points for points, answer in answers if answer), default=None)
    others = [points for points, answer in answers if answer is None and (sure is None or points > sure)]
    return min([sure or 0, *others]), max([sure or 0, *others])


def _range(terms: Sequence[Term], protein: Protein, settled: float) -> tuple[float, float]:
    if not terms:
        return settled, settled
    two_edged = {
        (residue.position, letter)
        for term in terms
        for item in term
        for residue, rising in item.condition.residues()
        if item.points < 0 or not rising
        for letter in residue.letters & protein.possible.get(residue.position, NONE)
    }
    tried = sorted(two_edged)[:_MOST_TRIED]
    sums: list[float] = []
    for choice in product((False, True), repeat=len(tried)):
        present, possible = dict(protein.present), dict(protein.possible)
        for (position, letter), chosen in zip(tried, choice, strict=True):
            possible[position] -= {letter}
            if chosen:
                present[position] = present.get(position, protein.at(position)) | {letter}
        supposed = Protein(protein.consensus, present, possible)
        sums += map(sum, zip(*(_bounds(term, supposed) for term in terms), strict=True))
    return settled + min(sums), settled + max(sums)


def _undecided(terms: Sequence[Term], protein: Protein) -> Iterator[int]:
    """Not those of an item that a position which was read has already refuted."""
    for item in (item for term in terms for item in term if item.condition.holds(protein) is None):
        yield from (each.position for each, _ in item.condition.residues() if each.holds(protein) is None)


def _worst(rule: Rule, lowest: float, highest: float) -> int:
    between = (band.level for band in rule.bands if lowest <= band.lowest <= highest)
    return max(rule.level(lowest), rule.level(highest), *between)
