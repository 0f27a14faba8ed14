"""Legitimate pipelines pass with no escape marker that their authors would find odd, and run with the real tools."""

import gzip
import shutil
from pathlib import Path

import pysam
import pytest

from tests.check.files import bases, bed, fasta, text, vcf


@pytest.fixture
def run(ligase, needs):
    """Checks and runs one of the pipelines, twice. Returns the results by their paths."""
    needs("minimap2", "samtools", "bcftools")

    def run(name, *options):
        shutil.copy(Path(__file__).with_name("pipelines") / f"{name}.py", "pipeline.py")
        for command in ("check", "run", "run"):
            done = ligase(command, *options)
            assert done.returncode == 0, done.stdout + done.stderr
        assert " ran" not in done.stdout + done.stderr
        return Path("results")

    return run


def calls(path):
    with pysam.VariantFile(str(path)) as file:
        return [(record.contig, record.pos) for record in file]


def test_viral_amplicons_are_realigned_to_their_own_consensus_and_merged(run, data):
    results = run("amplicon", "--set", f"data={data}")
    with pysam.VariantFile(str(results / "merge.vcf.gz")) as merged:
        samples = list(merged.header.samples)
    assert [sample.split("_")[1] for sample in samples] == ["MN908947", "MT007544"]
    # MT007544 differs from the reference at these three bases.
    assert {19065, 22303, 26144} <= {position for _, position in calls(results / "merge.vcf.gz")}
    assert not {19065, 22303, 26144} & {at for _, at in calls(results / f"residual/{samples[1]}.vcf.gz")}
    assert (results / "collect.fa").read_text().count(">pos_") == 2


def sequence(name, genome, changes, lane):
    """Tile a genome with pairs, after changing some of its bases."""
    complement = str.maketrans("ACGT", "TGCA")
    mates = ["", ""]
    for contig, original in genome.items():
        own = "".join(b.translate(complement) if (contig, at) in changes else b for at, b in enumerate(original, 1))
        for start in range(lane * 7, len(own) - 300, 15):
            for mate, read in enumerate(
                (own[start : start + 100], own[start + 200 : start + 300].translate(complement)[::-1])
            ):
                mates[mate] += f"@{name}.{contig}.{start}\n{read}\n+\n{'I' * 100}\n"
    return [text(f"reads/{name}_R{mate}.fq", reads) for mate, reads in enumerate(mates, 1)]


def test_tumours_and_normals_of_several_lanes_are_scattered_and_gathered(run):
    genome = {f"chr{n}": bases(2000, n) for n in (1, 2, 3)}
    fasta("genome.fa", **genome)
    bed("targets.bed", *(f"{contig} 400 1600" for contig in genome))
    base = genome["chr2"][899]
    vcf("known.vcf", f"chr2 900 {base} {base.translate(str.maketrans('ACGT', 'TGCA'))}")
    rows = ["patient,status,sample,lane,fastq_1,fastq_2"]
    for patient, private in (("p1", ("chr1", 700)), ("p2", ("chr3", 1200))):
        inherited = {("chr2", 500)}
        for status, changes in (("normal", inherited), ("tumour", inherited | {private, ("chr2", 900)})):
            for lane in (1, 2):
                files = sequence(f"{patient}{status}{lane}", genome, changes, lane)
                rows.append(",".join([patient, status, f"{patient}{status[0].upper()}", f"L{lane}", *files]))
    text("samples.csv", "\n".join(rows))
    results = run("somatic")
    assert calls(results / "novel/p1T+p1N.vcf.gz") == [("chr1", 700)]
    assert calls(results / "novel/p2T+p2N.vcf.gz") == [("chr3", 1200)]
    assert calls(results / "inherited/p1N.vcf.gz") == [("chr2", 500)]


def test_hiv_samples_are_compared_with_an_empty_control_and_a_positive_one(run, data):
    for mate in (1, 2):
        Path(f"water_R{mate}.fastq.gz").write_bytes(gzip.compress(b""))
    files = {"s8": data / "hiv/reads/hugtip_sample8", "s3": data / "hiv/reads/hugtip_sample3"}
    controls = {"5VM": data / "hiv/reads/5VM", "water": "water"}
    rows = [
        f"{sample},{stem}_R1.fastq.gz,{stem}_R2.fastq.gz,{'patient' if sample in files else 'control'}\n"
        for sample, stem in (files | controls).items()
    ]
    text("samples.csv", "sample,fastq_1,fastq_2,role\n" + "".join(rows))
    results = run("hiv", "--set", f"data={data}")
    assert calls(results / "call/water.vcf.gz") == []
    assert set() < set(calls(results / "subtract/s8+water+5VM.vcf.gz")) < set(calls(results / "call/s8.vcf.gz"))
