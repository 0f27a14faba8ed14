"""Making an environment where files cannot be locked."""

import errno
import fcntl
import os

from ligase.run.command.environment import resolve


def test_an_environment_is_made_on_a_file_system_without_locks(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    maker = tmp_path / "micromamba"
    maker.write_text('#!/bin/sh\nmkdir -p "$4/conda-meta" && : > "$4/conda-meta/tool-1.0-h0.json"\n')
    maker.chmod(0o755)
    (tmp_path / "env.yaml").write_text("dependencies: [tool]\n")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(fcntl, "flock", refuse)
    assert resolve("env.yaml", tmp_path, tmp_path / "cache").packages == {"tool": "1.0 h0"}
