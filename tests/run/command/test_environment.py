import json
import os
import shutil
import subprocess

import pytest

from ligase.errors import InputError
from ligase.run.command.environment import resolve
from ligase.tools import ToolError

SPECIFICATION = "name: json\nchannels: [conda-forge, nodefaults]\ndependencies:\n  - jq=1.8.1  # for the summary\n"
PIPELINE = """
import ligase as lg

@lg.step(tool="jq", env=lg.param("env", "env.yaml"))
def version() -> lg.File:
    return lg.sh("jq --version > {out}")

pipe = lg.Pipeline([version()])
"""


@pytest.fixture
def prefix(tmp_path):
    """The least that conda would call an environment."""
    (tmp_path / "env/conda-meta").mkdir(parents=True)
    (tmp_path / "env/conda-meta/some-kit-1.2-h1_0.json").write_text("{}")
    return tmp_path / "env"


def test_activation_sets_the_path_and_the_environments_own_variables_and_sources_its_scripts(tmp_path, prefix):
    (prefix / "conda-meta/state").write_text(json.dumps({"env_vars": {"KIT_MODE": "fast"}}))
    (prefix / "etc/conda/activate.d").mkdir(parents=True)
    (prefix / "etc/conda/activate.d/kit.sh").write_text('echo hello; export KIT_DATA="$CONDA_PREFIX/$KIT_MODE"')
    found = resolve("env", tmp_path, tmp_path / "cache")
    assert found.variables["PATH"] == f"{prefix}/bin:{os.environ['PATH']}"
    assert found.activated["KIT_DATA"] == f"{prefix}/fast"
    assert found.packages == {"some-kit": "1.2 h1_0"}
    (prefix / "etc/conda/activate.d/kit.sh").write_text('export PATH="/kit:$PATH"')
    edited = resolve("env", tmp_path, tmp_path / "cache")
    assert edited.variables["PATH"].startswith("/kit:")
    assert edited.specification != found.specification


def test_an_environment_is_found_by_its_name(tmp_path, prefix, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".conda").mkdir()
    (tmp_path / ".conda/environments.txt").write_text(f"/gone/env\n{prefix}\n")
    assert resolve("env", tmp_path / "project", tmp_path).variables["CONDA_PREFIX"] == str(prefix)
    with pytest.raises(InputError, match="no conda environment of that name"):
        resolve("other", tmp_path, tmp_path)
    with pytest.raises(InputError, match="has no conda-meta folder"):
        resolve(".conda", tmp_path, tmp_path)


def test_a_specification_needs_a_program_to_make_it(tmp_path, monkeypatch):
    (tmp_path / "env.yaml").write_text(SPECIFICATION)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ToolError, match="needs micromamba, mamba or conda on PATH"):
        resolve("env.yaml", tmp_path, tmp_path)


def test_a_specification_that_cannot_be_made_shows_why(tmp_path, needs):
    needs("micromamba")
    (tmp_path / "env.yaml").write_text("dependencies: [")
    with pytest.raises(ToolError, match=r"micromamba could not make the environment of env\.yaml:\n  \S"):
        resolve("env.yaml", tmp_path, tmp_path)


def test_a_step_runs_and_is_probed_in_a_real_conda_forge_environment(tmp_path, ligase, needs, conda_forge):
    needs("micromamba")
    (tmp_path / "pipeline.py").write_text(PIPELINE)

    def run(*options):
        done = ligase("run", "--json", *options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["steps"][0]["outcome"], (tmp_path / "results/version").read_text().strip()

    (tmp_path / "env.yaml").write_text(SPECIFICATION)
    assert run() == ("ran", "jq-1.8.1")
    (tmp_path / "env.yaml").write_text("# Our tools.\n" + SPECIFICATION.replace("the summary", "reports"))
    assert run() == ("cached", "jq-1.8.1")

    def micromamba(verb, package):
        words = [verb, "-yq", "-p", tmp_path / "tools", "--override-channels", "-c", "conda-forge", package]
        subprocess.run([shutil.which("micromamba"), *words], check=True, capture_output=True)

    micromamba("create", "jq=1.8.1")
    assert run("--set", "env=tools")[1] == "jq-1.8.1"
    micromamba("install", "jq=1.8.2")
    assert "tool `jq` 1.8.1 to 1.8.2" in ligase("why", "version", "--set", "env=tools").stdout
    assert run("--set", "env=tools") == ("ran", "jq-1.8.2")
