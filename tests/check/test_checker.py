"""Checking during the run: what was really read or written replaces what was sampled or predicted."""

import shutil
from pathlib import Path
from typing import Annotated

import pytest

import ligase as lg
from tests.check.files import GRCH38, HG19, bam, bases, bed, fasta, fastq, gff, join, taking, text, vcf


def making(returns, suffix=None):
    """A step that writes a copy of a file, whatever it has promised and whatever else it is given."""

    @lg.step
    def make(content: lg.File, *, given: list[lg.Dataset] = ()) -> returns:
        return lg.sh("cp {content} {out}", suffix=suffix)

    return lambda path, *given: make(lg.file(path), given=given)


def failure(*outputs):
    """The one failure of a pipeline that passes `check`. A second run, from the cache, fails in the same way."""
    pipe = lg.Pipeline(outputs)
    pipe.check()
    (first,), (second,) = pipe.run().failures, pipe.run().failures
    assert (first.step, first.error) == (second.step, second.error)
    return first


def test_an_unsorted_output_stops_the_step_that_needs_order_and_its_cache_hit_is_checked_too():
    aln = making(lg.Alignment)(bam("a.bam", {"A": 100}, "A 9", "A 1"))
    assert [step.outcome for step in lg.Pipeline(aln).run().steps] == ["ran"]
    failed = failure(taking(lg.Requires(sort_order="coordinate"))(aln))
    assert (failed.step, "the records are not sorted" in failed.error) == ("take", True)


def test_mates_out_of_step_far_into_the_files_are_refused_before_the_step_and_then_by_check():
    names = [f"read{n}" for n in range(20_000)]
    reads = lg.reads(fastq("1.fq", *names), fastq("2.fq", *names[:-2], names[-1], names[-2]))
    pipe = lg.Pipeline(taking(lg.Requires())(reads))
    pipe.check()
    assert "record 19,999 is read19998" in pipe.run().failures[0].error
    assert [each.title for each in lg.Pipeline(taking(lg.Requires())(reads)).errors()] == ["mates out of step"]


def test_a_copy_of_the_first_mates_is_refused_as_the_second():
    reads = lg.reads(fastq("1.fq"), shutil.copy("1.fq", "2.fq"))
    assert "one file given as both" in lg.Pipeline(taking(lg.Requires())(reads)).run().failures[0].error


def test_what_a_step_wrote_replaces_what_it_would_have_inherited():
    aln = lg.alignment(bam("a.bam", HG19, sample="s1"))
    calls = making(lg.Variants)(vcf("a.vcf", contigs=GRCH38, samples=["s2"]), aln)
    error = failure(join(calls, aln)).error
    assert "different genome builds" in error
    assert "different samples" in error


def test_an_alignment_to_a_consensus_is_refused_beside_the_original_reference():
    ref = lg.reference(fasta(chr1=100))
    consensus = making(lg.Reference)(fasta("consensus.fa", chr1=bases(100, 1)), ref)
    aln = making(lg.Alignment)(bam("a.bam", {"chr1": 100}), consensus)
    assert not lg.Pipeline(join(aln, consensus)).run().failures
    assert "different reference sequences" in failure(join(aln, ref)).error


def test_ref_alleles_are_checked_against_a_reference_that_a_step_made():
    made = making(lg.Reference)(fasta(chr1="A" * 50))
    assert "REF alleles" in failure(join(lg.variants(vcf("a.vcf", "chr1 5 C")), made)).error


def test_a_written_bed_keeps_the_lengths_of_what_it_was_made_on():
    peaks = making(lg.Intervals)(bed("a.bed", "chr1 0 5"), lg.alignment(bam("a.bam", HG19)))
    aln = making(lg.Alignment)(bam("b.bam", GRCH38))
    assert "different genome builds" in failure(join(peaks, aln)).error


def test_intervals_under_the_default_suffix_are_what_their_content_says():
    made = making(lg.Intervals)(gff("a.gff3", "1 1 5"))
    assert "wrong coordinates" in failure(taking(lg.Requires(coordinates="0-based"))(made)).error
    named = making(lg.Intervals, ".gff3")("a.gff3")
    assert lg.Pipeline(taking(lg.Requires(coordinates="0-based"))(named)).errors()


@pytest.mark.parametrize(
    ("kind", "content", "wrote"),
    [
        (lg.Variants, ">a\nACGT\n", "FASTA"),
        (lg.Alignment, "", "an empty file"),
        (lg.Reference, "", "an empty file"),
        (lg.Reads, "Usage: aligner [options]\n", "a file of no known format"),
    ],
)
def test_an_output_of_another_kind_fails_its_step(kind, content, wrote):
    assert f"the step wrote {wrote}" in failure(making(kind)(text("content", content))).error


@pytest.mark.parametrize("kind", [lg.Reads, lg.Intervals, lg.Table, lg.File])
def test_an_output_with_no_records_is_of_its_kind(kind):
    assert not lg.Pipeline(making(kind)(text("content", ""))).run().failures


@pytest.mark.parametrize(
    "gives",
    [
        {"sort_order": "coordinate"},
        {"samples": "s2"},
        {"build": "GRCh38"},
        {"contig_naming": "Ensembl"},
        {"pairing": "paired"},
    ],
)
def test_a_file_that_refutes_gives_fails_its_step(gives):
    made = making(Annotated[lg.Alignment, lg.Gives(**gives)])(bam("a.bam", HG19, "chr1 9", "chr1 1", sample="s1"))
    assert "refutes its Gives" in failure(made).error


def test_gives_overrides_what_is_inherited_before_and_after_the_file_exists():
    old = lg.intervals(bed("old.bed", "chr1 0 5"), build="hg19")
    lifted = making(Annotated[lg.Intervals, lg.Gives(build="GRCh38")])(bed("new.bed", "chr1 7 9"), old)
    assert not lg.Pipeline(join(lifted, lg.alignment(bam("a.bam", GRCH38)))).run().failures
    assert lg.Pipeline(join(lifted, lg.alignment(bam("b.bam", HG19)))).errors()


def test_a_requirement_that_no_file_can_show_names_gives():
    made = making(lg.Intervals)(bed("a.bed", "chr1 0 5"))
    assert "lg.Gives(build=...)" in failure(taking(lg.Requires(build="hg38"))(made)).error


def test_a_file_mended_between_two_checks_is_read_again():
    pipe = lg.Pipeline(join(lg.intervals(bed("a.bed", "1 0 5")), lg.reference(fasta(chr1=50))))
    assert pipe.errors()
    Path("a.bed").write_text("chr1\t0\t5\n")
    assert pipe.errors() == []
