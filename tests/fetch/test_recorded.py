import datetime
import gzip
import json
import shutil
import sqlite3

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ligase as lg
from ligase.fetch import journal, records, replies
from ligase.fetch.requests import build
from tests.fetch.archives import Reply

URL = "http://127.0.0.1/api"
VOLATILE = "requestId traceId correlationId timestamp generatedAt servedAt retrievedAt took elapsed queryTime"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(st.characters()),
    lambda items: st.lists(items) | st.dictionaries(st.text('abcé"\n'), items),
)


def outcome():
    return journal.declared()[-1].outcome


def test_a_reply_is_recorded_once_and_then_replayed(archive):
    url = archive.serve("/q", {"n": 1}, {"n": 2})
    assert (lg.query(url).value, outcome()) == ({"n": 1}, "recorded")
    assert (lg.query(url).value, outcome()) == ({"n": 1}, "replayed")
    assert len(archive.seen) == 1


def test_a_query_that_one_pipeline_declares_twice_is_still_told_as_new(archive):
    url = archive.serve("/q", [1])
    assert lg.query(url) == lg.query(url) and outcome() == "recorded"


def test_replay_with_no_record_is_an_error_and_asks_nothing(archive):
    url = archive.serve("/q", [1])
    lg.query(url)
    lg.configure(remote="replay")
    assert lg.query(url).value == [1]
    with pytest.raises(lg.InputError, match=r"q\?page=2: it has not been recorded"):
        lg.query(url, {"page": 2})
    assert len(archive.seen) == 1


def test_refresh_adds_a_dated_record_and_the_older_ones_stay_usable(archive, project, monkeypatch):
    url = archive.serve("/q", [1], [2], [3])
    for day in ("2026-10-15", "2026-10-22", "2026-10-29"):
        monkeypatch.setattr(records, "moment", lambda _, day=day: f"{day}T09:30:00.250Z")
        lg.configure(remote="refresh")
        assert lg.query(url) == lg.query(url)  # asked once
    assert lg.query(url, as_of="2026-10-15").value == [1]
    lg.configure(remote=None)
    assert lg.query(url).value == [3] and len(archive.seen) == 3 == len(project.sql("select * from fetched"))
    for when in ("2026-10-22", datetime.date(2026, 10, 28), "2026-10-22T09:30:00Z", "2026-10-29T11:29+02:00"):
        assert lg.query(url, as_of=when).value == [2]
    with pytest.raises(lg.InputError, match=r"no record of it up to 2026-10-14\. The first is of 2026-10-15"):
        lg.query(url, as_of="2026-10-14")
    with pytest.raises(lg.UsageError, match="as_of= takes a day"):
        lg.query(url, as_of="last week")


def test_pages_replay_in_any_order(archive):
    url = archive.serve("/q", lambda seen: {"rows": [int(seen.params["page"])]})
    first = [lg.query(url, {"page": page, "size": 1}).value for page in range(5)]
    archive.stop()
    assert [lg.query(f"{url}?size=1&page={page}").value for page in reversed(range(5))] == first[::-1]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((f"{URL}?b=2&a=x+y",), (URL, {"a": "x y", "b": 2, "c": None})),
        ((f"{URL}?a=1&a=2&on=true#top",), ("HTTP://127.0.0.1:80/api", {"on": True, "a": [1, 2]})),
        ((URL, None, {"a": 1, "b": {"y": 1, "x": 2}}), (URL, None, {"b": {"x": 2, "y": 1}, "a": 1})),
        ((URL, None, {"a": 1}), (URL, None, '{ "a": 1 }', {"Content-Type": "application/json"})),
        ((URL, None, "a=1&b=2"), (URL, None, {"b": 2, "a": 1}, {"content-type": "application/x-www-form-urlencoded"})),
        ((URL,), (URL, None, None, {"Authorization": "Bearer abc", "X-API-Key": "k", "User-Agent": "me"})),
    ],
)
def test_one_request_spelt_two_ways_has_one_key(a, b):
    assert build(*a).key == build(*b).key


def test_requests_that_may_have_different_answers_have_different_keys():
    requests = [
        *((URL + tail,) for tail in ("", "/", "?a=1", "?a=2", "?a=1&a=2", "?a=2&a=1", "?a=1;b=2", "?a=1%3Bb%3D2")),
        *((URL, {name: value}) for name in ("token", "pageToken", "key") for value in ("first", "second")),
        *((URL, None, body) for body in ("", {}, {"a": [1, 2]}, {"a": [2, 1]}, {"token": "1"}, {"token": "2"})),
        *((URL, None, None, {name: value}) for name in ("Accept", "X-Next-Token") for value in ("1", "2")),
    ]
    assert len({build(*each).key for each in requests}) == len(requests)


def test_a_parameter_is_never_sent_as_a_description_of_itself(project):
    for value in (np.array([1, 2]), {"a": 1}.keys(), iter("ab"), lg.file(project.write("ids.txt", "a")), [["a"]]):
        with pytest.raises(lg.UsageError, match=r"`ids` in params= is a \w+\. Give text, a number or a list"):
            build(URL, {"ids": value})
    given = {"a": np.int64(3), "b": datetime.date(2026, 10, 22), "c": 0.5}
    assert build(URL, given).shown == f"{URL}?a=3&b=2026-10-22&c=0.5"


def test_the_request_is_sent_as_it_was_given(archive):
    url = archive.serve("/q", [])
    lg.query(f"{url}?z=a%2Fb;x=1", {"q": "é & =", "id": [2, 1]}, {"b": 1, "a": "{x}"}, {"X-Version": "2"})
    [seen] = archive.seen
    assert (seen.method, seen.target) == ("POST", "/q?z=a%2Fb;x=1&q=%C3%A9%20%26%20%3D&id=2&id=1")
    assert seen.body == b'{"b":1,"a":"{x}"}'
    assert seen.headers.items() >= {"x-version": "2", "content-type": "application/json"}.items()


@pytest.mark.parametrize("spell", [str, str.upper, lambda name: f"{name[:2]}_{name[2:]}", lambda name: f"{name}-"])
def test_the_ten_volatile_fields_go_from_the_top_level_alone_with_a_note_each(archive, spell):
    names = [spell(name) for name in VOLATILE.split()]
    data = {"rows": [dict.fromkeys(names, 1)], "meta": dict.fromkeys(names, 1), "time": 5}
    first = lg.query(archive.serve("/a", data | dict.fromkeys(names, 1)))
    second = lg.query(archive.serve("/b", dict.fromkeys(names, 2) | dict(reversed(data.items()))))
    assert first.value == data and first.path == second.path
    assert first.notes == tuple(lg.Note("volatile-field", name) for name in sorted(names))
    assert lg.query(f"{archive.url}/a").notes == first.notes


@given(VALUES)
def test_the_canonical_form_keeps_the_value_and_is_a_fixed_point(value):
    body, _ = replies.canonical(json.dumps([value], indent=1).encode(), {})
    assert json.loads(body) == json.loads(json.dumps([value])) and replies.canonical(body, {})[0] == body


def test_numbers_are_kept_as_they_were_written():
    text = b"[0.12345678901234567890123,1e-400,1E400,123456789012345678901234567890,NaN,-0.0]\n"
    assert replies.canonical(text, {})[0] == text


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("<html>Please sign in</html>", r"not JSON \(Please sign in\)"),
        ("", "is empty"),
        (Reply('{"a": [1, 2]}', cut=8, framing="close"), "not JSON"),
        (Reply('{"a": [1, 2]}', cut=8), "cut short"),
        (b'"\xff"', "not JSON"),
        ({"errors": [{"message": "Cannot query field"}], "data": None}, "an error and no data .*Cannot query field"),
        ({"errors": [{"message": "Timed out"}], "data": {"target": None}}, "an error and no data"),
        ({"success": False, "Error": 503}, "an error and no data"),
        (Reply([1], 500), "answered 500"),
        (Reply({"state": "pending"}, 202), "answered 202"),
        ("[" * 201 + "]" * 201, "nested more than 200 deep"),
        ("[" * 5_000_000, "nested more than 200 deep"),
        (Reply("[", headers={"Content-Length": 1 << 40}, stall=True), "over 256.0 MiB"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_a_reply_that_is_of_no_use_is_refused_and_not_recorded(archive, project, reply, message):
    with pytest.raises(lg.InputError, match=message):
        lg.query(archive.serve("/q", reply))
    assert project.sql("select * from fetched") == []


def test_an_error_beside_data_is_noted_and_a_measurements_error_is_data(archive):
    partial = lg.query(archive.serve("/a", {"errors": [{"message": "Timed out"}], "data": {"a": 1, "b": None}}))
    assert partial.notes == (lg.Note("error-in-reply", "errors"),)
    for number, value in enumerate([{"error": 0.05}, {"errors": [0.1, 0.2]}, {"error": 0, "status": "ok"}]):
        reply = lg.query(archive.serve(f"/{number}", value))
        assert (reply.value, reply.notes) == (value, ())


def test_a_running_step_cannot_fetch(archive, project):
    project.python(f"lg.query({archive.serve('/q', [1])!r})")
    assert "a running step cannot fetch" in project.error() and not archive.seen


def test_the_size_limit_counts_inflated_bytes_as_they_come(archive, monkeypatch):
    monkeypatch.setattr(replies, "MOST_BYTES", 1 << 20)
    packed = {"headers": {"Content-Encoding": "gzip"}, "framing": "chunked"}
    assert lg.query(archive.serve("/small", Reply(gzip.compress(b"[1]"), **packed))).value == [1]
    for reply in (
        Reply(gzip.compress(b" " * (9 << 20)), **packed),
        Reply(" " * (3 << 20), framing="close", stall=True),
    ):
        with pytest.raises(lg.InputError, match=r"over 1\.0 MiB"):
            lg.query(archive.serve("/large", reply))


def test_records_outlast_gc_and_the_loss_of_all_else(archive, project, ligase):
    url = archive.serve("/q", [1], [2])
    lg.query(url)
    lg.configure(remote="refresh")
    lg.query(url)
    lg.configure()
    archive.stop()
    project.shell("true > {out}").run()
    assert ligase("store", "gc", "--max-size=0", cwd=project.folder).returncode == 0
    shutil.rmtree(project / ".ligase/derived")
    assert lg.query(url).value == [2]
    assert project.sql("select body from replies order by body") == [(b"[1]\n",), (b"[2]\n",)]
    for statement in ("delete from fetched", "delete from replies", "update replies set body = ''"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            project.sql(statement)


def test_an_edited_copy_of_a_reply_is_made_again(archive):
    url = archive.serve("/q", [1])
    path = lg.query(url).path
    path.chmod(0o644)
    path.write_text("[9]\n")
    assert lg.query(url).value == [1] and len(archive.seen) == 1
