"""The order of a set or a graph is in no key, so no step may see it."""

import gzip
import json
from pathlib import Path
from typing import Annotated

import pytest

import ligase as lg
from tests.check.files import project, text  # noqa: F401


@lg.step
def copy(data: lg.EntitySet) -> lg.File:
    return lg.sh("gzip -dcf {data} > {out}")


def made(content, name="made.tsv"):
    """A set as a step's output, of these very bytes."""

    @lg.step
    def make(file: lg.File) -> lg.EntitySet:
        return lg.sh("cat {file} > {out}")

    Path(name).write_bytes(content)
    return make(lg.file(name))


def last(output, **options):
    run = lg.Pipeline(output).run(**options).steps[-1]
    return run.outcome, run.output.read_bytes().decode()


def test_a_reordered_set_reruns_nothing_and_is_served_what_an_empty_cache_gives():
    handed = "gene\tp\nABL1\t0.10\nMYC\t2\nTP53\t1\n"
    assert last(copy(lg.entity_set(text("a.csv", "gene,p\nTP53,1\nABL1,0.10\nMYC,2\n")))) == ("ran", handed)
    reordered = lg.entity_set(text("a.csv", "gene,p\nMYC,2\nTP53,1\nABL1,0.10\n"))
    assert last(copy(reordered)) == ("cached", handed)
    assert last(copy(reordered), force=True) == ("ran", handed)


def test_a_number_spelt_otherwise_reaches_the_step():
    for number in ("0.10", "1e-1"):
        genes = lg.entity_set(text("a.csv", f"gene,p\nTP53,1\nABL1,{number}\n"))
        assert last(copy(genes)) == ("ran", f"gene\tp\nABL1\t{number}\nTP53\t1\n")


@pytest.mark.parametrize(
    ("above", "end", "below", "pack"),
    [
        ("", "\n", "\n", bytes),
        ("gene,p\n", "\n", "", bytes),
        ("# by hand\r\ngene,p\r\n", "\r\n", "\r\n\r\n", bytes),
        ("gene,p\n", "\n", "\n", gzip.compress),
    ],
    ids=["bare", "unended", "crlf", "gzipped"],
)
def test_a_set_that_a_step_made_is_sorted_and_otherwise_as_written(above, end, below, pack):
    rows = ["TP53,1", '"MYC",2.0', "ABL1,3"]
    handed = above + end.join(sorted(rows)) + below
    for order, outcome in ((rows, "ran"), (rows[::-1], "cached")):
        assert last(copy(made(pack((above + end.join(order) + below).encode())))) == (outcome, handed)


@pytest.mark.parametrize(
    "content",
    ['gene,about\nTP53,"z\na"\nMYC,x\n', ",gene\n" + "0,TP53\n1,MYC\n" + "".join(f"{n},G{n}X\n" for n in range(2, 12))],
    ids=["line-break", "numbered"],
)
def test_a_set_that_sorting_would_make_another_table_is_handed_on_as_it_is(content):
    assert last(copy(made(content.encode()))) == ("ran", content)


def test_the_order_of_a_set_that_is_not_sorted_is_in_the_key():
    rows = ['TP53,"z\na"\n', "MYC,x\n"]
    for content in ("gene,about\n" + "".join(order) for order in (rows, rows[::-1])):
        assert last(copy(made(content.encode()))) == ("ran", content)


def test_a_ranking_and_an_exact_input_keep_their_order():
    @lg.step
    def both(ranking: lg.RankedList, genes: Annotated[lg.EntitySet, lg.Exact]) -> lg.File:
        return lg.sh("cat {ranking} {genes} > {out}")

    path, symbols = text("a.txt", "gene\nTP53\nMYC\n"), {"identifier_namespace": "HGNC symbol"}
    assert last(both(lg.ranked_list(path, **symbols), lg.entity_set(path, **symbols)))[1] == "gene\nTP53\nMYC\n" * 2


def test_a_graph_is_handed_on_as_its_digests_have_it():
    @lg.step
    def dump(graph: lg.KnowledgeGraph) -> lg.File:
        return lg.sh("cat {graph} > {out}")

    def handed(**graph):
        outcome, written = last(dump(lg.knowledge_graph(text("g.json", json.dumps(graph)))))
        return outcome, json.loads(written)

    a, b = {"id": "a", "ids": ["1", "2"]}, {"id": "b"}
    expected = {"name": "g", "nodes": [a, b], "edges": []}
    assert handed(nodes=[b, a | {"ids": ["2", "1"]}], edges=[], name="g", timestamp=1) == ("ran", expected)
    assert handed(**expected, timestamp=2) == ("cached", expected)
    assert handed(nodes=[a, b], links=[], name="g") == ("ran", {"name": "g", "nodes": [a, b], "links": []})


@lg.step
def names(genes: lg.EntitySet) -> lg.File:
    return lg.sh("echo {genes.column} > {out}; cut -f {genes.column_number} {genes} | tail -n +2 >> {out}")


TWO = "Gene stable ID\tHGNC symbol\nENSG00000141510\tTP53\n"


def test_a_command_is_told_which_column_holds_the_identifiers():
    path = text("two.tsv", TWO)
    assert last(names(lg.entity_set(path, column="hgnc symbol"))) == ("ran", "HGNC symbol\nTP53\n")
    assert last(names(lg.entity_set(path, column="Gene stable ID"))) == ("ran", "Gene stable ID\nENSG00000141510\n")
    assert last(names(made(b"p\tgene\n0.5\tMYC\n"))) == ("ran", "gene\nMYC\n")


def test_an_empty_result_joins_though_its_header_leaves_the_column_open():
    @lg.step
    def count(genes: lg.EntitySet, truth: lg.EntitySet) -> lg.File:
        def write(out):
            out.write_text(str(len(set(genes.identifiers()) & set(truth.identifiers()))))

        return lg.write(write)

    empty = made(b"Gene stable ID\tHGNC symbol\n")
    assert last(count(empty, lg.entity_set(text("truth.txt", "ENSG00000141510\n")))) == ("ran", "0")
    assert last(names(empty)) == ("ran", "Gene stable ID\n")


def test_only_a_list_has_a_column():
    @lg.step
    def wrong(table: lg.Table) -> lg.File:
        return lg.sh("cut -f {table.column_number} {table} > {out}")

    with pytest.raises(lg.LigaseError, match="names nothing"):
        lg.Pipeline(wrong(lg.table(text("two.tsv", TWO)))).check()
