"""Whose fault an exception is said to be."""

import pytest

from ligase.cli import faults
from ligase.version import PACKAGE


@pytest.mark.parametrize(("folder", "ours"), [(PACKAGE, True), (PACKAGE[:-1] + "-demo/", False)])
def test_a_project_beside_the_package_is_not_taken_for_part_of_it(folder, ours):
    with pytest.raises(ZeroDivisionError) as raised:
        exec(compile("1 / 0", folder + "pipeline.py", "exec"))
    said = faults.describe(raised.value.with_traceback(raised.tb.tb_next))
    assert ("a fault in Ligase itself" in said, "pipeline.py" in said) == (ours, not ours)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("samples.csv", "sample,fastq_1\n", "samples.csv cannot be run as Python"),
        ("Snakefile", "rule all:\n", "Snakefile cannot be run as Python"),
        ("analysis.ipynb", '{"cells": []}', "analysis.ipynb is a notebook"),
    ],
)
def test_a_file_that_is_no_pipeline_is_not_a_fault_in_ligase(ligase, tmp_path, name, text, said):
    (tmp_path / name).write_text(text)
    done = ligase("run", name)
    assert done.returncode == 2
    assert done.stderr.startswith(f"error: {said}")
