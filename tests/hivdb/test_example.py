"""The reference pipeline, with the real programs, on real reads and on reads with planted mutations."""

import random
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from ligase.demo import PROGRAMS
from ligase.demo.simulation import Sample, fastq
from ligase.hivdb import score
from tests.hivdb.making import EXAMPLE, rows

# The viruses of a sample, the scored mutations that must be reported, and the share of one of them.
PLANTED = {
    "above": ({"": 0.81, "RT:K103N": 0.19}, "K103N", 0.19),
    "below": ({"": 0.89, "RT:K103N": 0.11}, "", None),
    "together": ({"": 0.6, "RT:T215tac": 0.4}, "T215Y", 0.4),
    "apart": ({"": 0.2, "RT:T215tcc": 0.4, "RT:T215aac": 0.4}, "T215N T215S", 0.4),
    "ins69": ({"RT:T69S_SS": 1}, "T69ins", 1),
    "ins69_left": ({"RT:T69agtagtact": 1}, "T69ins", 1),
    "ins69_minor": ({"": 0.8, "RT:T69tctagtggt": 0.2}, "T69ins", 0.2),
    "ins69_among_others": ({"RT:A62V RT:D67E RT:T69S_VT RT:K70R RT:L74V": 1}, "T69ins A62V D67E K70R L74V", 1),
    "ins69_long": ({"RT:T69T_STGKKDST": 1}, "T69ins", 1),
    "ins69_rare": ({"": 0.92, "RT:T69S_SG": 0.08}, "", None),
    "del67": ({"RT:D67- RT:T69G RT:K70R": 1}, "D67del T69G K70R", 1),
    "del69_minor": ({"": 0.7, "RT:T69-": 0.3}, "T69del", 0.3),
}
IUPAC = {"R": "AG", "Y": "CT", "M": "AC", "K": "GT", "S": "CG", "W": "AT"}
IUPAC |= {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"}


def run(folder, sheet, *settings):
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    (folder / "samples.csv").write_text("\n".join(["sample,fastq_1,fastq_2", *sheet, ""]))
    command = [sys.executable, "-m", "ligase", "run", *(f"--set={each}" for each in settings)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)


@pytest.fixture(scope="module")
def planted(tmp_path_factory, needs):
    needs(*PROGRAMS)
    folder = tmp_path_factory.mktemp("planted")
    for seed, (name, (viruses, _, _)) in enumerate(PLANTED.items()):
        for mate, text in enumerate(fastq(Sample("", viruses, range(2550, 3350), depth=900), seed), 1):
            (folder / f"{name}_{mate}.fq").write_bytes(text)
    done = run(folder, [f"{name},{name}_1.fq,{name}_2.fq" for name in PLANTED])
    assert done.returncode == 0, done.stderr
    return folder / "results"


@pytest.mark.parametrize("name", PLANTED)
def test_planted_mutations_are_read_rightly(planted, name):
    _, expected, share = PLANTED[name]
    report = rows(planted / f"resistance/{name}.tsv")
    assert {each for row in report.values() for each in row["mutations"].split(",") if each} == set(expected.split())
    assert report["TDF"]["status"] == "assessed"
    if expected:
        found = rows(planted / f"mutations/{name}.tsv", "mutation")[expected.split()[0]]
        assert float(found["share"]) == pytest.approx(share, abs=0.05)


def test_a_minority_is_scored_only_if_it_passes_both_min_freq_and_mixture(planted, tmp_path):
    def scored(*settings):
        done = run(tmp_path, [f"below,{planted.parent}/below_1.fq,{planted.parent}/below_2.fq"], *settings)
        assert done.returncode == 0, done.stderr
        return rows(tmp_path / "results/resistance.tsv")["EFV"]["mutations"]

    assert [scored("mixture=0.05"), scored("mixture=0.05", "min_freq=0.15")] == ["K103N", ""]


def test_the_cohorts_table_and_picture_have_every_sample_and_drug(planted):
    assert len(rows(planted / "cohort_table.tsv", key=None)) == 27 * len(PLANTED)
    titles = [each.text for each in ElementTree.parse(planted / "picture.svg").iterfind(".//{*}title") if each.text]
    assert len(titles) == 27 * len(PLANTED)
    assert "EFV: High-Level Resistance K103N" in titles


def test_reads_of_patients_viruses_score_as_sierras_mutations_do(needs, hiv, tmp_path):
    """Those with an indel in RT's loop, and those with so many changes that `minimap2 -ax sr` loses their reads."""
    needs(*PROGRAMS)
    listed = rows(hiv / "consensus/sierra_mutations.tsv", key=None)
    names = {row["sequence"] for row in listed if "T69S_" in row["mutations"] and "|" not in row["sequence"]}
    names |= {"AY030470", "AF186768", "DQ878138", "AY510099", "EU618614"}
    entries = (hiv / "consensus/sequences.fasta").read_text().split(">")[1:]
    sequences, dice = dict(entry.strip().split("\n") for entry in entries), random.Random(1)
    for name in sorted(names):
        bases, reads = sequences[name], []
        for number in range(2 * len(bases)):
            start = min(max(dice.randrange(-75, len(bases) - 75), 0), len(bases) - 150)
            read = re.sub("[^ACGT]", lambda code: dice.choice(IUPAC[code[0]]), bases[start : start + 150])
            reads.append(f"@r{number}\n{read}\n+\n{'F' * 150}\n")
        (tmp_path / f"{name}.fq").write_text("".join(reads))
    done = run(tmp_path, [f"{name},{name}.fq," for name in sorted(names)], "depth=50")
    assert done.returncode == 0, done.stderr
    for row in (row for row in listed if row["sequence"] in names):
        theirs = score([f"{row['gene']}:{each}" for each in row["mutations"].split(",") if each])
        report = rows(tmp_path / f"results/resistance/{row['sequence']}.tsv").values()
        ours = {each["drug"]: each["score"] for each in report if each["gene"] == row["gene"]}
        assert ours == {drug: str(theirs[drug].score) for drug in ours}, row["sequence"]


@pytest.fixture(scope="module")
def real(tmp_path_factory, needs, hiv):
    needs(*PROGRAMS)
    reads, folder = hiv / "reads", tmp_path_factory.mktemp("real")
    sheet = [f"sample{n},{reads}/hugtip_sample{n}_R1.fastq.gz,{reads}/hugtip_sample{n}_R2.fastq.gz" for n in (3, 8)]
    sheet += [f"hydra,{reads}/hydra_K103N.fastq.gz,", *(f"cap,{reads}/CAP188_4_R{n}.fastq.gz," for n in (1, 2))]
    done = run(folder, sheet, f"algorithm={hiv}/algorithms/HIVDB_9.8.xml", "mixture=0.1")
    assert done.returncode == 0, done.stderr
    return lambda name: rows(folder / f"results/resistance/{name}.tsv")


def test_a_real_minority_e138k(real):
    report = real("sample3")
    scores = {drug: row["score"] for drug, row in report.items() if row["score"] != "0"}
    assert scores == {"BIC": "10", "CAB": "15", "DTG": "10", "EVG": "15", "RAL": "15", "LEN": ""}
    assert {row["mutations"] for row in report.values()} == {"", "E138K"}
    assert [drug for drug, row in report.items() if row["status"] != "assessed" or row["unread"]] == ["LEN"]


def test_a_real_control_has_no_drug_called_susceptible(real):
    assert {(row["status"], row["level"]) for row in real("sample8").values()} == {("not assessed", "")}
    assert real("sample8")["AZT"]["unread"] == ",".join(
        map(str, score(f"RT:{n}X" for n in range(1, 351))["AZT"].unread)
    )


def test_a_real_k103n_spelt_two_ways(real):
    assert (real("hydra")["EFV"]["mutations"], real("hydra")["EFV"]["level"]) == ("K103N", "5")


def test_real_single_reads_that_lack_integrase(real):
    report = real("cap")
    assert [(report[drug]["score"], report[drug]["mutations"]) for drug in ("ETR", "RPV", "DPV")] == [
        (points, "E138A") for points in ("10", "15", "15")
    ]
    assert {row["status"] for row in report.values() if row["gene"] == "IN"} == {"not assessed"}
    assert (report["NVP"]["status"], report["NVP"]["unread"][-3:]) == ("indeterminate", "348")


def test_a_pol_only_reference_is_refused_before_anything_runs(hiv, tmp_path):
    done = run(tmp_path, [f"hydra,{hiv}/reads/hydra_K103N.fastq.gz,"], f"reference={hiv}/reference/hxb2_pol.fasta")
    assert (done.returncode, "not in HXB2's frame" in done.stderr, "align" in done.stdout) == (1, True, False)
    assert not (tmp_path / "results").exists()
