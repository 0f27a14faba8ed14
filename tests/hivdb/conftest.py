import pytest

from ligase.hivdb import versions
from tests.projects import project  # noqa: F401


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    """No test may reach the real address, nor the user's own downloads."""
    monkeypatch.setattr(versions, "SOURCE", (tmp_path / "nowhere").as_uri())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def hiv(data):
    return data / "hiv"
