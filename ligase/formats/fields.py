"""Turns a record's canonical message back into named fields, for `diff` to show.

The message is shown, not the record as written, so that fields differ exactly where digests do.
"""

import struct
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

from ligase.formats.digest import text
from ligase.formats.facts import Facts

PLACE = "place of RNAME and RNEXT in @SQ"
"""A BAM record holds its contigs by number, so it differs if only the header's order does."""

_STRUCT_CODES = dict(zip("cCsSiIfd", "bBhHiIfd", strict=True))
_BASES = str.maketrans("0123456789abcdef", "=ACMGRSVTWYHKDBN")
_PHRED = bytes(min(quality + 33, 255) for quality in range(256))


class Record(NamedTuple):
    name: str
    """What tells this record from the others, and so finds its counterpart in another file."""
    fields: dict[str, str]


def record_of(format: str, messages: Sequence[bytes], facts: Facts) -> Record:
    """`messages` has one entry for each file of the dataset."""
    if format == "fastq":
        return _reads(messages)
    return _READERS[format](messages[0], facts)


def _collected(pairs: Iterator[tuple[str, str]]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for name, value in pairs:
        fields[name] = f"{fields[name]} and {value}" if name in fields else value
    return fields


def _alignment(message: bytes, facts: Facts) -> Record:
    contig, start, name_size, mapq, _, operations, flag, length, mate_contig, mate_start, insert = struct.unpack_from(
        "<iiBBHHHIiii", message
    )
    cigar_at = 32 + name_size
    bases_at = cigar_at + 4 * operations
    qualities_at = bases_at + (length + 1) // 2
    cigar = struct.unpack_from(f"<{operations}I", message, cigar_at)
    qualities = message[qualities_at : qualities_at + length]
    fields = {
        "FLAG": str(flag),
        "RNAME": facts.contigs[contig].name if contig >= 0 else "*",
        "POS": str(start + 1),
        "MAPQ": str(mapq),
        "CIGAR": "".join(f"{step >> 4}{'MIDNSHP=XB??????'[step & 15]}" for step in cigar) or "*",
        "RNEXT": facts.contigs[mate_contig].name if mate_contig >= 0 else "*",
        "PNEXT": str(mate_start + 1),
        "TLEN": str(insert),
        "SEQ": message[bases_at:qualities_at].hex().translate(_BASES)[:length] or "*",
        "QUAL": text(qualities.translate(_PHRED)) if qualities.strip(b"\xff") else "*",
        PLACE: f"{contig + 1}, {mate_contig + 1}",
        **_collected(_tags(message, qualities_at + length)),
    }
    roles = [
        role
        for bit, role in [(64, "mate 1"), (128, "mate 2"), (256, "secondary"), (2048, "supplementary")]
        if flag & bit
    ]
    return Record(text(message[32:cigar_at].rstrip(b"\0")) + (f" ({', '.join(roles)})" if roles else ""), fields)


def _tags(message: bytes, at: int) -> Iterator[tuple[str, str]]:
    while at < len(message):
        name, type, at = text(message[at : at + 2]), chr(message[at + 2]), at + 3
        if type in "AZH":
            end = at + 1 if type == "A" else message.index(b"\0", at)
            yield name, f"{type}:{text(message[at:end])}"
            at = end + (type != "A")
            continue
        number, shown = 1, "i:" if type in "cCsSiI" else f"{type}:"
        if type == "B":
            type, number, at = chr(message[at]), int.from_bytes(message[at + 1 : at + 5], "little"), at + 5
            shown = f"B:{type},"
        layout = struct.Struct(f"<{number}{_STRUCT_CODES.get(type, 'B')}")
        values = layout.unpack_from(message, at)
        yield name, shown + ",".join(f"{value:.9g}" if type == "f" else str(value) for value in values)
        at += layout.size


def _variant(message: bytes, facts: Facts) -> Record:
    chrom, position, id, ref, alt, quality, filters, info, *calls = text(message).split("\t")
    quality = f"just over {quality[1:]}" if quality.startswith(">") else quality[1:]
    entries = (entry.partition("=") for entry in info.split(";") if entry != ".")
    columns = chain(
        ["FORMAT"],
        (f"sample {name}" for name in facts.samples),
        (f"column {n}" for n in count(10 + len(facts.samples))),
    )
    fields = {
        "ID": id,
        "REF": ref,
        "ALT": alt,
        "QUAL": quality,
        "FILTER": filters,
        **_collected((f"INFO/{key}", value if equals else "(set)") for key, equals, value in entries),
        **_collected(zip(columns, calls, strict=False)),
    }
    return Record(f"{chrom}:{position}", fields)


def _reads(messages: Sequence[bytes]) -> Record:
    fields = {}
    for mate, message in enumerate(messages, 1):
        for label, value in zip(("name", "bases", "qualities"), message.split(b"\n") if message else (), strict=False):
            fields[f"mate {mate} {label}" if len(messages) > 1 else label] = text(value)
    return Record(next(iter(fields.values())), fields)


def _columns(values: list[str], names: Sequence[str]) -> dict[str, str]:
    return dict(zip(chain(names, (f"column {n}" for n in count(len(names) + 1))), values, strict=False))


def _bed(message: bytes, _facts: Facts) -> Record:
    line = text(message)
    values = line.split("\t") if "\t" in line else line.split(" ")
    return Record(":".join(line.split()[:2]), _columns(values, ("chrom", "start", "end")))


def _gff(message: bytes, _facts: Facts) -> Record:
    values = text(message).split("\t")
    names = "seqid", "source", "type", "start", "end", "score", "strand", "phase", "attributes"
    return Record(f"{values[2]} at {values[0]}:{values[3]}", _columns(values, names))


_READERS: dict[str, Callable[[bytes, Facts], Record]] = {
    **dict.fromkeys(["bam", "sam", "cram"], _alignment),
    **dict.fromkeys(["vcf", "bcf"], _variant),
    **dict.fromkeys(["gff", "gtf"], _gff),
    "bed": _bed,
}
