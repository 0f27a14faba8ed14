import csv
import datetime
import gzip
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ligase.errors import InputError
from ligase.formats import table

CLEAN = [["gene", "score"], ["TP53", "1.5"], ["EGFR", "-2"]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t").write_bytes(content.encode() if isinstance(content, str) else content)
        return [row.cells for row in table.read(tmp_path / "t", **options)]

    return read


@pytest.mark.parametrize(
    "saved",
    [
        "gene\tscore\nTP53\t1.5\nEGFR\t-2",
        gzip.compress(b"gene,score\nTP53,1.5\nEGFR,-2\n", mtime=0),
        "\ufeffgene;score\r\nTP53;1,5\r\nEGFR;-2\r\n",
        "gene,score\rTP53,1.5\rEGFR,-2\r",
        "sep=;\ngene;score\nTP53;1.5\nEGFR;-2\n",
        'Table 1: results\n\n"gene", "score"\n\n TP53 , 1.5\nEGFR,-2\n,\n',
        "Table 1,,\n,,\n,gene,score\n,TP53,1.5\n,EGFR,-2\n",
        "# made by a tool, today\n# version 2\ngene\tscore\t\nTP53\t1.5\t\nEGFR\t-2\t\n",
        '"gene" "score"\n"TP53" 1.5\n"EGFR" -2\n',
    ],
)
def test_a_table_is_the_same_however_it_was_saved(read, saved):
    assert read(saved) == CLEAN


@pytest.mark.parametrize(
    ("saved", "first"),
    [
        ("TP53;2,5\nEGFR;-3,5\n", ["TP53", "2.5"]),
        ('"TP53"; 1.234,5\r\n"EGFR"; 3,5\r\n', ["TP53", "1234.5"]),
        ("GO:1;GO:2,10\nGO:3;GO:4,20\n", ["GO:1;GO:2", "10"]),
        ("TP53;BRCA1,10\nEGFR;CDK4,20\n", ["TP53;BRCA1", "10"]),
    ],
)
def test_with_no_header_commas_are_decimal_only_if_each_lies_in_a_number(read, saved, first):
    assert read(saved)[0] == first


@pytest.mark.parametrize("saved", ["x\ty\na\t1\t2\n", '"x","y"\n"a",1,2\n', ",x,y\na,1,2\n"])
def test_rs_header_that_is_one_column_short_is_moved_over(read, saved):
    assert read(saved) == [["", "x", "y"], ["a", "1", "2"]]


def test_a_bare_list_stays_one_column_and_loses_no_item(read):
    assert read("TP53\n\nHomo sapiens\nMus musculus\nHLA-A,B\n") == [
        ["TP53"],
        ["Homo sapiens"],
        ["Mus musculus"],
        ["HLA-A,B"],
    ]
    assert read("My favourite genes\n\nTP53\nEGFR\n") == [["TP53"], ["EGFR"]]


def test_a_header_that_starts_with_a_hash_is_kept(read):
    assert read("##note\n#chrom\tsize\n1\t5\n") == [["#chrom", "size"], ["1", "5"]]


def test_a_stray_quote_is_text_in_tsv_and_a_fault_in_csv(read):
    assert read('a\tb\n"5 prime\tx\ny\tz\n')[1:] == [['"5 prime', "x"], ["y", "z"]]
    with pytest.raises(InputError, match="row 3: a quotation mark is not closed"):
        read('a,b\nw,x\n"5 prime,x\ny,z\n')


@pytest.mark.parametrize("saved", ["a\nJosé\n".encode("cp1252"), "a\nb\n".encode("utf-16-le"), b"a\n\0\n"])
def test_what_is_not_utf8_is_refused_with_the_remedy(read, saved):
    with pytest.raises(InputError, match=r"line \d: this is not UTF-8 text\. Save it as"):
        read(saved)


def test_a_gzip_that_was_cut_short_or_damaged_is_refused(read):
    packed = gzip.compress(b"a,b\n" * 5000)
    for damaged in (packed[:-12], packed[:12] + bytes(20) + packed[32:]):
        with pytest.raises(InputError, match="cannot read"):
            read(damaged)


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def test_a_workbooks_cells_are_read_as_they_are_shown(read):
    assert read(workbook(a=[["Results"], [], ["gene", "score"], ["TP53", 1.5], ["EGFR", -2.0]])) == CLEAN
    assert read(workbook(a=[[datetime.datetime(2024, 3, 1), True]])) == [["2024-03-01", "TRUE"]]


def test_of_several_sheets_one_must_be_chosen(read):
    book = workbook(a=[["x"]], b=CLEAN)
    assert read(book, sheet="b") == read(book, is_header=lambda cells: "gene" in cells) == CLEAN
    with pytest.raises(InputError, match=r"\(a, b\)\. Choose one with sheet="):
        read(book)
    with pytest.raises(InputError, match="as a workbook"):
        read(book[:200])


CELL = st.text(',;" aé1', min_size=1, max_size=5).map(lambda cell: f"x{cell}x")


@given(
    st.integers(2, 5).flatmap(lambda n: st.lists(st.lists(CELL, min_size=n, max_size=n), min_size=1, max_size=6)),
    st.sampled_from("\t,;"),
)
def test_what_the_csv_module_writes_is_read_back(tmp_path, rows, delimiter):
    rows = [[f"column{n}" for n in range(len(rows[0]))], *rows]
    with open(tmp_path / "t", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert [row.cells for row in table.read(tmp_path / "t")] == rows


def test_real_tables_keep_every_row(data):
    paths = [path for path in data.glob("formats/tables/**/*") if path.is_file()]
    assert len(paths) > 25
    for path in paths:
        lines = [line for line in path.read_text().splitlines() if line.strip() and not line.startswith("#")]
        rows = [row for row in table.read(path) if not row.cells[0].startswith("#")]
        assert len(rows) == len(lines), path
        assert (len(rows[0].cells) == 1) == path.name.endswith("_ids.txt"), path


def test_a_title_may_be_narrower_than_the_margin_of_the_list_beneath_it(tmp_path):
    (path := tmp_path / "list.csv").write_text("My genes\n\n,TP53\n,MYC\n")
    assert [row.cells for row in table.read(path)] == [["TP53"], ["MYC"]]
