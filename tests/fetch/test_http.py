"""Transfers that go wrong, and the environment's proxies and authorities."""

import base64
import os
import select
import signal
import socket
import ssl
import subprocess
import time
from email.utils import formatdate

import pytest

import ligase as lg
from ligase.fetch import http
from tests.fetch.archives import Handler, Reply, fastq
from tests.projects import soon

DATA, OTHER = fastq("a", 300), fastq("b", 300)
TAGGED = {"headers": {"ETag": '"a"'}, "ranges": True}


def fetched(url):
    return lg.remote(url, lg.Reads).path.read_bytes()


def ranges(server):
    return [seen.headers.get("range") for seen in server.seen]


@pytest.fixture
def waits(monkeypatch):
    """What would have been slept."""
    asked = []
    monkeypatch.setattr(http.Client, "_sleep", lambda _, seconds: asked.append(seconds))
    return asked


def test_a_cut_download_resumes_for_as_long_as_it_gets_further(archive):
    assert fetched(archive.serve("/a.fq", Reply(DATA, cut=4000, **TAGGED))) == DATA
    assert ranges(archive) == [None, *(f"bytes={start}-" for start in range(4000, len(DATA), 4000))]
    assert len(archive.seen) > http.ATTEMPTS


def test_a_file_that_has_only_an_md5_resumes_too(archive):
    [(path, content)] = archive.run("SRR1000001", "").items()
    archive.serve(path, Reply(content, cut=500, ranges=True), Reply(content, ranges=True))
    assert fetched("sra:SRR1000001") == content and ranges(archive)[-1] == "bytes=500-"


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (Reply(DATA, cut=4000, ranges=True), Reply(OTHER, ranges=True)),
        (Reply(DATA, cut=4000, headers={"ETag": 'W/"a"'}), Reply(OTHER, headers={"ETag": 'W/"a"'}, ranges=True)),
        (Reply(DATA, cut=4000, **TAGGED), Reply(OTHER, headers={"ETag": '"b"'}, ranges=True)),
        (Reply(DATA, cut=4000, **TAGGED), Reply(OTHER, headers={"ETag": '"a"'})),
        (Reply(DATA, cut=4000, **TAGGED), Reply(status=416)),
        (Reply(DATA, cut=4000, **TAGGED), Reply(DATA[9:], 206, {"Content-Range": f"bytes 9-9/{len(DATA)}"})),
        (
            Reply(DATA, cut=4000, **TAGGED),
            Reply(OTHER[4000:], 206, {"ETag": '"b"', "Content-Range": f"bytes 4000-9/{len(DATA)}"}),
        ),
    ],
    ids=["no version", "weak tag", "changed", "no ranges", "416", "wrong part", "if-range ignored"],
)
def test_two_versions_of_a_file_are_never_spliced(archive, first, then):
    assert fetched(archive.serve("/a.fq", first, then, OTHER)) == OTHER


def test_a_stall_times_out_and_resumes(archive, monkeypatch):
    monkeypatch.setattr(http, "SILENT_SECONDS", 0.3)
    url = archive.serve("/a.fq", Reply(DATA, cut=4000, stall=True, **TAGGED), Reply(DATA, **TAGGED))
    assert fetched(url) == DATA and "bytes=4000-" in ranges(archive)


def test_a_server_that_always_stalls_is_given_up_on(archive):
    with pytest.raises(lg.InputError, match=r"sent nothing for 0\.05 s, in 5 attempts"):
        lg.query(archive.serve("/q", Reply({"a": 1}, cut=2, stall=True)), timeout=0.05)


def test_a_server_that_is_down_is_named(archive):
    archive.stop()
    with pytest.raises(lg.InputError, match=f"cannot fetch ncbi:K03455.1: {archive.host} took no connection"):
        lg.remote("ncbi:K03455.1", lg.Reference)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_download_leaves_nothing_that_looks_whole_and_resumes(archive, project, number):
    big = DATA * 10
    cut = 150_000  # past a file's buffer, which is 128 KiB from Python 3.14
    url = archive.serve("/a.fq", Reply(big, cut=cut, stall=True, **TAGGED), Reply(big, **TAGGED))
    process = project.pipeline(f"lg.remote({url!r}, Reads)").start("check")
    soon(lambda: any(part.stat().st_size for part in project.folder.glob(".ligase/fetched/partial/*.part")))
    process.send_signal(number)
    assert process.wait(60) in (-signal.SIGKILL, 130)
    assert os.listdir(project / ".ligase/fetched") == ["partial"]
    assert fetched(url) == big and ranges(archive)[1].startswith("bytes=")


def test_retries_back_off(archive, waits, monkeypatch):
    monkeypatch.setattr(http, "FIRST_WAIT", 1)
    with pytest.raises(lg.InputError, match="answered 503, in 5 attempts"):
        fetched(archive.serve("/a.fq", Reply(status=503)))
    assert [round(wait / 2**n) for n, wait in enumerate(filter(None, waits))] == [1, 1, 1, 1]


@pytest.mark.parametrize("form", ["300", "300.0232", "date"])
def test_retry_after_is_obeyed(archive, waits, form):
    after = formatdate(time.time() + 300, usegmt=True) if form == "date" else form
    assert lg.query(archive.serve("/q", Reply(status=429, headers={"Retry-After": after}), [1])).value == [1]
    assert 200 < max(waits) < 301


def test_a_wait_of_hours_is_reported_and_not_waited(archive):
    with pytest.raises(lg.InputError, match="asks for a wait of 7,200 s"):
        fetched(archive.serve("/a.fq", Reply(status=429, headers={"Retry-After": "7200"})))


@pytest.mark.parametrize(("status", "message"), [(400, "ID 'X' not found"), (403, "credentials"), (404, "404")])
def test_a_refusal_is_not_tried_again(archive, status, message):
    with pytest.raises(lg.InputError, match=message):
        lg.query(archive.serve("/lookup/id/X", Reply({"error": "ID 'X' not found"}, status)))
    assert len(archive.seen) == 1


@pytest.mark.parametrize(("status", "method"), [(301, "POST"), (302, "POST"), (303, "GET"), (307, "POST")])
def test_a_redirect_is_followed(archive, web, status, method):
    other = web.server()
    there = other.serve("/b", lambda seen: [seen.method, seen.body.decode()])
    url = archive.serve("/a", Reply(status=status, headers={"Location": there}))
    assert lg.query(url, body={"a": 1}).value == [method, '{"a":1}' * (method == "POST")]


@pytest.mark.parametrize(
    ("location", "message"), [("/a.fq", "more than 10 times"), ("file:///a.fq", "not an https"), ("//[", "malformed")]
)
def test_a_redirect_to_nowhere_is_refused(archive, location, message):
    with pytest.raises(lg.InputError, match=message):
        fetched(archive.serve("/a.fq", Reply(status=302, headers={"Location": location})))


@pytest.fixture(scope="module")
def certificate(tmp_path_factory, needs):
    needs("openssl")
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days 2"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert", folder / "key")
    return context, str(folder / "cert")


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_certificate_is_trusted_only_through_the_environments_bundle(web, certificate, variable, monkeypatch):
    url = web.server(certificate[0]).serve("/a.fq", DATA)
    with pytest.raises(lg.InputError, match=r"certificate of 127\.0\.0\.1:\d+ is not trusted .*SSL_CERT_FILE"):
        fetched(url)
    monkeypatch.setenv(variable, "absent.pem")
    with pytest.raises(lg.InputError, match=r"the CA bundle absent\.pem cannot be read"):
        fetched(url)
    monkeypatch.setenv(variable, certificate[1])
    assert fetched(url) == DATA


class Tunnel(Handler):
    def do_CONNECT(self):
        self.server.seen.append((self.path, self.headers["proxy-authorization"]))
        host, _, port = self.path.partition(":")
        with socket.create_connection((host, int(port))) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while (ready := select.select(list(other), [], [], 30)[0]) and (data := ready[0].recv(1 << 16)):
                other[ready[0]].sendall(data)
        self.close_connection = True


def test_the_environments_proxy_is_used_unless_no_proxy_lists_the_host(web, certificate, monkeypatch):
    server, proxy = web.server(certificate[0]), web.server(handler=Tunnel)
    monkeypatch.setenv("SSL_CERT_FILE", certificate[1])
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:p%40ss@{proxy.host}")
    assert fetched(server.serve("/a.fq", DATA)) == DATA
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert fetched(server.serve("/b.fq", OTHER)) == OTHER
    assert proxy.seen == [(server.host, f"Basic {base64.b64encode(b'me:p@ss').decode()}")]
