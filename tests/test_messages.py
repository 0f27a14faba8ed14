"""Slips that a first pipeline has, each answered with its remedy."""

import os
import sys
from argparse import Namespace
from types import SimpleNamespace

import pytest

import ligase as lg
from ligase.run import wording
from ligase.run.execute import worker
from tests.projects import project  # noqa: F401


@lg.step
def gather(parts: list[lg.File], options: object = None) -> lg.File:
    return lg.sh("cat {parts} > {out}")


@pytest.mark.parametrize(
    ("slip", "remedy"),
    [
        (lambda: lg.Intervals("genes.gtf"), "write lg.intervals('genes.gtf')"),
        (lambda: lg.gtf, "lg.intervals(path)"),
        (lambda: lg.read_csv, "lg.table(path)"),
        (lambda: gather([lg.sh("true")]), "Put @lg.step above"),
        (lambda: gather(lg.sh("true")), "Put @lg.step above"),
        (lambda: lg.Pipeline([lg.sh("true")]), "Put @lg.step above"),
        (lambda: lg.Pipeline([gather]), "Call it on its inputs"),
        (lambda: gather({"a": gather([])}), "Pass its .values()"),
        (lambda: lg.Reads.meta.condition, ".meta['condition']"),
        (lambda: lg.hivdb.score([])["aspirin"], "no drug 'aspirin'. It has ABC"),
    ],
)
def test_a_slip_in_wiring_is_answered_with_its_remedy(slip, remedy):
    with pytest.raises((lg.UsageError, AttributeError)) as caught:
        slip()
    assert remedy in str(caught.value)


def test_a_drug_is_found_by_its_full_name():
    found = lg.hivdb.score(["RT:M184V"])
    assert found["Lamivudine"] == found["3TC"]
    assert found["atazanavir/r"].drug == "ATV"
    assert found.get("aspirin") is None


@pytest.mark.parametrize("bag", [SimpleNamespace, Namespace])
def test_a_namespace_that_changes_after_a_call_does_not_change_the_call(bag):
    options = bag(q=1)
    first = gather([], options)
    options.q = 2
    assert [lg.handle(each).node.params["options"].q for each in (first, gather([], options))] == [1, 2]


def test_a_namespace_may_hold_what_cannot_be_copied_and_the_rest_of_it_still_is():
    made = gather([])
    inner = SimpleNamespace(depths=[1], module=sys)
    options = Namespace(log=sys.stderr, logs=[sys.stderr], made=made, all=[made], inner=inner, other=object())
    first = lg.handle(gather([], options)).node
    assert lg.handle(gather([], options)).node is first
    inner.depths.append(2)
    assert lg.handle(gather([], options)).node is not first
    assert first.params["options"].inner.depths == [1] and first.params["options"].made is made


@pytest.mark.parametrize(("tool", "remedy"), [("cat, sort", "tool=('cat', 'sort')"), ("SORT", "Did you mean `sort`?")])
def test_a_misspelt_tool_is_answered_with_its_spelling(project, tool, remedy):  # noqa: F811
    with pytest.raises(lg.LigaseError) as caught:
        project.shell("cat {x} > {out}", f"tool={tool!r}").run()
    assert remedy in str(caught.value)


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("touch {out}.1 {out}.2", "return lg.Directory and write to {out}/NAME"),
        ("mkdir {out}", "`mv` one file"),
    ],
)
def test_a_tool_that_writes_by_prefix_or_into_a_folder_is_answered(project, command, remedy):  # noqa: F811
    assert remedy in project.shell(command).error()


def test_calls_that_fail_alike_on_their_own_files_are_told_of_once(project):  # noqa: F811
    project.cohort().edit("pipeline.py", "sed -n 2p {reads}", "sed -n 2p {reads}.missing")
    told = wording.trouble(project.run())
    assert told.count("error: ") == 1
    assert "`bases` for a, b, c failed" in told
    project.edit("pipeline.py", "sed -n 2p {reads}.missing", "sed -n '2p;2q1' {reads} >&2; true")
    assert wording.trouble(project.run()).count("error: ") == 3


def test_a_log_is_kept_though_another_worker_has_just_made_its_folder(tmp_path, monkeypatch):
    (tmp_path / "log").write_text("printed")
    (tmp_path / "logs").mkdir()
    monkeypatch.setattr(os.path, "exists", lambda _: False)
    ours = SimpleNamespace(folder=SimpleNamespace(log=tmp_path / "log"), _site=SimpleNamespace(cache=tmp_path))
    assert worker.Worker._keep_log(ours, "a.log") == "a.log"
    assert (tmp_path / "logs/a.log").read_text() == "printed"
