"""`steps.resistance` in a pipeline: its frame, its key and its notes."""

import pytest

import ligase as lg
from ligase.hivdb.genes import hxb2
from tests.hivdb import making

INPUTS = 'lg.variants("s.vcf"), lg.reference(lg.hivdb.HXB2), lg.alignment("s.bam")'


@pytest.mark.parametrize(
    ("bases", "frame", "says"),
    [
        (hxb2(), None, None),
        (hxb2()[:5096], "HXB2", None),
        (hxb2()[:5096], None, 'load it with frame="K03455"'),
        (hxb2()[2084:5096], ("K03455", 2085), "put 2084 Ns before"),
        (hxb2(), "NC_001802", "is numbered along NC_001802"),
    ],
    ids=range(5),
)
def test_a_step_that_makes_a_report_needs_hxb2s_frame(project, bases, frame, says):
    @lg.step
    def own(ref: lg.Reference) -> lg.ResistanceReport:
        return lg.sh("cat {ref} > {out}")

    errors = lg.Pipeline([own(lg.reference(project.write("ref.fa", f">x\n{bases}\n"), frame=frame))]).errors()
    assert [says in " ".join(str(each).split()) for each in errors] == [True] * bool(says)


@pytest.fixture
def sample(project):
    making.vcf(project / "s.vcf", making.site(184, 0, "G"))
    making.bam(project / "s.bam", making.whole_rt(100, at184="GTG"))
    return project


@pytest.mark.parametrize(
    "pipeline",
    [
        f'pipe = lg.Pipeline([lg.steps.resistance({INPUTS}, algorithm="rules.xml")])',
        f'pipe = lg.Pipeline([lg.steps.resistance({INPUTS}, algorithm=Path("rules.xml"))])',
        f"""
        @lg.step(tool="hivdb")
        def resistance(calls: Variants, ref: Reference, aln: Alignment) -> lg.ResistanceReport:
            return lg.hivdb.interpret(calls, ref, coverage=aln, algorithm=os.path.join(OUTSIDE, "rules" + "." + "xml"))
        OUTSIDE = os.path.dirname(os.getcwd())
        pipe = lg.Pipeline([resistance({INPUTS})])
        """,
    ],
    ids=["text", "path", "computed and outside the project"],
)
def test_rules_are_keyed_by_content_and_notes_outlive_the_cache(sample, hiv, pipeline):
    def run(xml):
        for name in ("rules.xml", "../rules.xml"):
            sample.write(name, xml)
        (step,) = sample.pipeline(pipeline).run().steps
        assert [note.code for note in step.notes] == ["hiv-not-assessed"], step.error
        return step.outcome, making.rows(step.output)["3TC"]["score"]

    xml = (hiv / "algorithms/HIVDB_9.8.xml").read_text()
    assert [run(xml), run(xml)] == [("ran", "60"), ("cached", "60")]
    assert run(xml.replace("184V => 60", "184V => 65")) == ("ran", "65")


def test_a_stored_report_hashes_as_its_step_says(sample):
    (step,) = sample.pipeline(f"pipe = lg.Pipeline([lg.steps.resistance({INPUTS})])").run().steps
    found = lg.hash(sample / "results/resistance.tsv")
    assert (found.kind, found.canonical) == ("ResistanceReport", step.canonical)


def test_a_wrong_threshold_is_refused_before_anything_runs(sample):
    with pytest.raises(
        lg.LigaseError, match=r"\(pipeline\.py:\d+\): mixture= takes a share .* such as 0\.15 for 15%, not 15"
    ):
        sample.pipeline(f"pipe = lg.Pipeline([lg.steps.resistance({INPUTS}, mixture=15)])").load().check()


def test_the_tools_version_has_the_rules_digest_and_the_engines_build_and_a_note_is_no_column(sample):
    (step,) = sample.pipeline(f"pipe = lg.Pipeline([lg.steps.resistance({INPUTS})])").run().steps
    [(version,)] = sample.sql("select version from produced_tools where tool = 'hivdb'")
    assert version == f"10.1 (rules {lg.hivdb.load().digest[:16]}, read by ligase {lg.build()})"
    assert step.notes and list(making.rows(step.output)["3TC"]) == [
        *("drug", "gene", "class", "status", "score", "level", "interpretation"),
        *("lowest", "highest", "mutations", "unread"),
    ]
