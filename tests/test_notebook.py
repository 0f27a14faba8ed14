"""A pipeline that is kept while cells are run again and files are edited, and what is shown of it."""

import importlib
import itertools
import linecache
import sys
from textwrap import dedent
from types import ModuleType, SimpleNamespace

import pytest

import ligase as lg
from tests.manual import follow
from tests.projects import HEADER, project  # noqa: F401

SAY = """
    @lg.step
    def say(x: File, tail: str = "!") -> File:
        return lg.sh("echo old {tail} > {out}")
"""
WIRE = "said = say(lg.file('x.txt')); pipe = lg.Pipeline([said])"
SHOW = """
    @lg.step
    def show(x: lg.Dataset) -> File:
        return lg.sh("cat {x} > {out}")
"""


@pytest.fixture
def cell(project, monkeypatch):  # noqa: F811
    """Runs text as a notebook's cell, and returns the names that the cells share."""
    module, numbers = ModuleType("notebook"), itertools.count()
    monkeypatch.setitem(sys.modules, "notebook", module)
    project.write("x.txt", "input\n")

    def cell(text):
        name, text = f"<{project.folder} cell {next(numbers)}>", dedent(text)
        monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), vars(module))
        return module

    cell(HEADER)
    return cell


def shown(value):
    texts = []
    value._repr_pretty_(SimpleNamespace(text=texts.append), False)
    return "".join(texts)


@pytest.mark.parametrize(
    ("old", "new"),
    [("old", "new"), ('"!"', '"?"'), ("@lg.step", "@lg.step(retries=1)"), ("x: File", "x: Annotated[File, lg.Exact]")],
)
def test_a_call_of_a_step_that_has_been_defined_again_is_refused(cell, old, new):
    cell(SAY)
    names = cell(WIRE)
    cell(SAY.replace(old, new))
    for use in (names.pipe.run, names.pipe.plan, names.pipe.check, lg.Pipeline([names.said]).run):
        with pytest.raises(lg.UsageError, match="`say` has been defined again"):
            use()
    assert cell(WIRE).pipe.run().ok


def test_a_cell_may_be_run_again_with_only_a_comment_added(cell):
    cell(SAY)
    pipe = cell(WIRE).pipe
    cell("\n    # a comment" + SAY.replace("        return", "        # another\n        return"))
    assert pipe.run().ok


@pytest.mark.parametrize("cells", [[SAY, "first = say", WIRE, SAY.replace("old", "new")], [f"{SAY}    {WIRE}{SAY}"]])
def test_an_old_step_may_be_kept_on_purpose(cell, cells):
    *earlier, last = cells
    for text in earlier:
        cell(text)
    names = cell("new".join(last.rsplit("old", 1)))
    assert names.pipe.run().path(names.said).read_text() == "old !\n"


def test_a_step_from_before_a_reload_is_refused(cell, project, monkeypatch):  # noqa: F811
    monkeypatch.syspath_prepend(project.folder)
    project.pipeline(SAY, "reloaded.py")
    pipe = cell(f"from reloaded import say; {WIRE}").pipe
    project.edit("reloaded.py", "old", "newer")
    importlib.reload(sys.modules["reloaded"])
    del sys.modules["reloaded"]
    with pytest.raises(lg.UsageError, match="`say` has been defined again"):
        pipe.run()


def test_a_command_follows_the_values_and_the_helpers_that_it_is_made_from(cell):
    cell("WORD = 'a'\ndef word(): return WORD")
    cell(SAY.replace('"echo old', '"echo " + word() + "'))
    for change, expected in [(WIRE, "a"), ("WORD = 'b'", "b"), ("def word(): return WORD * 2", "bb")]:
        names = cell(change)
        assert names.pipe.run().path(names.said).read_text() == f"{expected} !\n"


def test_settings_may_be_made_again_between_two_calls_and_changed_before_both(cell):
    settings = "class Settings:\n  def word(self): return WORD\nsettings, WORD = Settings(), 'a'"
    cell(settings)
    cell(SAY.replace('"echo old', '"echo " + settings.word() + "'))
    cell(WIRE)
    cell(settings)
    both = "pipe = lg.Pipeline([said, say(lg.file('x.txt'), '?')])"
    assert cell(both).pipe.errors() == []
    cell("WORD = 'b'")
    with pytest.raises(lg.StepDefinitionError, match="`WORD`, which was 'a'"):
        cell(both).pipe.run()
    for text in (WIRE, "WORD = 'c'", WIRE, both):
        names = cell(text)
    assert names.pipe.run().path(names.said).read_text() == "c !\n"


@pytest.mark.parametrize(
    ("load", "before", "after"),
    [
        ("lg.table('in.txt')", "a,b\n1,2\n", "a,b\n1,3\n"),
        ("lg.entity_set('in.txt')", "gene\nTP53\n", "gene\nMYC\n"),
        ("lg.intervals('in.txt').split(2)[0]", "c\t0\t5\nc\t10\t15\n", "c\t0\t6\nc\t10\t15\n"),
        ("lg.sample_sheet('in.txt')[0]", "sample,fastq_1\ns,reads/a.fastq\n", "sample,fastq_1\ns,reads/b.fastq\n"),
    ],
)
def test_a_file_that_was_edited_after_its_loader_read_it_is_refused(cell, project, load, before, after):  # noqa: F811
    project.reads(a="AAAA", b="CCCC").write("in.txt", before)
    cell(SHOW)
    wire = f"pipe = lg.Pipeline([show({load})])"
    pipe = cell(wire).pipe
    first = pipe.run().steps[0].output.read_text()
    project.write("in.txt", before)
    assert pipe.run().cached
    project.write("in.txt", after)
    with pytest.raises(lg.UsageError, match=r"in\.txt has changed since it was loaded"):
        pipe.run()
    assert cell(wire).pipe.run().steps[0].output.read_text() != first


def test_loading_a_sheet_again_serves_the_rows_that_did_not_change(cell, project):  # noqa: F811
    project.reads(a="AAAA", b="CCCC").write("in.csv", "sample,fastq_1\na,reads/a.fastq\n")
    cell(SHOW)
    wire = "pipe = lg.Pipeline(lg.sample_sheet('in.csv').map(show))"
    cell(wire).pipe.run()
    project.edit("in.csv", "a.fastq\n", "a.fastq\nb,reads/b.fastq\n")
    assert [step.outcome for step in cell(wire).pipe.run().steps] == ["cached", "ran"]


def test_a_report_gives_the_file_of_any_output(project):  # noqa: F811
    pipe = project.cohort().load()
    names = sys.modules["pipeline"]
    for report in (pipe.run(), pipe.run()):
        assert report.path(names.parts[1]).read_text() == "cccc\n"
        assert report.path(lg.handle(names.parts[2]).node.inputs["text"]).read_text() == "GGGG\n"
    with pytest.raises(lg.UsageError, match="this run did not make"):
        report.path(names.gather(names.parts[:1]))
    with pytest.raises(lg.UsageError, match="not of 'lower'"):
        report.path("lower")


def test_a_failure_is_shown_with_its_cause(project):  # noqa: F811
    pipe = project.shell("echo no such index >&2; false > {out}").load()
    report = pipe.run()
    assert "printed  no such index" in shown(report)
    assert shown(report).endswith("1 step: 1 failed.")
    with pytest.raises(lg.LigaseError, match=r"(?s)has no file, because `work` failed.*no such index"):
        report.path(pipe.graph.outputs[0])


def test_a_cell_shows_the_steps_in_progress_until_the_run_ends(project, monkeypatch):  # noqa: F811
    texts = []

    def display(content, raw, display_id=None):
        texts.append(content["text/plain"])
        if "`work`" in texts[-1]:
            (project / "seen").touch()
        return SimpleNamespace(update=display)

    pipe = project.shell("until [ -e $SEEN/seen ]; do sleep 0.05; done; cat {x} > {out}").load()
    shell = SimpleNamespace(kernel=None, compile=None)
    ipython = SimpleNamespace(get_ipython=lambda: shell, display=SimpleNamespace(display=display))
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    monkeypatch.setenv("SEEN", str(project.folder))
    monkeypatch.setattr("ligase.run.cell._EVERY", 0)
    assert pipe.run().ok
    assert any(text.startswith("0 of 1 steps") and text.endswith("`work`") for text in texts)
    assert texts[-1] == ""


def test_a_plan_the_methods_and_an_audit_are_shown_as_text(project):  # noqa: F811
    pipe = project.shell("cat {x} > {out}").load()
    assert shown(pipe.plan()).startswith("run     `work`")
    assert "`work` ran once" in shown(pipe.methods())
    assert shown(pipe.audit("work")).endswith("`work` is deterministic.")


def test_an_error_is_shown_with_the_users_line_and_no_other(cell):
    with pytest.raises(lg.InputError) as caught:
        cell("x = 1\nlg.table('missing.csv')")
    place, message = caught.value._render_traceback_()
    assert place == "line 2: lg.table('missing.csv')"
    assert message.startswith("InputError: cannot read missing.csv")


def test_the_methods_an_audit_and_the_logs_take_a_shared_store(project):  # noqa: F811
    pipe, store = project.cohort().load(), project / "shared"
    pipe.run(store=store)
    assert not pipe.methods(cache="second", store=store, results="elsewhere").report.ran
    assert (project / "elsewhere/gather").is_file()
    assert [log.outcome for log in pipe.logs("gather", cache="second", store=store)] == ["ran"]
    pipe.audit("gather", cache="third", store=project / "another")
    assert [step.step for step in pipe.run(cache="fourth", store=project / "another").ran] == ["gather"]


def test_the_page_can_be_followed(tmp_path):
    assert follow("docs/notebooks.md", tmp_path) == 2


def test_a_difference_and_an_inspection_show_as_their_commands_print_them(ligase, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.bed").write_text("chr1\t1\t5\n")
    (tmp_path / "b.bed").write_text("chr1\t1\t6\n")
    assert shown(lg.diff("a.bed", "b.bed")) == ligase("diff", "a.bed", "b.bed").stdout.rstrip()
    assert shown(lg.inspect("a.bed")) == ligase("inspect", "a.bed").stdout.rstrip()
