"""Writes a file again with its contigs renamed, wherever its format names them, and counts what is left out."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from ligase._fast import columns
from ligase.dimensions.renaming import Renaming
from ligase.formats import lines, ordering
from ligase.formats.encoding import sniff

_BREAKEND = re.compile(r"(?<=[\[\]])([^\[\]]+)(?=:\d+[\[\]])")
_SECOND_CONTIG = re.compile(r"(?<![^;])CHR2=([^;]+)")
_REGION = re.compile(r"##sequence-region\s+")
_ONE_CONTIG = re.compile(r"(?=.)([^\t\n]*+).*+\n(?:\1\t.*+\n)*+")
_FIRST_WORD = re.compile(r"\S*")
_OTHER_PLACES = ("SA", "XA", "OA")
_LONGEST_NAME = 1024
_PLACE_TAG = re.compile(rb"AZ(?<=[SXO]AZ)[!-~]{1,%d}?," % _LONGEST_NAME)
_UNMAPPED_MATE, _PROPER_PAIR = 0x8, 0x2


def _named(line: str, start: int, renaming: Renaming) -> tuple[str, str]:
    """The word at `start`, and the line with that word renamed."""
    word = _FIRST_WORD.match(line, start)
    assert word
    return word[0], line[:start] + renaming(word[0]) + line[word.end() :]


def _sequences(passages: Iterable[str], renaming: Renaming) -> Iterator[str]:
    keep = True
    for passage in passages:
        start = 0
        while start < len(passage):
            end = passage.find("\n>", start) + 1 or len(passage)
            piece, start = passage[start:end], end
            if piece.startswith(">"):
                name, piece = _named(piece, 1, renaming)
                keep = name not in renaming.dropped
            if keep:
                yield piece


def reference(path: Path, out: Path, renaming: Renaming) -> Counter[str]:
    lines.write_passages(out, _sequences(lines.passages(path), renaming))
    return Counter(renaming.dropped)


def intervals(path: Path, out: Path, renaming: Renaming) -> Counter[str]:
    lost, dropped = Counter[str](), renaming.dropped
    known = dropped.union(renaming.names)

    def renamed() -> Iterator[list[str]]:
        sections = lines.sections(path)
        for records, remark in sections:
            yield columns.renamed(records, renaming.names, dropped, known, lost)
            if remark is None:
                continue
            if region := _REGION.match(remark):
                name, remark = _named(remark, region.end(), renaming)
                if name in dropped:
                    continue
            yield [remark]
            if remark.startswith("##FASTA"):
                rest = chain.from_iterable(run if last is None else [*run, last] for run, last in sections)
                yield from map(lines.split, _sequences(lines.joined(rest), renaming))

    lines.write(out, chain.from_iterable(renamed()))
    return lost


def variants(path: Path, out: Path, renaming: Renaming) -> Counter[str]:
    lost, dropped = Counter[str](), renaming.dropped
    header, passages = lines.split_vcf(path)
    ranks = {name: rank for rank, name in enumerate(renaming.target.by_name)} if renaming.target else {}

    def runs(passage: str) -> Iterator[tuple[int, str]]:
        for found in _ONE_CONTIG.finditer(passage):
            run, name = found[0], found[1]
            new = renaming(name)
            if "[" in run or "]" in run or "CHR2=" in run:
                for line in lines.split(run):
                    if (moved := _variant(line, renaming, lost)) is not None:
                        yield ranks.get(new, 0), moved + "\n"
            elif name in dropped:
                lost[name] += run.count("\n")
            else:  # as most are: it names no other contig, and need not be taken apart
                yield ranks.get(new, 0), new + run[len(name) :].replace(f"\n{name}\t", f"\n{new}\t")

    def renamed() -> Iterator[tuple[int, str]]:
        for passage in passages:
            for rank, alike in groupby(sorted(runs(passage), key=itemgetter(0)), itemgetter(0)):
                yield rank, "".join(run for _, run in alike)

    if renaming.target:
        header, body = lines.with_dictionary(header, renaming.target), ordering.by_rank(renamed())
    else:
        header, body = list(_contig_lines(header, renaming)), (passage for _, passage in renamed())
    lines.write_passages(out, chain(lines.joined(header), body), bgzip=True)
    return lost


def _contig_lines(header: list[str], renaming: Renaming) -> Iterator[str]:
    for line in header:
        if not (contig := lines.CONTIG_LINE.match(line)):
            yield line
        elif contig[2] not in renaming.dropped:
            yield contig[1] + renaming(contig[2]) + contig[3]


def _variant(line: str, renaming: Renaming, lost: Counter[str]) -> str | None:
    """A record's new line, unless it lies on or reaches a contig that is left out."""
    cells = line.split("\t", 8)
    joins = ":" in cells[4] or "CHR2=" in cells[7]
    reached = sorted(_BREAKEND.findall(cells[4]) + _SECOND_CONTIG.findall(cells[7])) if joins else ()
    for name in (cells[0], *reached):
        if name in renaming.dropped:
            lost[name] += 1
            return None
    cells[0] = renaming(cells[0])
    if joins:
        cells[4] = _BREAKEND.sub(lambda found: renaming(found[1]), cells[4])
        cells[7] = _SECOND_CONTIG.sub(lambda found: f"CHR2={renaming(found[1])}", cells[7])
    return "\t".join(cells)


def alignment(path: Path, out: Path, renaming: Renaming) -> Counter[str]:
    """Records are rewritten as well as the header if their tags name contigs, or their contigs' numbers move."""
    import pysam
    import pysam.samtools

    with pysam.AlignmentFile(str(path), check_sq=False) as source:
        old, dropped = list(source.references), renaming.dropped
        new = [renaming(name) for name in old if name not in dropped]
        kept = set(new)
        order = [name for name in renaming.target.by_name if name in kept] if renaming.target else new
        number = {name: at for at, name in enumerate(order)}
        numbers = [-1 if name in dropped else number[renaming(name)] for name in old] + [-1]
        resort = order != new and "SO:coordinate" in str(source.header).partition("\n")[0]
        lost = Counter[str]()
        with tempfile.TemporaryDirectory() as scratch:
            first = f"{scratch}/unsorted.bam" if resort else str(out)
            text = _header(str(source.header), source.lengths, old, order, renaming)
            if old and order == new and not dropped and _header_suffices(path):
                Path(scratch, "header.sam").write_text(text)
                out.touch()  # pysam opens it without creating it
                pysam.samtools.reheader("--no-PG", f"{scratch}/header.sam", str(path), save_stdout=str(out))
                return lost
            header = pysam.AlignmentHeader.from_text(text)
            with pysam.AlignmentFile(first, "wb0" if resort else "wb", header=header) as sink:
                for record in source.fetch(until_eof=True):
                    if record.reference_id >= 0 > numbers[record.reference_id]:
                        lost[old[record.reference_id]] += 1
                    else:
                        sink.write(_moved(record, numbers, renaming))
            if resort:
                pysam.sort("--no-PG", "-O", "bam", "-T", f"{scratch}/part", "-o", str(out), first)
    return lost


def _header_suffices(path: Path) -> bool:
    """Whether it is a BAM with nothing like a tag that names a contig. A chance likeness only costs time."""
    if sniff(path).format != "bam":
        return False
    with lines.opened(path) as file:
        tail = b""
        while piece := file.read(1 << 20):
            if _PLACE_TAG.search(tail + piece):
                return False
            tail = piece[-2 * _LONGEST_NAME :]
    return True


def _header(text: str, lengths: tuple[int, ...], old: list[str], order: list[str], renaming: Renaming) -> str:
    rows = [row for row in text.split("\n") if row]
    # Builds of one assembly mask different bases, so the old MD5s would have the result refused beside its target.
    stale = ("SN:", "LN:", "AN:", *(("M5:", "UR:") if renaming.target else ()))
    tags = {
        renaming(name): [cell for cell in cells if not cell.startswith(stale)]
        for cells in (row.split("\t")[1:] for row in rows if row.startswith("@SQ\t"))
        for name in [cell[3:] for cell in cells if cell.startswith("SN:")]
    }
    sized = {renaming(name): length for name, length in zip(old, lengths, strict=True) if name not in renaming.dropped}
    dictionary = ["\t".join([f"@SQ\tSN:{name}\tLN:{sized[name]}", *tags.get(name, ())]) for name in order]
    others = [row for row in rows if not row.startswith("@SQ\t")]
    at = int(bool(others) and others[0].startswith("@HD"))
    return "\n".join(others[:at] + dictionary + others[at:]) + "\n"


def _moved(record: Any, numbers: list[int], renaming: Renaming) -> Any:
    own, mate = numbers[record.reference_id], numbers[record.next_reference_id]
    if record.next_reference_id >= 0 > mate:
        record.flag = (record.flag | _UNMAPPED_MATE) & ~_PROPER_PAIR
        record.next_reference_start, record.template_length = -1, 0
    record.reference_id, record.next_reference_id = own, mate
    for tag in _OTHER_PLACES:
        if record.has_tag(tag) and isinstance(value := record.get_tag(tag), str) and value.endswith(";"):
            places = [place.partition(",") for place in value.split(";")[:-1]]
            kept = "".join(f"{renaming(name)},{rest};" for name, _, rest in places if name not in renaming.dropped)
            record.set_tag(tag, kept or None, "Z")
    return record


WRITERS: dict[str, Callable[[Path, Path, Renaming], Counter[str]]] = {
    "Reference": reference,
    "Intervals": intervals,
    "Variants": variants,
    "Alignment": alignment,
}
