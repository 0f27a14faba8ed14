"""`table.clean` leaves a long table's rows to a kernel, and must give what `table.read` defines."""

import random

import pytest

from ligase.errors import InputError
from ligase.formats import table

ODD = ["", "", " ", "a b ", '"q"', '" q,;"', '"a""b"', '""', '"', 'a"b', '"a" ', '"a', "é", "\xa0a", '"a\u2003"', "x"]
ODD += ["1,5", "1.5", "1.234,5", "-3", "NA", "#c", "\t", "\r", "\x0b", "a\x1c", "\x7f", "\x85", "a\u2028b", "\ufeff"]
ODD += ['"a\nb"', '"a\r\n\r\nb"', '"a\tb"', "a,b", "a;b", "a|b"]
TITLES = [[], [], [], ["Table 1: results", ""], ["# made by a tool", "# today, at noon"], [""], ["sep={}"]]


def drawn(draw):
    """A table of some common form, longer than the lines that are judged, with oddities above and below those."""
    delimiter, width = draw.choice("\t\t,,;;| "), draw.randint(1, 4)
    left, right = ([""] * draw.choice([0, 0, 0, 1]) for _ in range(2))
    name = draw.choice(["G{}", '"G{}"']) if delimiter != " " else '"G{}"'
    number = draw.choice(["2,5", "2", "2.5"]) if delimiter == ";" else "2.5"
    header = [name.format("ene"), "score", "n", "about"][:width]
    rows = [[name.format(n), number, "1", "text"][:width] for n in range(table._JUDGED_LINES + 12)]
    for _ in range(draw.randint(0, 3)):
        row = draw.choice(rows[-18:] if draw.random() < 0.85 else rows[:3])
        if row and draw.random() < 0.6:
            row[draw.randrange(len(row))] = draw.choice(ODD)
        else:
            row[:] = draw.choices(ODD, k=draw.randint(0, width + 1))
    rows = [*draw.choice([[header], [header], [header[1:]], []]), *rows]
    lines = [title.format(delimiter) for title in draw.choice(TITLES)]
    lines += [delimiter.join(left + row + right) for row in rows]
    if draw.random() < 0.1:
        lines.append(draw.choice(ODD))
    text = draw.choice(["\n", "\r\n"]).join(lines) + draw.choice(["", "\n", "\n\n"])
    return text.encode(draw.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))


@pytest.mark.parametrize("passage", [2, 100])
def test_the_kernel_reads_a_long_table_as_the_full_reader_does(passage, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_PASSAGE", passage)
    monkeypatch.setattr(table, "_JUDGED_LINES", 100)
    draw, path, quick = random.Random(passage), tmp_path / "long", 0
    for _ in range(300):
        path.write_bytes(data := drawn(draw))
        try:
            rows = table.read(path)
        except InputError:
            with pytest.raises(InputError):
                table.clean("long", data)
        else:
            assert table.clean("long", data) == (rows[0].number, table.as_tsv(rows)), data
            quick += table._cleaned_quickly("long", table.utf8("long", data)) is not None
    assert quick > 150
