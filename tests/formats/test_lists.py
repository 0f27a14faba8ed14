"""What a list or a graph means, however it was saved."""

import csv
import gzip
import json
import random

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ligase as lg
from ligase import formats
from ligase._fast.rows import Lines, respell
from ligase.formats import table
from tests.formats import lists_model as model

HEADER = ["gene", "score", "note"]
ROWS = [["TP53", "0.90", "up, strongly"], ["BRCA1", "1E-05", ""], ["2310009E13", "-2.0", "é"], ["MYC", "100000", "x"]]
GRAPH = {
    "name": "targets",
    "sources": ["Open Targets"],
    "nodes": [{"id": "g1", "ids": ["TP53", "7157"], "sources": ["HGNC"]}, {"id": "d1", "label": "Sjögren"}],
    "edges": [{"source": "g1", "target": "d1", "score": 1.0, "sources": ["GWAS", "DisGeNET"], "timestamp": 3}],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(rows, name="list.csv", delimiter="\t", encoding="utf-8", above="", end="\n", **options):
    with open(name, "w", encoding=encoding, newline="") as file:
        file.write(above)
        csv.writer(file, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return name


def workbook(rows):
    book = openpyxl.Workbook()
    for first, *rest in rows:
        book.active.append([first, *(float(cell) if model.NUMBER.fullmatch(cell) else cell for cell in rest)])
    book.save("list.xlsx")
    return "list.xlsx"


def packed(rows):
    with open(saved(rows), "rb") as plain, gzip.open("list.gz", "wb") as file:
        file.write(plain.read())
    return "list.gz"


def graph_file(graph, name="graph.json", **options):
    with open(name, "w") as file:
        json.dump(graph, file, **options)
    return name


SAVINGS = {
    "commas": lambda rows: saved(rows, delimiter=","),
    "semicolons": lambda rows: saved(rows, delimiter=";"),
    "decimal commas": lambda rows: saved([[cell.replace(".", ",") for cell in row] for row in rows], delimiter=";"),
    "quotes": lambda rows: saved(rows, delimiter=",", quoting=csv.QUOTE_ALL),
    "BOM": lambda rows: saved(rows, encoding="utf-8-sig"),
    "CRLF": lambda rows: saved(rows, end="\r\n"),
    "CR": lambda rows: saved(rows, end="\r"),
    "padding": lambda rows: saved([[f" {cell}  " for cell in row] for row in rows], delimiter=","),
    "no-break spaces": lambda rows: saved([[f"{cell}\xa0" for cell in row] for row in rows]),
    "blank rows": lambda rows: saved(rows, end="\n\n"),
    "empty columns": lambda rows: saved([["", *row, ""] for row in rows], delimiter=","),
    "title": lambda rows: saved(rows, above="Table S2. Genes of interest\n"),
    "title apart": lambda rows: saved(rows, above="Supplementary Table 2\n\n"),
    "UTF-16": lambda rows: saved(rows, encoding="utf-16", end="\r\n"),
    "xlsx": workbook,
    "gzip": packed,
}
SHAPES = {
    "table": [HEADER, *ROWS],
    "long table": [HEADER, *([f"G{n}", *ROWS[n % 4][1:]] for n in range(700))],
    "one column": [["gene"], *(row[:1] for row in ROWS)],
    "bare": [row[:1] for row in ROWS],
    "bare with scores": [row[:2] for row in ROWS],
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_list_has_one_digest_however_it_was_saved(shape, saving):
    rows = SHAPES[shape]
    header, body = (["id", "column2"][: len(rows[0])], rows) if "bare" in shape else (rows[0], rows[1:])
    path = SAVINGS[saving](rows)
    for kind in ("EntitySet", "RankedList"):
        assert lg.hash(path, kind).canonical == model.of_list(kind, header, body)
    loaded = lg.ranked_list(path)
    assert loaded.identifiers() == [row[0] for row in body]
    assert formats.scan(loaded.paths, "RankedList", format=loaded.format).canonical == lg.hash(path, kind).canonical


def test_digests_are_frozen():
    found = [lg.hash(saved([HEADER, *ROWS]), kind).canonical for kind in (lg.EntitySet, lg.RankedList)]
    assert [*found, lg.hash(graph_file(GRAPH), lg.KnowledgeGraph).canonical] == [
        "b03222118a1ea1629b8e5c3b58ea01895e6e866d6092d6cfda5e85906e5c5e95",
        "0f00f7ab1d8ee500817e392965656ed0ab020e156ce53e005461a064e11b0770",
        "e2d340323d11cbcceb82709a1cf5f08940a16925460e8c1b433890d35b388dab",
    ]


def test_the_order_of_rows_is_a_rankings_result_and_is_in_neither_digest_of_a_set():
    files = saved([HEADER, *ROWS], "a.tsv"), saved([HEADER, *ROWS[::-1]], "b.tsv")
    sets, rankings = ([formats.scan([path], kind) for path in files] for kind in ("EntitySet", "RankedList"))
    assert (sets[0].canonical, sets[0].layout) == (sets[1].canonical, sets[1].layout)
    assert len({sets[0].canonical, rankings[0].canonical, rankings[1].canonical}) == 3


def test_what_a_step_would_read_differently_is_in_the_layout():
    files = saved([HEADER, *ROWS], "a.tsv"), saved([HEADER, *ROWS], "b.tsv", delimiter=",")
    one, other = (formats.scan([path], "EntitySet") for path in files)
    assert (one.canonical == other.canonical, one.layout == other.layout) == (True, False)


@pytest.mark.parametrize(
    ("one", "other"),
    [("A\t0.1", "A\t0.10000000000000001"), ("1.10\tx", "1.1\tx"), ("A\t007", "A\t7"), ("A\t1E5", "A\t100000")],
)
def test_scores_are_compared_exactly_and_identifiers_as_written(one, other):
    digests = {lg.hash(saved([["id", "value"], row.split("\t")]), "EntitySet").canonical for row in (one, other)}
    assert len(digests) == 2


def test_a_repeated_row_is_not_folded_away():
    assert len({lg.hash(saved([HEADER, *rows]), "EntitySet").canonical for rows in (ROWS, ROWS + ROWS[:1])}) == 2


@given(st.lists(st.text("-+.eE019", max_size=8) | st.from_regex(model.NUMBER, fullmatch=True), max_size=30))
def test_numbers_are_respelt_as_the_model_does(cells):
    written = respell("".join(f"{cell}\t{cell}\n" for cell in cells).encode())
    assert written.decode() == "".join(f"{cell}\t{model.respelt(cell)}\n" for cell in cells)


@pytest.mark.parametrize("seed", range(12))
def test_lines_sort_and_number_as_python_does(seed):
    draw = random.Random(seed)
    stem = b"ENSG0000" * draw.randrange(4)
    lines = [stem + bytes(draw.choices(b"ab\t\xff", k=draw.randrange(seed + 1))) for _ in range(seed**3)]
    found, firsts = Lines(b"".join(line + b"\n" for line in lines)), {}
    assert found.sorted().split(b"\n")[:-1] == sorted(lines)
    numbers, distinct = found.firsts()
    assert (list(numbers), distinct) == ([firsts.setdefault(x, n) for n, x in enumerate(lines)], len(firsts))


@pytest.mark.parametrize(("odd", "clean"), [("X\xa0,a", "X\ta"), ('X,"a\nb"', "X\ta b")])
def test_an_odd_row_leaves_the_rest_of_a_long_table_to_the_kernel(odd, clean):
    data = "gene,about\n" + "G,text\n" * 500 + f"{odd}\n" + "G,text\n" * 500
    assert table._cleaned_quickly("long", data.encode()) == (1, data.replace(odd, clean).replace(",", "\t").encode())


@pytest.mark.parametrize("rows", [1, 500])
@pytest.mark.parametrize("grouped", ["1.234,5", "1 234,5", "1\xa0234,5", "1\u202f234,5"])
def test_grouped_thousands_do_not_leave_a_column_with_decimal_commas(grouped, rows):
    data = "gene;score\n" + "A;9,1\n" * rows + f"B;{grouped}\n"
    assert table.clean("t", data.encode())[1].decode() == "gene\tscore\n" + "A\t9.1\n" * rows + "B\t1234.5\n"


def test_a_comma_far_down_does_not_change_the_separator(tmp_path):
    (path := tmp_path / "long").write_text("".join(f"G{n};0,5\n" for n in range(500)) + "a,b;1,5\n")
    assert table.read(path)[-1].cells == ["a,b", "1.5"]
    assert table.clean("long", path.read_bytes()) == (1, table.as_tsv(table.read(path)))


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(table, "LARGEST", 20)
    with pytest.raises(lg.InputError, match="over the limit"):
        lg.entity_set(saved([HEADER, *ROWS]))


def test_a_graph_is_sets_all_the_way_down():
    nodes = [GRAPH["nodes"][1], {"sources": ["HGNC", "HGNC"], "ids": ["7157", "TP53"], "id": "g1"}]
    edges = [GRAPH["edges"][0] | {"score": 1, "sources": ["DisGeNET", "GWAS"]}]
    again = graph_file(GRAPH | {"nodes": nodes, "edges": edges}, "b.json", indent=2, ensure_ascii=False)
    digests = {lg.hash(path, "KnowledgeGraph").canonical for path in (graph_file(GRAPH), again)}
    assert digests == {model.of_graph(GRAPH)}


@pytest.mark.parametrize(
    "change",
    [{"sources": ["gwas", "DisGeNET"]}, {"timestamp": 4}, {"source": "d1", "target": "g1"}, {"score": 0.999}],
    ids=str,
)
def test_anything_that_an_edge_says_is_meaning(change):
    changed = GRAPH | {"edges": [GRAPH["edges"][0] | change]}
    assert lg.hash(graph_file(changed), "KnowledgeGraph").canonical == model.of_graph(changed) != model.of_graph(GRAPH)


@pytest.mark.parametrize("odd", [1, "},null,{", [{}, None, {}], "a\nb"], ids=repr)
def test_a_large_graphs_records_are_told_apart_whatever_they_hold(odd):
    large = {"nodes": [{"id": n, "about": odd if n % 1500 == 7 else {}} for n in range(2001)], "edges": [{}, {}]}
    assert lg.hash(graph_file(large), "KnowledgeGraph").canonical == model.of_graph(large)


def test_a_node_is_not_an_edge():
    files = [graph_file({"nodes": [], "edges": [], part: [{"id": "a"}]}, part) for part in ("nodes", "edges")]
    assert not lg.diff(*files, kind="KnowledgeGraph").same


def test_volatile_fields_go_from_a_graphs_top_level_with_a_note_each():
    found = lg.hash(graph_file(GRAPH | {"Generated-At": "today", "request_id": 7}), "KnowledgeGraph")
    assert (found.canonical, [note.value for note in found.notes]) == (
        model.of_graph(GRAPH),
        ["Generated-At", "request_id"],
    )


def test_diff_names_the_rows_that_differ():
    changed = [["TP53", "0.5", "up, strongly"], *ROWS[1:3], ["EGFR", "1", ""]]
    found = lg.diff(saved([HEADER, *ROWS], "a"), saved([HEADER, *changed], "b", delimiter=","), lg.EntitySet)
    assert (found.only_in_a, found.only_in_b) == (2, 2)
    assert found.examples[0] == ("TP53", {"score": "0.90"}, {"score": "0.5"})
    assert "MYC, only in a" in str(found)


def test_diff_tells_a_reordered_ranking_from_a_reordered_set():
    files = saved([HEADER, *ROWS], "a"), saved([HEADER, ROWS[0], *ROWS[:0:-1]], "b", delimiter=",")
    assert "ranked differently, first at rank 2" in str(lg.diff(*files, lg.RankedList))
    assert "how the table is saved" in str(lg.diff(*files, lg.EntitySet))
    assert lg.diff(*files, lg.EntitySet).same


def test_diff_names_a_graphs_new_source_and_edge():
    grown = GRAPH | {"edges": [*GRAPH["edges"], {"source": "d1", "target": "g1", "sources": ["PubMed"]}]}
    found = lg.diff(graph_file(GRAPH), graph_file(grown, "b.json"), lg.KnowledgeGraph)
    assert (found.header_only_in_b, found.only_in_a, found.only_in_b) == (("source PubMed",), 0, 1)
    assert found.examples[0].name == "edge d1 -> g1"


def test_the_command_hashes_a_table_as_a_list_only_when_asked(ligase):
    path = saved([HEADER, *ROWS], "a.tsv")
    assert ligase("hash", "--kind", "RankedList", path).stdout.split()[0] == model.of_list("RankedList", HEADER, ROWS)
    assert lg.hash(path).kind == "File"
