"""What is laid beside an input, or made of it: indexes, a CRAM's reference, and a sample's joined lanes."""

import gzip
import os
import subprocess

import pytest

BASES = "ACGT" * 25
SAM = "@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:c\tLN:{length}\nr\t0\tc\t5\t60\t4M\t*\t0\t0\tACGT\tIIII\n"
VCF = "##fileformat=VCFv4.2\n##contig=<ID=c,length=100>\n"
VCF += "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nc\t5\t.\tA\tT\t9\t.\t.\n"
GFF = "##gff-version 3\nc\t.\tgene\t5\t9\t.\t+\t.\tID=g\n"


@pytest.fixture
def files(project, needs):
    needs("samtools", "bcftools", "tabix", "bgzip")
    texts = {"ref.fa": f">c\n{BASES}\n", "a.sam": SAM.format(length=100), "long.sam": SAM.format(length=1 << 30)}
    texts |= {"v.vcf": VCF, "i.bed": "c\t4\t9\n", "track.bed": "track name=t\nc\t4\t9\n", "g.gff3": GFF}
    for name, text in texts.items():
        project.write(name, text)
    return project


def indexed(project, loader, kind, command):
    return project.pipeline(f"""
        @lg.step
        def work(x: Annotated[lg.{kind}, lg.Indexed]) -> File:
            return lg.sh({f"(ls x; {command}) > {{out}}"!r})
        pipe = lg.Pipeline([work(lg.{loader})])
    """).run()


VIEW, QUERY, FETCH = "samtools view -c {x} c:5-6", "bcftools view -H -r c:5 {x} | wc -l", "tabix {x} c:5-6 | wc -l"
FAIDX = "samtools faidx {x} c:1-1 | grep -c ^A"


@pytest.mark.parametrize(
    ("make", "loader", "kind", "command", "listed"),
    [
        ("", "alignment('a.sam')", "Alignment", VIEW, "x.bam x.bam.bai"),
        ("", "alignment('long.sam')", "Alignment", VIEW, "x.bam x.bam.csi"),
        ("samtools view -o a.bam a.sam", "alignment('a.bam')", "Alignment", VIEW, "x.bam x.bam.bai"),
        (
            "cp ref.fa gone.fa; samtools view -T gone.fa -o a.cram a.sam; rm gone.fa*",
            "alignment('a.cram', reference='ref.fa')",
            "Alignment",
            "samtools view {x} c:5-6 | grep -c ACGT",
            "x.cram x.cram.crai",
        ),
        ("", "variants('v.vcf')", "Variants", QUERY, "x.vcf.gz x.vcf.gz.tbi"),
        ("gzip v.vcf", "variants('v.vcf.gz')", "Variants", QUERY, "x.vcf.gz x.vcf.gz.tbi"),
        ("bgzip v.vcf", "variants('v.vcf.gz')", "Variants", QUERY, "x.vcf.gz x.vcf.gz.tbi"),
        ("bcftools view -o v.bcf v.vcf", "variants('v.bcf')", "Variants", QUERY, "x.bcf x.bcf.csi"),
        ("", "intervals('i.bed')", "Intervals", FETCH, "x.bed.gz x.bed.gz.tbi"),
        ("", "intervals('track.bed')", "Intervals", FETCH, "x.bed.gz x.bed.gz.tbi"),
        ("", "intervals('g.gff3')", "Intervals", FETCH, "x.gff3.gz x.gff3.gz.tbi"),
        ("echo stale > ref.fa.fai", "reference('ref.fa')", "Reference", FAIDX, "x.dict x.fa x.fa.fai"),
        ("gzip ref.fa", "reference('ref.fa.gz')", "Reference", FAIDX, "x.dict x.fa x.fa.fai"),
        ("bgzip ref.fa", "reference('ref.fa.gz')", "Reference", FAIDX, "x.dict x.fa.gz x.fa.gz.fai x.fa.gz.gzi"),
    ],
)
def test_an_indexed_input_can_be_queried_by_region(files, make, loader, kind, command, listed):
    subprocess.run(make, shell=True, check=True)
    before = set(os.listdir())
    report = indexed(files, loader, kind, command)
    assert report.ok, report.failures
    assert files.result().split() == [*listed.split(), "1"]
    assert set(os.listdir()) - before == {".ligase", "results", "pipeline.py"}


def test_an_index_is_built_once_for_the_same_bytes_and_again_for_others(files):
    def built():
        return {path: path.stat().st_ctime_ns for path in (files / ".ligase").glob("objects/*/*.fai")}

    indexed(files, "reference('ref.fa')", "Reference", FAIDX)
    first = built()
    indexed(files, "reference('ref.fa')", "Reference", "true")
    assert built() == first
    files.write("ref.fa", f">c\n{BASES[:50]}\n{BASES[50:]}\n")
    indexed(files, "reference('ref.fa')", "Reference", "samtools faidx {x} c:49-52")
    assert (len(built()), files.result().split()[-1]) == (2, "ACGT")


def test_a_file_that_cannot_be_indexed_fails_its_step_with_the_cause(files):
    files.write("ref.fa", ">c\nAC\nACGT\nA\n")
    [failure] = indexed(files, "reference('ref.fa')", "Reference", "true").failures
    assert "ref.fa could not be indexed" in failure.error
    assert "line length" in failure.error


def test_a_cram_that_a_step_wrote_is_read_by_the_next(files):
    files.pipeline("""
        @lg.step
        def pack(aln: Alignment, ref: Reference) -> Alignment:
            return lg.sh("samtools view -T {ref} -o {out} {aln}", suffix=".cram")
        @lg.step
        def work(aln: Alignment) -> File:
            return lg.sh("samtools view {aln} | cut -f 10 > {out}")
        pipe = lg.Pipeline([work(pack(lg.alignment("a.sam"), lg.reference("ref.fa")))])
    """)
    assert files.run().ok
    assert files.result() == "ACGT\n"


@pytest.mark.parametrize("packed", [(), (1, 2), (2,)])
def test_a_samples_lanes_are_joined_whatever_their_compression(project, packed):
    for lane in (1, 2):
        for mate in (1, 2):
            text = f"@l{lane}\n{'AC'[mate - 1]}\n+\nI".encode()
            (project / f"{lane}_{mate}.fq").write_bytes(gzip.compress(text) if lane in packed else text)
    project.write("sheet.csv", "sample,fastq_1,fastq_2\ns,1_1.fq,1_2.fq\ns,2_1.fq,2_2.fq\n")
    project.pipeline("""
        @lg.step
        def work(reads: Reads) -> File:
            return lg.sh("(echo {reads.r2}; zcat -f {reads.r2}) > {out}")
        pipe = lg.Pipeline([work(reads) for reads in lg.sample_sheet("sheet.csv")])
    """).run()
    name = "reads/s_2.fastq" + (".gz" if len(packed) == 2 else "")
    assert project.result() == f"{name}\n@l1\nC\n+\nI\n@l2\nC\n+\nI\n"
