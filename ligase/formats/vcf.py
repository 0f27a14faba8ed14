"""Variants. A BCF is decoded to the VCF that it prints, and read here.

The meaning is the header, less its prose and the lines that tools sign it with, and the records in any order.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from ligase._fast.source import BLOCK, Malformed, Source
from ligase.formats.digest import text
from ligase.formats.facts import Allele, Contig, Facts
from ligase.formats.reading import Reading, header_size

_SIGNATURES = {b"fileDate", b"filedate", b"fileDay", b"source", b"reference", b"commandline", b"cmdline"}
_SIGNATURE_ENDINGS = (b"Command", b"CommandLine", b"Version", b"Date")
_DEFINITIONS = {b"INFO", b"FORMAT", b"FILTER", b"ALT"}
# htslib adds this line to every header that lacks it, so a VCF and its BCF would otherwise differ.
IMPLIED = b'##FILTER=<ID=PASS,Description="All filters passed">'
_ATTRIBUTE = re.compile(rb'([^=,]+)=("(?:[^"\\]|\\.)*+"|[^,"]*+)(?:,|\Z)')
_LAST_LINE = re.compile(rb"(?:\A|\n)(?!##|\r?\n)[^\n]++\n")
_MOST_ALLELES = 100


def read(sources: Sequence[Source], reading: Reading, unit: str = "line") -> Facts:
    (source,) = sources
    reading.note_line_ends(source)
    *lines, columns = read_header(source)
    contig_lines, others = [], []
    for line in lines:
        key, _, value = line[2:].partition(b"=")
        if key == b"contig":
            contig_lines.append(line)
        elif not line or line == IMPLIED or (_is_signature(key) and b"\r" not in line):
            continue
        elif key in _DEFINITIONS and (attributes := _attributes(value)):
            kept = sorted(b"=".join(pair) for pair in attributes if pair[0] != b"Description")
            others.append(b"##%b=<%b>" % (key, b",".join(kept)))
        else:
            others.append(line)
        reading.layout.append(("header", line))
    reading.meaning += [("contig", line) for line in contig_lines]
    # Of two lines that define one thing, readers take the first: their order is in the layout.
    reading.meaning += [*(("header", line) for line in sorted(others)), ("columns", columns)]
    samples = [text(name) for name in columns.split(b"\t")[9:]]
    reading.note_samples(samples)

    surveying = reading.options.surveying
    alleles, contigs = (tuple(_alleles(source)), _contigs(tuple(contig_lines))) if surveying else ((), ())
    facts = reading.read_located(source, "vcf", before=len(lines) + 1 if unit == "line" else 0, unit=unit)
    return facts._replace(contigs=contigs, samples=tuple(samples), alleles=alleles)


def read_decoded(sources: Sequence[Source], reading: Reading) -> Facts:
    """A BCF has no lines to point at, only records."""
    return read(sources, reading, unit="record")


def read_header(source: Source) -> list[bytes]:
    """Use up the lines to the end of the first that is neither empty nor a `##` line, which must name the columns."""
    lines = source.read(header_size(source, _LAST_LINE)).replace(b"\r\n", b"\n").removesuffix(b"\n").split(b"\n")
    if lines[-1].startswith(b"##") or not lines[-1]:
        raise Malformed("its header has no `#CHROM` line")
    if not lines[-1].startswith(b"#CHROM"):
        raise Malformed(f"line {len(lines):,}: it comes before the `#CHROM` line, and does not start with `##`")
    if lines[-1].count(b"\t") < 7:
        raise Malformed(f"line {len(lines):,}: the `#CHROM` line has fewer than 8 tab-separated columns")
    return lines


def _is_signature(key: bytes) -> bool:
    return key in _SIGNATURES or key.endswith(_SIGNATURE_ENDINGS) or key.startswith(b"GATKCommandLine.")


def _attributes(value: bytes) -> list[tuple[bytes, bytes]] | None:
    """The pairs of a `<key=value,...>`, or nothing if any part of it is not such a pair."""
    if not (value.startswith(b"<") and value.endswith(b">")):
        return None
    pairs, at = [], 1
    while match := _ATTRIBUTE.match(value, at, len(value) - 1):
        pairs.append((match[1].strip(), match[2]))
        at = match.end()
    return pairs if at == len(value) - 1 else None


@lru_cache(maxsize=2)  # a cohort's files share them, and GRCh38 has 3,366
def _contigs(lines: tuple[bytes, ...]) -> tuple[Contig, ...]:
    described = (dict(_attributes(line.partition(b"=")[2]) or ()) for line in lines)
    return tuple(_contig(attributes) for attributes in described if b"ID" in attributes)


def _contig(attributes: dict[bytes, bytes]) -> Contig:
    length, md5 = attributes.get(b"length", b""), attributes.get(b"md5", b"").strip(b'"')
    known = length.isdigit() and len(length) < 19
    return Contig(text(attributes[b"ID"]), (int(length) or None) if known else None, text(md5).lower() or None)


def _alleles(source: Source) -> Iterator[Allele]:
    source.hold(BLOCK)
    for line in source.held[:BLOCK].split(b"\n", _MOST_ALLELES)[:_MOST_ALLELES]:
        columns = line.split(b"\t", 4)
        if len(columns) == 5 and columns[1].isdigit() and len(columns[1]) < 19 and columns[3].isalpha():
            yield Allele(text(columns[0]), int(columns[1]), text(columns[3][:32]).upper())
