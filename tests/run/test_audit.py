import shutil

import pytest

import ligase as lg

SEEDED = """
    @lg.step(stochastic=True, seed="seed")
    def work(x: File, seed: int = 7) -> lg.Table:
        return lg.sh({!r})
    pipe = lg.Pipeline([work(lg.file("x.txt"))])
"""


def test_a_step_that_repeats_is_deterministic_and_nothing_is_kept(project):
    report = project.cohort().load().audit("lower")
    assert report.verdict == "deterministic" and [call.label for call in report.calls] == ["a", "b", "c"]
    assert project.sql("select distinct step from produced") == [("bases",)]
    assert len(list(project.folder.glob(".ligase/objects/*/*"))) == 3
    ran = [step for step in project.run().ran if step.step == "lower"]
    assert len(ran) == 3 and f"canonical form              {ran[0].canonical[:12]}" in str(report)


def test_what_is_cached_is_not_run_through_again_but_an_edited_input_is(project):
    project.write("x.txt", "x")
    pipe = project.pipeline("""
        @lg.step
        def above(x: File) -> File:
            return lg.sh("cat {x} {x} > {out}")
        @lg.step
        def work(x: File) -> File:
            return lg.sh("cat {x} > {out}")
        pipe = lg.Pipeline([work(above(lg.file("x.txt")))])
    """).load()
    ran = project.run().ran[-1]
    assert pipe.audit("work").calls[0].canonical[0] == ran.canonical
    assert project.sql("select count(*) from runs") == [(1,)]
    project.write("x.txt", "y")
    assert pipe.audit("work").calls[0].canonical[0] == project.run().ran[-1].canonical != ran.canonical


def test_a_tool_that_signs_its_work_is_reproducible(project):
    command = r"printf '@SQ\tSN:c\tLN:9\n@PG\tID:x\tCL:%s\n' $(date +%s) > {out}"
    report = project.shell(command, returns="Alignment").load().audit("work")
    assert report.verdict == "reproducible" and "the bytes differ; what they mean does not" in str(report)
    assert f"canonical form              {report.calls[0].canonical[0][:12]}" in str(report)


def test_a_seeded_step_is_never_called_deterministic(project):
    project.write("x.txt", "x")
    report = project.pipeline(SEEDED.format("echo {seed} > {out}")).load().audit("work")
    assert report.verdict == "reproducible"
    assert "the same bytes both times" in str(report) and "because `seed` was held at 7" in str(report)


def test_a_seed_that_controls_nothing_is_called_out_with_what_differs(project, ligase):
    project.write("x.txt", "x")
    project.pipeline(SEEDED.format("(echo n; echo {seed}; date +%s) > {out}"))
    done = ligase("audit", "work", cwd=project.folder)
    assert done.returncode == 1 and "`work` is not reproducible" in done.stdout
    assert "`seed` was held at 7, so it is not what controls" in done.stdout
    assert "first run" in done.stdout and "line 3" in done.stdout


def test_the_worst_sample_decides_and_deleted_inputs_are_made_again(project):
    project.cohort().edit("pipeline.py", "printf %s {tail}", "if grep -q C {text}; then pwd; fi")
    project.run()
    shutil.rmtree(project / ".ligase/objects")
    report = project.load().audit("lower")
    assert [call.verdict for call in report.calls] == ["deterministic", "not reproducible", "deterministic"]
    assert report.verdict == "not reproducible"
    assert "canonical {:.12}, then {:.12}".format(*report.calls[1].canonical) in str(report)


def test_two_runs_that_agree_but_not_with_the_cache_are_not_reproducible(project):
    project.shell("cat {x} > {out}").run()
    first = project.load().audit("work")
    assert first.verdict == "deterministic" and first.calls[0].cached == first.calls[0].canonical[0]
    project.python("out.write_text(str(hash('x')))").json("run")  # in a process with another hash seed
    report = project.load().audit("work")
    assert report.verdict == "not reproducible" and "but the cache holds" in str(report)


def test_an_index_that_the_step_needs_is_built(project):
    project.write("ref.fa", ">c\nACGT\n")
    project.pipeline("""
        @lg.step
        def work(ref: Annotated[Reference, lg.Indexed]) -> File:
            return lg.sh("cat {ref}.fai > {out}")
        pipe = lg.Pipeline([work(lg.reference("ref.fa", organism="x"))])
    """)
    assert project.load().audit("work").verdict == "deterministic"


def test_a_failure_gives_no_verdict(project):
    with pytest.raises(lg.LigaseError, match=r"(?s)no verdict.*broken"):
        project.shell("echo broken; false > {out}").load().audit("work")
    project.cohort().edit("pipeline.py", "sed -n 2p", "false")
    with pytest.raises(lg.LigaseError, match="nothing was audited, because `bases` for a failed"):
        project.load().audit("lower")


def test_each_call_runs_twice_more_and_one_at_a_time(project, tmp_path):
    turn = f"(cd $(dirname {tmp_path}/none); mkdir busy; echo >> count; sleep 0.05; rmdir busy)"
    project.cohort().edit("pipeline.py", "sed -n 2p", f"{turn}; sed -n 2p")
    assert project.run(1).ok
    assert project.load().audit("bases", jobs=4).verdict == "deterministic"
    assert len((tmp_path / "count").read_text()) == 3 + 2 * 3
