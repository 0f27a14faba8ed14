"""`ligase log`."""

import shutil

from tests.projects import project  # noqa: F401

# ruff: noqa: F811


def test_a_step_that_printed_on_another_machine_is_not_said_to_have_been_silent(project, ligase, tmp_path):
    project.shell("echo careful >&2; cat {x} > {out}")
    shutil.copytree(project.folder, tmp_path / "theirs")
    for name in ("project", "theirs"):
        assert ligase("run", name, "--store", tmp_path / "store").returncode == 0
    assert ligase("log", "work", "project").stdout.endswith("printed   what follows\ncareful\n")
    assert "printed   something, which is in the cache of the machine" in ligase("log", "work", "theirs").stdout
