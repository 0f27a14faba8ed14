import json
import shutil

import pytest

import ligase as lg
from ligase.writeup.binding import states_version

PIPELINE = r"""
    @lg.step(tool="perl")
    def score(reads: Reads, least: float = 0.01) -> lg.Table:
        return lg.sh(r"printf 'gene\tf1\nRT\t0.35\nPR\tNA\n' > {{out}}")

    @lg.step
    def gather(parts: list[lg.Table]) -> File:
        return lg.sh("cat {{parts}} > {{out}}")

    pipe = lg.Pipeline([gather([score(reads) for reads in lg.samples("reads/*.fastq")])], claims=[{}])
"""
CLAIMS = {
    "step='score'": ("bound", "Canonical digests: a "),
    "step='score', sample='b', parameter='least', value=1e-2": ("bound", "for b, where least = 0.01 as this claim"),
    "step='score', tool='perl', value='5'": ("bound", "ran with perl 5."),
    "step='score', at=lg.cell('f1', 0), value=0.3, tolerance=0.05": ("verified", "holds 0.35"),
    "step='score', at=lg.cell('f1', {'gene': 'RT'}), value=0.35, tolerance=0": ("verified", "row with gene RT"),
    "step='score', parameter='least', value=0.02": ("contradicted", "least = 0.02, and `score` ran with least = 0.01"),
    "step='score', tool='perl', value='4.1'": ("contradicted", "states perl 4.1, and `score` ran with perl 5."),
    "step='score', at=lg.cell('f1', 0), value=0.3, tolerance=0.049": ("contradicted", "states 0.3 to within 0.049"),
    "step='scores'": ("unbacked", "The steps are `score` and `gather`. Did you mean `score`?"),
    "step='score', sample='z'": ("unbacked", "It ran on a and b."),
    "step='gather', sample='a'": ("unbacked", "Drop sample="),
    "step='score', parameter='most', value=1": ("unbacked", "It has `least`."),
    "step='score', tool='bwa', value='1'": ("unbacked", "It has `perl`."),
    "step='score', at=lg.cell('f2', 0), value=1, tolerance=0": ("unbacked", "It has `gene` and `f1`."),
    "step='score', at=lg.cell('f1', 2), value=1, tolerance=0": ("unbacked", "It has 2 rows"),
    "step='score', at=lg.cell('f1', 1), value=1, tolerance=0": ("unbacked", "holds 'NA', which is not a number"),
    "step='score', at=lg.cell('f1', {'gene': 'IN'}), value=1, tolerance=0": ("unbacked", "It has RT and PR."),
}


@pytest.fixture
def claiming(project, needs):
    needs("perl")
    project.reads(a="AC", b="GT")
    return lambda *claims: project.pipeline(PIPELINE.format(", ".join(f"lg.Claim('It', {each})" for each in claims)))


def test_each_claim_gets_its_verdict_and_none_is_in_a_key(claiming):
    claiming().run()
    methods = claiming(*CLAIMS).load().methods()
    assert not methods.report.ran and not methods.accounted_for
    for check, (verdict, words) in zip(methods.claims, CLAIMS.values(), strict=True):
        assert check.verdict == verdict and words in check.sentence, check.sentence


def test_a_claim_quotes_the_digest_and_the_day_of_the_run_that_did_the_work(claiming):
    project = claiming("step='gather'")
    step = project.run().steps[-1]
    project.sql("update produced set started = '2020-10-30T01:00:00Z'")
    [check] = project.load().methods().claims
    assert f"canonical {step.canonical[:12]}, recorded 30 October 2020" in check.sentence
    assert check.bound[0].key == step.key and step.key[:8] not in check.sentence


def test_a_deleted_output_or_record_backs_nothing(claiming):
    project = claiming("step='score', at=lg.cell('f1', 0), value=0.35, tolerance=0")
    shutil.rmtree(project.run().steps[0].output.parent)
    assert "has been deleted" in project.load().methods().claims[0].sentence
    (project / ".ligase/provenance.sqlite").unlink()
    assert "no record" in project.load().methods().claims[0].sentence


def test_drift_in_a_parameter_a_version_or_a_cell_exits_1_with_both_values(claiming, ligase):
    claims = list(CLAIMS)
    done = ligase("methods", "--json", cwd=claiming(*claims[:5]).folder)
    assert done.returncode == 0 and json.loads(done.stdout)["accounted_for"]
    for claim, values in zip(claims[5:8], [("0.02", "0.01"), ("4.1", "perl 5."), ("0.3 ", "0.35")], strict=True):
        done = ligase("methods", cwd=claiming(claim).folder)
        said = " ".join(done.stdout.partition("contradicted")[2].split())
        assert done.returncode == 1 and all(value in said for value in values)


@pytest.mark.parametrize(
    ("stated", "recorded", "agrees"),
    [
        ("2.4", "2.41", False),
        ("2.31", "2.31-r1302", True),
        ("v2.31", "2.31-r1302", True),
        ("2.31-r13", "2.31-r1302", False),
        ("3.11", "Python 3.11.7", True),
        ("tool 1.2", "1.2.3 (htslib 1.9)", True),
        ("1.9", "1.2.3 (htslib 1.9)", False),
        ("0.7", "[main] unrecognized command", False),
        ("unknown", "unknown version, content ab12", False),
        ("12", "unknown version, content ab12", False),
        ("", "1", False),
    ],
)
def test_a_version_matches_at_a_components_end(stated, recorded, agrees):
    assert states_version(stated, "tool", recorded) == agrees


@pytest.mark.parametrize(
    "options",
    [
        {"value": 1},
        {"parameter": "p"},
        {"tool": "t", "value": 1.10},
        {"parameter": "p", "tool": "t", "value": "1"},
        {"tolerance": 0},
        {"at": lg.cell("c", 0), "value": 1},
        {"at": lg.cell("c", 0), "value": float("nan"), "tolerance": 1},
        {"at": lg.cell("c", 0), "value": 1, "tolerance": -1},
    ],
)
def test_a_claim_that_nothing_could_check_is_refused(options):
    with pytest.raises(lg.UsageError, match="cannot be checked"):
        lg.Claim("It", "step", **options)


def test_a_version_that_is_not_known_neither_backs_nor_contradicts_a_claim(project, monkeypatch):
    project.write("bin/tally", "#!/bin/sh\necho counted\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(project / "bin"), prepend=":")
    project.pipeline("""
        @lg.step(tool="tally")
        def count() -> File:
            return lg.sh("tally > {out}")
        claims = [lg.Claim("It", step="count", tool="tally", value=value) for value in ("unknown", "1.2")]
        pipe = lg.Pipeline([count()], claims=claims)
    """)
    methods = project.load().methods()
    assert [claim.verdict for claim in methods.claims] == ["unbacked", "unbacked"]
    assert "using tally (version unknown, checksum " in methods.groups[0].sentence


def test_a_list_states_a_tuple_of_the_same_values(project):
    project.pipeline("""
        @lg.step
        def sizes(k: tuple = (21, 33)) -> File:
            return lg.sh("echo {k} > {out}")
        claims = [lg.Claim("It", step="sizes", parameter="k", value=value) for value in ([21, 33], [33, 21])]
        pipe = lg.Pipeline([sizes()], claims=claims)
    """)
    assert [claim.verdict for claim in project.load().methods().claims] == ["bound", "contradicted"]


def test_a_claim_on_a_cohort_quotes_each_samples_digest(project):
    project.cohort().edit("pipeline.py", "gather(parts)])", "gather(parts)], claims=[lg.Claim('It', 'bases')])")
    methods = project.load().methods()
    quoted = ", ".join(f"{run.sample} {run.canonical[:12]}" for run in methods.report.steps if run.step == "bases")
    assert methods.claims[0].sentence.endswith(f"Canonical digests: {quoted}.")


def test_a_claim_that_does_not_hold_stops_neither_a_check_nor_a_run(claiming):
    pipe = claiming("step='scores'", "step='score', parameter='least', value=0.02").load()
    assert pipe.errors() == [] and pipe.run().ok


def test_a_claim_is_held_to_a_parameter_that_the_write_up_masks(project):
    source = """
        @lg.step
        def cut(split_token: str) -> File:
            return lg.sh("echo {split_token} > {out}")

        values = ("<|endoftext|>", "<|another|>")
        pipe = lg.Pipeline(
            cut(values[0]), claims=[lg.Claim("It", step="cut", parameter="split_token", value=each) for each in values]
        )
    """
    claims = project.pipeline(source).load().methods().claims
    assert [(each.verdict, each.bound[0].found) for each in claims] == [
        ("bound", "{split_token}"),
        ("contradicted", "{split_token}"),
    ]
