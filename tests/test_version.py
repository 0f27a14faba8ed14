import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ligase import version


@pytest.mark.parametrize(
    ("description", "build"),
    [
        ("", "0.4.0"),
        ("v0.4.0", "0.4.0"),
        ("v0.4.0-0-g0c5980e\n", "0.4.0"),
        ("v0.4.0-0-g0c5980e-dirty", "0.4.0+dirty"),
        ("v0.4.0-13-g0c5980e", "0.4.0+13.g0c5980e"),
        ("v0.4.0-13-g0c5980e-dirty", "0.4.0+13.g0c5980e.dirty"),
        ("v0.3.0-0-g0c5980e", "0.4.0+0.g0c5980e"),
        ("0c5980e", "0.4.0+g0c5980e"),
        ("debian/1+deb12", "0.4.0+debian.1.deb12"),
    ],
)
def test_only_a_clean_release_goes_by_its_number_alone(description, build):
    assert version.compose("0.4.0", description) == build


def test_the_build_comes_from_the_variable_then_our_own_repository_then_the_wheel(tmp_path, needs):
    needs("git")
    package = tmp_path / "site" / "ligase"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    shutil.copy(Path(version.__file__), package)
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "LIGASE_"))}

    def build(**variables):
        command = [sys.executable, "-S", "-B", "-c", "from ligase.version import build; print(build())"]
        said = subprocess.check_output(command, cwd=package.parent, env=plain | variables, text=True)
        return said.strip().removeprefix(version.__version__)

    def commit(folder):
        for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm a"):
            subprocess.run(["git", *words.split()], cwd=folder, env=plain, check=True)
        return subprocess.check_output(
            ["git", "rev-parse", "--short", "HEAD"], cwd=folder, env=plain, text=True
        ).strip()

    commit(tmp_path)  # the user's project, which holds their virtual environment
    assert build() == ""
    (package / "_build.py").write_text("DESCRIBE = 'v0.0.1-2-gabcdef0'")
    assert build() == "+2.gabcdef0"
    head = commit(package.parent)
    assert build() == f"+g{head}"
    (package / "__init__.py").write_text("# edited")
    assert build() == f"+g{head}.dirty"
    assert build(LIGASE_GIT_DESCRIBE="v0.0.1-5-g1234567") == "+5.g1234567"
