import gzip
import subprocess
from pathlib import Path

import pysam
import pytest

import ligase as lg
from tests.check.files import B37, GRCH38, HG19, bam, bed, fasta, gff, join, problems, refusal, text, vcf


def converted(output):
    """The finished step that makes this output."""
    report = lg.Pipeline(output).run()
    assert not report.failures, report.failures[0].error
    return report.steps[-1]


def failed(output):
    return lg.Pipeline(output).run().failures[0].error


def rows(step, columns=3):
    data = step.output.read_bytes()
    lines = (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode().splitlines()
    return [" ".join(line.split("\t")[:columns]) for line in lines if not line.startswith("#")]


def test_the_call_that_a_refusal_prints_mends_it(data):
    folder = data / "pipelines/sars-cov-2"
    a = lg.intervals(folder / "annotation/Sars-Cov2_Mature_products.gtf")
    b = lg.reference(folder / "reference/NC_045512.2.fasta")
    mended = eval(refusal(join(a, b)).remedy.splitlines()[-1].strip())
    assert converted(join(mended, b)).output.read_text().count("NC_045512.2\t") == a.path.read_text().count("v2\t") > 0


def test_unrelated_names_are_not_guessed_at_and_the_refusal_prints_a_map():
    a, b = lg.intervals(bed("a.bed", "MN908947.3 0 5")), lg.reference(fasta(**{"NC_045512.2": 50}))
    assert "no contig of `data`" in failed(lg.rename_contigs(a, to=b))
    call = refusal(join(a, b)).remedy.splitlines()[-1].strip()
    assert call == 'lg.rename_contigs(a, to={"MN908947.3": "NC_045512.2"})'
    assert rows(converted(eval(call))) == ["NC_045512.2 0 5"]


def test_no_map_is_suggested_between_sequences_of_different_lengths(data):
    pol, whole = (
        lg.alignment(data / "hiv/reads/hydra_K103N.hxb2_pol.bam"),
        lg.reference(data / "hiv/reference/HXB2.fasta"),
    )
    assert "rename_contigs" not in refusal(join(pol, whole)).remedy


def test_a_contig_of_another_name_is_matched_by_a_length_that_no_other_has():
    aln = lg.alignment(bam("a.bam", {"MN908947.3": 50}, "MN908947.3 5"))
    step = converted(lg.rename_contigs(aln, to=lg.reference(fasta(**{"NC_045512.2": 50}))))
    assert [read.reference_name for read in pysam.AlignmentFile(step.output)] == ["NC_045512.2"]


@pytest.mark.parametrize("encoding", ["vcf", "bcf"])
def test_variants_take_the_references_names_and_order_and_what_it_lacks_is_counted(encoding, needs):
    path = vcf("a.vcf", "1 5", "10 6 N N[2:7[", "2 7", "GL1 1", "GL1 2", contigs={"1": 50, "10": 30, "2": 40, "GL1": 9})
    if encoding == "bcf":
        needs("bcftools")
        subprocess.run(["bcftools", "view", "-o", "a.bcf", path], check=True)
    ref = lg.reference(fasta(chr1=50, chr2=40, chr10=30))
    renamed = lg.rename_contigs(lg.variants(f"a.{encoding}"), to=ref)
    step = converted(renamed)
    assert rows(step, 5) == ["chr1 5 . N T", "chr2 7 . N T", "chr10 6 . N N[chr2:7["]
    assert "GL1 (2 records)" in str(step.notes[0])
    assert converted(join(renamed, ref))


@pytest.mark.parametrize("encoding", ["bam", "cram"])
def test_an_alignment_is_sorted_again_and_its_tags_are_renamed(encoding, needs):
    tags = ["SA:Z:2,9,+,4M,60,0;odd,1,+,4M,60,0;"]
    bam("a.bam", {"10": 30, "2": 40, "odd": 9}, "10 5", "2 7", "odd 1", sample="s1", tags=tags)
    own = lg.reference(fasta("own.fa", **{"10": 30, "2": 40, "odd": 9}))
    if encoding == "cram":
        needs("samtools")
        subprocess.run(["samtools", "view", "-T", "own.fa", "-o", "a.cram", "a.bam"], check=True)
    aln = lg.alignment(f"a.{encoding}", reference=own if encoding == "cram" else None)
    step = converted(lg.rename_contigs(aln, to=lg.reference(fasta(chr2=40, chr10=30))))
    with pysam.AlignmentFile(step.output) as file:
        assert (file.references, file.header["RG"][0]["SM"]) == (("chr2", "chr10"), "s1")
        found = [(read.reference_name, read.reference_start, read.get_tag("SA")) for read in file]
    assert found == [("chr2", 6, "chr2,9,+,4M,60,0;"), ("chr10", 4, "chr2,9,+,4M,60,0;")]
    assert "odd (1 record)" in str(step.notes[0])


def test_a_read_whose_mate_is_left_out_says_so():
    text("a.sam", "@SQ\tSN:1\tLN:50\n@SQ\tSN:odd\tLN:9\nr\t67\t1\t5\t60\t4M\todd\t2\t0\tACGT\tIIII\n")
    (read,) = pysam.AlignmentFile(
        converted(lg.rename_contigs(lg.alignment("a.sam"), lg.reference(fasta(chr1=50)))).output
    )
    assert (read.mate_is_unmapped, read.is_proper_pair, read.next_reference_id) == (True, False, -1)


def test_hg19s_chrm_is_not_called_mt_and_the_rcrs_is(data):
    hg19, hg38, b37 = (
        lg.reference(data / f"formats/fasta/valid/mity/{n}.fa") for n in ("hg19.chrM", "hg38.chrM", "hs37d5.MT")
    )
    assert converted(lg.rename_contigs(hg38, to=b37)).output.read_text().startswith(">MT")
    assert "no contig" in failed(lg.rename_contigs(hg19, to=b37))


@pytest.mark.parametrize(
    ("name", "build", "target", "crosses"),
    [
        ("chrM", None, B37, False),
        ("chrM", "hg19", B37, False),
        ("MT", None, HG19, False),
        ("MT", "b37", HG19, False),
        ("MT", None, GRCH38, True),
        ("chrM", None, {"1": GRCH38["chr1"], "MT": 16569}, True),
    ],
)
def test_a_beds_mitochondrion_crosses_only_where_it_cannot_be_the_other_sequence(name, build, target, crosses):
    targets = lg.intervals(bed("a.bed", "1 0 5" if name == "MT" else "chr1 0 5", f"{name} 0 5"), build=build)
    step = converted(lg.rename_contigs(targets, to=lg.alignment(bam("a.bam", target))))
    assert (len(rows(step)), len(step.notes)) == ((2, 0) if crosses else (1, 1))


def test_a_convention_renames_what_it_can_and_names_the_rest():
    step = converted(lg.rename_contigs(lg.variants(vcf("a.vcf", "chr1 5", "chrM 5", contigs=HG19)), to="Ensembl"))
    assert rows(step, 1) == ["1", "chrM"]
    assert "##contig=<ID=17,length=81195210>" in gzip.decompress(step.output.read_bytes()).decode()
    assert str(step.notes[0]).endswith("keep their own: chrM")


def test_a_gff_is_renamed_in_its_directives_and_sequences_too():
    gff("a.gff3", "1 1 5")
    text("a.gff3", Path("a.gff3").read_text() + "##sequence-region 1 1 9\n##FASTA\n>1 first\nACGTACGTA\n")
    step = converted(lg.rename_contigs(lg.intervals("a.gff3"), to="UCSC"))
    assert (step.output.suffix, step.output.read_text().count("chr1")) == (".gff3", 3)


@pytest.mark.parametrize(
    "content", ["1\tchr1\nalt\t\n", "Old name,New name\r\n1,chr1\r\nalt,\r\n", "# aliases\n1 chr1\nalt \n"]
)
def test_a_map_is_read_however_it_was_saved_and_an_empty_name_leaves_a_contig_out(content):
    targets = lg.intervals(bed("a.bed", "1 0 5", "alt 0 5", "other 0 5"))
    step = converted(lg.rename_contigs(targets, to=lg.table(text("map.txt", content))))
    assert rows(step, 1) == ["chr1", "other"]


def test_a_map_that_contradicts_itself_or_merges_two_contigs_is_refused():
    calls = lg.variants(vcf("a.vcf", contigs={"1": 5, "2": 6}))
    assert "to both a and b" in failed(lg.rename_contigs(calls, to=lg.table(text("map.tsv", "1\ta\n1\tb\n"))))
    assert "two contigs the name 2" in failed(lg.rename_contigs(calls, to={"1": "2"}))


def test_renaming_does_not_hide_another_build():
    renamed = lg.rename_contigs(lg.variants(vcf("a.vcf", contigs=B37)), to=lg.alignment(bam("a.bam", GRCH38)))
    assert [(each.step, each.title) for each in problems(renamed)] == [("rename_contigs", "different genome builds")]


@pytest.mark.parametrize("tag", ["NM:i:0", "XA:Z:2,+9,4M,0;"])
def test_a_bams_blocks_are_copied_unless_its_tags_name_contigs(tag):
    bam("a.bam", {"1": 30, "2": 40}, "1 5", *["2 7"] * 5000, sample="s1", tags=[tag])
    pysam.view("-u", "--no-PG", "-o", "stored.bam", "a.bam", catch_stdout=False)
    output = converted(lg.rename_contigs(lg.alignment("stored.bam"), to="UCSC")).output
    with pysam.AlignmentFile(output) as file:
        found = [(read.reference_name, tag.replace(":2,", ":chr2,") in read.to_string()) for read in file]
    assert found == [("chr1", True), *[("chr2", True)] * 5000]
    assert (Path("stored.bam").read_bytes()[-70_000:] in output.read_bytes()) == (tag == "NM:i:0")


def test_both_ends_of_a_bedpe_record_are_renamed():
    pairs = lg.intervals(bed("a.bed", "1 0 5 2 0 5", "1 0 5 odd 0 5", "2 0 5 1 0 +", "odd 0 5 1 0 5"))
    step = converted(lg.rename_contigs(pairs, to={"1": "chr1", "2": "chr2", "odd": ""}))
    assert rows(step, 6) == ["chr1 0 5 chr2 0 5", "chr2 0 5 1 0 +"]
    assert "odd (2 records)" in str(step.notes[0])


def test_a_breakend_goes_with_the_contig_that_it_reaches():
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    ends = ("1", "A[odd:5["), ("1", "A[1:9["), ("odd", "]1:5]A")
    calls = text("a.vcf", header + "".join(f"{contig}\t5\t.\tA\t{alt}\t.\t.\t.\n" for contig, alt in ends))
    step = converted(lg.rename_contigs(lg.variants(calls), to={"1": "chr1", "odd": ""}))
    assert rows(step, 5) == ["chr1 5 . A A[chr1:9["]
    assert "odd (2 records)" in str(step.notes[0])


@pytest.mark.parametrize(("to", "said"), [(None, "to= takes"), ({1: "chr1", "X": "chrX"}, 'write "1"')])
def test_a_target_that_names_nothing_is_refused_at_once(to, said):
    with pytest.raises(lg.LigaseError, match=said):
        lg.rename_contigs(lg.intervals(bed("a.bed", "1 0 5")), to=to)
