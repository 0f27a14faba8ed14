"""The genes that drugs are scored on: where they lie in HXB2, and their consensus-B proteins.

Positions are HXB2's, but mutations are named against consensus B, which HXB2 is not: its IN D232N is even scored.
"""

from __future__ import annotations

from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

HXB2 = Path(__file__).with_name("HXB2.fa")
"""GenBank K03455.1."""

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
INSERTION, DELETION, STOP, UNKNOWN = "i", "d", "*", "X"
ANYTHING = frozenset(AMINO_ACIDS + INSERTION + DELETION + STOP)

TRIPLETS = tuple(map("".join, product("ACGT", repeat=3)))
CODE = dict(zip(TRIPLETS, "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF", strict=True))


class Gene(NamedTuple):
    name: str
    start: int
    """Its first base in HXB2, counted from 0."""
    codons: int
    in_hxb2: str
    """The mutations that HXB2 carries."""

    @property
    def end(self) -> int:
        return self.start + 3 * self.codons

    def base_of(self, position: int) -> int:
        return self.start + 3 * (position - 1)


GENES = {
    gene.name: gene
    for gene in (
        Gene("CA", 1185, 231, "L6I L83V"),
        Gene("PR", 2252, 99, "I3V N37S"),
        Gene("RT", 2549, 560, "K122E F214L A272P K277R A376T A400T D460N S468T H483Y K512Q S519N"),
        Gene("IN", 4229, 288, "E10D I72V S123G T124A K127R D232N"),
    )
}


def translate(bases: str) -> str:
    return "".join(CODE.get(bases[at : at + 3], UNKNOWN) for at in range(0, len(bases) - 2, 3))


@cache
def hxb2() -> str:
    return "".join(HXB2.read_text().splitlines()[1:])


@cache
def hxb2_protein(name: str) -> str:
    return translate(hxb2()[GENES[name].start : GENES[name].end])


@cache
def consensus(name: str) -> str:
    """A gene's consensus-B protein. Empty for a gene that only somebody's rules know."""
    if name not in GENES:
        return ""
    protein = list(hxb2_protein(name))
    for mutation in GENES[name].in_hxb2.split():
        protein[int(mutation[1:-1]) - 1] = mutation[0]
    return "".join(protein)


@cache
def mutation_name(gene: str, position: int, letter: str) -> str:
    """`M184V`, `T69ins` or `D67del`."""
    change = {INSERTION: "ins", DELETION: "del"}.get(letter, letter)
    return f"{consensus(gene)[position - 1 : position]}{position}{change}"
