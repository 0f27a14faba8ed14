"""Mistakes that people really make, reduced from public bug reports, and things that only look like them."""

import os
from typing import Annotated

import ligase as lg
from tests.check.files import (
    HG19,
    bam,
    bases,
    bed,
    call,
    fasta,
    fastq,
    gather,
    gff,
    join,
    notes,
    problems,
    refusal,
    taking,
    text,
    vcf,
)


def test_a_vcf_on_1_with_a_bed_on_chr1_is_refused_and_a_renaming_is_suggested():
    problem = refusal(join(lg.variants(vcf("a.vcf", "1 10000")), lg.intervals(bed("b.bed", "chr1 0 20000"))))
    assert problem.dimension == "contig_naming"
    assert "lg.rename_contigs(b, to=a)" in problem.remedy


def test_a_vcf_with_no_contig_lines_is_compared_by_its_records():
    problem = refusal(join(lg.reference(fasta(chr1=100)), lg.variants(vcf("a.vcf", "1 10"))))
    assert problem.dimension == "contig_naming"
    assert [side.holds for side in problem.sides] == ["1", "chr1"]


def test_the_sars_cov_2_gtf_is_refused_for_its_accessions_spelling_and_the_gff3_is_accepted(data):
    folder = data / "pipelines/sars-cov-2"
    ref = lg.reference(folder / "reference/NC_045512.2.fasta")
    problem = refusal(join(lg.intervals(folder / "annotation/Sars-Cov2_Mature_products.gtf"), ref))
    assert problem.dimension == "contig_naming"
    assert [side.holds for side in problem.sides] == ["NC_045512v2", "NC_045512.2"]
    assert notes(join(lg.intervals(folder / "annotation/Genes_NC_045512.2.gff3"), ref)) == []


def test_an_interval_past_its_contigs_end_is_refused_with_its_line():
    targets = lg.intervals(bed("t.bed", "chr1 0 10", "chr17 83000000 83000100"))
    problem = refusal(join(lg.alignment(bam("a.bam", HG19)), targets))
    assert "past the contig's end" in problem.title
    assert [side.holds for side in problem.sides] == ["line 2 reaches chr17:83,000,100", "chr17 is 81,195,210 bp"]
    assert problem.sides[1].build == "hg19"


def test_headers_alike_but_for_chrm_are_refused_naming_both_mitochondria():
    one, other = bam("a.bam", HG19), bam("b.bam", HG19 | {"chrM": 16569})
    message = str(refusal(join(lg.alignment(one), lg.alignment(other))))
    assert "16,571 bp (hg19's chrM)" in message
    assert "16,569 bp (the rCRS)" in message


def test_a_vcf_most_of_whose_ref_alleles_are_wrong_is_refused_as_another_build():
    other = bases(500, seed=1)
    calls = vcf("a.vcf", *(f"chr1 {at} {other[at - 1]}" for at in range(1, 500, 10)))
    problem = refusal(join(lg.variants(calls), lg.reference(fasta(chr1=500))))
    assert problem.dimension == "reference"
    assert "another build" in problem.remedy


def test_a_gff_is_refused_where_zero_based_coordinates_are_required():
    take = taking(lg.Requires(coordinates="0-based half-open"))
    assert refusal(take(lg.intervals(gff("a.gff3", "chr1 1 10")))).dimension == "coordinates"
    assert problems(take(lg.intervals(bed("a.bed", "chr1 0 10")))) == []


def test_a_header_that_says_sorted_over_records_that_are_not_is_refuted():
    aln = lg.alignment(bam("a.bam", {"A": 100, "B": 100}, "A 1", "B 1", "A 5"))
    problem = refusal(call(aln, lg.reference(fasta(A=100, B=100))))
    assert (problem.dimension, problem.title) == ("sort_order", "the records are not sorted")
    assert "the header says coordinate, but record 3 is out of order" in str(problem)


def test_mates_out_of_step_are_refused_with_the_records_number():
    reads = lg.reads(fastq("1.fq", "x", "a", "b"), fastq("2.fq", "x", "b", "a"))
    problem = refusal(gather([reads]))
    assert (problem.dimension, problem.title) == ("pairing", "mates out of step")
    assert [side.holds for side in problem.sides] == ["record 2 is a", "record 2 is b"]


def test_the_same_samples_in_another_order_are_refused():
    one, other = vcf("a.vcf", "1 5", samples=["kid", "mum"]), vcf("b.vcf", "1 9", samples=["mum", "kid"])
    for output in (join(lg.variants(one), lg.variants(other)), gather([lg.variants(one), lg.variants(other)])):
        problem = refusal(output)
        assert (problem.dimension, problem.title) == ("samples", "different sample order")


def test_one_samples_alignment_with_anothers_variants_is_refused_until_marked_unrelated():
    aln, calls = lg.alignment(bam("a.bam", HG19, sample="s1")), lg.variants(vcf("b.vcf", samples=["s2"]))
    problem = refusal(join(aln, calls))
    assert problem.dimension == "samples"
    assert 'Unrelated("samples")' in problem.remedy

    @lg.step
    def genotype(aln: lg.Alignment, sites: Annotated[lg.Variants, lg.Unrelated("samples")]) -> lg.Variants:
        return lg.sh("true {out}")

    assert problems(genotype(aln, calls)) == []


def test_an_old_index_beside_a_replaced_fasta_is_not_used():
    text("ref.fa.fai", "old\t50\t5\t50\t51\n")
    ref = lg.reference(fasta(chr1="GATTACA" * 20))
    assert [(contig, contig.length) for contig in ref.contigs] == [("chr1", 140)]
    assert notes(join(lg.variants(vcf("a.vcf", "chr1 8 GAT", "chr1 140 A")), ref)) == []


def test_a_bed_with_a_scaffold_that_another_bed_lacks_is_accepted():
    one, other = bed("a.bed", "1 0 100"), bed("b.bed", "1 0 100", "GL000207.1 0 4262")
    assert problems(join(lg.intervals(one), lg.intervals(other))) == []


def test_inputs_in_a_read_only_folder_with_no_index_are_accepted_and_left_alone():
    os.mkdir("shelf")
    files = fasta("shelf/ref.fa", chr1=100), bam("shelf/a.bam", {"chr1": 100}, "chr1 5")
    os.chmod("shelf", 0o555)
    take = taking(lg.Indexed)
    assert problems(take(lg.reference(files[0])), take(lg.alignment(files[1]))) == []
    assert sorted(os.listdir("shelf")) == ["a.bam", "ref.fa"]


def test_a_tumour_with_its_normal_and_a_bed_with_a_bam_are_accepted():
    tumour, normal = (lg.alignment(bam(f"{name}.bam", HG19, sample=name)) for name in ("tumour", "normal"))
    assert problems(join(tumour, normal), join(tumour, lg.intervals(bed("t.bed", "chr1 0 10")))) == []


def test_several_samples_consensus_sequences_in_a_list_are_accepted():
    assert problems(gather([lg.reference(fasta(f"{n}.fa", **{f"s{n % 2}": 90 + n})) for n in range(4)])) == []
