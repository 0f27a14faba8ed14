"""What a release promises: a light install, and no change of results that the notes keep quiet about."""

import re
import subprocess
import sys
import tomllib

import ligase as lg
from tests.manual import ROOT, anchor

EXTRAS = {"obstore", "boto3", "dask", "distributed", "rdkit"}
HEAVY = EXTRAS | {"numpy", "pandas", "pysam", "rich", "urllib3", "jinja2"}


def releases(name):
    """A file's text under each `## version` heading, in order."""
    parts = re.split(r"^## (.*)\n", (ROOT / name).read_text(), flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_both_files_put_the_newest_release_first():
    assert next(iter(releases("CHANGELOG.md"))) == lg.__version__
    for name in ("CHANGELOG.md", "MIGRATING.md"):
        numbers = [tuple(map(int, version.split("."))) for version in releases(name)]
        assert numbers == sorted(set(numbers), reverse=True)


def test_each_breaking_entry_has_a_migration_and_each_migration_an_entry():
    pointed = {
        (version, target)
        for version, text in releases("CHANGELOG.md").items()
        for target in re.findall(r"\(MIGRATING\.md#(.*?)\)", text)
    }
    written = {
        (version, anchor(title))
        for version, text in releases("MIGRATING.md").items()
        for title in re.findall(r"^### (.*)", text, re.MULTILINE)
    }
    assert pointed == written


def test_an_entry_that_breaks_something_says_so_first():
    for text in releases("CHANGELOG.md").values():
        for entry in re.split(r"^- ", text, flags=re.MULTILINE)[1:]:
            assert entry.startswith("**Breaking:**") == ("MIGRATING.md" in entry), entry


def test_a_migration_gives_the_breakage_the_symptom_and_the_edit():
    for text in releases("MIGRATING.md").values():
        for section in re.split(r"^### ", text, flags=re.MULTILINE)[1:]:
            assert re.findall(r"^- \*\*(.*?):\*\*", section, re.MULTILINE) == ["What breaks", "Symptom", "Edit"]


def test_the_default_install_asks_for_no_cloud_cluster_or_chemistry_package():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert not {re.match(r"[\w-]+", each)[0] for each in required} & EXTRAS


def test_importing_every_public_name_loads_nothing_heavy():
    code = "import sys; from ligase import *; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "ligase.pipeline" in loaded
    assert not set(loaded) & HEAVY
