"""Mapping identifiers: what crosses, what does not, and where that is said."""

import json
import shutil
import sqlite3
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ligase as lg
from ligase.steps.crossing import cross
from tests import manual
from tests.check.files import join, problems, refusal, text

EXAMPLE = Path(__file__).parents[2] / "examples/expression"
SYMBOLS = {"identifier_namespace": "HGNC symbol"}
TABLE = "symbol,entrez\nA,1\nA,1\nTWO,2\nTWO,3\nOLD,4\nNEW,4\nB,5\nUNLISTED,5\nBLANK,\nHALF,6\nHALF,7\nC,7\n"
GENES = "symbol\tscore\nGONE\t9\nB\t8\nTWO\t7\nOLD\t6\nNEW\t5\nNA\t4\nA\t3\nBLANK\t2\nHALF\t1\nC\t0\n"


def mapped(step, load, genes=GENES, table=TABLE, to="Entrez gene", **options):
    data, mapping = load(text("genes.tsv", genes), **SYMBOLS), lg.entity_set(text("map.csv", table), **SYMBOLS)
    return ran(step(data, mapping, to=to, **options))


def ran(output):
    (run,) = lg.Pipeline(output).run().ran
    return run.output.read_text(), {note.code.removeprefix("identifiers-"): note.value for note in run.notes}


def test_unmapped_ambiguous_and_colliding_identifiers_are_dropped_and_named():
    assert mapped(lg.map_identifiers, lg.entity_set) == (
        "id\tscore\n1\t3\n5\t8\n7\t0\n",
        {
            "unmapped": "BLANK, GONE (2 in all)",
            "ambiguous": "HALF, TWO (2 in all)",
            "colliding": "NEW, OLD (2 in all)",
            "rows-crossed": "3 of 10 rows crossed; 1 had no identifier",
        },
    )


def test_a_fan_out_gives_a_row_for_each_target_and_still_drops_collisions():
    table, notes = mapped(lg.map_identifiers, lg.entity_set, ambiguous="fan-out")
    assert table == "id\tscore\n1\t3\n5\t8\n6\t1\n2\t7\n3\t7\n"
    assert (notes["fanned-out"], notes["colliding"]) == ("TWO (1 in all)", "C, HALF, NEW, OLD (4 in all)")
    assert notes["rows-crossed"].endswith("Fanning out added 1, so the output has 5")


def test_a_mapped_ranking_closes_up_and_names_its_losses_in_rank_order():
    table, notes = mapped(lg.map_ranked_identifiers, lg.ranked_list)
    assert (table, notes["unmapped"]) == ("id\tscore\n5\t8\n1\t3\n7\t0\n", "GONE, BLANK (2 in all)")


def test_a_ranking_that_fans_out_is_a_set():
    assert mapped(lg.fan_out_ranked_identifiers, lg.ranked_list)[0].count("\t7\n") == 2
    assert lg.fan_out_ranked_identifiers.outputs[""].kind == "EntitySet"
    assert "ambiguous" not in lg.map_ranked_identifiers.signature.params


def test_twenty_are_named_and_a_total_carries_the_rest():
    table, notes = mapped(lg.map_identifiers, lg.entity_set, "gene\n" + "".join(f"G{n}\n" for n in range(99, 9, -1)))
    assert (table, notes["unmapped"]) == (
        "gene\n",
        ", ".join(f"G{n}" for n in range(10, 30)) + " and 70 more (90 in all)",
    )


def test_the_mapped_column_is_the_one_that_later_steps_read():
    @lg.step
    def names(data: lg.EntitySet) -> lg.File:
        return lg.write(lambda out: out.write_text(" ".join(data.identifiers())) and None)

    genes = lg.entity_set(text("a", "ensembl\tsymbol\nENSG00000121410\tA\n"), **SYMBOLS)
    crossed = lg.map_identifiers(genes, lg.entity_set(text("map.csv", TABLE), **SYMBOLS), to="Entrez gene")
    assert lg.Pipeline(names(crossed)).run().steps[-1].output.read_text() == "1"


def test_an_empty_list_maps_to_an_empty_list():
    assert mapped(lg.map_identifiers, lg.entity_set, "gene\n") == ("gene\n", {})


def test_versions_come_off_with_no_table():
    one, two = "ENSG00000182378", "ENSG00000141510"
    genes = lg.entity_set(text("a.txt", f"{one}.14\n{one}.14_PAR_Y\n{two}.1\n{two}.2\n"))
    table, notes = ran(lg.map_identifiers(genes, to="Ensembl gene"))
    assert (table, [*notes]) == (f"id\n{one}\n", ["unmapped", "colliding", "rows-crossed"])
    assert refusal(lg.map_identifiers(genes, to="Entrez gene")).title == "no mapping table"


NAMES = st.sampled_from(["A", "B", "C", "D", "E", "NA", ""])


@given(st.lists(NAMES, max_size=8), st.lists(st.tuples(NAMES, NAMES), max_size=10), st.booleans())
def test_crossing_agrees_with_a_plain_model(names, pairs, fan_out):
    offered = {name: {b for a, b in pairs if a == name} - {"NA", ""} for name in set(names) - {"NA", ""}}
    allowed = {name: targets for name, targets in offered.items() if fan_out or len(targets) == 1}
    arrivals = Counter(target for targets in allowed.values() for target in targets)
    expected = [(n, b) for n, name in enumerate(names) for b in sorted(allowed.get(name, ())) if arrivals[b] == 1]
    columns = names, [a for a, _ in pairs], [b for _, b in pairs]
    found = cross(*("".join(f"{cell}\n" for cell in column).encode() for column in columns), fan_out)
    assert sorted(zip(found.rows, found.targets.decode().split(), strict=True)) == expected
    assert sorted(names[n] for n in found.unmapped) == sorted(name for name in offered if not offered[name])
    assert {names[n] for n in found.colliding} == {a for a in allowed if any(arrivals[b] > 1 for b in allowed[a])}


def test_a_tables_own_namespace_and_target_are_checked_before_anything_runs():
    genes, path = lg.entity_set(text("a", GENES), **SYMBOLS), text("map.csv", TABLE)
    by_entrez, by_symbol = lg.entity_set(path, column="entrez"), lg.entity_set(path, **SYMBOLS)
    assert [side.holds for side in refusal(lg.map_identifiers(genes, by_entrez, to="x")).sides] == [
        "HGNC symbol",
        "Entrez gene",
    ]
    assert "holds Entrez gene, such as 1" in refusal(lg.map_identifiers(genes, by_symbol, to="Ensembl gene")).remedy
    assert "no column 'ncbi'" in refusal(lg.map_identifiers(genes, by_symbol, to="x", column="ncbi")).remedy


def test_the_wrong_kind_of_list_or_table_is_pointed_to_the_right_call():
    ranking, table = lg.ranked_list(text("a", GENES)), lg.table(text("map.csv", TABLE))
    first, second = problems(lg.map_identifiers(ranking, table, to="Entrez gene"))
    assert ("lg.map_ranked_identifiers" in first.remedy, "lg.entity_set" in second.remedy) == (True, True)


@pytest.mark.parametrize("options", [{}, {"to": "Entrez gene", "ambiguous": "first"}], ids=["to", "ambiguous"])
def test_a_wrong_argument_is_refused(options):
    genes, table = lg.entity_set(text("a", GENES), **SYMBOLS), lg.entity_set(text("map.csv", TABLE), **SYMBOLS)
    with pytest.raises(lg.StepDefinitionError, match=r"to= names|ambiguous= takes"):
        problems(lg.map_identifiers(genes, table, **options))


def test_a_mapped_list_has_the_new_namespace_and_keeps_its_other_dimensions():
    genes = lg.entity_set(text("a", GENES), subject="asthma", release="2020", **SYMBOLS)
    crossed = lg.map_identifiers(genes, lg.entity_set(text("m", TABLE), release="2024", **SYMBOLS), to="Entrez gene")
    assert problems(join(crossed, lg.entity_set(text("b", "7157\n"), release="2020"))) == []
    assert refusal(join(crossed, lg.entity_set(text("b", "7157\n"), subject="gout"))).dimension == "subject"
    assert refusal(join(crossed, genes)).dimension == "identifier_namespace"


@pytest.mark.parametrize(
    ("name", "to", "target"),
    [
        ("hgnc_reduced_set.txt", "Ensembl gene", "ENSG00000146733"),
        ("hgnc_reduced_set.txt", "UniProt accession", "P78330"),
        ("ensembl_genes_38_reduced.txt", "HGNC ID", "HGNC:9577"),
        ("mim2gene_reduced.txt", "Entrez gene", "5723"),
    ],
)
def test_real_exports_map_as_they_were_downloaded(data, name, to, target):
    ranking = lg.ranked_list(data / "formats/tables/de-results/fgsea/GDS289.tsv", **SYMBOLS)
    mapping = lg.entity_set(data / "formats/tables/id-mapping/scout" / name, **SYMBOLS)
    table, notes = ran(lg.map_ranked_identifiers(ranking, mapping, to=to))
    assert table.split("\n")[1].startswith(f"{target}\t3.23491261492115\t")
    assert notes["rows-crossed"] == "15 of 1,000 rows crossed"


def test_hgncs_cells_of_several_values_are_taken_apart(data):
    path = data / "formats/tables/id-mapping/scout/hgnc_reduced_set.txt"
    genes = lg.entity_set(text("a", "FLJ11506\n"), identifier_namespace="alias")
    aliases = lg.entity_set(path, column="alias_symbol", identifier_namespace="alias")
    assert ran(lg.map_identifiers(genes, aliases, to="HGNC symbol")) == ("id\nAAGAB\n", {})


@pytest.mark.parametrize("heading", ["ENTREZID", "to"])
def test_a_table_that_pandas_saved_gives_entrez_identifiers_and_not_floats(heading):
    table = f"symbol,{heading}\nTP53,7157.0\nNONE,\n"
    assert mapped(lg.map_identifiers, lg.entity_set, "TP53\n", table) == ("id\n7157\n", {})


def test_a_custom_download_parts_values_by_commas_and_an_in_house_name_is_not_parted():
    table = "Approved symbol\tRefSeq IDs\tours\nA\tNM_000001, NM_000002\tx|y\n"
    assert mapped(lg.map_identifiers, lg.entity_set, "A\n", table, "RefSeq")[1]["ambiguous"] == "A (1 in all)"
    assert mapped(lg.map_identifiers, lg.entity_set, "A\n", table, "ours")[0] == "id\nx|y\n"


def test_the_example_scores_its_list_and_says_everywhere_what_did_not_cross(ligase, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".ligase", "results"))
    first, warm, methods = ligase("run"), ligase("run", "--json"), ligase("methods", "--bundle", "bundle")
    assert (first.returncode, methods.returncode) == (0, 0), first.stderr + methods.stderr
    assert Path("results/score.tsv").read_text().endswith("\n10\t8\t6\t0.600\t0.750\n")
    assert {step["outcome"] for step in json.loads(warm.stdout)["steps"]} == {"cached"}
    database = sqlite3.connect(next(Path(".ligase").rglob("provenance.sqlite")))
    record = "".join(database.iterdump())
    database.close()
    bundled = Path("bundle/notes.tsv").read_text()
    for said in (first.stdout + first.stderr, warm.stdout, record, bundled, methods.stdout):
        assert "SEPT7 (1 in all)" in " ".join(said.split())
    assert ligase("methods", "--verify", "bundle").returncode == 0
    assert ligase("methods", "--set", "top=5").returncode == 1
    text("pipeline.py", Path("pipeline.py").read_text().replace("score(mapped,", "score(ranking,"))
    refused = ligase("check")
    assert (refused.returncode, "lg.map_ranked_identifiers(ranking, mapping" in refused.stderr) == (1, True)


def test_the_manuals_page_does_what_it_says(tmp_path):
    assert manual.follow("docs/lists.md", tmp_path)
