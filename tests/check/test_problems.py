"""The report: every problem once, laid where it began."""

import pickle
import re

import pytest

import ligase as lg
from ligase.check.problems import report
from tests.check.files import GRCH38, HG19, align, bam, bed, call, fasta, fastq, join, problems, vcf


@lg.step
def trim(reads: lg.Reads) -> lg.Reads:
    return lg.sh("cp {reads} {out}")


@lg.step
def genotype(aln: lg.Alignment, sites: lg.Variants) -> lg.Variants:
    return lg.sh("true {out}")


def cohort(names, contigs=HG19):
    return [lg.alignment(bam(f"{name}.bam", contigs, sample=name)) for name in names]


def test_identical_problems_are_folded_in_print_and_not_in_the_list():
    sites = lg.variants(vcf("sites.vcf", contigs=GRCH38))
    pipe = lg.Pipeline([genotype(aln, sites) for aln in cohort(["s1", "s2", "s3"])])
    assert [problem.sample for problem in pipe.errors()] == ["s1", "s2", "s3"]
    with pytest.raises(lg.CheckError) as refused:
        pipe.check()
    assert re.sub(r"py:\d+", "py:N", str(refused.value)).splitlines() == [
        "error: different genome builds in step `genotype` (samples s1, s2, s3)      test_problems.py:N",
        "  sites   GRCh38   chr1 is 248,956,422 bp   from sites.vcf",
        "  aln     hg19     chr1 is 249,250,621 bp   from s1.bam (and 2 more)",
        "  Positions would be silently shifted. Pass files of one reference, or convert `sites` with",
        '      lg.liftover(sites, lg.file("hg38ToHg19.over.chain.gz"), to=reference)',
        "",
        "3 errors in 3 steps",
    ]


def test_every_sample_of_a_large_cohort_is_named_and_one_that_differs_stands_alone():
    sites, names = lg.variants(vcf("sites.vcf", contigs=GRCH38)), [f"sample{n}" for n in range(40)]
    outputs = [genotype(aln, sites) for aln in cohort(names) + cohort(["odd"], {"chr1": 5})]
    printed = report(problems(outputs))
    assert printed.count("error:") == 2
    assert set(names) <= set(re.findall(r"\w+", printed))
    assert max(map(len, printed.splitlines())) <= 120


def test_a_step_that_is_called_once_has_no_label():
    (problem,) = problems(genotype(*cohort(["s1"]), lg.variants(vcf("sites.vcf", contigs=GRCH38))))
    assert "in step `genotype`      test_problems.py" in str(problem)


def test_a_missing_declaration_is_one_error_with_its_origin_its_route_and_the_step_that_needs_it():
    ref, other = (lg.reference(fasta(name, chr1=50), organism="HIV-1") for name in ("a.fa", "b.fa"))
    trimmed = trim.named("crop")(trim(lg.reads(fastq("s1.fq"))))
    (problem,) = problems(call(align(trimmed, ref), ref), align(trimmed, other))
    assert (problem.step, problem.sides[0].origin) == ("align", "from s1.fq, through `trim`, `crop`")
    assert re.search(r"Give organism= where it is loaded, at test_problems.py:\d+", problem.remedy)


def test_a_shared_inputs_fault_is_not_laid_at_the_first_sample():
    ref = lg.reference(fasta(chr1=50))
    (problem,) = problems([align(lg.reads(fastq(f"s{n}.fq"), organism="HIV-1"), ref) for n in range(3)])
    assert (problem.sample, problem.label) == (None, None)


def test_all_problems_are_found_in_one_pass_and_none_is_repeated_downstream():
    (aln,) = cohort(["s1"])
    calls = genotype(aln, lg.variants(vcf("sites.vcf", contigs=GRCH38, samples=["s2"])))
    found = problems(join(calls, aln), join(aln, lg.intervals(bed("a.bed", "1 0 5"))))
    assert [(each.step, each.dimension) for each in found] == [
        ("genotype", "reference"),
        ("genotype", "samples"),
        ("join", "contig_naming"),
    ]
    assert report(found).endswith("3 errors in 2 steps")


def test_a_refusal_survives_being_sent_between_processes():
    error = lg.CheckError(problems(genotype(*cohort(["s1"]), lg.variants(vcf("sites.vcf", contigs=GRCH38)))))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
