"""Rows, objects and leases, in a folder and in a real MinIO."""

import io
import os
import pickle
import signal
import socket
import stat
import tarfile
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from ligase.errors import UsageError
from ligase.kinds.scans import byte_hash
from ligase.store import shared
from ligase.store.errors import Refused, Unreachable
from ligase.store.objects import Objects
from ligase.store.shared import Shared, backends, parcels, profiles, rows, tier
from ligase.store.shared.leases import Busy, Leases, Taken
from tests.projects import soon


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return Shared(str(tmp_path / "store") if request.param == "folder" else request.getfixturevalue("bucket") + "/lab")


@pytest.fixture
def folder(tmp_path):
    return Shared(str(tmp_path / "store"))


@pytest.fixture
def local(tmp_path):
    return Objects(tmp_path / "local", byte_hash)


def overwrite(store, path, data):
    store.ask(lambda backend: backend.write(path, [data], len(data)))


def sent(store, path, suffix=""):
    name = byte_hash(path) + suffix
    assert store.send(name, str(path))
    return name


def test_of_many_that_publish_one_key_all_get_the_first(store):
    with ThreadPoolExecutor(8) as pool:
        for key in "abc":
            seen = set(pool.map(store.publish, ["pins"] * 8, key * 8, range(1, 9)))
            assert seen == {store.row("pins", key)} != {None}
    assert store.row("pins", "d") is store.row("steps", "a") is store.trouble() is None


def test_a_row_must_repeat_its_table_and_key_and_a_sound_one_replaces_it(store):
    bad = {
        "moved": (rows.seal("pins", "other", 1), "is filed under the wrong key"),
        "table": (rows.seal("steps", "table", 1), "is filed under the wrong key"),
        "edited": (rows.seal("pins", "edited", 1).replace(b":1}", b":2}"), "is damaged"),
        "empty": (b"", "is damaged"),
    }
    for key, (data, fault) in bad.items():
        overwrite(store, rows.address("pins", key), data)
        assert store.row("pins", key) is None
        assert f"the row {store.url}/{rows.address('pins', key)} {fault}" in store.faults.values()
        assert store.publish("pins", key, 7) == store.row("pins", key) == 7


def test_a_row_of_another_format_does_not_hold_its_key(folder, monkeypatch):
    folder.publish("pins", "key", "old")
    monkeypatch.setattr(rows, "FORMAT", rows.FORMAT + 1)
    assert folder.publish("pins", "key", "new") == "new"
    monkeypatch.undo()
    assert (folder.row("pins", "key"), folder.faults) == ("old", {})


def test_files_programs_and_folders_arrive_as_they_left(store, local, tmp_path):
    top = tmp_path / "top"
    (top / "sub/empty").mkdir(parents=True)
    (top / "sub" / os.fsdecode(b"odd \xff" + b"n" * 150)).write_bytes(bytes(range(256)) * 9)
    (top / "nothing").touch()
    (top / "tool").write_text("echo hello\n")
    (top / "tool").chmod(0o755)
    (top / "link").symlink_to("sub")
    for path, suffix in ((top, ""), (top / "tool", ".sh"), (top / "nothing", ".vcf.gz")):
        name = sent(store, path, suffix)
        assert store.has(name) and store.fetch(name, local, str(tmp_path)) and local.is_sound(name)
    runnable = [os.stat(local.path(byte_hash(top)) + end).st_mode & stat.S_IXUSR for end in ("/tool", "/nothing")]
    assert runnable == [stat.S_IXUSR, 0]
    assert os.stat(local.path(byte_hash(top / "tool") + ".sh")).st_mode & stat.S_IXUSR
    assert not store.has("0" * 64) and store.fetch("0" * 64, local, str(tmp_path)) is None


def test_a_large_object_is_streamed_and_is_sent_once(store, local, tmp_path):
    with open(tmp_path / "large", "wb") as file:
        file.truncate(64 << 20)
    tracemalloc.start()
    try:
        name = sent(store, tmp_path / "large")
        assert store.fetch(name, local, str(tmp_path))
        assert tracemalloc.get_traced_memory()[1] < 48 << 20  # four parts are in flight at once
    finally:
        tracemalloc.stop()
    sent(store, tmp_path / "large")
    assert store.counts["bytes sent"] == store.counts["bytes fetched"] == 64 << 20


def test_a_corrupt_object_stays_out_and_whoever_has_a_sound_one_mends_it(store, local, tmp_path):
    (tmp_path / "file").write_bytes(b"a" * 2 * backends.SMALL)
    name = sent(store, tmp_path / "file")
    overwrite(store, parcels.address("files", name), b"b" * 2 * backends.SMALL)
    assert store.fetch(name, local, str(tmp_path)) is None
    assert list(local.names()) == list(tmp_path.glob("arriving*")) == []
    assert store.faults[name] == f"the object {store.url}/objects/files/{name[:2]}/{name} does not match its hash"
    other = Shared(store.url)
    assert not other.has(name)
    sent(other, tmp_path / "file")
    assert Shared(store.url).has(name) and store.fetch(name, local, str(tmp_path))


@pytest.mark.parametrize("kind", ["above", "absolute", "link", "cut short"])
def test_an_archive_cannot_write_outside_its_folder(folder, local, tmp_path, kind):
    member = tarfile.TarInfo({"above": "../outside", "absolute": f"{tmp_path}/outside"}.get(kind, "name"))
    if kind == "link":
        member.type, member.linkname = tarfile.SYMTYPE, str(tmp_path)
    member.size = 5000 * (kind == "cut short")
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(bytes(member.size)))
    overwrite(folder, parcels.address("folders", "0" * 64), data.getvalue()[:2048])
    assert folder.fetch("0" * 64, local, str(tmp_path)) is None
    assert folder.faults and os.listdir(tmp_path) == ["store"]


@pytest.mark.parametrize(
    ("mode", "inside"), [(0o2770, {0o2770, 0o440}), (0o770, {0o770, 0o440}), (0o1777, {0o777, 0o444})], ids=str
)
def test_what_is_made_in_a_folder_is_as_open_as_the_folder_whatever_the_umask(folder, tmp_path, mode, inside):
    group = max(os.getgroups(), default=os.getegid()) if os.geteuid() else 7000
    (tmp_path / "store").mkdir()
    os.chown(tmp_path / "store", -1, group)
    (tmp_path / "store").chmod(mode)
    before = os.umask(0o077)
    try:
        folder.publish("pins", "key", 1)
    finally:
        os.umask(before)
    made = [path.stat() for path in (tmp_path / "store").rglob("*")]
    assert {stat.S_IMODE(each.st_mode) for each in made} == inside and {each.st_gid for each in made} == {group}


def test_a_folder_that_goes_is_not_made_again_and_is_used_when_it_is_back(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tier, "RETRY_SECONDS", 0)
    folder.publish("pins", "key", 1)
    os.rename(folder.url, tmp_path / "away")
    assert folder.publish("pins", "new", 2) is None and not os.path.exists(folder.url)
    assert folder.trouble() == f"the shared store {folder.url} could not be reached: its folder has gone"
    os.rename(tmp_path / "away", folder.url)
    soon(lambda: folder.row("pins", "key") == 1)


def test_a_wrong_bucket_and_a_wrong_credential_are_each_said_to_be_that(bucket, monkeypatch):
    def trouble(url):
        store = Shared(url)
        assert store.row("pins", "key") is None and isinstance(store.outage, Refused)
        return store.trouble()

    assert "there is no such bucket" in trouble("s3://no-such-bucket")
    for name in ("AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"):
        monkeypatch.setenv(name, "mistyped-value")
        assert "the credentials are wrong" in trouble(bucket) and "mistyped" not in trouble(bucket)
    monkeypatch.delenv("AWS_ALLOW_HTTP")
    assert "set AWS_ALLOW_HTTP=true" in trouble(bucket)


@pytest.mark.parametrize("silent", [False, True])
def test_a_server_that_is_down_or_silent_is_waited_for_once(minio, monkeypatch, silent):
    from ligase.store.shared import bucket

    monkeypatch.setattr(bucket, "_ASKING", bucket._Limits(1, 0))
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if silent:
            server.listen()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://me:hunter22@127.0.0.1:{server.getsockname()[1]}")
        store = Shared("s3://lab")
        assert [store.row("pins", str(key)) for key in range(50)] == [None] * 50
    assert isinstance(store.outage, Unreachable) and store.counts == {"reads": 1}
    assert store.trouble().endswith("timed out" if silent else "connection refused")


@pytest.mark.parametrize("way", ["up", "down"])
def test_a_transfer_is_left_behind_when_its_server_freezes(minio, bucket, monkeypatch, way):
    from ligase.store.shared import bucket as module

    def frozen_after_one(chunks):
        yield next(chunks)
        monkeypatch.setattr(module, "_ASKING", module._Limits(0.2, 0))
        minio.process.send_signal(signal.SIGSTOP)
        yield from chunks

    monkeypatch.setattr(module, "_PULSE", 0.2)
    backend, data = backends.connect(bucket), (bytes(1 << 20) for _ in range(48))
    if way == "down":
        backend.write("large", data, 48 << 20)
    try:
        with pytest.raises(Unreachable, match="timed out") as caught:
            if way == "up":
                backend.write("large", frozen_after_one(data), 48 << 20)
            else:
                sum(map(len, frozen_after_one(backend.stream("large"))))
    finally:
        minio.process.send_signal(signal.SIGCONT)
    assert "probe" in [entry.name for entry in caught.traceback]  # and not the transfer's own limit, minutes later


def test_an_error_that_is_not_understood_is_one_line_without_secrets(monkeypatch):
    bucket = pytest.importorskip("ligase.store.shared.bucket")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "hunter22")
    text = "Odd error with hunter22 at https://me:pw@host/x?sig=abc in 2s\n\nDebug source:\nGeneric {"
    assert str(bucket.fault("az://lab", text)) == "Odd error with ... at its address in 2s"
    assert "GOOGLE_APPLICATION_CREDENTIALS" in str(bucket.fault("gs://lab", "non-2xx status code: 403 Forbidden"))


def test_a_profile_gives_the_keys_the_region_and_the_server(minio, bucket, tmp_path, monkeypatch):
    keys = "".join(f"{name.lower()} = {os.environ[name]}\n" for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
    (tmp_path / "config").write_text(f"[profile lab]\n{keys}region = us-east-1\nendpoint_url = {minio.endpoint}\n")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "absent")
    with pytest.raises(Refused, match=r"profile \(absent\) could not be found"):
        profiles.arguments()

    monkeypatch.setenv("AWS_PROFILE", "lab")
    with monkeypatch.context() as patch:  # no client is made without the endpoint
        patch.delenv("AWS_ENDPOINT_URL")
        patch.setenv("AWS_ACCESS_KEY_ID", "of-the-environment")
        given = profiles.arguments()
        assert given["endpoint"] == minio.endpoint
        assert given["credential_provider"]()["access_key_id"] == "of-the-environment"
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        monkeypatch.delenv(name)
    assert Shared(bucket).publish("pins", "key", 1) == 1


@pytest.mark.parametrize(
    "url",
    [
        *("s3://KEY:hunter22@lab", "s3://KEY:hunter22/x@lab", "az://lab?sig=hunter22", "gs://lab#hunter22"),
        *("https://me:hunter22@host/lab", "file://me:hunter22@host/lab", "s3://", "s3://lab/../hunter22"),
    ],
)
def test_a_url_that_may_hold_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(UsageError) as caught:
        shared.at(url)
    assert "hunter22" not in str(caught.value)


def test_urls_are_tidied_and_a_store_is_pickled_as_its_own(tmp_path):
    urls = ["GS://lab/a/b/", "az://lab", "file:///data/our%20store"]
    assert list(map(backends.checked, urls)) == ["gs://lab/a/b", "az://lab", "/data/our store"]
    store = shared.at(str(tmp_path))
    assert pickle.loads(pickle.dumps(store)) is store
    store.close()


def test_a_bucket_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(backends, "has_buckets", lambda: False)
    with pytest.raises(UsageError, match="needs the `remote-store` extra"):
        shared.at("gs://lab")


@pytest.fixture
def leases(request):
    def make(store, name, seconds=600):
        made = Leases(Shared(store.url), name, seconds)
        request.addfinalizer(made.close)
        return made

    return make


def test_one_worker_holds_a_lease_until_it_gives_it_up(store, leases):
    workers = [leases(store, "same name") for _ in range(4)]
    for generation in range(3):
        with ThreadPoolExecutor(4) as pool:
            verdicts = list(pool.map(lambda each: each.claim("key", take_over=True), workers))
        assert [each for each in verdicts if not isinstance(each, Busy)] == [Taken(generation)]
        workers[verdicts.index(Taken(generation))].drop("key")()


def test_a_lease_that_has_run_out_is_taken_only_by_a_worker_that_is_idle(folder, leases):
    folder.create("leases", "key/0", {"holder": "dead", "token": "t", "seconds": 60, "until": time.time() - 1})
    worker = leases(folder, "live")
    assert worker.claim("key", take_over=False) == Busy("dead", 0)
    assert worker.claim("key", take_over=True) == Taken(1, "dead")


def test_a_clock_that_is_ahead_does_not_stretch_a_lease(folder, leases):
    folder.create("leases", "key/0", {"holder": "dead", "token": "t", "seconds": 0.1, "until": time.time() + 9999})
    worker = leases(folder, "live")
    soon(lambda: worker.claim("key", take_over=True) == Taken(1, "dead"))


def test_a_lease_is_renewed_while_it_is_held(folder, leases):
    leases(folder, "slow", 0.2).claim("key", take_over=False)
    first = folder.row("leases", "key/0")["until"]
    soon(lambda: folder.row("leases", "key/0")["until"] > first + 0.4)
