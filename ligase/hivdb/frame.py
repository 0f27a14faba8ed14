"""Reads the reference, and refuses one whose genes are not where HXB2's are, whatever was declared of it."""

from __future__ import annotations

from ligase.dimensions import frames
from ligase.errors import InputError
from ligase.formats import read_bases
from ligase.hivdb.genes import GENES, UNKNOWN, consensus, translate
from ligase.kinds.datasets import Reference
from ligase.kinds.reading import in_full

_WINDOW = 30
_ALIKE = 0.4
"""Of a window's amino acids. Any HIV-1 shares far more with consensus B, and a shifted frame about a tenth."""
_REMEDY = "Align to the whole of HXB2 (lg.hivdb.HXB2), or to a sequence that is numbered as it is."


def genome(reference: Reference) -> tuple[str, str]:
    """The name of the virus's contig, and its bases as far as the genes reach."""
    facts, reach = in_full(reference), max(gene.end for gene in GENES.values())
    contigs = [each for each in facts.contigs if len(facts.contigs) == 1 or each.length == frames.HXB2_LENGTH]
    if len(contigs) != 1:
        raise InputError(
            f"{reference.path} has {len(facts.contigs)} sequences, of which {len(contigs)} are HXB2's length, so it is "
            f"not clear which is the virus. {_REMEDY}"
        )
    name, length, _ = contigs[0]
    (bases,) = read_bases(reference.path, facts, [(name, 1, reach)])
    if bases is None:
        raise InputError(f"{name} in {reference.path} is {length:,} bp, and integrase ends at {reach:,}. {_REMEDY}")
    for gene in GENES.values():
        pairs = list(zip(translate(bases[gene.start : gene.end]), consensus(gene.name), strict=True))
        for first in range(0, gene.codons, _WINDOW):
            alike = [own == usual for own, usual in pairs[first : first + _WINDOW] if own != UNKNOWN]
            if 2 * len(alike) >= _WINDOW and sum(alike) < _ALIKE * len(alike):
                raise InputError(
                    f"{name} in {reference.path} is not numbered as HXB2 is: from base {gene.base_of(first + 1) + 1:,} "
                    f"it does not code for {gene.name} {first + 1}-{min(first + _WINDOW, gene.codons)}. {_REMEDY}"
                )
    return name, bases
