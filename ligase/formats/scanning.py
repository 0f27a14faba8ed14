"""Reads a dataset as its kind: chooses the format's module, makes the digests, and falls back to the bytes.

Nothing is skipped. A file that will not parse hashes as its bytes, which can cost a rerun and never gives two different
files one digest.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from threading import Event
from typing import NamedTuple

from ligase._fast.sorter import DEFAULT_MEMORY
from ligase._fast.source import BLOCK, Malformed, Source
from ligase.dimensions.families import ASSEMBLED, LISTS
from ligase.errors import Cancelled, InputError, UsageError
from ligase.formats import bam, fasta, fastq, intervals, opaque, report, vcf
from ligase.formats.bgzf import EOF_BLOCK
from ligase.formats.digest import Field, digest_of
from ligase.formats.encoding import KIND_OF, format_named, identify
from ligase.formats.facts import Encoding, Facts, Scan
from ligase.formats.files import Opened, PathLike, name_of
from ligase.formats.reading import Options, Reading, refuse_foreign_text
from ligase.notes import Note


def _read_assembled(kind: str, sources: Sequence[Source], reading: Reading) -> Facts:
    from ligase.formats import graphs, lists  # here, so that hashing a BAM does not wait for their patterns

    return lists.read(kind, sources, reading) if kind in LISTS else graphs.read(sources, reading)


_READERS: dict[str, Callable[[Sequence[Source], Reading], Facts]] = {
    "bam": bam.read,
    "sam": bam.read,
    "cram": bam.read,
    "vcf": vcf.read,
    "bcf": vcf.read_decoded,
    "fastq": fastq.read,
    "fasta": fasta.read,
    "bed": intervals.read_bed,
    "gff": intervals.read_gff,
    "gtf": intervals.read_gff,
    "table": opaque.read_table,
    "report": report.read,
    **{kind: partial(_read_assembled, kind) for kind in ASSEMBLED},
}
_DECODED = ("sam", "cram", "bcf")
_EXPECTED = {
    "Alignment": "BAM, SAM or CRAM",
    "Variants": "VCF or BCF",
    "Reads": "FASTQ",
    "Reference": "FASTA",
    "Intervals": "BED, GFF3 or GTF",
}
_ONE_FORMAT = {
    **{kind: (kind, ".tsv") for kind in sorted(LISTS)},
    "KnowledgeGraph": ("KnowledgeGraph", ".json"),
    "ResistanceReport": ("report", ".tsv"),
    "Table": ("table", ".tsv"),
}
"""The kinds that are read as one format, whatever their content looks like; and their suffixes."""
KINDS = (*_EXPECTED, *_ONE_FORMAT, "Json", "File", "Directory")
_FORMAT_WHEN_EMPTY = {"Reads": "fastq", "Reference": "fasta", "Intervals": "bed"}


class WrongKind(Malformed):
    """A sound file of another kind, or one with nothing in it."""


class Examined(NamedTuple):
    scan: Scan
    meaning: list[Field]
    layout: list[Field]
    fault: Malformed | None


class _Read(NamedTuple):
    kind: str
    files: list[Opened]
    encodings: list[Encoding]
    reading: Reading
    facts: Facts
    fault: Malformed | None


def scan(
    paths: Sequence[PathLike],
    kind: str,
    *,
    jobs: int = 1,
    format: str | None = None,
    reference: PathLike | None = None,
    spill: os.PathLike[str] | None = None,
    cancel: Event | None = None,
    sort_memory: int = DEFAULT_MEMORY,
) -> Scan:
    """One full pass. It refuses no content: a file that will not parse has the form `bytes`, and a note saying why."""

    def watch(_count: int) -> None:
        if cancel and cancel.is_set():
            raise Cancelled("hashing was stopped")

    options = Options(jobs, format=format, reference=reference, sort_memory=sort_memory, spill=spill, watch=watch)
    result = examine(paths, kind, options)
    if result.fault:
        with suppress(InputError):  # what the header says still holds, and the checker can use it
            facts = peek(paths, kind, format=format, reference=reference)
            return result.scan._replace(facts=facts._replace(complete=False))
        return result.scan._replace(facts=Facts(complete=False))
    return result.scan


def peek(
    paths: Sequence[PathLike], kind: str, *, format: str | None = None, reference: PathLike | None = None
) -> Facts:
    """What the header and the first records say, in a time that does not grow with the file."""
    if kind in ("File", "Json", "Directory"):
        return Facts()
    with ExitStack() as stack:
        read = _open_and_read(paths, kind, Options(sampling=True, format=format, reference=reference), stack)
    if read.fault and any(encoding.format != "empty" for encoding in read.encodings):
        raise refusal(paths, kind, read.fault)
    return read.facts


def refusal(paths: Sequence[PathLike], kind: str, fault: Malformed) -> InputError:
    wrong = isinstance(fault, WrongKind)
    remedy = "Check that it is the file you meant" if wrong else remedy_for(paths[0], kind, str(fault))
    return InputError(f"cannot read {' and '.join(map(name_of, paths))} as {kind}: {fault}. {remedy}.")


def remedy_for(path: PathLike, kind: str, fault: str) -> str:
    from ligase.formats import miswritten

    return (kind == "Intervals" and miswritten.remedy(path, fault)) or "Mend it, or fetch it again"


def examine(paths: Sequence[PathLike], kind: str | None, options: Options) -> Examined:
    """Read the files of one dataset as `kind`, or as whatever the first is."""
    if kind == "Directory" or (kind is None and paths[0] != "-" and os.path.isdir(paths[0])):
        return _examine_folder(paths[0], options)
    if kind in ("File", "Json") and len(paths) == 1:
        return _examine_file(paths[0], kind, options)
    with ExitStack() as stack:
        kind, files, encodings, reading, facts, fault = _open_and_read(paths, kind, options, stack)
        as_bytes = kind == "File" or fault
        raw = tuple(file.raw_digest() for file in files) if options.surveying or as_bytes else ()
    if as_bytes:
        meaning = [("bytes", bytes.fromhex(digest)) for digest in raw]
        why = (Note("bytes-fallback", str(fault)),) if fault else ()
        return Examined(_scan_of_bytes(kind, encodings, raw, meaning, why), meaning, [], fault)
    canonical, layout = digest_of(kind, "canonical", reading.meaning), digest_of(kind, "layout", reading.layout)
    notes = tuple(dict.fromkeys(reading.notes))
    result = Scan(kind, tuple(encodings), raw, "canonical", canonical, layout, reading.records, notes, facts)
    return Examined(result, reading.meaning, reading.layout, None)


def _open_and_read(paths: Sequence[PathLike], kind: str | None, options: Options, stack: ExitStack) -> _Read:
    if len(paths) != 1 and not (len(paths) == 2 and kind == "Reads"):
        raise UsageError(f"{kind or 'a dataset'} is one file (only Reads may be two), and {len(paths)} were given.")
    hashing = options.surveying and not options.sampling
    files = [stack.enter_context(Opened(path, hashing, options.watch)) for path in paths]
    sources = [Source(file) for file in files]
    fault = _hold_starts(sources)
    encodings = [identify(source, file.name, options.format) for source, file in zip(sources, files, strict=True)]
    named = options.format or (None if encodings[0].kind else format_named(files[0].name))
    kind = kind or encodings[0].kind or (encodings[0].format == "empty" and KIND_OF.get(named or "")) or "File"
    if kind in _ONE_FORMAT:
        (format, suffix), compression = _ONE_FORMAT[kind], sources[0].compression
        encodings = [Encoding(format, compression, kind, suffix if compression == "none" else f"{suffix}.gz")]
    if len(files) > options.jobs and not all(file.regular for file in files):
        options = options._replace(jobs=len(files))  # one writer may be feeding both, and block on either
    reading, facts = Reading(options), Facts()
    try:
        if kind != "File" and not fault:
            facts = _read(files, sources, _format_to_read(kind, encodings, named), reading)
    except Malformed as error:
        fault = error.with_traceback(None)  # its frames hold the pass's buffers
    finally:
        reading.close()
    return _Read(kind, files, encodings, reading, facts, fault)


def _scan_of_bytes(
    kind: str, encodings: list[Encoding], raw: tuple[str, ...], meaning: list[Field], notes: tuple[Note, ...] = ()
) -> Scan:
    canonical, layout = digest_of(kind, "bytes", meaning), digest_of(kind, "layout", [])
    return Scan(kind, tuple(encodings), raw, "bytes", canonical, layout, None, notes, Facts())


def _examine_file(path: PathLike, kind: str, options: Options) -> Examined:
    with Opened(path, hashing=True, watch=options.watch) as file:
        raw = file.raw_digest()
    meaning = [("bytes", bytes.fromhex(raw))]
    return Examined(_scan_of_bytes(kind, [Encoding("unknown", "none", None, "")], (raw,), meaning), meaning, [], None)


def _examine_folder(folder: PathLike, options: Options) -> Examined:
    meaning = list(opaque.list_folder(folder, options.watch))
    result = _scan_of_bytes("Directory", [Encoding("directory", "none", "Directory", "")], (), meaning)
    return Examined(result._replace(raw=(result.canonical,)), meaning, [], None)


def _hold_starts(sources: list[Source]) -> Malformed | None:
    try:
        for source in sources:
            source.hold(BLOCK)
    except Malformed as fault:
        return fault
    return None


def _format_to_read(kind: str, encodings: list[Encoding], named: str | None) -> str:
    formats = []
    for encoding in encodings:
        if encoding.kind not in (kind, None):
            raise WrongKind(f"it holds {encoding.kind} ({encoding.format.upper()}), not {_EXPECTED[kind]}")
        if encoding.format == "empty" and kind not in _FORMAT_WHEN_EMPTY:
            raise WrongKind("it is empty, without even a header")
        if encoding.format == "unknown" and kind not in _FORMAT_WHEN_EMPTY:
            raise Malformed(f"it does not start as {_EXPECTED[kind]} does")
        # Where the start is not understood, the likeliest format's reader says what is wrong with it.
        likeliest = named if named and KIND_OF.get(named) == kind else _FORMAT_WHEN_EMPTY.get(kind, "")
        formats.append(encoding.format if encoding.kind else likeliest)
    return formats[0]


def _read(files: list[Opened], sources: list[Source], format: str, reading: Reading) -> Facts:
    if format in _DECODED:
        facts = _read_encoded(files[0], sources[0], format, reading)
    else:
        facts = _READERS[format](sources, reading)
    for file, source in zip(files, sources, strict=True):
        if source.compression == "bgzf" and not _ends_properly(file, source):
            # Text is often written without the block (bcl2fastq's is), and a cut rarely falls between two lines.
            if format in ("bam", "bcf"):
                raise Malformed("it lacks the end-of-file block, so it was cut short or is still being written")
            if format != "fastq":
                reading.notes.append(Note("no-eof-block", format.upper()))
    return facts


def _read_encoded(file: Opened, source: Source, format: str, reading: Reading) -> Facts:
    """A SAM, CRAM or BCF. What has gone by in a pipe could not be read again, so that goes straight to htslib."""
    from ligase.formats import plain
    from ligase.formats.decoding import decoded

    options = reading.options
    if format == "sam":
        refuse_foreign_text(source)
    whole = format != "cram" and not options.sampling
    if whole and file.regular and (source.compression != "bgzf" or _ends_properly(file, source)):
        with suppress(Malformed):
            facts = _READERS[format]([plain.opening(source, format, reading)], reading)
            if source.compression == "gzip" and not _is_one_member(file, source):
                # Zeros after any member, which `Source` passes over, htslib refuses.
                with decoded(file, source, format, options) as output:
                    while output.read(BLOCK):
                        pass
            return facts
        reading.start_again()
    with decoded(file, source, format, options) as output:
        output.hold(BLOCK)
        facts = _READERS[format]([output], reading)
    if whole and options.surveying:  # there is no knowing what htslib passed over, and a step might not
        reading.layout.append(("bytes", bytes.fromhex(file.raw_digest())))
    return facts


def _ends_properly(file: Opened, source: Source) -> bool:
    return _last_bytes(file, len(EOF_BLOCK)) == EOF_BLOCK if file.regular else source.closed_by_empty_block


def _is_one_member(file: Opened, source: Source) -> bool:
    """Whether the size in the last gzip trailer is that of all that was inflated."""
    return _last_bytes(file, 4) == (source.gunzipped % 2**32).to_bytes(4, "little")


def _last_bytes(file: Opened, count: int) -> bytes:
    return os.pread(file.file.fileno(), count, max(os.fstat(file.file.fileno()).st_size - count, 0))
