"""examples/variants, through the command line."""

import shutil
from pathlib import Path

import pytest

from tests.steps.sequencing import changed, genotypes, printed, sequences, write_genome, write_pairs

EXAMPLE = Path(__file__).parents[2] / "examples/variants"


@pytest.fixture
def example(tmp_path, needs, ligase):
    needs("bwa", "samtools", "bcftools", "fastp")
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)

    def example(command, *rows, **settings):
        (tmp_path / "samples.csv").write_text("\n".join(["sample,fastq_1,fastq_2,library", *rows, ""]))
        done = ligase(command, *(f"--set={name}={value}" for name, value in settings.items()))
        assert done.returncode == 0, done.stdout + done.stderr
        return " ".join(done.stdout.split())

    return example


def test_lanes_libraries_and_single_reads_give_the_planted_genotypes(example, tmp_path):
    write_genome(tmp_path)
    for stem in "abc":
        write_pairs(tmp_path, stem, [changed({500, 900}), changed({500})], pairs=150)
    write_pairs(tmp_path, "d", [changed({700})], pairs=600)
    rows = [f"007,{stem}_1.fq.gz,{stem}_2.fq.gz,{library}" for stem, library in zip("abc", "ppq", strict=True)]
    rows.append("single,d_1.fq.gz,,p")
    example("run", *rows)
    calls = tmp_path / "results/bcftools_filter.vcf.gz"
    assert printed("bcftools", "query", "-l", calls) == ["007", "single"]
    found = {at: row[2:] for at, row in genotypes(calls).items()}
    assert found == {500: ["1/1", "0/0"], 700: ["0/0", "1/1"], 900: ["0/1", "0/0"]}
    assert sequences(tmp_path / "results/bcftools_consensus/single.fa")["one"][300:1700] == changed({700})[300:1700]
    methods = example("methods", *rows)
    assert all(words in methods for words in ("BWA-MEM", "FASTQ preprocessor", "Twelve years"))


def test_real_sars_cov_2_controls_differ_as_their_isolates_do(example, tmp_path, data):
    folder = data / "pipelines/sars-cov-2"
    files = {name: sorted(folder.glob(f"reads/pos_{name}*")) for name in ("MN908947", "MT007544")}
    rows = [f"{name},{first},{second}," for name, (first, second) in files.items()]
    reference = folder / "reference/NC_045512.2.fasta"
    example("run", *rows, reference=reference, organism="SARS-CoV-2", ploidy=1, duplicates="false")
    found = genotypes(tmp_path / "results/bcftools_filter.vcf.gz")
    # MN908947 is the reference's own isolate, and these are the substitutions of MT007544.
    assert [found[at] for at in (19065, 22303, 26144)] == [[*pair, "0", "1"] for pair in ("TC", "TG", "GT")]
