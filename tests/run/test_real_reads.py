"""Aligns and calls real reads with the real tools, and compares that with the same commands run by hand."""

import gzip
import subprocess

import pytest

import ligase as lg
from tests.projects import names

PIPELINE = r"""
    import gzip

    Sorted = Annotated[Alignment, lg.Requires(sort_order="coordinate")]

    @lg.step(tool=("minimap2", "samtools"))
    def align(reads: Reads, ref: Reference, threads: int = 2) -> Alignment:
        return lg.sh(r"minimap2 -t {threads} -ax sr -R '@RG\tID:{reads.sample}\tSM:{reads.sample}' {ref} {reads}"
                     " | samtools sort -o {out}")

    @lg.step(tool="bcftools")
    def call(aln: Sorted, ref: Reference, min_qual: int = 20) -> Variants:
        return lg.sh("bcftools mpileup -Ou -f {ref} {aln} | bcftools call -mv -Ou"
                     " | bcftools view -i 'QUAL>={min_qual}' -o {out}")

    def count(path):
        return sum(not line.startswith(b"#") for line in gzip.open(path))

    @lg.step
    def tally(calls: list[Variants]) -> lg.Table:
        def write(out):
            out.write_text("sample\tvariants\n" + "".join(f"{c.sample}\t{count(c.path)}\n" for c in calls))
        return lg.write(write)

    ref = lg.reference("ref.fa", organism="virus")
    calling = lg.reference(lg.param("calling", "ref.fa"), organism="virus")
    cohort = lg.sample_sheet("samples.csv", organism="virus")
    calls = [call(align(reads, ref, lg.param("threads", 2)), calling) for reads in cohort]
    pipe = lg.Pipeline([*calls, tally(calls)])
"""
BY_HAND = r"""
    minimap2 -t 2 -ax sr -R "@RG\tID:$0\tSM:$0" ../project/ref.fa "$1" "$2" | samtools sort -o aln.bam
    bcftools mpileup -Ou -f ../project/ref.fa aln.bam | bcftools call -mv -Ou | bcftools view -H -i 'QUAL>=20'
"""
COHORTS = {
    "pipelines/sars-cov-2": ("NC_045512.2.fasta", ["pos_MN908947_3_1", "pos_MT007544_1_1"]),
    "hiv": ("HXB2.fasta", ["hugtip_sample3"]),
}


@pytest.mark.parametrize("folder", COHORTS)
def test_calls_equal_those_made_by_hand_and_are_cached_by_meaning(project, tmp_path, data, needs, folder):
    needs("minimap2", "samtools", "bcftools")
    reference, samples = COHORTS[folder]
    fasta = project.write("ref.fa", (data / folder / "reference" / reference).read_text())
    mates = {sample: sorted(map(str, (data / folder / "reads").glob(f"{sample}*_R?.fastq.gz"))) for sample in samples}
    project.write("samples.csv", "sample,fastq_1,fastq_2\n" + "".join(f"{s},{a},{b}\n" for s, (a, b) in mates.items()))
    project.pipeline(PIPELINE)

    project.write("renamed.fa", ">chrV\n" + fasta.read_text().partition("\n")[2])
    with pytest.raises(lg.CheckError, match="contig"):
        project.run(params={"calling": "renamed.fa"})
    assert not (project / ".ligase/objects").exists()

    first = project.run()
    assert len(first.ran) == 2 * len(samples) + 1
    (tmp_path / "hand").mkdir()
    for step in (step for step in first.steps if step.step == "call"):
        command = ["bash", "-euo", "pipefail", "-c", BY_HAND, step.sample, *mates[step.sample]]
        by_hand = subprocess.run(command, cwd=tmp_path / "hand", capture_output=True, check=True).stdout.splitlines()
        assert [line for line in gzip.decompress(step.output.read_bytes()).splitlines() if line[:1] != b"#"] == by_hand
        assert by_hand and f"{step.sample}\t{len(by_hand)}\n" in project.result("tally.tsv")

    second = project.run()
    assert (second.ran, second.hashed, second.canonicalised) == ([], 0, 0)
    assert names(project.run(params={"threads": 1}).ran) == names(s for s in first.steps if s.step == "align")

    [(accession, checksum, length)] = project.sql(
        "select distinct accession, checksum, length from produced_references"
    )
    header = subprocess.run(["samtools", "dict", fasta], capture_output=True, text=True, check=True).stdout
    assert accession == ("K03455.1" if folder == "hiv" else "NC_045512.2")
    assert f"LN:{length}\tM5:{checksum}" in header
    assert {"minimap2", "samtools", "bcftools"} <= {tool for (tool,) in project.sql("select tool from produced_tools")}
