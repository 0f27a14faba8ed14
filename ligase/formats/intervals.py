"""BED, GFF3 and GTF. The meaning is the records in any order, each as written, and a GFF's directives."""

from collections.abc import Sequence

from blake3 import blake3

from ligase._fast.records import Batch
from ligase._fast.source import BLOCK, Malformed, Source
from ligase.formats.encoding import is_bed_heading
from ligase.formats.facts import Facts
from ligase.formats.reading import Reading

_SIGNATURES = (b"##date", b"##source-version", b"#!processor")


def read_bed(sources: Sequence[Source], reading: Reading) -> Facts:
    (source,) = sources
    reading.note_line_ends(source)
    reading.meaning.append(("format", b"bed"))
    first, newline, _ = bytes(source.held[:BLOCK]).partition(b"\n")
    headed = is_bed_heading(first) and not first.startswith(b"#") and bool(newline or source.ended)
    if headed:
        reading.meaning.append(("columns", source.read(len(first + newline)).rstrip(b"\r\n")))
    return reading.read_located(source, "bed", before=int(headed))


def read_gff(sources: Sequence[Source], reading: Reading) -> Facts:
    (source,) = sources
    reading.note_line_ends(source)
    reading.meaning.append(("format", b"gff"))
    directives, in_sequences = blake3(), False

    def fold_remarks(batch: Batch, before: int) -> None:
        nonlocal in_sequences
        for remark in batch.remarks.tobytes().split(b"\n")[:-1]:
            place, _, line = remark.partition(b"\t")
            in_sequences |= line.startswith((b"##FASTA", b">"))
            if line.startswith((b"#", b">")):
                directives.update(b"" if line.split()[0] in _SIGNATURES else b"\n" + line + b"\n")
            elif in_sequences:
                directives.update(line)
            else:
                raise Malformed(f"line {before + int(place):,}: it has fewer than 8 tab-separated columns")

    facts = reading.read_located(source, "gff", also=fold_remarks)
    reading.meaning.append(("directives", directives.digest()))
    return facts
