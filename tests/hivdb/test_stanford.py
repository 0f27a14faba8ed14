"""Agreement with what Stanford has published."""

import hashlib
import json

import pytest

import ligase as lg
from ligase.hivdb import genes, rules, versions
from tests.hivdb.making import rows


@pytest.mark.parametrize(("version", "pairs"), [("8.9-1", 68_183), ("9.8", 67_640), ("10.2", 73_776)])
def test_every_published_pattern_has_its_score_and_level(hiv, version, pairs):
    algorithm, agreed = lg.hivdb.load(hiv / f"algorithms/HIVDB_{version}.xml"), 0
    for path in hiv.glob(f"patterns/HIVDB_{version}.*.tsv"):
        for row in rows(path, key=None):
            results = lg.hivdb.score([f"{row['gene']}:{each}" for each in row["pattern"].split(",")], algorithm)
            for drug in (column.removesuffix("_score") for column in row if column.endswith("_score")):
                found = results[drug]
                assert (found.score, found.level) == (float(row[f"{drug}_score"]), int(row[f"{drug}_level"])), row
                agreed += 1
    assert agreed == pairs


@pytest.mark.parametrize(("version", "agreeing", "realigned"), [("9.8", 1277, 4), ("10.2", 1335, 3)])
def test_sierras_results_follow_from_its_lists_of_mutations(hiv, version, agreeing, realigned):
    algorithm, lists = lg.hivdb.load(hiv / f"algorithms/HIVDB_{version}.xml"), {}
    for row in rows(hiv / "consensus/sierra_mutations.tsv", key=None):
        unsequenced = [each.partition(":")[0] for each in row["unsequenced_codons"].split(",") if each]
        kept = [each for each in row["mutations"].split(",") if each and each[1:4] not in unsequenced]
        lists[row["sequence"], row["gene"]] = [f"{row['gene']}:{each}" for each in kept]
    agreed, differed, unlisted = 0, [], []
    for row in rows(hiv / f"consensus/sierra_HIVDB_{version}.tsv", key=None):
        if (row["sequence"], row["gene"]) not in lists:
            unlisted.append(row["drug"])
            continue
        found = lg.hivdb.score(lists[row["sequence"], row["gene"]], algorithm)[row["drug"]]
        partial = sorted(float(each.partition("=")[2]) for each in row["partial_scores"].split(";") if each)
        if (found.score, found.level) == (float(row["score"]), int(row["level"])):
            agreed += 1
            assert row["sequence"] == "AF311157" or sorted(each.score for each in found.rules) == partial, row
        else:
            differed.append(row["sequence"])
    assert (agreed, differed, unlisted) == (agreeing, ["AF311157"] * realigned, ["LEN"] * 9)


def test_the_genes_and_consensus_b_are_stanfords(hiv):
    theirs = {each["abstractGene"]: each for each in json.loads((hiv / "reference/genes_hiv1.json").read_text())}
    for name, gene in genes.GENES.items():
        assert [[gene.start + 1, gene.end]] == theirs[name]["refRanges"]
        assert genes.consensus(name) == theirs[name]["refSequence"]


def test_the_bundled_genome_is_k03455():
    assert hashlib.md5(genes.hxb2().encode()).hexdigest() == "c66838498aab02f786a6ec2f2d62cdc1"


def test_the_built_in_figures_are_those_derived_from_the_xml():
    """The digest is the one that scripts/derive_hivdb.py prints for Stanford's file."""
    built_in = lg.hivdb.load()
    assert (built_in.version, len(built_in.drugs)) == ("10.1", 27)
    assert built_in.digest == "4c9c52e96edd42756ecbf75f2173d99941078cc2a7eea17d8f643008a99c36ff"


@pytest.mark.parametrize("version", versions.PINNED)
def test_the_table_loses_nothing_of_the_xml(hiv, version):
    algorithm = lg.hivdb.load(hiv / f"algorithms/HIVDB_{version}.xml")
    assert rules.from_table(rules.to_table(algorithm)) == algorithm
