"""Stand-ins for ENA, NCBI, Ensembl and any web server, on the loopback interface, and a fence around them.

The `web` fixture points every mirror at its own server, and makes any other connection or name lookup fail before it
is made, here and in each `ligase` that a test starts. So no test can reach a real archive.
"""

import gzip
import hashlib
import json
import os
import random
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest

import ligase as lg
from ligase.fetch import accounts, archives, http, journal, requests, secrets
from tests.fetch import fence

REPORT, EFETCH = "/ena/portal/api/filereport", "/entrez/eutils/efetch.fcgi"
COLUMNS = ("run_accession", "fastq_ftp", "fastq_md5", "fastq_bytes")


@dataclass
class Reply:
    body: bytes | str | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: int | None = None
    """How many bytes are sent before the connection is closed."""
    stall: bool = False
    """Go silent at the cut, in place of closing."""
    framing: str = "length"
    """Or `chunked`, or `close`, with which a cut cannot be seen."""
    ranges: bool = False

    @property
    def data(self):
        body = json.dumps(self.body) if isinstance(self.body, dict | list) else self.body
        return body.encode() if isinstance(body, str) else body


class Seen(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes
    at: float

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def params(self):
        return dict(parse_qsl(urlsplit(self.target).query))


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.command, self.path, headers, body, time.monotonic())
        self.close_connection = True
        with suppress(OSError):
            self.send(self.server.answer(seen), headers)

    do_POST = do_GET

    def send(self, reply, asked):
        data, status, headers = reply.data, reply.status, {"Connection": "close", **reply.headers}
        if reply.ranges and "range" in asked and asked.get("if-range") in (None, headers.get("ETag")):
            start = int(asked["range"].removeprefix("bytes=").rstrip("-"))
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
            data, status = data[start:], 206 if start < len(data) else 416
        framing = {"length": {"Content-Length": len(data)}, "chunked": {"Transfer-Encoding": "chunked"}, "close": {}}
        self.send_response(status)
        for name, value in (framing[reply.framing] | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if reply.framing == "chunked":
            data = b"%x\r\n%b\r\n0\r\n\r\n" % (len(data), data)
        self.wfile.write(data[: reply.cut])
        if reply.stall:
            self.server.stopping.wait(60)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, context=None, handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        if context:
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if context else 'http'}://{self.host}"
        self.seen, self.routes, self.runs, self.sequences = [], {}, {}, {}
        self.stopping = threading.Event()
        self.serve(REPORT, lambda seen: Reply(report(self.runs.get(seen.params["accession"]))))
        self.serve(EFETCH, lambda seen: Reply(self.sequences[seen.params["id"]], framing="chunked"))
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def serve(self, path, *replies):
        """Each reply in turn, and the last from then on. One may be a body alone, or a function of the request."""
        self.routes[path] = list(replies)
        return self.url + path

    def answer(self, seen):
        self.seen.append(seen)
        replies = self.routes.get(seen.path, [Reply("<html><title>404 Not Found</title></html>", 404)])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(seen) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)

    def asked(self, part):
        return [seen for seen in self.seen if part in seen.path]

    def run(self, accession, *endings):
        """Lists a run with a file for each ending, such as `_1`. Returns their contents by their paths."""
        files = {f"/vol1/fastq/{accession[:6]}/{accession}/{accession}{end}.fastq.gz": end for end in endings}
        files = {path: gzip.compress(fastq(accession + end), mtime=0) for path, end in files.items()}
        for path, content in files.items():
            self.serve(path, Reply(content, ranges=True))
        self.runs[accession] = {
            "run_accession": accession,
            "fastq_ftp": ";".join(f"ftp.sra.ebi.ac.uk{path}" for path in files),
            "fastq_md5": ";".join(hashlib.md5(content).hexdigest() for content in files.values()),
            "fastq_bytes": ";".join(str(len(content)) for content in files.values()),
        }
        return files

    def stop(self):
        if not self.stopping.is_set():
            self.stopping.set()
            self.shutdown()
            self.server_close()

    def handle_error(self, *_):
        pass  # a client that hangs up is what several tests are about


def report(row, columns=COLUMNS):
    return "".join("\t".join(cells) + "\n" for cells in [columns, *([[row[name] for name in columns]] if row else [])])


def bases(seed, count):
    return "".join(random.Random(seed).choices("ACGT", k=count))


def fastq(seed, count=40):
    return "".join(f"@r{n}\n{bases(f'{seed}{n}', 50)}\n+\n{'I' * 50}\n" for n in range(count)).encode()


def fasta(name="K03455.1", sequence=None, width=70):
    sequence = sequence or bases(name, 700)
    lines = "".join(sequence[at : at + width] + "\n" for at in range(0, len(sequence), width))
    return f">{name} Human immunodeficiency virus type 1 (HXB2), complete genome\n{lines}\n"


class Web:
    def __init__(self, project, monkeypatch):
        self.servers, self._project, self._monkeypatch = [], project, monkeypatch

    def server(self, *args, **options):
        self.servers.append(server := Server(*args, **options))
        self.allow(server.server_port)
        return server

    def allow(self, port):
        self._monkeypatch.setenv(fence.PORTS, f"{os.environ[fence.PORTS]} {port}")

    def mirror(self, folder=None):
        """Point a project's archives at the first server."""
        lines = [f'{name} = "{self.servers[0].url}{urlsplit(url).path}"\n' for name, url in archives.BASES.items()]
        Path(folder or self._project.folder, "ligase.toml").write_text("".join(["[mirrors]\n", *lines]))


@pytest.fixture
def web(project, monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith(("_proxy", "_ca_bundle")) or name.startswith(("NCBI_", "SSL_CERT")):
            monkeypatch.delenv(name)
    monkeypatch.setenv(fence.PORTS, "")
    monkeypatch.setattr(http, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(http, "_next_turn", {})
    monkeypatch.setattr(archives, "_NCBI_INTERVAL", 0.001)
    monkeypatch.setattr(secrets, "_known", {})
    monkeypatch.setattr(requests, "_lent", {})
    monkeypatch.setattr(accounts, "_asked", {})
    for name in ("_declared", "_by_file", "_published"):
        monkeypatch.setattr(journal, name, type(getattr(journal, name))())
    made = Web(project, monkeypatch)
    made.server()
    made.mirror()
    yield made
    lg.replay(None)
    for server in made.servers:
        server.stop()


@pytest.fixture(autouse=True)
def archive(web):
    """The server that stands in for all three archives."""
    return web.servers[0]
