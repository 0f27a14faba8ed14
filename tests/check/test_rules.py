"""Each rule, on both sides of its line."""

from typing import Annotated

import pytest

import ligase as lg
from tests.check.files import (
    B37,
    GRCH38,
    HG19,
    align,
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


def reference(organism="HIV-1", name="ref.fa", **contigs):
    return lg.reference(fasta(name, **(contigs or {"chr1": 100})), organism=organism)


def reads(sample="s1", organism="HIV-1"):
    return lg.reads(fastq(f"{sample}.fq"), organism=organism, sample=sample)


class TestOrganism:
    def test_is_a_set_that_ignores_case_and_order(self):
        assert problems(align(reads(organism=["HIV-1", "Homo sapiens"]), reference([" homo SAPIENS", "hiv-1"]))) == []

    def test_a_mismatch_names_each_sides_extra_members(self):
        problem = refusal(align(reads(organism=["HIV-1", "HIV-2"]), reference(["hiv-1", "Homo sapiens"])))
        assert "`reads` also lists HIV-2, and `ref` also lists Homo sapiens" in problem.remedy

    def test_has_no_aliases(self):
        assert refusal(align(reads(organism="human"), reference("Homo sapiens"))).dimension == "organism"

    @pytest.mark.parametrize("organism", [[], "", [" "], 9606])
    def test_must_name_something(self, organism):
        with pytest.raises(lg.UsageError, match="organism= takes a name"):
            reference(organism)

    def test_is_demanded_only_where_reads_meet_a_reference(self):
        assert refusal(align(reads(organism=None), reference())).title == "undeclared organism"
        assert problems(call(lg.alignment(bam("a.bam", {"chr1": 100})), reference(None))) == []

    def test_a_list_of_references_is_about_all_their_organisms(self):
        @lg.step
        def concatenate(parts: list[lg.Reference]) -> lg.Reference:
            return lg.sh("cat {parts} > {out}")

        both = concatenate([reference(), reference("Homo sapiens", "host.fa", chrM=50)])
        assert problems(align(reads(organism=["Homo sapiens", "HIV-1"]), both)) == []
        assert "`ref` also lists Homo sapiens" in refusal(align(reads(), both)).remedy

    def test_an_unrelated_input_is_neither_compared_nor_passed_on(self):
        @lg.step
        def dehost(host: Annotated[lg.Reference, lg.Unrelated("organism")], reads: lg.Reads) -> lg.Reads:
            return lg.sh("true {out}")

        assert problems(align(dehost(reference("Homo sapiens", "host.fa", chrM=50), reads()), reference())) == []


class TestReference:
    def test_two_references_must_be_identical(self):
        one = reference(name="a.fa", chr1=100)
        assert problems(join(one, reference(name="copy.fa", chr1=bases(100).lower()))) == []
        assert refusal(join(one, reference(name="b.fa", chr1=bases(100, 1)))).title == "different reference sequences"
        assert refusal(join(one, reference(name="c.fa", chr1=100, chr2=50))).dimension == "reference"

    def test_data_need_only_be_contained_in_a_reference(self):
        ref = reference(chr1=100, chr2=50)
        assert problems(join(lg.variants(vcf("a.vcf", contigs={"chr2": 50})), ref)) == []
        problem = refusal(call(lg.alignment(bam("a.bam", {"chr1": 100, "decoy": 9})), ref))
        assert (problem.title, problem.sides[0].holds) == ("contigs that the reference lacks", "has decoy")

    def test_an_md5_in_a_header_is_compared(self):
        aln = lg.alignment(bam("a.bam", {"chr1": 100}, md5="0" * 32))
        assert refusal(call(aln, reference())).title == "different reference sequences"

    def test_order_is_compared_between_dictionaries_and_never_for_records(self):
        ref = reference(chr1=100, chr2=50)
        assert (
            refusal(call(lg.alignment(bam("a.bam", {"chr2": 50, "chr1": 100})), ref)).title == "different contig order"
        )
        records = lg.intervals(bed("a.bed", "chr2 0 5", "chr1 0 5")), lg.variants(vcf("a.vcf", "chr2 5", "chr1 5"))
        assert problems([join(each, ref) for each in records]) == []

    def test_a_beds_other_contigs_are_a_note(self):
        (note,) = notes(join(lg.intervals(bed("a.bed", "chr1 0 5", "chrUn_x 0 5")), reference()))
        assert "a.bed has contigs that ref.fa lacks: chrUn_x" in note

    @pytest.mark.parametrize("rows", [["chr1 0 5", "chrM 0 5"], ["chr1 0 5", "1 0 5"], ["chr9 0 5"], ["Chr1 0 5"]])
    def test_a_name_of_another_convention_or_no_shared_contig_is_refused(self, rows):
        assert refusal(join(lg.intervals(bed("a.bed", *rows)), reference(chr1=100, MT=50))).dimension == "contig_naming"

    def test_files_of_different_chromosomes_can_be_gathered(self):
        parts = [lg.variants(vcf(f"{n}.vcf", f"chr{n} 5", contigs={f"chr{n}": 100})) for n in range(1, 23)]
        assert problems(gather(parts)) == []
        assert refusal(gather([*parts, lg.variants(vcf("x.vcf", "X 5"))])).dimension == "contig_naming"

    def test_the_odd_items_of_a_long_list_are_found_and_counted(self):
        files = [vcf(f"{n}.vcf", contigs={f"chr{n % 20}": 100, "chrX": 7 if n > 36 else 9}) for n in range(39)]
        assert [each.sides[0].name for each in problems(gather(map(lg.variants, files)))] == ["items[37]", "items[38]"]
        files = [vcf(f"{n}.vcf", contigs=GRCH38 if n > 5 else HG19) for n in range(9)]
        assert refusal(gather(map(lg.variants, files))).sides[0].name == "items[6] and 2 more"

    def test_different_builds_are_not_taken_for_different_naming(self):
        problem = refusal(join(lg.alignment(bam("a.bam", GRCH38)), lg.variants(vcf("a.vcf", contigs=B37))))
        assert (problem.title, [side.build for side in problem.sides]) == ("different genome builds", ["b37", "GRCh38"])
        assert 'lg.liftover(b, lg.file("hg19ToHg38.over.chain.gz"), to=reference)' in problem.remedy

    def test_declared_builds_are_compared_by_assembly(self):
        aln = lg.alignment(bam("a.bam", HG19))
        targets = bed("a.bed", "chr1 0 5")
        assert problems(join(lg.intervals(targets, build="GRCh37.p13"), aln)) == []
        assert refusal(join(lg.intervals(targets, build="hg38"), aln)).title == "different genome builds"

    def test_a_wrong_build_is_refuted_by_lengths_or_by_positions(self):
        problem = refusal(gather([lg.alignment(bam("a.bam", HG19), build="GRCh38")]))
        assert [side.holds for side in problem.sides] == ["GRCh38", "hg19 (its contigs' lengths)"]
        assert refusal(gather([lg.intervals(bed("a.bed", "17 0 83000000"), build="hg19")])).title == "a wrong build="
        assert problems(gather([lg.reference(fasta(chr20=100), build="GRCh38")])) == []

    def test_frames_must_agree(self):
        one, other = (lg.reference(fasta(chr1=9), frame=frame) for frame in ("K03455", ("K03455", 2085)))
        assert [side.holds for side in refusal(join(one, other)).sides] == ["K03455", "K03455:2085"]

    def test_a_telomere_and_a_feature_across_a_circular_origin_are_not_past_the_end(self):
        ref = reference()
        assert problems(join(lg.variants(vcf("a.vcf", "chr1 101")), ref)) == []
        assert problems(join(lg.intervals(gff("a.gff3", "chr1 1 100 Is_circular=true", "chr1 90 110")), ref)) == []
        assert "past" in refusal(join(lg.intervals(gff("b.gff3", "chr1 90 110")), ref)).title

    def test_a_stray_ref_allele_is_a_note(self):
        calls = vcf("a.vcf", *(f"chr1 {at} A" for at in range(1, 20)), "chr1 20 C", "chr1 21 N")
        (note,) = notes(join(lg.variants(calls), reference(chr1="A" * 30)))
        assert "1 of 20 REF alleles" in note

    def test_reads_drawn_from_an_alignment_may_be_aligned_to_another_build(self):
        @lg.step
        def unalign(aln: lg.Alignment) -> lg.Reads:
            return lg.sh("samtools fastq {aln} > {out}")

        assert problems(align(unalign(lg.alignment(bam("a.bam", HG19), organism="HIV-1")), reference())) == []


class TestOpaqueKinds:
    @staticmethod
    @lg.step
    def index(ref: lg.Reference) -> lg.Directory:
        return lg.sh("true {out}")

    def test_an_index_knows_its_genome(self):
        @lg.step
        def map_to(reads: lg.Reads, index: lg.Directory) -> lg.Alignment:
            return lg.sh("true {out}")

        ref, other = reference(), reference(name="b.fa", chr1=101)
        assert problems(call(map_to(reads(), self.index(ref)), ref)) == []
        assert "from ref.fa, through `index`, `map_to`" in str(refusal(call(map_to(reads(), self.index(ref)), other)))
        assert refusal(map_to(reads(organism="HIV-2"), self.index(ref))).dimension == "organism"

    def test_are_not_compared_with_each_other_and_forget_what_conflicts(self):
        both = join(self.index(reference()), self.index(reference("HCV", "b.fa", chr1=101)))
        assert problems(join(both, reference("HBV", "c.fa", other=7))) == []


class TestSamples:
    def test_between_kinds_one_set_contains_the_other(self):
        aln = lg.alignment(bam("a.bam", HG19, sample="kid"))
        assert problems(join(aln, lg.variants(vcf("trio.vcf", samples=["mum", "kid"])))) == []
        assert problems(join(aln, lg.variants(vcf("sites.vcf")))) == []

    def test_names_that_are_files_are_a_note_and_are_not_compared(self):
        (note,) = notes(
            join(lg.alignment(bam("a.bam", HG19, sample="s1")), lg.variants(vcf("a.vcf", samples=["x.bam"])))
        )
        assert "'x.bam' is a file's name" in note

    def test_a_name_guessed_from_a_file_is_not_compared(self):
        calls = lg.variants(vcf("a.vcf", samples=["NA12878"]))
        assert problems(join(lg.reads(fastq("SRR1.fq")), calls)) == []
        assert refusal(join(lg.reads("SRR1.fq", sample="SRR1"), calls)).dimension == "samples"

    def test_a_declaration_fills_a_gap_and_yields_to_the_header(self):
        calls = lg.variants(vcf("a.vcf", samples=["s2"]))
        assert refusal(join(lg.alignment(bam("a.bam", HG19), samples="s1"), calls)).title == "different samples"
        assert refusal(gather([lg.variants("a.vcf", samples="s1")])).title == "a wrong samples="

    def test_a_refusal_of_an_inherited_value_names_gives_which_then_lifts_it(self):
        ref = reference()

        def renamed(returns):
            @lg.step
            def relabel(aln: lg.Alignment) -> returns:
                return lg.sh("true {out}")

            return join(relabel(align(reads(), ref)), lg.variants(vcf("a.vcf", samples=["new"])))

        assert "lg.Gives(samples=lg.Deferred)" in refusal(renamed(lg.Alignment)).remedy
        assert problems(renamed(Annotated[lg.Alignment, lg.Gives(samples=lg.Deferred)])) == []


def test_a_bed_and_a_gff_differ_in_coordinates():
    assert (
        refusal(join(lg.intervals(bed("a.bed", "1 0 5")), lg.intervals(gff("a.gff", "1 1 5")))).dimension
        == "coordinates"
    )


class TestPairing:
    def test_one_file_as_both_mates_is_refused(self):
        assert refusal(gather([lg.reads(fastq("a.fq"), "./a.fq")])).title == "one file given as both mates"

    def test_a_mate_that_ends_early_is_refused_naming_both_files(self):
        problem = refusal(gather([lg.reads(fastq("1.fq", "a/1", "b/1"), fastq("2.fq", "a/2"))]))
        assert problem.sides[1][1:3] == ("ends before record 2", "from 2.fq")

    def test_a_step_that_repairs_mates_can_say_so(self):
        assert problems(taking(lg.Unrelated("pairing"))(lg.reads(fastq("1.fq", "a"), fastq("2.fq", "b")))) == []

    def test_is_required_of_reads_and_inherited_by_their_alignment(self):
        take = taking(lg.Requires(pairing="paired"))
        assert [each.dimension for each in problems(take(reads()), take(align(reads(), reference())))] == [
            "pairing"
        ] * 2


class TestRequires:
    @pytest.mark.parametrize(
        ("order", "accepted"), [("coordinate", True), (None, True), ("unsorted", False), ("queryname", False)]
    )
    def test_sort_order_goes_by_the_header_or_else_by_the_records(self, order, accepted):
        aln = lg.alignment(bam("a.bam", {"chr1": 100}, "chr1 1", "chr1 9", order=order))
        assert (problems(call(aln, reference())) == []) == accepted

    def test_a_false_sort_claim_is_no_fault_where_order_is_not_needed(self):
        assert problems(gather([lg.alignment(bam("a.bam", {"A": 100}, "A 9", "A 1"))])) == []

    def test_an_index_needs_coordinate_order(self):
        assert refusal(taking(lg.Indexed)(lg.variants(vcf("a.vcf", "1 9", "1 5")))).dimension == "sort_order"

    def test_an_unknown_build_must_be_declared(self):
        take = taking(lg.Requires(build="hg38"))
        assert (
            "Give build= where it is loaded, at test_rules.py:"
            in refusal(take(lg.intervals(bed("a.bed", "1 0 5")))).remedy
        )
        assert problems(take(lg.alignment(bam("a.bam", GRCH38)))) == []

    def test_a_naming_convention_is_met_by_a_conversion(self):
        take, calls = taking(lg.Requires(contig_naming="UCSC")), lg.variants(vcf("a.vcf", "1 5"))
        assert 'lg.rename_contigs(data, to="UCSC")' in refusal(take(calls)).remedy
        assert problems(take(lg.rename_contigs(calls, to="UCSC"))) == []


class TestWiring:
    def test_a_wrong_kind_is_reported_in_place_of_the_nodes_dimensions_and_goes_no_further(self):
        ref = reference()
        found = problems(call(align(reference("HCV", "b.fa", other=5), ref), ref))
        assert [(each.step, each.dimension) for each in found] == [("align", "kind")]

    @pytest.mark.parametrize(
        ("placeholder", "holds"),
        [
            ("{reads.r2}", "is single-end"),
            ("{reads.meta.lane}", "has no columns"),
            ("{size.inches}", "with no .inches"),
        ],
    )
    def test_a_placeholder_with_no_value_for_this_call_is_refused(self, placeholder, holds):
        @lg.step
        def show(reads: lg.Reads, size: int = 1) -> lg.File:
            return lg.sh("echo " + placeholder + " > {out}")

        assert holds in str(refusal(show(reads())))

    def test_an_empty_cell_is_refused_where_a_command_needs_it(self):
        @lg.step
        def show(reads: lg.Reads) -> lg.File:
            return lg.sh("echo {reads.meta.group} > {out}")

        cohort = lg.sample_sheet(text("s.csv", f"sample,fastq_1,Group\na,{fastq('a.fq')},x\nb,{fastq('b.fq')},\n"))
        assert refusal(cohort.map(show)).sample == "b"

    def test_several_alignments_of_one_sample_are_not_joined_unasked(self):
        sheet = text("s.csv", f"sample,bam\na,{bam('1.bam', HG19)}\na,{bam('2.bam', HG19)}\n")
        (sample,) = lg.sample_sheet(sheet)
        assert ".lanes" in refusal(gather([sample])).remedy
        assert problems(gather(sample.lanes)) == []
