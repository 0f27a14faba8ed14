"""Tells a file's format from its first bytes. Its name only settles what the content leaves open."""

import os
import re
from contextlib import suppress
from io import BytesIO

from ligase._fast.source import BLOCK, Malformed, Source
from ligase.formats.facts import Encoding
from ligase.formats.files import Opened, PathLike

KIND_OF = {
    **dict.fromkeys(["bam", "sam", "cram"], "Alignment"),
    **dict.fromkeys(["vcf", "bcf"], "Variants"),
    **dict.fromkeys(["bed", "gff", "gtf"], "Intervals"),
    "fastq": "Reads",
    "fasta": "Reference",
    "report": "ResistanceReport",
}
_SUFFIXES = {"fasta": ".fa", "gff": ".gff3", "report": ".tsv"}
_NAMED = {
    **dict.fromkeys([".bed", ".narrowpeak", ".broadpeak", ".gappedpeak", ".bedgraph"], "bed"),
    **dict.fromkeys([".gff", ".gff3"], "gff"),
    **dict.fromkeys([".fastq", ".fq"], "fastq"),
    **dict.fromkeys([".fasta", ".fa", ".fna"], "fasta"),
    ".gtf": "gtf",
}
_OPENINGS = {
    b"BAM\1": "bam",
    b"CRAM\1": "cram",
    b"CRAM\2": "cram",
    b"CRAM\3": "cram",
    b"BCF\2": "bcf",
    b"##fileformat=VCF": "vcf",
    b"##gff-version 3": "gff",
    b"drug\tgene\tclass\tstatus\tscore\tlevel\t": "report",
    **dict.fromkeys([b"@HD\t", b"@SQ\t", b"@RG\t", b"@PG\t", b"@CO\t"], "sam"),
}
_BASES = re.compile(rb"\*|[A-Za-z=.]+")
BOM = b"\xef\xbb\xbf"


def sniff(path: PathLike) -> Encoding:
    with Opened(path) as opened:
        source = Source(opened)
        with suppress(Malformed):
            source.hold(BLOCK)
        return identify(source, opened.name)


def identify(source: Source, name: str, declared: str | None = None) -> Encoding:
    """The encoding of a source whose start is held. `declared` settles BED against GFF, before the name does."""
    head = bytes(source.held[:BLOCK]).removeprefix(BOM)
    format = _format(head, name, declared) if head else "empty" if source.ended else "unknown"
    if format not in KIND_OF:
        return Encoding(format, source.compression, None, "")
    packed = ".gz" if source.compression != "none" and format not in ("bam", "bcf") else ""
    return Encoding(format, source.compression, KIND_OF[format], _SUFFIXES.get(format, f".{format}") + packed)


def format_named(name: str) -> str | None:
    """The format that a name suggests, of those whose files may have nothing else to tell them by."""
    return _NAMED.get(os.path.splitext(name.lower().removesuffix(".gz").removesuffix(".bgz"))[1])


def is_bed_heading(line: bytes) -> bool:
    """Whether a line names BED's columns, as `chrom start end` does."""
    columns = line.lower().split()
    if len(columns) < 3 or b"=" in columns[1] or columns[0] in (b"track", b"browser"):
        return False
    return b"start" in columns[1] and (b"end" in columns[2] or b"stop" in columns[2])


def _format(head: bytes, name: str, declared: str | None) -> str:
    if head.startswith(tuple(_OPENINGS)):
        return next(format for opening, format in _OPENINGS.items() if head.startswith(opening))
    for line in BytesIO(head):
        if line.startswith(b"#CHROM\tPOS\tID\tREF"):
            return "vcf"
        if line.startswith((b"@", b">")):
            return "fastq" if line.startswith(b"@") else "fasta"
        if line.strip() and not line.startswith((b"#", b"track", b"browser")) and not is_bed_heading(line):
            break
    else:
        line = b""
    named = declared or format_named(name)
    intervals = named if named in ("bed", "gff", "gtf") else None
    return _format_of_record(line.rstrip(b"\r\n"), intervals) if line else intervals or "unknown"


def _format_of_record(line: bytes, named: str | None) -> str:
    columns, words = line.split(b"\t"), line.split()
    if len(columns) >= 10 and all(columns[i].isdigit() for i in (1, 3, 4, 7)) and _BASES.fullmatch(columns[9]):
        cigar = columns[5]
        if cigar == b"*" or (cigar[:1].isdigit() and cigar[-1:] in b"MIDNSHP=X"):
            return "sam"
    bed = len(words) >= 3 and words[1].isdigit() and words[2].isdigit()
    gff = len(columns) >= 8 and columns[3].isdigit() and columns[4].isdigit() and columns[6] in (b"+", b"-", b".", b"?")
    if gff and not (bed and named in ("bed", None)):
        attributes = b"".join(columns[8:9]).split(b";")[0]
        return "gtf" if b' "' in attributes and b"=" not in attributes.partition(b" ")[0] else "gff"
    return "bed" if bed else "unknown"
