import gc
import os
import time

from ligase import formats
from ligase.kinds import scans
from ligase.run import workspace
from ligase.store import stamps
from ligase.store.cache import Cache


def test_a_row_that_fails_its_checksum_is_not_there(project):
    cache = Cache(project / ".ligase")
    cache.put("steps", "key", "right")
    cache.flush()
    assert cache.get("steps", "key") == "right"
    project.sql("update steps set value = cast('wrong' as blob)", "cache")
    assert cache.get("steps", "key") is None


def test_a_table_read_whole_still_shows_later_writes(project):
    cache = Cache(project / ".ligase")
    for value in ("old", "new"):
        for number in range(100):
            cache.put("files", str(number), value)
        cache.flush()
        assert {cache.get("files", str(number)) for number in range(100)} == {value}


def test_a_new_key_format_drops_steps_and_keeps_file_hashes(project, monkeypatch):
    project.cohort().run()
    monkeypatch.setattr(workspace, "KEY_VERSION", -1)
    report = project.run()
    assert (len(report.ran), report.hashed) == (7, 0)


def test_new_hashing_rules_drop_digests_and_steps(project, monkeypatch):
    project.cohort().run()
    monkeypatch.setattr(formats, "RULES_VERSION", -1)
    scans._caches.clear()
    report = project.run()
    assert (len(report.ran), report.canonicalised) == (7, 3)


def test_a_script_may_go_through_any_number_of_caches(project):
    project.shell("cat {x} > {out}")
    for number in range(10):
        assert project.run(cache=f"cache{number}").ok
    gc.collect()
    held = " ".join(os.path.realpath(f"/dev/fd/{descriptor}") for descriptor in os.listdir("/dev/fd"))
    assert str(project / "cache9") in held and str(project / "cache0") not in held


def test_a_same_size_edit_under_the_old_mtime_is_seen_at_once(project):
    path, seen = project.write("x.txt", "00"), set()
    for number in range(10):
        before = path.stat()
        path.write_text(f"{number:02}")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        seen.add(scans.scan_of([path], "File").canonical)
    assert len(seen) == 10


def test_a_fresh_stamp_in_whole_seconds_or_from_the_future_is_not_trusted():
    now = time.time_ns()
    assert not stamps.settle(stamps.Stamp("", 0, now - now % 10**9))
    assert not stamps.settle(stamps.Stamp("", 0, now + 10**9 + 1))
    assert stamps.settle(stamps.Stamp("", 0, now | 1))


def test_a_moved_file_is_not_parsed_again(project):
    first = scans.scan_of([project.write("a.fastq", "@r\nA\n+\nI\n")], "Reads")
    before = scans.counts["canonicalised"]
    assert scans.scan_of([(project / "a.fastq").rename("b.fastq")], "Reads") == first
    assert scans.counts["canonicalised"] == before


def test_a_change_deep_in_a_folder_is_seen(project):
    project.write("folder/deep/file", "one")
    first = scans.scan_of([project / "folder"], "Directory")
    project.write("folder/deep/file", "two")
    assert scans.scan_of([project / "folder"], "Directory").canonical != first.canonical
