"""What an alignment's reads carry at each codon. One pass over the BAM feeds a compiled counter for each gene."""

from __future__ import annotations

import collections
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ligase._fast.codons import Counter
from ligase._fast.records import OVER_LIMIT, SIZE_LIMIT
from ligase._fast.source import BLOCK, Malformed, Source
from ligase.errors import InputError
from ligase.formats.bam import read_dictionary
from ligase.formats.decoding import decoded
from ligase.formats.encoding import identify
from ligase.formats.files import Opened
from ligase.formats.reading import Options
from ligase.hivdb import indels
from ligase.hivdb.genes import GENES, INSERTION, TRIPLETS, UNKNOWN

_AROUND_LOOP = range(indels.LOOP.start - 5, indels.LOOP.stop + 5)
"""A read that ends nearer the loop than this is clipped or mismatched where it should have a gap."""


class Tally(NamedTuple):
    """The reads that carry one codon whole."""

    triplets: dict[str, int]
    gapped: collections.Counter[str]
    """Those with a gap at or near it, by what `indels.place` says that they hold."""

    @property
    def total(self) -> int:
        return sum(self.triplets.values()) + self.gapped.total()


class Stretch:
    """The counts along some of a gene's positions."""

    def __init__(self, gene: str, positions: range, contig: int, quality: int, spanning: bool = False) -> None:
        self._gene, self._first = gene, positions.start
        self.counter = Counter(contig, GENES[gene].base_of(positions.start), len(positions), quality, spanning)

    def tally(self, position: int) -> Tally:
        triplets = {TRIPLETS[index]: count for index, count in self.counter.triplets(position - self._first).items()}
        return Tally(triplets, self._gapped.get(position, collections.Counter()))

    def depth(self, position: int) -> int:
        return max(self.counter.depth(position - self._first), self.tally(position).total)

    @cached_property
    def _gapped(self) -> dict[int, collections.Counter[str]]:
        held: dict[int, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for (codon, codons, bases), count in self.counter.gapped.items():
            for position, letters in indels.place(self._gene, self._first + codon, codons, bases).items():
                if UNKNOWN not in letters or INSERTION in letters:
                    held[position][letters.replace(UNKNOWN, "")] += count
        return held


class Counts(NamedTuple):
    genes: dict[str, Stretch]
    loop: Stretch
    """Of the reads that cross RT's loop with room to spare."""


def count(path: Path, contig: str, reference: Path, quality: int) -> Counts:
    """From a BAM, SAM or CRAM in any order. Unmapped, secondary, failed and duplicate reads are left out."""
    try:
        with Opened(path) as opened, ExitStack() as stack:
            source = Source(opened)
            source.hold(BLOCK)
            if (format := identify(source, opened.name).format) in ("sam", "cram"):
                source = stack.enter_context(decoded(opened, source, format, Options(reference=reference)))
            number = _contig_in_header(source, path, contig)
            genes = {name: Stretch(name, range(1, gene.codons + 1), number, quality) for name, gene in GENES.items()}
            counts = Counts(genes, Stretch("RT", _AROUND_LOOP, number, quality, spanning=True))
            _feed(source, [each.counter for each in (*genes.values(), counts.loop)])
            if format == "bam" and source.compression == "bgzf" and not source.closed_by_empty_block:
                raise Malformed("it lacks the end-of-file block, so it was cut short")
    except (Malformed, ValueError) as fault:
        raise InputError(f"cannot read the alignment {path}: {fault}. Mend it, or make it again.") from None
    return counts


def _contig_in_header(source: Source, path: Path, contig: str) -> int:
    lines, dictionary = read_dictionary(source)
    samples = {tag for line in lines if line.startswith(b"@RG") for tag in line.split(b"\t") if tag.startswith(b"SM:")}
    if len(samples) > 1:
        raise InputError(
            f"{path} holds {len(samples)} samples, and each would dilute the others' mutations. "
            "Pass one sample's alignment."
        )
    if contig not in dictionary.names:
        raise InputError(f"{path} has no contig {contig}. Pass the reference that the reads were aligned to.")
    return dictionary.names.index(contig)


def _feed(source: Source, counters: Sequence[Counter]) -> None:
    while not source.ended or source.held:
        source.hold(len(source.held) + 4 * BLOCK)  # little enough to stay in cache for every counter
        used = max(counter.add(source.held) for counter in counters)
        del source.held[:used]
        if source.held and source.ended:
            raise Malformed("it ends inside a record")
        if int.from_bytes(source.held[:4], "little") > SIZE_LIMIT:
            raise Malformed(f"a record's size {OVER_LIMIT}")
