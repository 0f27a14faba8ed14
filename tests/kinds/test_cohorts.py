import pytest

import ligase as lg
from tests.check.files import fastq, gather, project  # noqa: F401


def layout(cohort):
    return {reads.sample: [[path.name for path in lane.paths] for lane in reads.lanes] for reads in cohort}


@pytest.mark.parametrize(
    "mate", ["_R{}.fastq.gz", "_{}.fq", ".R{}.fq", "_S3_R{}_001.fastq", "_R{}.trimmed.fq", "_{}_trim.fq"]
)
@pytest.mark.parametrize("matched", ["{1,2}", "1", "?"])
def test_mates_are_paired_by_name_whether_the_pattern_matches_one_or_both(mate, matched):
    names = {sample: [[fastq(sample + mate.format(n)) for n in (1, 2)]] for sample in ("a_1", "b")}
    assert layout(lg.samples("*" + mate.format(matched), paired=True)) == names


def test_a_sequencers_lanes_are_one_sample():
    files = [[fastq(f"a_S1_L00{lane}_R{mate}_001.fastq") for mate in (1, 2)] for lane in (1, 2)]
    cohort = lg.samples("*.fastq", paired=True)
    assert layout(cohort) == {"a": files}
    assert [lane.meta["lane"] for lane in cohort["a"].lanes] == ["L001", "L002"]


def test_numbered_single_files_are_samples_of_their_own():
    fastq("rep_1.fq"), fastq("rep_2.fq")
    assert lg.samples("*.fq").ids == ["rep_1", "rep_2"]


def test_files_of_one_name_go_by_their_folders():
    fastq("a/reads.fq"), fastq("b/reads.fq")
    assert lg.samples("*/reads.fq").ids == ["a", "b"]


@pytest.mark.parametrize(
    ("files", "paired", "message"),
    [
        ([], False, r"no file matches \*"),
        (["a_R1.fq"], True, r"there is no a_R2\.fq"),
        (["a.fq"], True, "does not say which mate"),
        (["a_R1.fq", "a_R2.fq"], False, "Pass paired=True"),
        (["a.fq", "a.fastq"], False, r"a\.fastq and a\.fq are named for one sample"),
    ],
)
def test_files_that_make_no_cohort_are_refused(files, paired, message):
    list(map(fastq, files))
    with pytest.raises(lg.InputError, match=message):
        lg.samples("*q", paired=paired)


def test_a_cohort_keeps_its_ids_through_map():
    fastq("a.fq"), fastq("b.fq")
    cohort = lg.samples("*.fq")
    mapped = cohort.map(lambda reads: gather([reads]))
    assert (mapped.ids, mapped["b"], len(mapped), "a" in mapped) == (["a", "b"], gather([cohort[1]]), 2, True)
    with pytest.raises(KeyError, match="no sample 'c' among a, b"):
        cohort["c"]
