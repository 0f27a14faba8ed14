import json
import os
import shutil

import pytest

import ligase as lg
from ligase.demo import PROGRAMS
from tests.hivdb.making import rows

# One build throughout, even if the checkout is committed to meanwhile.
ENVIRONMENT = {**os.environ, "LIGASE_GIT_DESCRIBE": f"v{lg.__version__}"}


def test_the_demo_finds_what_was_planted_with_programs_or_without(ligase, needs, tmp_path):
    needs(*PROGRAMS)
    pytest.importorskip("mappy")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    tables = []
    for folder, path, tools in [("a", os.environ["PATH"], "minimap2"), ("b", str(tmp_path / "bin"), "mappy")]:
        done = ligase("demo", folder, env={**ENVIRONMENT, "PATH": path})
        assert done.returncode == 0, done.stderr
        for shown in (f"with {tools}", "not for clinical", "3TC 60", "18 from cache", "not in HXB2's frame", "Shafer"):
            assert shown in done.stdout
        tables.append(rows(tmp_path / folder / "results/cohort_table.tsv", key=None))
    assert tables[0] == tables[1]

    def of(sample, column):
        return {each for row in tables[0] if row["sample"] == sample for each in row[column].split(",") if each}

    assert [of(sample, "mutations") for sample in ("s1", "s2", "s3")] == [
        {"K103N", "M184V"},
        {"T69ins", "T215Y"},
        set(),
    ]
    assert (of("s3", "status"), of("water", "status")) == (
        {"assessed", "indeterminate", "not assessed"},
        {"not assessed"},
    )

    def ran(setting):
        steps = json.loads(ligase("run", "a", "--json", "--set", setting, env=ENVIRONMENT).stdout)["steps"]
        return {step["step"] for step in steps if step["outcome"] == "ran"}

    assert ran("threads=1") == {"align"}
    assert ran("mixture=0.05") == {"resistance", "mutations", "cohort_table", "picture"}
    assert rows(tmp_path / "a/results/resistance/s2.tsv")["RAL"]["mutations"] == "N155H"


def test_a_folder_that_is_in_use_is_left_alone(ligase, tmp_path):
    (tmp_path / "pipeline.py").write_text("mine")
    done = ligase("demo", ".")
    assert (done.returncode, os.listdir(tmp_path)) == (2, ["pipeline.py"])
    assert "Name a new or an empty folder" in done.stderr
