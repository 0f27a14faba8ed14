"""A 2 GB run fetched from a loopback stand-in for ENA, against `curl` and then `ligase hash`; and what queries cost.

Every download is a whole process, with an empty cache. Ligase also checks the archive's MD5, which curl does not.
`python -m benchmarks.remote [plain|gzip|queries]` prints the figures.
"""

import hashlib
import shutil
import statistics
import sys
import tempfile
import threading
import time
from contextlib import chdir, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from isal import isal_zlib

import ligase as lg

from .inputs import BASES, made
from .timing import LIGASE, Cost, cost

SIZE = 2_000_000_000
RUN = "SRR1000001"
FORMS = ("plain", "gzip")
PIPELINE = f"""\
import ligase as lg

@lg.step
def first(reads: lg.Reads) -> lg.File:
    return lg.sh("head -c 100 {{reads}} > {{out}}")

pipe = lg.Pipeline([first(lg.remote("sra:{RUN}", lg.Reads))])
"""
ROW = b'{"id":"ENSG00000157764","score":0.8312,"evidence":[{"source":"chembl","count":12}],"approved":true},'
REPLIES = {
    "/large": b"[" + ROW * 200_000 + b"0]",
    "/deep": b"[" * 50_000_000,
    "/page": b"[" + ROW * 50 + b"0]",
}


@made("remote-{}.fastq")
def reads(path, form):
    """150-base reads with random bases and qualities, until the file has `SIZE` bytes."""
    rng, count = np.random.default_rng(1), 100_000
    packer = isal_zlib.compressobj(1, wbits=31)
    with open(path, "wb") as file:
        while file.tell() < SIZE:
            rows = np.full((count, 324), ord("\n"), np.uint8)
            rows[:, 0], rows[:, 171] = ord("@"), ord("+")
            rows[:, 1:19] = rng.integers(48, 58, (count, 18), np.uint8)
            rows[:, 20:170] = BASES[rng.integers(0, 4, (count, 150), np.uint8)]
            rows[:, 173:323] = rng.integers(53, 74, (count, 150), np.uint8)
            file.write(packer.compress(rows.tobytes()) if form == "gzip" else rows.tobytes())
        if form == "gzip":
            file.write(packer.flush())


@made("remote-{}.md5")
def md5(path, form):
    with open(reads(form), "rb") as file:
        Path(path).write_text(hashlib.file_digest(file, "md5").hexdigest())


class Archive(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, form = self.path.partition("?")[0], self.server.form
        with suppress(OSError):
            if path == "/filereport":
                row = f"{RUN}\tena/{RUN}.fastq.gz\t{Path(md5(form)).read_text()}\t{Path(reads(form)).stat().st_size}"
                self.reply(f"run_accession\tfastq_ftp\tfastq_md5\tfastq_bytes\n{row}\n".encode())
            elif path in REPLIES:
                self.reply(REPLIES[path])
            elif path == "/endless":
                self.send_response(200)
                self.end_headers()
                while True:
                    self.wfile.write(ROW * 10_000)
            else:
                with open(reads(form), "rb") as file:
                    self.reply(b"", Path(file.name).stat().st_size)
                    self.connection.sendfile(file)

    def reply(self, body, length=None):
        self.send_response(200)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def project(form=None):
    """Work in a new folder, whose archives are a server on this machine. Gives that server's URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Archive) as server, tempfile.TemporaryDirectory() as folder:
        server.form, server.handle_error, url = form, lambda *_: None, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirrors = "".join(f'{name} = "{url}"\n' for name in ("ena", "ena-files", "ncbi", "ensembl"))
        Path(folder, "ligase.toml").write_text(f"[mirrors]\n{mirrors}")
        Path(folder, "pipeline.py").write_text(PIPELINE)
        with chdir(folder):
            yield url
        server.shutdown()


def download(form, rounds=3):
    """The median costs of curl with `ligase hash`, and of `ligase check`. They take turns."""
    md5(form)
    with project(form) as url:
        peer = ["sh", "-c", 'curl -fsS --noproxy "*" -o reads "$0" && "$1" hash reads', f"{url}/reads", LIGASE]
        runs = []
        for _ in range(rounds):
            theirs = cost(peer)
            Path("reads").unlink()
            runs.append((theirs, cost(["sh", "-c", 'exec "$0" check 2>/dev/null', LIGASE])))
            shutil.rmtree(".ligase")
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*runs, strict=True)]


def queries():
    """Seconds, by what was done."""

    def timed(*urls):
        start = time.perf_counter()
        for each in urls:
            lg.query(each)
        return time.perf_counter() - start

    def refused(url):
        start = time.perf_counter()
        try:
            lg.query(url)
        except lg.InputError:
            return time.perf_counter() - start
        raise AssertionError(f"{url} was not refused")

    with project() as url:
        pages = [f"{url}/page?number={number}" for number in range(500)]
        return {
            "record 500 pages": timed(*pages),
            "replay 500 pages": timed(*pages),
            "record 20 MB": timed(f"{url}/large"),
            "replay 20 MB": timed(f"{url}/large"),
            "refuse 50 MB of brackets": refused(f"{url}/deep"),
            "refuse an endless reply": refused(f"{url}/endless"),
        }


class Download:
    timeout = 1200
    params = FORMS
    param_names = ("form",)

    def setup_cache(self):
        return {form: download(form) for form in FORMS}

    def track_times_curl_and_hash(self, figures, form):
        return figures[form][1].seconds / figures[form][0].seconds

    def track_peak_memory(self, figures, form):
        return figures[form][1].peak_mb

    track_times_curl_and_hash.unit = "times as long"
    track_peak_memory.unit = "MB"


class Queries:
    params = ("record 500 pages", "replay 500 pages", "record 20 MB", "refuse an endless reply")
    param_names = ("task",)

    def setup_cache(self):
        return queries()

    def track_seconds(self, figures, task):
        return figures[task]

    track_seconds.unit = "seconds"


if __name__ == "__main__":
    for name in sys.argv[1:] or (*FORMS, "queries"):
        if name == "queries":
            print(*(f"{task}: {seconds:.2f} s" for task, seconds in queries().items()), sep="\n")
        else:
            peer, own = download(name)
            ratio = f"{own.seconds / peer.seconds:.2f} times curl and hash ({peer.seconds:.1f} s)"
            print(f"{name}: {own.seconds:.1f} s, {ratio}, {own.peak_mb:.0f} MB")
