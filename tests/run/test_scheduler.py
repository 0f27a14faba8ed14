import itertools
from types import SimpleNamespace

import pytest

import ligase as lg
from tests.projects import names

ALL = {"gather": "aaaa\ncccc\ngggg\n", "lower/a": "aaaa\n", "lower/b": "cccc\n", "lower/c": "gggg\n"}


def test_a_second_run_runs_nothing_and_hashes_nothing(project):
    first = project.cohort().run()
    assert (len(first.ran), first.hashed, project.results()) == (7, 3, ALL)
    second = project.run()
    assert (second.ran, len(second.cached), second.hashed, second.canonicalised) == ([], 7, 0, 0)
    assert [(s.key, s.canonical, s.output) for s in second.steps] == [
        (s.key, s.canonical, s.output) for s in first.steps
    ]


def test_a_touched_input_is_hashed_but_not_parsed_and_reruns_nothing(project):
    project.cohort().run()
    (project / "reads/a.fastq").touch()
    report = project.run()
    assert (report.ran, report.hashed, report.canonicalised) == ([], 1, 0)


def test_a_rerun_that_gives_the_same_stops_there(project):
    project.cohort().run()
    project.edit("reads/a.fastq", "IIII", "JJJJ")
    assert names(project.run().ran) == ["bases:a"]


def test_a_failure_stops_its_own_branch_and_is_not_cached(project):
    project.cohort().edit("pipeline.py", "sed -n 2p {reads}", "sed -n 2p {reads} | grep -v CCCC")
    report = project.run()
    assert names(report.failures) == ["bases:b"]
    assert names(report.ran) == ["bases:a", "bases:c", "lower:a", "lower:c"]
    assert (report.skipped, report.ok, sorted(project.results())) == (2, False, ["lower/a", "lower/c"])
    again = project.run()
    assert (names(again.failures), again.ran, len(project.sql("select * from produced"))) == (["bases:b"], [], 4)


def test_a_list_of_optional_items_goes_on_without_the_failed_and_names_them(project):
    project.cohort().edit("pipeline.py", "sed -n 2p {reads}", "sed -n 2p {reads} | grep -v CCCC")
    project.edit("pipeline.py", "list[File]", "list[File | None]")
    assert project.run().steps[-1].without == ("b",)
    assert project.result("gather") == "aaaa\ngggg\n"
    assert project.sql("select item, sample from produced_inputs where content is null") == [(1, "b")]
    project.reads(b="TTTT").run()
    assert project.result("gather") == "aaaa\ntttt\ngggg\n"


@pytest.mark.parametrize("ending", ["cat {x} > {out}", "false > {out}"])
def test_two_nodes_with_one_key_run_once(project, tmp_path, ending):
    project.write("1.txt", "same"), project.write("2.txt", "same")
    report = project.pipeline(f"""
        @lg.step
        def work(x: File) -> File:
            return lg.sh("echo ran >> {tmp_path}/count; {ending}")
        pipe = lg.Pipeline([work(lg.file("1.txt")), work(lg.file("2.txt"))])
    """).run()
    assert (tmp_path / "count").read_text() == "ran\n"
    assert [step.outcome for step in report.steps] == (
        ["failed"] * 2 if ending == "false > {out}" else ["ran", "cached"]
    )


def most_at_once(report):
    """Each output has the times at which its step began and ended."""
    spans = [step.output.read_text().split() for step in report.ran]
    changes = sorted(change for began, ended, _ in spans for change in ((float(began), 1), (float(ended), -1)))
    return max(itertools.accumulate(by for _, by in changes))


@pytest.mark.parametrize(
    ("options", "parameters", "budget", "most"),
    [
        ("", "", {"jobs": 1}, 1),
        ("", "threads: int = 2", {"jobs": 4}, 2),
        ("", "cpus: lg.Cores = 8", {"jobs": 4}, 1),
        ("memory='3G'", "", {"jobs": 4, "memory": "7G"}, 2),
        ("memory='9G'", "", {"jobs": 4, "memory": "7G"}, 1),
    ],
)
def test_steps_keep_within_the_budgets(project, tmp_path, options, parameters, budget, most):
    """The steps are held until the scheduler has nothing more to start, and all that it has started have begun."""

    def release(status):
        if len(list(tmp_path.glob("*.began"))) == len(status.running) >= most:
            (tmp_path / "go").touch()

    held = f"touch {tmp_path}/$(echo {{n}}).began; until [ -e {tmp_path}/$(echo go) ]; do sleep 0.01; done"
    report = project.pipeline(f"""
        @lg.step(timeout=30, {options})
        def work(n: int, {parameters}) -> File:
            return lg.sh("(echo $EPOCHREALTIME; {held}; echo $EPOCHREALTIME {{n}}) > {{out}}")
        pipe = lg.Pipeline([work(n) for n in range(5)])
    """).run(**budget, progress=SimpleNamespace(status=release, event=lambda *told: None))
    assert (len(report.ran), most_at_once(report)) == (5, most)


def test_cores_are_capped_at_jobs_and_not_keyed(project):
    project.pipeline("""
        @lg.step
        def work(cpus: lg.Cores = 8) -> File:
            return lg.sh("echo {cpus} > {out}")
        pipe = lg.Pipeline([work()])
    """)
    project.run(3)
    assert (project.run(1).ran, project.result()) == ([], "3\n")


def test_quick_steps_keep_within_the_budget_and_are_not_held_up_by_a_slow_one(project, tmp_path):
    done = f"{tmp_path}/$(echo done)"
    work = f"echo >> {done}; until [ {{n}} != 20 ] || [ $(wc -l < {done}) = 60 ]; do sleep 0.01; done"
    report = project.pipeline(f"""
        @lg.step(timeout=30)
        def work(n: int) -> File:
            return lg.sh("(echo $EPOCHREALTIME; {work}; echo $EPOCHREALTIME {{n}}) > {{out}}")
        pipe = lg.Pipeline([work(n) for n in range(60)])
    """).run(2)
    assert (len(report.ran), most_at_once(report)) == (60, 2)


def test_retries_run_a_step_again_in_a_clean_folder(project, tmp_path):
    flaky = f"[ ! -e mess ]; touch mess; echo >> {tmp_path}/n; [ $(cat {tmp_path}/n | wc -l) = 3 ]; echo ok > {{out}}"
    assert "tried 2 times" in project.shell(flaky, "retries=1").error()
    (tmp_path / "n").unlink()
    assert project.shell(flaky, "retries=5").run().ok
    assert project.sql("select attempts from produced") == [(3,)]


def test_force_reruns_one_step_or_all(project):
    project.cohort().run()
    assert names(project.run(force="lower").ran) == ["lower:a", "lower:b", "lower:c"]
    assert len(project.run(force=True).ran) == 7
    with pytest.raises(lg.UsageError, match="Did you mean `lower`"):
        project.run(force="lowr")


def test_until_and_samples_choose_part_of_a_pipeline(project):
    project.cohort()
    assert names(project.run(until="bases", samples="b").steps) == ["bases:b"]
    report = project.run(samples=["a", "b"])
    assert (names(report.ran), report.hashed) == (["bases:a", "lower:a", "lower:b"], 1)
    with pytest.raises(lg.UsageError, match=r"no sample 'd'\. Its samples are a, b, c"):
        project.run(samples="d")


def test_a_deleted_intermediate_is_rebuilt_only_when_it_is_needed(project):
    for step in project.cohort().run().steps:
        if step.step == "bases":
            step.output.unlink()
    report = project.run()
    assert (report.ran, report.steps[0].output) == ([], None)
    assert names(project.run(params={"tail": "!"}, samples="a").ran) == ["bases:a", "lower:a"]


def test_a_rebuilt_output_that_differs_has_its_dependants_keyed_afresh(project):
    project.pipeline("""
        @lg.step
        def draw() -> File:
            return lg.sh("date +%s%N > {out}")
        @lg.step
        def copy(x: File, tag: str) -> File:
            return lg.sh("cat {x} > {out} # {tag}")
        @lg.step
        def both(a: File, b: File) -> File:
            return lg.sh("cat {a} {b} | uniq | wc -l > {out}")
        pipe = lg.Pipeline([both(copy(draw(), "old"), copy(draw(), lg.param("tag", "1")))])
    """).run().steps[0].output.unlink()
    assert len(project.run(params={"tag": 2}).ran) == 4
    assert project.result("both") == "1\n"


def test_an_output_that_is_not_its_kind_fails_and_is_not_cached(project):
    assert "wrong kind of output" in project.shell("cat {x} > {out}", returns="Variants").error()
    assert project.sql("select * from produced") == []


def test_what_a_step_really_wrote_is_checked_before_the_next_even_from_the_cache(project):
    project.pipeline(r"""
        @lg.step
        def make() -> lg.Intervals:
            return lg.sh(r"printf 'c\t9\t10\nc\t1\t2\n' > {out}")
        @lg.step
        def use(x: Annotated[lg.Intervals, lg.Requires(sort_order="coordinate")]) -> File:
            return lg.sh("cat {x} > {out}")
        pipe = lg.Pipeline([use(make())])
    """)
    for outcome in ("ran", "cached"):
        steps = project.run().steps
        assert [step.outcome for step in steps] == [outcome, "failed"]
        assert "sort" in steps[1].error


def test_a_large_input_is_hashed_beside_running_steps(project):
    project.cohort().write("reads/b.fastq", "@b\nCCCC\n+\nIIII\n" * 40_000)
    assert (project.run().hashed, project.results()) == (3, ALL)


def test_an_input_that_goes_missing_fails_only_its_own_branch(project):
    project.write("1.txt", "one"), project.write("2.txt", "two")
    pipe = project.pipeline("""
        @lg.step
        def work(x: File) -> File:
            return lg.sh("cat {x} > {out}")
        pipe = lg.Pipeline([work(lg.file("1.txt")), work(lg.file("2.txt"))])
    """).load()
    (project / "1.txt").unlink()
    report = pipe.run()
    assert [step.outcome for step in report.steps] == ["failed", "ran"]
    assert "1.txt: No such file" in report.failures[0].error


def test_a_long_chain_runs(project):
    project.pipeline("""
        @lg.step
        def more(x: File) -> File:
            return lg.sh("(cat {x}; echo) > {out}")
        x = lg.file("x.txt")
        for _ in range(50):
            x = more(x)
        pipe = lg.Pipeline([x])
    """).write("x.txt", "")
    assert project.run().steps[-1].output.read_text() == "\n" * 50
