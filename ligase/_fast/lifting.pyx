"""Moves batches of BED and VCF records through a chain. `tests/formats/lift_model.py` does the same in plain Python."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport llabs

from ligase._fast.cells cimport bed_cells, is_paired, number, position

import re

from ligase.errors import InputError

cdef double STRETCH = 0.05
cdef dict OTHER_STRAND = {"+": "-", "-": "+"}
COMPLEMENT = str.maketrans("ACGTNacgtn", "TGCANtgcan")
END = re.compile(r"(?<![^;])END=(\d+)")
SVLEN = re.compile(r"(?<![^;])SVLEN=([^;]+)")
SPANNING = ("<DEL", "<DUP", "<INV", "<CNV")
NO_SEQUENCE = (".", "*", "<*>", "<NON_REF>")


class Lost(Exception):
    """Why a record does not lift."""


cdef struct Span:
    Py_ssize_t contig  # its rank in the target
    int64_t start
    int64_t end
    bint reverse


cdef key_of(Py_ssize_t contig, int64_t start):
    """One number that sorts by both. A chain's positions have 15 digits at most, which is under 2^50."""
    return <int64_t>contig << 50 | start if contig < 1 << 13 else <object>contig << 50 | start


cdef unreadable(str line):
    return InputError(f"the record {line[:60]!r} lacks a column, or has no number for a position. Mend or remove it.")


cdef list blocks_of(list cells):
    """A BED12's blocks, as offsets and sizes."""
    cdef list sizes = cells[10].rstrip(",").split(","), offsets = cells[11].rstrip(",").split(","), blocks = []
    if len(sizes) != len(offsets) or str(len(sizes)) != cells[9]:
        return None
    cdef int64_t offset, size
    for index in range(len(sizes)):
        offset, size = number(offsets[index]), number(sizes[index])
        if offset < 0 or size < 0:
            return None
        blocks.append((offset, size))
    return blocks


cdef class Mover:
    cdef object locate, lose
    cdef dict to_chain, ranks
    cdef list names

    def __init__(self, locate, to_chain, from_chain, names, lose):
        self.locate, self.to_chain, self.names, self.lose = locate, dict(to_chain), list(names), lose
        ranks = {name: rank for rank, name in enumerate(self.names)}
        self.ranks = {own: ranks[name] for own, name in from_chain.items()}

    cdef Span span(self, str contig, int64_t start, int64_t end, double stretch) except *:
        """Both ends must have one place each, on one contig and strand, about as far apart as they were."""
        own = self.to_chain.get(contig)
        if own is None:
            raise Lost("on a contig that the chain lacks")
        if start < 0:
            raise Lost("at a telomere")
        cdef list here = self.locate(own, start), there = self.locate(own, end - 1) if end - 1 > start else here
        if not (here and there):
            raise Lost("partly absent from the new build" if here or there else "absent from the new build")
        if len(here) > 1 or len(there) > 1:
            raise Lost("in several places in the new build")
        cdef str name, strand, other, other_strand
        cdef int64_t low, high, length = max(end - start, 1)
        (name, low, strand), (other, high, other_strand) = here[0], there[0]
        cdef bint reverse = strand == "-"
        if reverse:
            low, high = high, low
        if name != other or strand != other_strand or low > high or llabs(high + 1 - low - length) > stretch * length:
            raise Lost("split or resized in the new build")
        rank = self.ranks.get(name)
        if rank is None:
            raise Lost("lifted to a contig that the reference lacks")
        if end == start:  # a point between two bases
            return Span(rank, low + reverse, low + reverse, reverse)
        return Span(rank, low, high + 1, reverse)

    cdef Span within(self, Span whole, str contig, int64_t start, int64_t end, double stretch) except *:
        cdef Span part = self.span(contig, start, end, stretch)
        if part.contig != whole.contig or part.reverse != whole.reverse:
            raise Lost("split or resized in the new build")
        if part.start < whole.start or part.end > whole.end:
            raise Lost("split or resized in the new build")
        return part

    def intervals(self, list records):
        cdef list keys = [], lifted = [], cells
        cdef str line
        cdef Span span
        for line in records:
            cells = bed_cells(line)
            try:
                span = self.interval(cells)
            except Lost as reason:
                self.lose(reason.args[0], f"{cells[0]}:{cells[1]}-{cells[2]}")
            except (IndexError, ValueError, OverflowError):
                raise unreadable(line) from None
            else:
                cells[0], cells[1], cells[2] = self.names[span.contig], f"{span.start}", f"{span.end}"
                keys.append(key_of(span.contig, span.start))
                lifted.append("\t".join(cells))
        return keys, lifted

    cdef Span interval(self, list cells) except *:
        """The later columns that hold positions are moved here: the strand, a thick part, blocks, a peak's summit."""
        cdef str contig = cells[0]
        cdef int64_t start = position(cells[1]), end = position(cells[2]), low = -1, high = -1
        if is_paired(cells, self.to_chain):
            raise Lost("that join two places")
        cdef list blocks = blocks_of(cells) if len(cells) > 11 else None, parts = []
        cdef Span span = self.span(contig, start, end, INFINITY if blocks else STRETCH), part
        if span.reverse and len(cells) > 5:
            cells[5] = OTHER_STRAND.get(cells[5], cells[5])
        if len(cells) > 7:
            low, high = number(cells[6]), number(cells[7])
        if start <= low <= high <= end:
            if cells[6] == cells[7]:
                cells[6] = cells[7] = f"{span.start}"
            else:
                part = self.within(span, contig, low, high, INFINITY)
                cells[6], cells[7] = f"{part.start}", f"{part.end}"
        elif len(cells) == 10 and 0 <= (low := number(cells[9])) < end - start:
            cells[9] = f"{self.within(span, contig, start + low, start + low + 1, 0).start - span.start}"
        if blocks:
            for low, high in blocks:
                part = self.within(span, contig, start + low, start + low + high, STRETCH)
                parts.append((part.start - span.start, part.end - part.start))
            parts.sort()
            cells[10] = ",".join([str(size) for _, size in parts]) + "," * cells[10].endswith(",")
            cells[11] = ",".join([str(offset) for offset, _ in parts]) + "," * cells[11].endswith(",")
        return span

    def variants(self, list records, read_bases):
        cdef list keys = [], lifted = [], moved = [], wanted = [], cells
        cdef str line, ref, bases
        cdef Span span
        for line in records:
            cells = line.split("\t", 8)
            try:
                span = self.variant(cells)
            except Lost as reason:
                self.lose(reason.args[0], f"{cells[0]}:{cells[1]}")
            except (IndexError, ValueError, OverflowError):
                raise unreadable(line) from None
            else:
                cells[0], cells[1] = self.names[span.contig], f"{span.start + 1}"
                wanted.append((cells[0], span.start + 1, len(cells[3])))
                moved.append((key_of(span.contig, span.start), cells[3], "\t".join(cells), line))
        for (key, ref, line, old), bases in zip(moved, read_bases(wanted), strict=True):
            if bases and ref.startswith("?"):
                cells = line.split("\t", 5)
                cells[3] = ref = bases[0] + ref[1:]
                cells[4] = ("," + cells[4]).replace(",?", "," + bases[0])[1:]
                line = "\t".join(cells)
            if bases and (ref == bases or ref.upper() in (bases, "N")):
                keys.append(key)
                lifted.append(line)
            else:
                # Where the builds' alleles are swapped, every genotype and frequency would have to be too.
                self.lose("whose REF is not the new build's", ":".join(old.split("\t", 2)[:2]))
        return keys, lifted

    cdef Span variant(self, list cells) except *:
        """The alleles and INFO are moved here. `?` stands for a base to be read from the new build."""
        cdef str ref = cells[3], alts = cells[4], info = cells[7]
        cdef int64_t start = position(cells[1]) - 1, end = start + len(ref), size
        if "[" in alts or "]" in alts or "CHR2=" in info:
            raise Lost("that join two places")
        stated = END.search(info) if "END=" in info else None
        if stated:
            end = max(end, position(stated[1]))
        elif "<" in alts and (sizes := SVLEN.search(info)):  # since VCF 4.4, this gives the span and END need not
            for allele, text in zip(alts.split(","), sizes[1].replace("-", "").split(",")):
                if allele.startswith(SPANNING) and (size := number(text)) >= 0:
                    end = max(end, start + 1 + size)
        cdef Span span = self.span(cells[0], start, end, 0)
        cdef bint anchored = span.reverse and turn(cells, span)
        span.start -= anchored
        span.end -= anchored
        if stated:
            cells[7] = END.sub(f"END={span.end}", info)
        return span


cdef bint turn(list cells, Span span) except -1:
    """Put a variant's alleles on the other strand, and say whether they start a base earlier there."""
    cdef list alleles = [cells[3], *cells[4].split(",")]
    cdef list spelt = [allele for allele in alleles if allele not in NO_SEQUENCE]
    if not all([allele.isalpha() for allele in spelt]) or span.end - span.start != len(cells[3]):
        raise Lost("symbolic, and on a reversed stretch")
    # An indel is anchored on the base before it, which on the other strand is a different base.
    cdef int anchored = (
        len({len(allele) for allele in spelt}) > 1
        and len({allele[0].upper() for allele in spelt}) == 1
        and span.start > 0
    )
    turned = {allele: "?" * anchored + allele[anchored:].translate(COMPLEMENT)[::-1] for allele in spelt}
    alleles = [turned.get(allele, allele) for allele in alleles]
    cells[3], cells[4] = alleles[0], ",".join(alleles[1:])
    return anchored
