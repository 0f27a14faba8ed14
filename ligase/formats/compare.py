"""`lg.diff`: whether two files mean the same, and if not, where they part."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from itertools import chain, islice, pairwise, zip_longest

from ligase._fast.pump import PIECE
from ligase._fast.scratch import Scratch
from ligase._fast.sorter import DEFAULT_MEMORY
from ligase.dimensions.families import ASSEMBLED, LISTS
from ligase.formats.contrast import contrast
from ligase.formats.difference import Change, Diff
from ligase.formats.digest import Field, text
from ligase.formats.facts import Contig
from ligase.formats.fields import PLACE, Record, record_of
from ligase.formats.files import Copy, Opened, PathLike, files_named, open_plain
from ligase.formats.hashing import Files, examine_given, files_of, options_for
from ligase.formats.reading import Options
from ligase.formats.scanning import Examined, examine
from ligase.formats.spool import Fetched, Fetcher, Spool, subtract

_EXAMPLES = 5
_LONGEST_LINE = 1 << 16
_CANDIDATES = 1000  # records of each file among which counterparts are sought
_HEADER_LINES = {
    "@SQ": "@SQ\t{}",
    "@RG": "@RG\t{}",
    "header": "{}",
    "contig": "{}",
    "columns": "{}",
    "format": "(the format is {})",
    "files": "(the number of files is {})",
}
_LAYOUT = {
    "order": "the order of the records",
    "line ends": "line ends (CRLF against LF)",
    "@HD": "the @HD line",
    "@RG": "read groups: their order, or tags other than ID and SM",
    "header": "the header's descriptions, or the order of its lines",
    "deflines": "the descriptions after the sequences' names",
    "masking": "soft-masking (which bases are in lower case)",
    "numbers": "a BCF's stored spans, or its floats past the six digits that it prints",
    "bytes": "perhaps something that htslib drops or rewrites as it decodes",
}
_ASIDE = {
    "Reads": "the reads' comments, `+` lines or blank lines",
    "Variants": "QUAL past its first decimal place, blank lines or the last newline",
    "Intervals": "comments, track lines, blank lines or the last newline",
    "Table": "line ends",
    "ResistanceReport": "the order of the rows, or line ends",
    **dict.fromkeys(LISTS, "how the table is saved: its separator, quotes, title, heading or spelling of numbers"),
}


def diff(
    a: Files,
    b: Files,
    kind: type | str | None = None,
    *,
    jobs: int | None = None,
    sort_memory: int = DEFAULT_MEMORY,
    reference: PathLike | None = None,
    progress: Callable[[int], object] = bool,
) -> Diff:
    """Compare two files, or two pairs of FASTQ files. The other arguments are those of `hash`."""
    options = options_for(jobs, sort_memory, reference, progress)
    with ExitStack() as stack:
        files = [[_rereadable(path, stack) for path in files_of(side)] for side in (a, b)]
        spools = [stack.enter_context(closing(Spool())) for _ in files]
        sides = [examine_given(f, kind, options._replace(listener=s)) for f, s in zip(files, spools, strict=True)]
        first, second = (side.scan for side in sides)
        names = [files_named(files_of(side)) for side in (a, b)]
        result = Diff(
            names[0],
            names[1],
            "different",
            (first.kind, second.kind),
            (first.canonical, second.canonical),
            (first.records, second.records),
            notes=tuple(
                f"{side}: {note}" for side, scan in zip("ab", (first, second), strict=True) for note in scan.notes
            ),
        )
        if first.canonical == second.canonical or first.raw == second.raw:
            return result._replace(
                verdict="same bytes" if first.raw == second.raw else "same meaning",
                encoding=tuple(_encodings(*sides)) if first.raw != second.raw else (),
                layout=tuple(_layouts(*sides)) if first.raw != second.raw else (),
                only_in_a=0,
                only_in_b=0,
            )
        if first.kind != second.kind:
            return result._replace(notes=(f"a is {first.kind}, and b is {second.kind}", *result.notes))
        if first.kind in ("Reference", "Directory") and first.form == second.form:
            return _with_named_parts(result, sides, spools, options)
        if "bytes" in (first.form, second.form) or first.kind == "Table":
            return result._replace(examples=_first_unequal_line(files[0][0], files[1][0]))
        if first.kind in ASSEMBLED:
            return _with_contrast(result, files[0][0], files[1][0])
        result = _with_headers(result, *(side.meaning for side in sides))
        if first.kind == "ResistanceReport":
            return _with_rows(result, sides)
        counts = subtract(spools)
        records = [_fetch(*parts, options) for parts in zip(files, sides, spools, strict=True)]
        return result._replace(only_in_a=counts[0], only_in_b=counts[1], examples=_examples(*records))


def _rereadable(path: PathLike, stack: ExitStack) -> PathLike:
    """A pipe is kept on disk, because the records that differ are fetched by a second pass."""
    if path != "-" and (os.path.isfile(path) or os.path.isdir(path)):
        return path
    copy = stack.enter_context(closing(Scratch(None)))
    with Opened(path) as opened:
        while data := opened.file.read(PIECE):
            copy.append(data)
    return Copy(f"/dev/fd/{copy.fileno()}", opened.name)


def _first_unequal_line(a: PathLike, b: PathLike) -> tuple[Change, ...]:
    """For files that have no records to compare, such as tables. Nothing, if they are not text."""
    with suppress(Exception), open_plain(a) as first, open_plain(b) as second:  # damage is in the notes already
        pieces, number = [iter(partial(file.readline, _LONGEST_LINE), b"") for file in (first, second)], 1
        for pair in zip_longest(*pieces, fillvalue=b""):
            lines = [piece.rstrip(b"\r\n") if piece else None for piece in pair]
            if b"\0" in b"".join(pair):
                break
            if lines[0] != lines[1]:
                one, other = (None if line is None else {"text": text(line)} for line in lines)
                return (Change(f"line {number:,}", one, other),)
            number += pair[0].endswith(b"\n")
    return ()


def _encodings(first: Examined, second: Examined) -> Iterator[str]:
    for pair in dict.fromkeys(zip(first.scan.encodings, second.scan.encodings, strict=True)):
        if pair[0].format != pair[1].format:
            yield " against ".join(encoding.format.upper() for encoding in pair)
        elif pair[0].compression != pair[1].compression:
            yield " against ".join(encoding.compression.replace("none", "uncompressed") for encoding in pair)


def _layouts(first: Examined, second: Examined) -> Iterator[str]:
    def differs(label: str) -> bool:
        values = [[value for name, value in side.layout if name == label] for side in (first, second)]
        return values[0] != values[1]

    # A defline's own ending is hashed with it, as a record's is with what is set aside; and that comes in file order.
    explained = differs("line ends")
    yield from (
        wording for label, wording in _LAYOUT.items() if differs(label) and not (label == "deflines" and explained)
    )
    if differs("aside") and not explained and not differs("order"):
        yield _ASIDE[first.scan.kind]


def _with_headers(result: Diff, first: list[Field], second: list[Field]) -> Diff:
    a, b = (
        [_HEADER_LINES[label].format(text(value)) for label, value in fields if label in _HEADER_LINES]
        for fields in (first, second)
    )
    only_a, only_b = tuple((Counter(a) - Counter(b)).elements()), tuple((Counter(b) - Counter(a)).elements())
    notes = []
    if a != b and not only_a and not only_b:
        notes.append("the headers list the same contigs in another order")
    if dict(first).get("directives") != dict(second).get("directives"):
        notes.append("the `##` directives, or the sequences after them, differ")
    return result._replace(header_only_in_a=only_a, header_only_in_b=only_b, notes=(*result.notes, *notes))


def _with_named_parts(result: Diff, sides: Sequence[Examined], spools: Sequence[Spool], options: Options) -> Diff:
    """A reference's records are its sequences, and a folder's are its files."""
    if sides[0].fault:
        return result
    if sides[0].scan.kind == "Reference":
        for spool in spools:
            spool.digest_sequences(options)
        counts, alone = subtract(spools), [spool.sequences_alone(_CANDIDATES) for spool in spools]
    else:
        a, b = (Counter(_folder_entries(side.meaning)) for side in sides)
        counts, alone = [(a - b).total(), (b - a).total()], [list(islice(only, _CANDIDATES)) for only in (a - b, b - a)]
    examples = _examples(*([_part_record(part) for part in parts] for parts in alone))
    notes = () if any(counts) else ("the same sequences come in another order",)
    return result._replace(only_in_a=counts[0], only_in_b=counts[1], examples=examples, notes=(*result.notes, *notes))


def _folder_entries(fields: list[Field]) -> Iterator[Contig]:
    """As if they were sequences, with a checksum and no length."""
    for (label, name), (_, content) in pairwise([*fields, ("", b"")]):
        if label in ("file", "folder"):
            yield Contig(text(name), None, content.hex() if label == "file" else "(a folder)")


def _part_record(part: Contig) -> Record:
    if part.length is None:
        return Record(part.name, {"bytes": str(part.md5)})
    return Record(part.name, {"length": f"{part.length:,}", "MD5": str(part.md5)})


def _fetch(files: list[PathLike], side: Examined, spool: Spool, options: Options) -> list[Record]:
    numbers = spool.first_alone(_CANDIDATES)
    if not numbers:
        return []
    fetcher = Fetcher(numbers, len(files))
    with suppress(Fetched):
        examine(files, side.scan.kind, options._replace(surveying=False, listener=fetcher))
    return [record_of(side.scan.encodings[0].format, messages, side.scan.facts) for messages in fetcher.found()]


def _with_contrast(result: Diff, first: PathLike, second: PathLike) -> Diff:
    a, b, notes = contrast(result.kinds[0], (first, second), _CANDIDATES)
    result = result._replace(header_only_in_a=a.header, header_only_in_b=b.header, notes=(*result.notes, *notes))
    return result._replace(only_in_a=a.total, only_in_b=b.total, examples=_examples(a.records, b.records))


def _with_rows(result: Diff, sides: list[Examined]) -> Diff:
    """A report's rows are in its meaning, and are matched by their first column."""
    rows = [Counter(value for label, value in side.meaning if label == "row") for side in sides]
    records = []
    for side, alone in zip(sides, (rows[0] - rows[1], rows[1] - rows[0]), strict=True):
        columns, *lines = (text(line).split("\t") for line in (side.meaning[0][1], *alone.elements()))
        records.append([Record(cells[0], dict(zip(columns, cells, strict=True))) for cells in lines])
    return result._replace(only_in_a=len(records[0]), only_in_b=len(records[1]), examples=_examples(*records))


def _examples(first: list[Record], second: list[Record]) -> tuple[Change, ...]:
    """Records that changed come first, since they say most; then those that only one file has, from each in turn."""
    unpaired: dict[str, list[Record]] = {}
    for record in second:
        unpaired.setdefault(record.name, []).append(record)
    changed, only_a = [], []
    for record in first:
        if unpaired.get(record.name):
            changed.append(_change(record, unpaired[record.name]))
        else:
            only_a.append(Change(record.name, _shown(record), None))
    only_b = [Change(record.name, None, _shown(record)) for record in chain.from_iterable(unpaired.values())]
    in_turn: Iterable[Change] = chain.from_iterable(only_a[i : i + 1] + only_b[i : i + 1] for i in range(_EXAMPLES))
    return tuple(islice(chain(changed, in_turn), _EXAMPLES))


def _change(record: Record, namesakes: list[Record]) -> Change:
    """Against the likest of its namesakes, which is used up."""
    other = min(namesakes[:8], key=lambda other: len(record.fields.items() ^ other.fields.items()))
    namesakes.remove(other)
    a, b = record.fields, other.fields
    differing = [name for name in {**a, **b} if a.get(name) != b.get(name)]
    if "RNAME" in differing or "RNEXT" in differing:
        differing = [name for name in differing if name != PLACE]
    return Change(record.name, {n: a[n] for n in differing if n in a}, {n: b[n] for n in differing if n in b})


def _shown(record: Record) -> dict[str, str]:
    return {name: value for name, value in record.fields.items() if name != PLACE}
