"""Folders, whose meaning is their files' bytes."""

import pytest

from ligase import formats
from ligase.errors import InputError


@pytest.mark.parametrize("target", [".", "..", "../.."])
def test_a_link_to_a_folder_that_it_lies_in_is_named(tmp_path, target):
    (tmp_path / "index/part").mkdir(parents=True)
    (tmp_path / "index/part/loop").symlink_to(target)
    with pytest.raises(InputError, match="index/part/loop: it links to a folder that it lies in"):
        formats.scan([tmp_path / "index"], "Directory")
