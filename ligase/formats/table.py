"""The one reader of the tables that people supply: sample sheets, lists, maps and results.

It takes TSV, CSV, semicolons and workbooks, gzipped or not, and passes over what surrounds a table as people save it:
a byte-order mark, title rows, blank rows, empty columns at either side, and spaces around cells. Cells stay text.

`read` is the definition. `clean` gives the same table as one text, and leaves a long one's rows to a kernel.
"""

from __future__ import annotations

import codecs
import csv
import datetime
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ligase._fast import rows as kernel
from ligase.errors import InputError
from ligase.formats.files import PathLike
from ligase.formats.lines import opened

VERSION = 4
"""Moves when a file may be read differently, so that what was remembered of it is not used."""

LARGEST = 4 << 30
"""The most bytes of a table, which is read into memory."""

_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_DELIMITERS = "\t,;|"
_SAMPLED_ROWS = 60
_MOST_TITLE_ROWS = 30
_JUDGED_LINES = 400
_PASSAGE = 1 << 15
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?")
_GROUPING = "[. ]|\N{NO-BREAK SPACE}|\N{NARROW NO-BREAK SPACE}"
# Thousands are grouped only before a comma: alone, `1.234` may be either number.
_COMMA_NUMBER = re.compile(
    rf"(?:[-+]?(?:\d+(?:,\d+)?(?:[eE][-+]?\d+)?|[1-9]\d?\d?(?:(?:{_GROUPING})\d{{3}})+,\d+)|NA|NaN|-?Inf)?", re.ASCII
)
_BREAKS = re.compile(r"\s*[\t\r\n]\s*")

IsHeader = Callable[[list[str]], bool]


class Row(NamedTuple):
    number: int
    """As an editor or a spreadsheet counts it, from 1."""
    cells: list[str]


class _Form(NamedTuple):
    """What a table's first rows show of the rest."""

    delimiter: str
    margin: int
    width: int
    least: int
    """The cells that a row must have."""


def read(path: PathLike, *, sheet: str | None = None, is_header: IsHeader | None = None, columns: int = 1) -> list[Row]:
    """The table's rows, all of one width. Its header, if it has one, is the first.

    A caller that can tell the header says so with `is_header`; if no row satisfies it, the likeliest comes first.
    One that needs several `columns` lets spaces separate them, where nothing else does.
    """
    return _read(os.fspath(path), contents(path), sheet, is_header, columns)


def contents(path: PathLike) -> bytes:
    """A file's bytes, inflated."""
    parts: list[bytes] = []
    with opened(path) as file:
        refuse_if_large(os.fspath(path), os.path.getsize(path))
        while part := file.read(64 << 20):
            parts.append(part)
            refuse_if_large(os.fspath(path), sum(map(len, parts)))
    return b"".join(parts)


def refuse_if_large(name: str, size: int) -> None:
    if size > LARGEST:
        raise InputError(
            f"{name} is over the limit of {LARGEST >> 30} GiB for a table. "
            "Split it, or load it with lg.file, which hands it to steps as it is."
        )


def is_workbook(data: bytes) -> bool:
    return data.startswith(_WORKBOOKS)


def _read(name: str, data: bytes, sheet: str | None, is_header: IsHeader | None, columns: int) -> list[Row]:
    if is_workbook(data):
        rows, delimiter = _worksheet(name, data, sheet, is_header), ""
    elif sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheet {sheet!r}.")
    else:
        rows, delimiter = _delimited(name, _text(name, data), is_header, columns)
    rows = _without_title([row for row in rows if any(row.cells)], is_header)
    _square(name, rows, ragged=delimiter in ("\t", ""))
    if delimiter == ";":
        _mend_decimal_commas(rows)
    return rows


def as_tsv(rows: Iterable[Row]) -> bytes:
    return "".join("\t".join(row.cells) + "\n" for row in rows).encode()


def clean(name: str, data: bytes, *, sheet: str | None = None) -> tuple[int, bytes]:
    """The number of the table's first row, and its rows as TSV."""
    if sheet is None and not is_workbook(data) and (found := _cleaned_quickly(name, utf8(name, data))):
        return found
    rows = _read(name, data, sheet, None, 1)
    return rows[0].number if rows else 1, as_tsv(rows)


def first_lines(data: bytes, count: int) -> bytes:
    end = 0
    for _ in range(count):
        end = data.find(b"\n", end) + 1 or len(data)
    return data[:end]


def _cleaned_quickly(name: str, data: bytes) -> tuple[int, bytes] | None:
    """The first lines are read in full, and show the table's form. None unless every other line has that form."""
    head = first_lines(data, _JUDGED_LINES)
    if len(head) == len(data):
        return None
    delimiter, text = _delimiter(head.decode(), None, 1)
    try:
        rows = _without_title([row for row in _parsed(text, delimiter) if any(row.cells)], None)
    except csv.Error:
        # A TSV whose quotes are just text is so throughout, and the kernel would take them off.
        return None
    if len(rows) < _SAMPLED_ROWS + _MOST_TITLE_ROWS or not delimiter.isascii():
        return None
    margin, least = _square(name, rows, ragged=delimiter == "\t")
    form = _Form(delimiter, margin, len(rows[0].cells), least)
    parts, start = [as_tsv(rows)], len(head)
    while start < len(data):
        # A passage may end inside a quoted cell that holds a line break, and is then tried a little longer.
        for size in (_PASSAGE << doubling for doubling in range(8)):
            end = data.find(b"\n", start + size) + 1 or len(data)
            if (part := _tidied(data[start:end], form)) is not None:
                break
        else:
            return None
        parts.append(part)
        start = end
    table = b"".join(parts)
    for column in range(len(rows[0].cells)) if delimiter == ";" and b"," in table else ():
        if all(_COMMA_NUMBER.fullmatch(row.cells[column]) for row in rows[1:]):
            table = _with_decimal_points(table, column)
    return rows[0].number, table


def _tidied(passage: bytes, form: _Form) -> bytes | None:
    """Whole rows as TSV, if they have this form. An odd row costs only its passage the speed of the kernel."""
    delimiter, margin, width, least = form
    if (text := kernel.tidy(passage, ord(delimiter), margin, width, least)) is not None:
        return text
    try:
        rows = [row for row in _parsed(passage.decode(), delimiter) if any(row.cells)]
    except csv.Error:
        return None
    if any(len(cells) < least or any(cells[:margin]) or any(cells[margin + width :]) for _, cells in rows):
        return None
    return as_tsv(Row(number, (cells[margin:] + [""] * width)[:width]) for number, cells in rows)


def _with_decimal_points(table: bytes, column: int) -> bytes:
    (whole,) = kernel.columns(table, [column])
    if b"," not in whole or re.search(rf"\n(?!{_COMMA_NUMBER.pattern}\n).".encode(), whole):
        return table
    first, _, cells = whole.partition(b"\n")
    first = _pointed(first.decode()).encode() if _COMMA_NUMBER.fullmatch(first.decode()) else first
    return kernel.with_column(table, column, first + b"\n" + _pointed(cells.decode()).encode())


def _pointed(numbers: str) -> str:
    return re.sub(_GROUPING, "", numbers).replace(",", ".")


def utf8(name: str, data: bytes) -> bytes:
    """A text file's bytes, as UTF-8 with no byte-order mark."""
    return data if data.isascii() and b"\0" not in data else _text(name, data).encode()


def _text(name: str, data: bytes) -> str:
    try:
        # Excel's "Unicode Text" and PowerShell's `>` write UTF-16, and always mark it.
        text = data.decode("utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    else:
        if "\0" not in text:
            return text
        line = text.count("\n", 0, text.index("\0")) + 1
    raise InputError(
        f'{name}, line {line}: this is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8") or as .xlsx.'
    )


def _tidy(cell: str) -> str:
    return cell.strip() if cell.isprintable() else _BREAKS.sub(" ", cell.strip())


def _parsed(text: str, delimiter: str, quoted: bool = True) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]
    number = 1
    try:
        for cells in reader:
            yield Row(number, list(map(_tidy, cells)))
            number = reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(number, error) from None


def _rows(text: str, delimiter: str, limit: int | None = None) -> list[Row]:
    try:
        return list(islice(_parsed(text, delimiter), limit))
    except csv.Error:
        # TSV has no quoting of its own, though R and Excel add some: where it does not parse, quotes are just text.
        if delimiter != "\t":
            raise
        return list(islice(_parsed(text, delimiter, quoted=False), limit))


def _fit(text: str, delimiter: str, is_header: IsHeader | None) -> tuple[bool, float, bool, int]:
    """How well a delimiter explains the first rows: by the header that it finds, then by rows of one width."""
    rows: list[list[str]] = []
    try:
        for row in islice(_parsed(text, delimiter, quoted=delimiter != "\t"), _SAMPLED_ROWS + _MOST_TITLE_ROWS):
            rows += [row.cells] if any(row.cells) else []
    except csv.Error:
        pass
    headed = bool(is_header) and any(len(cells) > 1 and is_header(cells) for cells in rows)  # type: ignore[misc]
    rows = [cells for cells in rows if not cells[0].startswith("#")]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return headed, 0.0, False, 0
    # Tabs are seldom text, so they count even where rows are ragged.
    width, count = widths.most_common(1)[0]
    return headed, (widths.total() if delimiter == "\t" else count) / len(rows), delimiter == "\t", width


def _delimiter(text: str, is_header: IsHeader | None, columns: int) -> tuple[str, str]:
    """What separates the cells, and the text without any line that says so."""
    if hint := re.match(r'"?sep=(.)"?(?=[\r\n])', text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        # The same lines for both readers, so that they cannot choose differently.
        start = "\n".join(text[: 1 << 20].split("\n", _JUDGED_LINES)[:_JUDGED_LINES])
        fits = {each: _fit(start, each, is_header) for each in _DELIMITERS}
        # With no header to tell by, `TP53;2,5` parts as well at its comma.
        if fits[";"][:2] >= fits[","][:2] and _has_only_decimal_commas(start):
            del fits[","]
        delimiter = max(fits, key=fits.__getitem__)
        headed, share, _, _ = fits[delimiter]
        if not headed and share < 0.5 and not (columns > 1 and share):
            # R's write.table separates quoted cells by spaces.
            spaced = (columns > 1 or start.startswith('"')) and _fit(start, " ", is_header)[1] >= 0.5
            delimiter = " " if spaced else "\t"
    return delimiter, text


def _has_only_decimal_commas(text: str) -> bool:
    return all(_COMMA_NUMBER.fullmatch(cell.strip()) for cell in re.split(r"[;\r\n]", text) if "," in cell)


def _delimited(name: str, text: str, is_header: IsHeader | None, columns: int) -> tuple[list[Row], str]:
    delimiter, text = _delimiter(text, is_header, columns)
    try:
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        return _rows(text, delimiter), delimiter
    except csv.Error as error:
        raise InputError(
            f"{name}, row {error.args[0]}: a quotation mark is not closed, or has text after it."
        ) from None


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return _tidy(str(value))


def _worksheet(name: str, data: bytes, wanted: str | None, is_header: IsHeader | None) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{name} has no sheet {wanted!r}. Its sheets are {', '.join(book.sheet_names)}.")
        grids = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in ([wanted] if wanted else visible)
        }
    except CalamineError as error:
        raise InputError(f"cannot read {name} as a workbook: {error}. Save it again as .xlsx, or as CSV.") from None
    sheets = {title: [Row(n, list(map(_cell, row))) for n, row in enumerate(grid, 1)] for title, grid in grids.items()}
    filled = [title for title, rows in sheets.items() if any(any(row.cells) for row in rows)]
    headed = [t for t in filled if is_header and any(is_header(row.cells) for row in sheets[t][:_MOST_TITLE_ROWS])]
    choices = headed or filled
    if len(choices) > 1:
        raise InputError(f"{name} has several sheets that hold data ({', '.join(choices)}). Choose one with sheet=.")
    return sheets[choices[0]] if choices else []


def _span(cells: list[str]) -> int:
    """How far a row's last filled cell is."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return end


def _without_title(rows: list[Row], is_header: IsHeader | None) -> list[Row]:
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS] if is_header else ()):
        if is_header and is_header(row.cells):
            return rows[index:]
    start = 0
    while start < len(rows) - 1 and _is_title(rows[start], rows[start + 1 : start + _SAMPLED_ROWS]):
        start += 1
    return rows[start:]


def _is_title(row: Row, below: list[Row]) -> bool:
    body = [each for each in below if not each.cells[0].startswith("#")] or below
    margin = min(next(n for n, cell in enumerate(each.cells) if cell) for each in body)
    width, span = max(_span(each.cells) for each in body) - margin, _span(row.cells) - margin
    if row.cells[0].startswith("#"):  # a remark, unless it names the columns as `#chrom` does
        return span != width or width == 1 or below[0].cells[0].startswith("#")
    if width == 1:  # in a bare list, only a phrase that stands apart
        return (
            " " in "".join(row.cells[margin : margin + 1] or row.cells)
            and below[0].number > row.number + 1
            and not any(" " in r.cells[margin] for r in body[1:])
        )
    if span > 1:  # one of a block of short rows, such as `Exported,2024-05-01`, that ends in a blank row
        block = next((n for n, each in enumerate(below) if each.number > row.number + n + 1), None)
        return block is not None and all(_span(each.cells) - margin < width - 1 for each in (row, *below[:block]))
    # Over two columns, R writes a header of one name. Then numbers follow it at once, and under a title words do.
    return not (width == 2 and len(row.cells) == 1 and " " not in row.cells[0] and _NUMBER.fullmatch(body[0].cells[-1]))


def _square(name: str, rows: list[Row], ragged: bool) -> tuple[int, int]:
    """Give the rows one width. Returns the empty columns cut from the left, and the cells that each row had to have.

    A row may be longer than the header only where that cannot be a separator left unquoted in a cell.
    """
    if not rows:
        return 0, 0
    header, *body = rows
    spans = [_span(row.cells) for row in body]
    width, least = len(header.cells), 0
    if body and max(spans) == width + 1 and all(len(row.cells) > width for row in body):
        header.cells.insert(0, "")  # R gives the column of row names no header
        width = least = width + 1
    for row, span in zip(body, spans, strict=True):
        if span > width and not ragged:
            raise InputError(
                f"{name}, row {row.number}: it has {span} cells, and row {header.number} has {width}. "
                "Remove the extra cells, or put quotes round a cell that holds the separator."
            )
    width = max([_span(header.cells), *spans])
    margin = min(next(n for n, cell in enumerate(row.cells) if cell) for row in rows)
    for row in rows:
        if margin or len(row.cells) != width:
            row.cells[:] = (row.cells + [""] * width)[margin:width]
    return margin, least


def _mend_decimal_commas(rows: list[Row]) -> None:
    """Spreadsheets separate by semicolons in just those languages that write 1.5 as 1,5."""
    for column in range(len(rows[0].cells)) if rows else ():
        if all(_COMMA_NUMBER.fullmatch(row.cells[column]) for row in rows[1:]):
            for row in rows:
                if _COMMA_NUMBER.fullmatch(row.cells[column]):
                    row.cells[column] = _pointed(row.cells[column])
