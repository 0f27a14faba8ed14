import gzip
import re
import shutil

import pytest
from blake3 import blake3

import ligase as lg
from ligase.fetch import journal
from tests.fetch.archives import Reply, bases, fasta, fastq

HXB2 = "ncbi:K03455.1"
SEQUENCE = bases("hxb2", 700)
MUTANT = SEQUENCE[:350] + {"A": "C"}.get(SEQUENCE[350], "A") + SEQUENCE[351:]


@pytest.fixture
def pin(archive, project):
    archive.sequences["K03455.1"] = fasta(sequence=SEQUENCE)
    return digest_of(project, SEQUENCE)


def digest_of(project, sequence):
    return lg.hash(project.write("own.fa", fasta(sequence=sequence))).canonical


def outcome():
    return journal.declared()[-1].outcome


def test_a_pin_is_what_ligase_hash_prints_and_is_fetched_once(archive, pin, capsys):
    first, second = lg.remote(HXB2, lg.Reference, pin), lg.remote(HXB2, lg.Reference, digest=pin.upper())
    assert first == second and len(archive.seen) == 1 and outcome() == "pinned"
    assert "note" not in capsys.readouterr().err


def test_with_no_digest_the_line_to_paste_is_printed(archive, pin, capsys):
    lg.remote(HXB2, lg.Reference)
    assert re.search(rf'add at test_pinned\.py:\d+\n    digest="{pin}"\n', capsys.readouterr().err)
    assert outcome() == "recorded"
    lg.remote(HXB2, lg.Reference)
    assert outcome() == "replayed"
    lg.remote(HXB2, lg.Reference, digest=pin)
    assert len(archive.seen) == 1


@pytest.mark.parametrize("stated", [True, False])
@pytest.mark.parametrize("cause", ["refresh", "deleted"])
def test_moved_bytes_are_a_note_and_a_moved_meaning_shows_both_digests(archive, project, pin, stated, cause):
    def again(text):
        archive.sequences["K03455.1"] = text
        lg.configure(remote="refresh") if cause == "refresh" else shutil.rmtree(project / ".ligase/fetched")
        return lg.remote(HXB2, lg.Reference, pin if stated else None)

    lg.remote(HXB2, lg.Reference, pin if stated else None)
    assert again(fasta(sequence=SEQUENCE)).notes == ()
    rewrapped = again(fasta(sequence=SEQUENCE, width=60).replace("Human", "The human"))
    assert [note.code for note in rewrapped.notes] == ["remote-bytes-moved"]
    with pytest.raises(lg.InputError, match=f"{pin}\n  now +{digest_of(project, MUTANT)}"):
        again(fasta(sequence=MUTANT))


def test_an_answer_that_failed_its_pin_is_not_held_to_and_needs_no_second_download(archive, project, pin):
    archive.sequences["K03455.1"] = fasta(sequence=MUTANT)
    with pytest.raises(lg.InputError, match="does not mean what its pin says"):
        lg.remote(HXB2, lg.Reference, pin)
    lg.remote(HXB2, lg.Reference, digest_of(project, MUTANT))
    assert len(archive.seen) == 1
    archive.sequences["K03455.1"] = fasta(sequence=SEQUENCE)
    assert lg.hash(lg.remote(HXB2, lg.Reference).path).canonical == pin


def test_a_wrong_pin_shows_both_digests_with_no_network_too(archive, pin):
    lg.remote(HXB2, lg.Reference, pin)
    archive.stop()
    with pytest.raises(lg.InputError, match=f"its pin is {'0' * 64}, and the copy here has {pin}"):
        lg.remote(HXB2, lg.Reference, "0" * 64)


def test_swapped_mates_fail_the_pin(archive):
    urls = [archive.serve(f"/s1_R{mate}.fq", fastq(mate)) for mate in (1, 2)]
    reads = lg.remote(urls, lg.Reads)
    pin = lg.hash(reads.paths).canonical
    assert reads.sample == "s1" and lg.remote(urls, lg.Reads, pin) == reads
    with pytest.raises(lg.InputError, match="does not mean what its pin says"):
        lg.remote(urls[::-1], lg.Reads, pin)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (lg.Reference, "Error: ID list is empty\n"),
        (lg.Reference, fastq("a")),
        (lg.Reads, fastq("a", 50) * 1000 + b"@cut\nACG"),
        (lg.Reads, gzip.compress(fastq("a", 50) * 1000)[:-20]),
        (lg.Reads, ""),
        (lg.Variants, "not found"),
        (lg.Json, "{"),
        (lg.Table, "<!doctype html><title>Sign in</title>"),
        (lg.File, "\n<html><title>Sign in</title></html>"),
    ],
    ids=lambda value: getattr(value, "kind", None) or len(value),
)
def test_a_200_that_is_not_the_declared_kind_is_refused_and_not_kept(archive, project, kind, body):
    url = archive.serve("/data", Reply(body, framing="close"))
    with pytest.raises(lg.InputError, match=f"cannot fetch {url}: ") as refused:
        lg.remote(url, kind)
    assert ".ligase" not in str(refused.value)
    assert [path.name for path in (project / ".ligase/fetched").iterdir()] == ["partial"]
    assert project.sql("select * from fetched") == []


def test_each_kind_is_loaded_as_a_local_file_would_be(archive):
    table = lg.remote(archive.serve("/t.csv", "a;b\r\n1;2\r\n"), lg.Table)
    assert table.path.read_text() == "a\tb\n1\t2\n"
    assert lg.remote(archive.serve("/v.json", {"took": 1}), lg.Json).value == {"took": 1}
    assert lg.remote(archive.serve("/db.tar.gz", b"x"), lg.File).path.name.endswith(".tar.gz")
    assert lg.remote(archive.serve("/page.html", "<html></html>"), lg.File).path.read_text() == "<html></html>"
    peaks = lg.remote(archive.serve("/p.bed", "chr1\t1\t9\n"), lg.Intervals, build="hg19", organism="human")
    assert set(peaks.declared) == {"build", "organism"}
    reads = lg.remote(archive.serve("/r.fq", fastq("a")), lg.Reads, sample="patient7")
    assert (reads.sample, reads.listed) == ("patient7", True)


def test_a_list_is_pinned_by_its_members_in_any_order(archive, project):
    pin = lg.hash(project.write("own.tsv", "gene\nENSG00000157764\nENSG00000141510\n"), lg.EntitySet).canonical
    url = archive.serve("/genes.csv", "gene\r\nENSG00000141510\r\nENSG00000157764\r\n")
    assert lg.remote(url, lg.EntitySet, pin, organism="Homo sapiens").shown == url


def test_a_damaged_copy_is_fetched_again(archive, pin):
    path = lg.remote(HXB2, lg.Reference, pin).path
    path.chmod(0o644)
    path.write_text(fasta(sequence=MUTANT))
    assert lg.remote(HXB2, lg.Reference, pin).path.read_text() == fasta(sequence=SEQUENCE)


def test_replay_downloads_nothing(archive, pin):
    lg.configure(remote="replay")
    with pytest.raises(lg.InputError, match="--remote=replay asks for nothing"):
        lg.remote(HXB2, lg.Reference, pin)
    assert not archive.seen


def test_two_processes_that_want_one_file_download_it_once(archive, project):
    url = archive.serve("/a.fq", fastq("a", 50) * 2000)
    project.shell("true > {out}").edit("pipeline.py", 'lg.file("x.txt")', f"lg.remote({url!r}, File)")
    assert [process.wait(60) for process in [project.start("check"), project.start("check")]] == [0, 0]
    assert len(archive.seen) == 1


def test_a_file_of_no_stated_length_is_not_taken_cut_short(archive, project):
    whole, cut = (Reply("line\n" * 100, cut=at, framing="close") for at in (None, 50))
    assert lg.remote(archive.serve("/a.txt", cut, whole, cut, whole), lg.File).path.read_text() == whole.body
    pin = lg.hash(project.write("own.txt", whole.body), kind="File").canonical
    lg.remote(archive.serve("/pinned.txt", whole), lg.File, pin)
    lg.remote(archive.serve("/chunked.txt", Reply(whole.body, framing="chunked")), lg.File)
    assert len(archive.seen) == 4 + 1 + 1


def test_a_pinned_file_that_was_cut_short_is_not_offered_as_new_content(archive, project):
    whole, cut = (Reply("line\n" * 100, cut=at, framing="close") for at in (None, 50))
    pin = lg.hash(project.write("own.txt", whole.body), kind="File").canonical
    assert lg.remote(archive.serve("/a.txt", cut, whole), lg.File, pin).path.read_text() == whole.body
    assert len(project.sql("select * from fetched")) == 1
    with pytest.raises(lg.InputError, match=f"now +{pin}"):
        lg.remote(archive.serve("/b.txt", cut, whole), lg.File, "0" * 64)


def test_an_encoding_is_taken_off_unless_the_file_is_named_for_it(archive):
    packed = gzip.compress(text := b"line\n" * 100)
    whole, cut = (Reply(packed, headers={"Content-Encoding": "gzip"}, cut=at, framing="close") for at in (None, 20))
    assert lg.remote(archive.serve("/a.txt", cut, whole), lg.File).path.read_bytes() == text
    assert lg.remote(archive.serve("/a.txt.gz", whole), lg.File).path.read_bytes() == packed


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("\ufeff<!-- header -->\n<!DOCTYPE html><p>Please sign in", lg.File),
        ('<?xml version="1.0"?>\n<Error><Code>InternalError</Code></Error>', lg.File),
        (Reply("Your file is being prepared", 202), lg.File),
        ({"error": "rate limit exceeded"}, lg.Json),
    ],
)
def test_a_servers_excuse_is_not_held_to(archive, project, reply, kind):
    with pytest.raises(lg.InputError, match=r"a web page|202|an error and no data"):
        lg.remote(archive.serve("/a", reply), kind)
    assert project.sql("select * from fetched") == []


def test_a_refused_download_does_not_take_anothers_file_with_it(archive):
    kept = lg.remote(url := archive.serve("/a.txt", "no sequence\n"), lg.File)
    with pytest.raises(lg.InputError, match="not a sound Reference"):
        lg.remote(url, lg.Reference)
    assert kept.path.read_text() == "no sequence\n"


def test_a_json_is_pinned_by_its_value(archive, project):
    lg.remote(archive.serve("/a.json", '{"a": 1, "took": [2, 3]}'), lg.Json)
    pin = journal.declared()[-1].digest
    assert pin == blake3(b'ligase-json 1\n{"a":1,"took":[2,3]}').hexdigest()
    same = lg.remote(archive.serve("/b.json", gzip.compress(b'{\n "took": [2,3],\n "a": 1\n}\n')), lg.Json, pin)
    with pytest.raises(lg.InputError, match="does not mean what its pin says"):
        lg.remote(archive.serve("/c.json", '{"a": 1, "took": [3, 2]}'), lg.Json, pin)
    assert lg.remote(f"{archive.url}/b.json", lg.Json, lg.hash(same.path, kind="Json").canonical).value == same.value
