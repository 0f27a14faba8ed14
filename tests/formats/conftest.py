from itertools import count

import pytest

from ligase.formats import scan


@pytest.fixture
def write(tmp_path):
    """Writes bytes to a new file, whose name says nothing unless one is given."""
    numbers = count()

    def write(data, name=None):
        path = tmp_path / (name or f"file{next(numbers)}")
        path.write_bytes(data)
        return path

    return write


@pytest.fixture
def scanned(write):
    """Scans bytes as a kind, and insists that they parse."""

    def scanned(kind, *contents, **options):
        result = scan([write(data) for data in contents], kind, **options)
        assert result.form == "canonical", result.notes
        return result

    return scanned
