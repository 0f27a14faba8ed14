"""Joins of lists and graphs: before a run, and against what steps really wrote."""

import json
from typing import Annotated

import pytest

import ligase as lg
from ligase import EntitySet, KnowledgeGraph, RankedList
from tests.check.files import fasta, fastq, gather, join, problems, refusal, taking, text

NAMESPACE = "identifier_namespace"
TP53, MYC = "ENSG00000141510", "ENSG00000136997"


def genes(name, *identifiers, load=lg.entity_set, **declared):
    return load(text(name, "".join(f"{line}\n" for line in ("id", *identifiers))), **declared)


def symbols(name, **declared):
    return genes(name, "TP53", identifier_namespace="HGNC symbol", **declared)


def graph(name, *sources, **declared):
    content = {"nodes": [], "edges": [{"sources": sources}]}
    return lg.knowledge_graph(text(name, json.dumps(content)), **declared)


def making(kind):
    @lg.step
    def make(data: lg.Dataset, content: str) -> kind:
        return lg.sh("test -e {data}; printf %s {content} > {out}")

    return make


def failure(*outputs):
    (failed,) = lg.Pipeline(outputs).run().failures
    return failed.step, failed.error


@pytest.mark.parametrize(
    ("load", "step"), [(lg.entity_set, "map_identifiers"), (lg.ranked_list, "map_ranked_identifiers")]
)
def test_symbols_against_ensembl_identifiers_are_refused_and_a_mapping_is_suggested(load, step):
    problem = refusal(join(symbols("a", load=load), genes("b", TP53)))
    assert (problem.dimension, [side.holds for side in problem.sides]) == (NAMESPACE, ["HGNC symbol", "Ensembl gene"])
    assert f'lg.{step}(a, mapping, to="Ensembl gene")' in problem.remedy


def test_two_lists_of_bare_symbols_do_not_agree_by_silence():
    a, b = genes("a", "DHFR-TS"), genes("b", "DHFR")
    for joined in (join(a, b), gather([a, b])):
        assert [each.title for each in problems(joined)] == ["undeclared identifier_namespace"] * 2
    assert problems(taking(lg.AnyOrder)(a), join(symbols("c"), symbols("d"))) == []


def test_a_versioned_list_with_an_unversioned_mapping_table_is_refused():
    table = lg.entity_set(text("map.tsv", f"id\tgene\nENST00000434970\t{TP53}\n"))
    problem = refusal(lg.map_identifiers(genes("a", "ENST00000434970.2"), table, to="Ensembl gene"))
    assert "Versioned and unversioned identifiers are different namespaces" in problem.remedy
    assert 'lg.map_identifiers(data, to="Ensembl transcript")' in problem.remedy


def test_there_are_no_aliases_of_a_namespace():
    assert refusal(join(symbols("a"), genes("b", "TP53", identifier_namespace="HGNC symbols"))).dimension == NAMESPACE


@pytest.mark.parametrize("dimension", ["organism", "subject", "release"])
def test_labels_are_compared_where_both_sides_have_one_and_are_inherited(dimension):
    made = making(RankedList)(symbols("a", **{dimension: "one"}), "")
    problem = refusal(join(made, symbols("b", **{dimension: "two"})))
    assert (problem.dimension, problem.sides[0].origin) == (dimension, "from a, through `make`")
    assert problems(join(made, symbols("c")), join(made, symbols("d", **{dimension: "one"}))) == []


def test_a_mouses_ensembl_identifiers_do_not_join_a_humans():
    assert refusal(join(genes("a", TP53), genes("b", "ENSMUSG00000059552"))).dimension == "organism"


def test_an_unrelated_list_is_neither_compared_nor_required_to_declare():
    @lg.step
    def contrast(a: EntitySet, b: Annotated[EntitySet, lg.Unrelated(NAMESPACE, "subject")]) -> EntitySet:
        return lg.sh("cat {a} {b} > {out}")

    assert problems(contrast(genes("a", TP53, subject="x"), genes("b", "TP53", subject="y"))) == []


def test_a_required_namespace_suggests_the_conversion():
    problem = refusal(taking(lg.Requires(identifier_namespace="Entrez gene"))(symbols("a")))
    assert 'lg.map_identifiers(data, mapping, to="Entrez gene")' in problem.remedy


def test_graphs_of_different_sources_are_refused_with_the_difference():
    problem = refusal(join(graph("a", "GWAS", "s3://b/A"), graph("b", "s3://b/a", "GWAS")))
    assert "Only `a` has s3://b/A. Only `b` has s3://b/a." in problem.remedy
    assert problems(join(graph("c", "x", "y"), graph("d", "y", "x")), join(graph("e"), graph("f", "x"))) == []
    assert problems(join(graph("g", "mirror", source_set="GWAS"), graph("h", "GWAS"))) == []


def test_a_graph_that_a_step_wrote_has_the_sources_that_it_names():
    made = making(KnowledgeGraph)(graph("a", "GWAS"), '{"nodes": [], "edges": [{"sources": ["GWAS", "new"]}]}')
    step, error = failure(join(made, graph("b", "GWAS")))
    assert (step, "Only `a` has new" in error) == ("join", True)


@pytest.mark.parametrize("content", ["", "id\n", "gene\tscore\n"])
@pytest.mark.parametrize("source", [lambda: genes("a", MYC), lambda: lg.file(text("a", "x"))], ids=["list", "file"])
def test_an_empty_list_that_a_step_made_is_a_result_and_joins(content, source):
    assert not lg.Pipeline(join(making(EntitySet)(source(), content), genes("b", TP53))).run().failures


@pytest.mark.parametrize(
    ("written", "message"), [("7157\n", "different identifier namespaces"), ("TP53\n", "lg.Gives(identifier_namespace")]
)
def test_a_step_that_changes_the_namespace_unannounced_is_caught_before_the_join(written, message):
    step, error = failure(join(making(EntitySet)(genes("a", MYC), written), genes("b", TP53)))
    assert (step, message in error.replace("\n  ", " ")) == ("join", True)


def test_an_in_house_namespace_is_inherited_whatever_its_shape():
    a, b = (genes(name, "17", identifier_namespace="freezer") for name in "ab")
    assert not lg.Pipeline(join(making(EntitySet)(a, "17\n"), b)).run().failures


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        (Annotated[EntitySet, lg.Gives(identifier_namespace="HGNC symbol")], f"{TP53}\n", "refutes its Gives"),
        (Annotated[EntitySet, lg.Gives(identifier_namespace="Entrez gene")], "7157.0\n", "Int64"),
        (Annotated[EntitySet, lg.Gives(identifier_namespace="Entrez gene")], "TP53\n", "refutes its Gives"),
        (Annotated[EntitySet, lg.Gives(column="hit")], "gene\tp\nTP53\t1\n", "has the columns gene, p"),
        (EntitySet, f"symbol\tensembl\nTP53\t{TP53}\n", "lg.Gives(column=...)"),
        (KnowledgeGraph, "[]", "not a JSON object"),
    ],
    ids=["namespace", "floats", "symbols", "column", "two columns", "graph"],
)
def test_an_output_that_is_not_what_its_step_says_fails_the_step(kind, content, message):
    step, error = failure(making(kind)(genes("a", MYC), content))
    assert (step, message in error) == ("make", True)


@lg.step
def names(data: EntitySet) -> lg.File:
    return lg.write(lambda out: out.write_text(" ".join(data.identifiers())) and None)


def test_gives_names_the_column_and_later_steps_keep_to_it():
    content, source = f"symbol,ensembl\nTP53,{TP53}\n", lg.file(text("a", "x"))
    for column, expected in (("ensembl", TP53), ("symbol", "TP53")):
        made = making(Annotated[EntitySet, lg.Gives(column=column)])(source, content)
        first, _, last = lg.Pipeline(names(making(EntitySet)(made, content))).run().steps
        assert (first.output.read_text(), last.output.read_text()) == (content, expected)


def test_a_named_column_is_a_heading_however_like_a_gene_it_looks():
    made = making(Annotated[EntitySet, lg.Gives(column="UP")])(lg.file(text("a", "x")), f"UP\n{MYC}\n")
    assert not lg.Pipeline(join(made, genes("b", TP53))).run().failures


def test_choosing_another_column_of_a_loaded_list_reruns_a_step():
    path = text("a.csv", "old,new\nA,B\n")
    runs = [lg.Pipeline(names(lg.entity_set(path, column=column))).run() for column in ("old", "new")]
    assert [run.steps[0].output.read_text() for run in runs] == ["A", "B"]


def test_only_a_list_has_a_column():
    with pytest.raises(lg.StepDefinitionError, match="only a list"):
        making(Annotated[lg.Table, lg.Gives(column="id")])


def test_reads_need_an_organism_beside_an_index_of_a_known_one():
    index = making(lg.Directory)(lg.reference(fasta(chr1=100), organism="mouse"), "")
    assert refusal(join(lg.reads(fastq("a.fq")), index)).title == "undeclared organism"
    assert problems(join(lg.reads(fastq("a.fq"), organism="mouse"), index)) == []
    report = making(lg.File)(lg.reads(fastq("b.fq"), organism="mouse"), "")
    assert problems(join(lg.reads(fastq("a.fq")), report)) == []


def test_check_names_the_declared_tools_that_are_not_installed(ligase):
    steps = {"a": 'tool=("sh", "no-such-aligner")', "b": 'tool="in-its-env", env="other.yml"', "c": 'tool="pysam"'}
    defined = "".join(
        f'@lg.step({how})\ndef {name}() -> lg.File: return lg.sh("true {{out}}")\n' for name, how in steps.items()
    )
    text("pipeline.py", f"import ligase as lg\n{defined}pipe = lg.Pipeline([a(), b(), c()])\n")
    done = ligase("check")
    note, verdict = done.stdout.splitlines()
    assert note.startswith("note: `no-such-aligner`, which is declared by `a`, is not installed")
    assert (done.returncode, verdict[:3]) == (0, "ok:")


def test_a_json_input_reaches_a_step():
    assert lg.Pipeline(taking(lg.Exact)(lg.json(text("a.json", "[1]")))).run().steps[0].output.read_text() == "[1]"
