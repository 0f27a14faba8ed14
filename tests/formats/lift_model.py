"""Lifting a record at a time in plain Python, which `_fast/lifting.pyx` must agree with."""

import re
from dataclasses import dataclass
from typing import NamedTuple

_STRETCH = 0.05
_COMPLEMENT = str.maketrans("ACGTNacgtn", "TGCANtgcan")
_OTHER_STRAND = {"+": "-", "-": "+"}
_END = re.compile(r"(?<![^;])END=(\d+)")
_SVLEN = re.compile(r"(?<![^;])SVLEN=([^;]+)")
_SPANNING = ("<DEL", "<DUP", "<INV", "<CNV")
_NO_SEQUENCE = (".", "*", "<*>", "<NON_REF>")


class Lost(Exception):
    """Why a record does not lift."""


class Span(NamedTuple):
    contig: str
    start: int
    end: int
    reverse: bool


@dataclass
class Lifter:
    locate: object
    to_chain: dict
    from_chain: dict

    def span(self, contig: str, start: int, end: int, stretch: float = 0) -> Span:
        """Both ends must have one place each, on one contig and strand, about as far apart as they were."""
        if contig not in self.to_chain:
            raise Lost("on a contig that the chain lacks")
        if start < 0:
            raise Lost("at a telomere")
        here = self.locate(self.to_chain[contig], start)
        ends = here, self.locate(self.to_chain[contig], end - 1) if end - 1 > start else here
        if not all(ends):
            raise Lost("partly absent from the new build" if any(ends) else "absent from the new build")
        if len(ends[0]) > 1 or len(ends[1]) > 1:
            raise Lost("in several places in the new build")
        (name, first, strand), (other, last, other_strand) = ends[0][0], ends[1][0]
        reverse = strand == "-"
        low, high = (last, first) if reverse else (first, last)
        length = max(end - start, 1)
        if (name, strand) != (other, other_strand) or low > high or abs(high + 1 - low - length) > stretch * length:
            raise Lost("split or resized in the new build")
        if name not in self.from_chain:
            raise Lost("lifted to a contig that the reference lacks")
        if end == start:  # a point between two bases
            return Span(self.from_chain[name], low + reverse, low + reverse, reverse)
        return Span(self.from_chain[name], low, high + 1, reverse)


def interval(cells: list[str], lifter: Lifter) -> list[str]:
    """The columns that hold positions go with the interval: the strand, a thick part, blocks, and a peak's summit."""
    contig, start, end = cells[0], int(cells[1]), int(cells[2])
    if len(cells) > 5 and cells[3] in lifter.to_chain and cells[4].isdigit() and cells[5].isdigit():
        raise Lost("that join two places")
    blocks = _blocks(cells)
    span = lifter.span(contig, start, end, float("inf") if blocks else _STRETCH)

    def within(low: int, high: int, stretch: float) -> Span:
        part = lifter.span(contig, low, high, stretch)
        if (part.contig, part.reverse) != (span.contig, span.reverse) or part.start < span.start or part.end > span.end:
            raise Lost("split or resized in the new build")
        return part

    if span.reverse and len(cells) > 5:
        cells[5] = _OTHER_STRAND.get(cells[5], cells[5])
    if len(cells) > 7 and cells[6].isdigit() and cells[7].isdigit() and start <= int(cells[6]) <= int(cells[7]) <= end:
        thick = within(int(cells[6]), int(cells[7]), float("inf")) if cells[6] != cells[7] else None
        cells[6:8] = map(str, (thick.start, thick.end) if thick else (span.start, span.start))
    elif len(cells) == 10 and cells[9].isdigit() and int(cells[9]) < end - start:
        cells[9] = str(within(start + int(cells[9]), start + int(cells[9]) + 1, 0).start - span.start)
    if blocks:
        parts = sorted(within(start + offset, start + offset + size, _STRETCH) for offset, size in blocks)
        cells[10] = ",".join(str(part.end - part.start) for part in parts) + "," * cells[10].endswith(",")
        cells[11] = ",".join(str(part.start - span.start) for part in parts) + "," * cells[11].endswith(",")
    return [span.contig, str(span.start), str(span.end), *cells[3:]]


def _blocks(cells: list[str]) -> list[tuple[int, int]]:
    """A BED12's blocks, as offsets and sizes."""
    sizes, offsets = (cell.rstrip(",").split(",") for cell in cells[10:12]) if len(cells) > 11 else ([], [])
    if not (sizes and str(len(sizes)) == str(len(offsets)) == cells[9] and all(map(str.isdigit, sizes + offsets))):
        return []
    return list(zip(map(int, offsets), map(int, sizes), strict=True))


def variant(cells, lifter, genome):
    contig, position, alleles, info = _variant(cells, lifter)
    bases = genome[contig][position - 1 : position - 1 + len(alleles[0])]
    if alleles[0].startswith("?"):
        alleles = [bases[0] + allele[1:] if allele.startswith("?") else allele for allele in alleles]
    if alleles[0].upper() not in (bases, "N"):
        raise Lost("whose REF is not the new build's")
    return [contig, str(position), cells[2], alleles[0], ",".join(alleles[1:]), *cells[5:7], info, *cells[8:]]


def _variant(cells: list[str], lifter: Lifter) -> tuple[str, int, list[str], str]:
    """The contig, position, alleles and INFO in the new build. `?` stands for a base to be read from there."""
    start, alleles = int(cells[1]) - 1, [cells[3], *cells[4].split(",")]
    if "[" in cells[4] or "]" in cells[4] or "CHR2=" in cells[7]:
        raise Lost("that join two places")
    stated = _END.search(cells[7]) if "END=" in cells[7] else None
    end = max(int(stated[1]) if stated else 0, start + len(cells[3]))
    if "<" in cells[4] and (sizes := _SVLEN.search(cells[7])):  # since VCF 4.4, this gives the span and END need not
        for allele, size in zip(alleles[1:], sizes[1].replace("-", "").split(","), strict=False):
            if allele.startswith(_SPANNING) and size.isdigit() and not stated:
                end = max(end, start + 1 + int(size))
    span = lifter.span(cells[0], start, end)
    position = span.start + 1
    if span.reverse:
        spelt = [allele for allele in alleles if allele not in _NO_SEQUENCE]
        if not all(map(str.isalpha, spelt)) or span.end - span.start != len(cells[3]):
            raise Lost("symbolic, and on a reversed stretch")
        # An indel is anchored on the base before it, which on the other strand is a different base.
        anchored = (
            len(set(map(len, spelt))) > 1 and len({allele[0].upper() for allele in spelt}) == 1 and span.start > 0
        )
        position -= anchored
        turned = {allele: "?" * anchored + allele[anchored:].translate(_COMPLEMENT)[::-1] for allele in spelt}
        alleles = [turned.get(allele, allele) for allele in alleles]
    info = _END.sub(f"END={position + span.end - span.start - 1}", cells[7]) if stated else cells[7]
    return span.contig, position, alleles, info
