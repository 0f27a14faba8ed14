import multiprocessing
import os
import time
from importlib.metadata import version

import pytest


def test_it_runs_in_a_child_with_state_that_cannot_be_pickled(project):
    above = """
        import functools, threading
        lock, calls = threading.Lock(), []
        @functools.cache
        def helper(): return "helped"
    """
    project.python("with lock: out.write_text(f'{helper()} {x.path} {x.path.read_text()}{os.getpid()}')", above=above)
    assert project.run().ok
    text, pid = project.result().splitlines()
    assert text == "helped x/x.txt input"
    assert int(pid) != os.getpid()


def test_calls_run_side_by_side_and_share_no_state(project, tmp_path):
    report = project.pipeline(f"""
        import time
        seen = []
        @lg.step(timeout=20)
        def work(n: int, pick: object) -> File:
            def write(out):
                seen.append(n)
                os.mkdir(f"{tmp_path}/meet{{n}}")
                while not os.path.exists(f"{tmp_path}/meet{{n ^ 1}}"):
                    time.sleep(0.01)
                out.write_text(f"{{seen}} {{pick()}}")
            return lg.write(write)
        pipe = lg.Pipeline([work(n, lambda n=n: 10 * n) for n in range(4)])
    """).run(2)
    assert [step.output.read_text() for step in report.ran] == ["[0] 0", "[1] 10", "[2] 20", "[3] 30"]


def test_an_exception_shows_the_users_frames_alone(project):
    [failure] = project.python("print('so far'); {}['missing']").run().failures
    assert failure.error == "it raised KeyError: 'missing'"
    printed = failure.log.read_text()
    assert printed.startswith("so far\nTraceback")
    assert printed.count("File ") == printed.count("pipeline.py") == 1


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("os.kill(os.getpid(), 9)", "killed by SIGKILL"),
        ("out.write_text('x'); os._exit(0)", "exited early"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("return out.write_text('x')", "returned 1."),
        ("out.write_text('x'); return [('made-up', 'v')]", "unknown code 'made-up'"),
        ("import time; time.sleep(60)", "timeout"),
    ],
)
def test_a_function_that_ends_badly_fails_its_step(project, body, said):
    assert said in project.python(body, "timeout=0.5" if said == "timeout" else "").error()


def test_notes_are_shown_again_on_a_cache_hit(project):
    project.python("out.write_text('x'); return [('empty-input', 'a.txt')]")
    for _ in range(2):
        assert project.run().steps[0].notes == (("empty-input", "a.txt"),)
    assert project.sql("select code, value from produced_notes") == [("empty-input", "a.txt")]


@pytest.mark.parametrize(
    "body",
    [
        "out.write_text(open(name).read())",
        "out.write_text(open(os.path.join(os.getcwd().split('/.ligase')[0], name)).read())",
        "try: open(name)\nexcept OSError: out.write_text('default')",
    ],
)
def test_a_project_file_that_the_key_does_not_cover_is_out_of_reach(project, body):
    project.write("table.txt", "kept")
    assert "uses='table.txt'" in project.python("name = 'txt.elbat'[::-1]\n" + body).error()


def test_uses_brings_it_within_reach_and_into_the_key(project):
    project.python("out.write_text(open('txt.elbat'[::-1]).read())", "uses='table.txt'")
    for text in ("one", "two"):
        project.write("table.txt", text)
        project.run()
        assert project.result() == text


def test_temporary_files_late_imports_and_open_files_work(project):
    project.python("""
        import csv, tempfile, threading
        with tempfile.TemporaryDirectory() as folder:
            assert folder.startswith(os.environ["TMPDIR"])
        held = [open(out, "w")]
        held.append(held)
        threading.Timer(0.05, held[0].write, ["late"]).start()
    """).run()
    assert project.result() == "late"


def test_the_packages_that_it_uses_are_recorded(project):
    project.python("import blake3; out.write_text(blake3.blake3().hexdigest())").run()
    assert ("blake3", version("blake3"), 0) in project.sql("select tool, version, declared from produced_tools")


def test_a_function_may_end_as_a_script_does(project):
    assert project.python("out.write_text('done'); sys.exit(0)", above="import sys").run().ok
    assert "SystemExit: 3" in project.python("out.write_text('done'); sys.exit(3)", above="import sys").error()


def test_a_step_forks_its_own_processes_and_ends_them_but_not_the_engines(project):
    body = "mp.kept = mp.Manager(); out.write_text(mp.get_start_method())"
    usual = multiprocessing.get_start_method(allow_none=True)
    bystander = multiprocessing.get_context("fork").Process(target=time.sleep, args=(60,), daemon=True)
    bystander.start()
    multiprocessing.set_start_method("spawn", force=True)
    try:
        assert project.python(body, "timeout=20", above="import multiprocessing as mp").run().ok
        assert (project.result(), bystander.is_alive()) == ("fork", True)
    finally:
        multiprocessing.set_start_method(usual, force=True)
        bystander.kill()
        bystander.join()
