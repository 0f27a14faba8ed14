from pathlib import Path

import pytest

import ligase as lg
from tests.check.files import HG19, bam, fastq, gather, notes, project, text  # noqa: F401

SHEET = "sample,fastq_1,fastq_2,lane,group\ns1,a1.fq,a2.fq,1,x\ns1,b1.fq,b2.fq,2,x\n007,c.fq,,1,y\n"


def load(content):
    for name in ("a1", "a2", "b1", "b2", "c"):
        fastq(f"run/{name}.fq")
    return lg.sample_sheet(text("run/sheet.csv", content))


@pytest.mark.parametrize(
    "saved",
    [
        SHEET,
        SHEET.replace(",", "\t"),
        "\ufeff" + SHEET.replace(",", ";").replace("\n", "\r\n"),
        "Run 12, March\n\n" + SHEET.replace("\n", "\n,,,,\n"),
        SHEET.replace("sample,fastq_1,fastq_2,lane,group", "Sample ID,FASTQ 1,Fastq-2,Lane,GROUP").replace(",", " , "),
        SHEET.replace(",,", ",NA,") + "#s9,gone.fq,,1,z\n",
        '"sample" "fastq_1" "fastq_2" "lane" "group"\n'
        '"1" s1 a1.fq a2.fq 1 x\n"2" s1 b1.fq b2.fq 2 x\n"3" 007 c.fq NA 1 y\n',
    ],
)
def test_rows_are_lanes_and_other_columns_are_meta_however_the_sheet_was_saved(saved):
    cohort = load(saved)
    assert cohort.ids == ["s1", "007"]
    whole, single = cohort
    assert [(lane.r2, lane.meta["lane"]) for lane in whole.lanes] == [
        (Path(f"run/{n}2.fq").absolute(), lane) for n, lane in ("a1", "b2")
    ]
    assert (whole.paired, whole.meta["group"], "lane" in whole.meta) == (True, "x", False)
    assert (single.paired, single.path.name, single.lanes) == (False, "c.fq", (single,))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("s1,a1.fq,a2.fq,1,x", "row 5, column `fastq_1`: a duplicate of row 2"),
        ("s2,a1.fq,gone.fq,1,x", "row 5, column `fastq_2`: cannot read run/gone.fq: there is no such file"),
        ("s2,,a2.fq,1,x", "row 5, column `fastq_1`: the cell is empty"),
        (",a1.fq,a2.fq,1,x", "row 5, column `sample`: the cell is empty"),
        ("#N/A,a1.fq,a2.fq,1,x", "row 5, column `sample`: #N/A is a spreadsheet's failed formula"),
        ("007,a1.fq,a2.fq,1,x", "row 5, column `fastq_2`: the cell is not empty, but an earlier row is single-end"),
        ("s2,sheet.csv,,1,x", "row 5, column `fastq_1`: cannot read"),
        ("s2,s3://bucket/a.fq,,1,x", "s3://bucket/a.fq: it is not a local file"),
        ("s2,a1.fq,a2.fq,1,x,more,cells", "row 5: it has 7 cells"),
    ],
)
def test_a_bad_row_is_named_with_its_column(row, message):
    with pytest.raises(lg.InputError) as refused:
        load(SHEET + row)
    assert str(refused.value).startswith("run/sheet.csv, row 5")
    assert message in str(refused.value)


def test_an_accent_is_the_same_in_one_character_or_two():
    cohort = load("sample,fastq_1,donor\nZo\xeb,a1.fq,Ren\xe9\nZoe\u0308,b1.fq,Rene\u0301\n")
    assert cohort.ids == ["Zo\xeb"] and len(cohort[0].lanes) == 2


def test_every_bad_row_is_named_at_once():
    with pytest.raises(lg.InputError, match=r"(?s)row 5.*row 6"):
        load(SHEET + "s2,x.fq\ns3,y.fq\n")


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("name,file\na,c.fq\n", "This one has `name`, `file`"),
        ("sample,fastq_1\n", "no samples"),
        ("sample,fastq_1,a,A\n", "two columns named `a`"),
    ],
)
def test_a_bad_header_is_refused(saved, message):
    with pytest.raises(lg.InputError, match=message):
        load(saved)


def test_one_file_for_two_samples_is_noted():
    assert notes(gather(load(SHEET + "s2,c.fq,,1,y"))) == ["run/c.fq is listed for 007 and s2"]


def test_alignments_take_the_sheets_names_unless_two_are_swapped():
    bam("a.bam", HG19, sample="patient_a"), bam("b.bam", HG19, sample="b")
    cohort = lg.sample_sheet(text("s.csv", "sample,bam,bai\na,a.bam,a.bai\nb,b.bam,b.bai\n"))
    assert [(each.kind, each.sample) for each in cohort] == [("Alignment", "a"), ("Alignment", "b")]
    with pytest.raises(
        lg.InputError, match=r"row 2, column `bam`: b\.bam is listed for a, and its header says that it is b"
    ):
        lg.sample_sheet(text("s.csv", "sample,bam\na,b.bam\nb,a.bam\n"))


def test_a_step_that_is_given_a_whole_sample_sees_its_lanes_joined():
    cohort = load(SHEET)
    (step,) = lg.Pipeline(gather([cohort["s1"]])).run().steps
    assert step.output.read_text() == "".join(Path(f"run/{name}.fq").read_text() for name in ("a1", "b1", "a2", "b2"))


def test_in_a_large_cohort_a_wrong_file_and_a_wrong_mate_are_still_found():
    rows = [f"s{n},{fastq(f'{n}_1.fq', f'r{n}')},{fastq(f'{n}_2.fq', f'r{n + (n == 250)}')}" for n in range(300)]
    sheet = text("s.csv", "\n".join(["sample,fastq_1,fastq_2", *rows]))
    (problem,) = lg.Pipeline([gather([reads]) for reads in lg.sample_sheet(sheet)]).errors()
    assert (problem.sample, problem.title) == ("s250", "mates out of step")
    text("299_2.fq", ">a\nACGT\n")
    with pytest.raises(lg.InputError, match="row 301, column `fastq_2`"):
        lg.sample_sheet(sheet)


@pytest.mark.parametrize("column", ["patient", "Subject ID", "status", "replicate"])
def test_rows_of_different_origin_are_not_pooled_as_lanes(column):
    sheet = f"sample,fastq_1,{column}\nn,a1.fq,1\nn,a2.fq,\nn,b1.fq,1\n"
    assert len(load(sheet)["n"].lanes) == 3
    with pytest.raises(lg.LigaseError, match=f"row 5, column `sample`: n has `{column}` 2 here and 1 in row 2"):
        load(sheet + "n,c.fq,2\n")


def test_a_file_is_a_duplicate_under_any_spelling_of_its_path():
    Path("link.fq").symlink_to("run/c.fq")
    for spelling in ("../link.fq", Path("run/c.fq").absolute()):
        with pytest.raises(lg.LigaseError, match="a duplicate of row 2"):
            load(f"sample,fastq_1\ns,c.fq\ns,{spelling}\n")


def test_a_url_is_quoted_as_it_was_written():
    with pytest.raises(lg.LigaseError, match=r"cannot read s3://bucket/a\.fq: it is not a local file"):
        load("sample,fastq_1\ns,s3://bucket/a.fq\n")
