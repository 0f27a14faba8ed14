"""Tools that have no program to ask."""

import pytest

import ligase as lg
from ligase import tools


def test_a_library_is_refused_until_it_is_registered_and_is_then_never_run(project, monkeypatch):
    monkeypatch.setattr(tools, "_registered", {})
    project.shell("touch {out}", options="tool='lab-kit'")
    with pytest.raises(tools.ToolError, match=r"`lab-kit` is not on PATH.*register_library"):
        project.task()
    project.write("bin/lab-kit", f"#!/bin/sh\ntouch {project.folder}/ran; echo 9.9\n", executable=True)
    monkeypatch.setenv("PATH", str(project.folder / "bin"), prepend=":")
    tools.register_library("lab-kit", "1.2")
    assert project.task().tools == {"lab-kit": "1.2"}
    assert not (project.folder / "ran").exists()


def test_a_tool_that_is_part_of_the_engine_has_its_build(project):
    project.shell("touch {out}", options="tool='ligase'")
    assert project.task().ingredients["tool:ligase"] == lg.build()
