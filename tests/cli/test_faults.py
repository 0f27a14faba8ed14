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
