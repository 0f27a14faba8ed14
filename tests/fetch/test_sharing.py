import shutil

import pytest

import ligase as lg
from ligase.fetch import journal, records, sharing
from ligase.store import shared
from tests.fetch.archives import fasta
from tests.fetch.test_pinned import HXB2, MUTANT, SEQUENCE, digest_of


@pytest.fixture
def be(project, tmp_path):
    """Become a colleague, who has a cache of their own."""
    (tmp_path / "lab").mkdir()
    return lambda name, **more: lg.configure(**{"cache": name, "store": tmp_path / "lab", "remote": None, **more})


def test_a_colleague_is_held_to_the_labs_first_answer_unless_they_state_a_pin(archive, project, be):
    archive.sequences["K03455.1"] = fasta(sequence=SEQUENCE)
    be("a")
    lg.remote(HXB2, lg.Reference)
    archive.sequences["K03455.1"] = fasta(sequence=SEQUENCE, width=60)
    be("b")
    assert [note.code for note in lg.remote(HXB2, lg.Reference).notes] == ["remote-bytes-moved"]
    archive.sequences["K03455.1"] = fasta(sequence=MUTANT)
    be("c")
    for _ in range(2):
        with pytest.raises(lg.InputError, match=f"first +{digest_of(project, SEQUENCE)}"):
            lg.remote(HXB2, lg.Reference)
    be("d")
    assert lg.remote(HXB2, lg.Reference, digest_of(project, MUTANT)).path.read_text() == fasta(sequence=MUTANT)


def test_a_colleague_replays_the_labs_latest_reply_and_a_refresh_moves_no_one_else(archive, be):
    url = archive.serve("/q", [1], [2])
    be("a")
    lg.query(url)
    first = journal.declared()[0].retrieved
    be("b", remote="refresh")
    lg.query(url)
    archive.stop()
    be("c", remote="replay")
    assert (lg.query(url).value, lg.query(url, as_of=first).value) == ([2], [1])
    be("b")
    assert (lg.query(url, as_of=first).value, lg.query(url).value) == ([1], [2])
    be("a")
    reads = shared.current().counts["reads"]
    assert lg.query(url).value == [1] and shared.current().counts["reads"] == reads


def test_the_loser_of_a_race_to_record_adopts_the_winners_reply(archive, project, be, tmp_path):
    def slow(_):
        project.pipeline(f"lg.query({url!r})").start("check", "--cache=b", f"--store={tmp_path}/lab").wait(60)
        return ["loser"]

    url = archive.serve("/q", slow, ["winner"])
    be("a")
    assert lg.query(url).value == ["winner"] == lg.query(url).value


def test_workers_download_once_and_agree_on_the_latest_reply(archive, project, be, tmp_path):
    archive.run("SRR1000001", "_1", "_2")
    project.pipeline(f"""
        @lg.step
        def work(reads: Reads, reply: lg.Json) -> File:
            return lg.sh("(cat {{reply}}; zcat {{reads}} | wc -l) > {{out}}")
        pipe = lg.Pipeline([work(lg.remote("sra:SRR1000001", Reads), lg.query({archive.serve("/q", [1], [2])!r}))])
    """)
    store = f"--store={tmp_path}/lab"
    assert project.start("run", "--worker=a", store).wait(60) == 0
    be(".ligase", remote="refresh")
    lg.query(f"{archive.url}/q")
    assert [each.wait(60) for each in [project.start("run", f"--worker={name}", store) for name in "ab"]] == [0, 0]
    be(".ligase")
    assert len(project.run().cached) == 1 and project.result() == "[2]\n320\n"
    assert len(archive.asked(".fastq.gz")) == 2


def test_push_offers_what_was_fetched_without_the_store(archive, project, be):
    archive.sequences["K03455.1"] = fasta(sequence=SEQUENCE)
    be("a", store=None)
    lg.remote(HXB2, lg.Reference)
    lg.query(url := archive.serve("/q", [1], [2]))
    be("a")
    with records.opened() as provenance:
        assert sharing.push(provenance) == 2 == sharing.push(provenance)
    be("b")
    assert lg.query(url).value == [1] and len(records.answers(journal.declared()[-1].request)) == 1
    archive.sequences["K03455.1"] = fasta(sequence=MUTANT)
    with pytest.raises(lg.InputError, match="does not mean what it did"):
        lg.remote(HXB2, lg.Reference)


@pytest.mark.parametrize("fault", ["body", "row", "gone"])
def test_what_the_store_cannot_vouch_for_is_asked_again(archive, be, tmp_path, fault):
    url = archive.serve("/q", [1], [2])
    be("a")
    name = lg.query(url).path.name
    [row] = records.answers(key := journal.declared()[0].request)
    if fault == "body":
        [stored] = tmp_path.glob(f"lab/**/{name}")
        stored.chmod(0o644)
        stored.write_text("[9]\n")
    elif fault == "row":
        shared.current().replace("replies", f"{key}-0", row._replace(digest="../x", accepted=True)._asdict())
    else:
        shutil.rmtree(tmp_path / "lab")
        (tmp_path / "lab").write_text("")
    be("b")
    assert lg.query(url).value == [2]
