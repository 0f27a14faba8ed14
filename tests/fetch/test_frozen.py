"""Records and bundles as a release wrote them. The files that these tests read are never changed."""

import shutil
from pathlib import Path

import pytest

import ligase as lg

TESTS = Path(__file__).parents[1]


def test_the_frozen_answers_still_replay_and_pin(project):
    """It also freezes the keys that requests and sources are filed under."""
    (project / ".ligase").mkdir()
    shutil.copy(TESTS / "store/databases/3.sqlite", project / ".ligase/provenance.sqlite")
    lg.configure(remote="replay")
    reply = lg.query("http://127.0.0.1:1/genes", {"page": 1}, {"q": "pol"}, secrets={"k": None})
    assert reply.value == {"genes": ["PR", "RT"]} and reply.notes == (lg.Note("volatile-field", "took"),)
    with pytest.raises(lg.InputError, match=r"the copy here has [0-9a-f]{64}"):
        lg.remote("ncbi:K03455.1", lg.Reference, "0" * 64)


def test_a_frozen_bundle_still_replays_its_queries(project):
    bundle = TESTS / "writeup/bundles/1-remote"
    shutil.copy(bundle / "files/pipeline.py", project.folder)
    lg.replay(bundle)
    verification = project.load().methods().verify(bundle)
    assert verification.ok and "1 response replayed, as the bundle has it" in verification.notes
