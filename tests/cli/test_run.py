import contextlib
import os
import pty

import pytest

from tests.projects import project  # noqa: F401

# ruff: noqa: F811


def test_a_run_says_what_it_did_from_any_folder(project, ligase):
    project.cohort()
    done = ligase("run", "project/pipeline.py", "--results", "out", "--set", "tail=!")
    assert done.stdout.endswith("ran     `gather`\n\n7 steps: 7 ran. Results are in out/.\n")
    assert "ran     `lower` for b" in done.stderr
    assert (project / "../out/lower/a").read_text() == "aaaa\n!"
    assert "run     `lower` for a, b, c: `tail` '!' to ''" in ligase("run", "-n", "project").stdout
    assert "7 steps: 1 ran, 6 from cache" in ligase("run", "project", "--force=gather", "--set", "tail=!").stdout
    assert "7 steps: 7 ran" in ligase("run", "--force", "project").stdout


def test_json_is_all_that_is_printed(project):
    project.python("print('noise'); out.write_text('x')", above="print('noise')")
    [step] = project.json("run")["steps"]
    assert (step["step"], step["sample"], step["outcome"], step["notes"]) == ("work", None, "ran", [])
    assert os.path.isfile(step["output"]) and len(step["key"]) == len(step["canonical"]) == 64


def test_a_failure_shows_the_part_the_command_and_the_log(project, ligase):
    project.shell("seq 100 >&2; cat {x} | sort --no-such > {out}")
    failed = ligase("run", "project")
    assert failed.returncode == 1
    for text in ("`sort --no-such", "command  seq 100 >&2; cat x/x.txt |", " 100\n", "unrecognized option"):
        assert text in failed.stderr
    assert " 50\n" not in failed.stderr
    log = ligase("log", "work", "project").stdout
    assert log.startswith("`work` failed") and "\n50\n" in log and "MiB at the peak" in log


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["run"], "there is no pipeline.py"),
        (["run", "project", "--set", "tial=x"], "no such parameter. It reads tail"),
        (["run", "project", "--jobs", "0"], "--jobs takes a number"),
        (["run", "--force", "lower"], "--force=lower"),
        (["run", "project", "--cache", "project/pipeline.py"], "cannot keep a cache"),
        (["log", "lower", "project", "--sample", "z"], "It has a, b, c"),
    ],
)
def test_a_wrong_call_is_explained(project, ligase, args, said):
    project.cohort()
    refused = ligase(*args)
    assert (refused.returncode, said in refused.stderr) == (2, True), refused.stderr


def test_a_quick_edit_of_a_module_is_not_hidden_by_its_bytecode(project, ligase):
    project.python("out.write_text(helper.WORD)", above="import helper")
    for word in ("one", "two"):
        os.utime(project.write("helper.py", f"WORD = {word!r}"), (1e9, 1e9))
        ligase("run", "project", env={**os.environ, "PYTHONDONTWRITEBYTECODE": ""})
        assert project.result() == word


def test_a_terminal_shows_what_is_running(project):
    ours, theirs = pty.openpty()
    process = project.shell("sleep 1; cat {x} > {out}").start("run", stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", 0) as terminal:
        while block := terminal.read(4096):
            shown += block
    assert process.wait(30) == 0
    assert b"`work`" in shown


def test_the_graph_has_a_box_a_step(project, ligase):
    project.cohort()
    assert ligase("graph", "project").stdout.splitlines() == [
        "flowchart TD",
        '    n0(["Reads (3)"])',
        '    n1["bases (3)"]',
        '    n2[["lower (3)"]]',
        '    n3[["gather"]]',
        '    n0 -->|"reads"| n1',
        '    n1 -->|"text"| n2',
        '    n2 -->|"parts"| n3',
    ]
    assert len(project.json("graph", "--nodes")["nodes"]) == 10
