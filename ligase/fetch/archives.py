"""From a locator to the files that it names. The four schemes are closed: each is a promise to know the answer.

Parsing a locator asks nothing of the network, and listing its files may. A mirror changes where a file is asked for,
and never what it is recorded under.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from blake3 import blake3

from ligase import settings
from ligase.errors import UsageError
from ligase.fetch import requests
from ligase.fetch import secrets as secrecy
from ligase.fetch.errors import FetchError, Passing
from ligase.fetch.requests import Request, Secrets
from ligase.kinds.sheets import RUN
from ligase.notes import Note
from ligase.words import nearest

if TYPE_CHECKING:
    from ligase.fetch.http import Client

BASES = {
    "ena": "https://www.ebi.ac.uk/ena/portal/api",
    "ena-files": "https://ftp.sra.ebi.ac.uk",
    "ncbi": "https://eutils.ncbi.nlm.nih.gov/entrez/eutils",
    "ensembl": "https://ftp.ensembl.org/pub",
}
TITLES = {"sra": "the European Nucleotide Archive", "ncbi": "NCBI", "ensembl": "Ensembl"}

# A little slower than each allows: 50 a second at ENA, 15 at Ensembl, and at NCBI 3, or 10 with a key.
_ENA_INTERVAL, _ENSEMBL_INTERVAL, _NCBI_INTERVAL, _NCBI_KEYED_INTERVAL = 0.025, 0.07, 0.36, 0.11
_LAST_ENSEMBL = 116
_NUCLEOTIDES = b"ACGTUNRYKMSWBDHV-acgtunrykmswbdhv\r\n"
_SCHEMES = "`sra:SRR8525904`, `ncbi:K03455.1`, `ensembl:homo_sapiens/GRCh38/110` or an `https:` URL"


class Wanted(NamedTuple):
    """One file to download."""

    request: Request
    name: str
    size: int | None = None
    md5: str | None = None
    inspect: Callable[[Path], None] | None = None
    """Raises if the whole file is not what was asked for."""
    otherwise: Wanted | None = None
    """What to take if there is no such file."""
    part: str = ""
    """What its partial download is called."""

    @property
    def suffix(self) -> str:
        """Tools, and the choice between BED and GFF, go by it."""
        found = re.search(r"(\.[A-Za-z0-9]{1,12})?(\.(b?gz|bz2|xz|zst))?$", self.name)
        return found[0] if found else ""


class Listing(NamedTuple):
    files: Sequence[Wanted]
    notes: tuple[Note, ...] = ()


class Source(NamedTuple):
    locator: str
    """As it may be written down."""
    key: str
    name: str
    """What a file of it would be called, which may name a sample."""
    interval: float
    list: Callable[[Client], Listing]
    asked: Sequence[Request] = ()
    """The requests, where the user wrote them."""


def parse(
    locator: object,
    kind: str,
    headers: Mapping[str, str | None] | None = None,
    secrets: Secrets = None,
    account: str | None = None,
) -> Source:
    """`locator` is one, or the URLs of two mates."""
    many: list[Any] = list(locator) if isinstance(locator, list | tuple) else [locator]
    if not all(isinstance(each, str) for each in many) or len(many) not in ((1, 2) if kind == "Reads" else (1,)):
        raise UsageError(f"a locator is text: {_SCHEMES}. Only Reads may have two, the URLs of its mates.")
    scheme, colon, rest = many[0].strip().partition(":")
    scheme = scheme.lower() if colon else ""
    if scheme == "sra" and len(many) == 2:
        raise UsageError("a run gives both its mates. Name it once.")
    if scheme in ("http", "https") or len(many) == 2:
        return _urls([requests.build(each.strip(), None, None, headers, secrets, account) for each in many], kind)
    if scheme not in _ARCHIVES:
        what = f"`{scheme[:20]}:` is not a scheme" if re.fullmatch(r"\w+", scheme) else "the locator has no scheme"
        raise UsageError(f"{what}, and none is guessed. Write {_SCHEMES}.")
    if headers or secrets or account:
        raise UsageError("account=, headers= and secrets= are for URLs alone. NCBI's key goes in NCBI_API_KEY.")
    read, kinds = _ARCHIVES[scheme]
    if kind not in kinds:
        raise UsageError(f"`{scheme}:` gives {' or '.join(kinds)}, not {kind}.")
    return read(rest.strip(), kind)


def interval_for(request: Request) -> float:
    """For a request that the user wrote, the pace of its host, where that is known."""
    keyed = "api_key" in request.secrets.values()
    intervals = {
        urlsplit(BASES["ncbi"]).hostname: _NCBI_KEYED_INTERVAL if keyed else _NCBI_INTERVAL,
        urlsplit(BASES["ena"]).hostname: _ENA_INTERVAL,
        "rest.ensembl.org": _ENSEMBL_INTERVAL,
    }
    return intervals.get(urlsplit(request.url).hostname, 0)


def _key(kind: str, *names: str) -> str:
    """Pins are filed under this, so it may not change."""
    return blake3(json.dumps(["ligase-source 1", kind, *names]).encode()).hexdigest()


def _base(archive: str) -> str:
    mirrors = settings.mirrors()
    for name, url in mirrors.items():
        if name not in BASES:
            known = ", ".join(BASES)
            raise UsageError(f"[mirrors] in {settings.FILE} has `{name}`, and takes {known}.{nearest(name, BASES)}")
        if why := requests.objection(url):
            raise UsageError(f"`{name}` under [mirrors] in {settings.FILE} cannot be used: {why}.")
    return mirrors.get(archive, BASES[archive]).rstrip("/")


def _urls(asked: Sequence[Request], kind: str) -> Source:
    files = [Wanted(each, unquote(urlsplit(each.shown).path.rpartition("/")[2]) or "download") for each in asked]
    locator, key = " ".join(each.shown for each in asked), _key(kind, *(each.key for each in asked))
    return Source(locator, key, files[0].name, interval_for(asked[0]), lambda _: Listing(files), asked)


def _sra(accession: str, kind: str) -> Source:
    if not RUN.fullmatch(run := accession.upper()):
        raise UsageError(
            f"sra:{accession[:40]} is not a run, which is SRR, ERR or DRR and a number. For a study, a sample or an "
            "experiment, list its runs in a sample sheet."
        )
    return Source(f"sra:{run}", _key(kind, f"sra:{run}"), run, _ENA_INTERVAL, partial(_files_of_run, run))


def _files_of_run(run: str, client: Client) -> Listing:
    fields = "run_accession,fastq_ftp,fastq_md5,fastq_bytes"
    request = requests.build(f"{_base('ena')}/filereport", {"accession": run, "result": "read_run", "fields": fields})
    rows = client.persist(request, lambda: _report(client.read(request, 1 << 20, {}), request))
    row = next((row for row in rows if row.get("run_accession") == run), None)
    if row is None:
        raise FetchError("ENA lists no such run. It may be private, withdrawn or mistyped")
    if not row.get("fastq_ftp"):
        raise FetchError("ENA has no FASTQ for this run, or none yet. Give the URL of what was submitted instead")
    urls = row["fastq_ftp"].split(";")
    md5s, sizes = ((row.get(name) or ";" * (len(urls) - 1)).split(";") for name in ("fastq_md5", "fastq_bytes"))
    if not len(urls) == len(md5s) == len(sizes):
        raise FetchError("ENA's report does not give one size and one MD5 for each file. Try later")
    files = {}
    for url, md5, size in zip(urls, md5s, sizes, strict=True):
        name = url.rpartition("/")[2]
        wanted = Wanted(
            requests.build(_ena_url(url)), name, int(size) if size.isdecimal() else None, md5.lower() or None
        )
        files[name.removeprefix(run).partition(".")[0]] = wanted
    # By name, never by position: the file of unpaired reads is listed first.
    if files.keys() - {""} == {"_1", "_2"}:
        return Listing([files["_1"], files["_2"]], (Note("unpaired-left-out", f"sra:{run}"),) * ("" in files))
    if len(urls) == 1:
        return Listing(list(files.values()))
    listed = ", ".join(each.request.shown for each in files.values())
    raise FetchError(f"its files are neither single reads nor a pair. Give the URL of one, or of two mates: {listed}")


def _report(body: bytes, request: Request) -> list[dict[str, str]]:
    """The rows of a file report, which is TSV or JSON. Columns are found by name, as their order has changed."""
    from ligase.fetch.http import complaint

    text = body.decode(errors="replace").strip("\r\n ")
    try:
        if text.startswith("["):
            return [{name: str(value or "") for name, value in row.items()} for row in json.loads(text)]
        header, *rows = (line.split("\t") for line in text.splitlines() or ["run_accession"])
        if "run_accession" in header:
            return [dict(zip(header, row, strict=False)) for row in rows]
    except (ValueError, AttributeError, RecursionError):
        pass
    raise complaint("ENA's answer is not a file report", body, request, "Try later")


def _ena_url(listed: str) -> str:
    """The report gives `host/path`. A mirror of the report that lists its own files serves them as it does that."""
    host, _, path = listed.split("://")[-1].partition("/")
    if "ena-files" in settings.mirrors():
        return f"{_base('ena-files')}/{path}"
    portal = urlsplit(_base("ena"))
    return f"{portal.scheme if portal.netloc == host else 'https'}://{host}/{path}"


def _ncbi(text: str, kind: str) -> Source:
    if not re.fullmatch(r"[A-Z]{1,6}_?[A-Z]{0,6}\d+(\.\d+)?", accession := text.upper()):
        raise UsageError(f"ncbi:{text[:40]} is not one nucleotide accession, such as ncbi:K03455.1.")
    if key := os.environ.get("NCBI_API_KEY", "").strip():
        secrecy.remember({key: "api_key"})  # now, for a pipeline may set it, and a warm cache builds no request

    def listing(_: Client) -> Listing:
        params = {"db": "nuccore", "id": accession, "rettype": "fasta", "retmode": "text", "tool": "ligase"}
        private = {"api_key": key, "email": os.environ.get("NCBI_EMAIL")}
        request = requests.build(f"{_base('ncbi')}/efetch.fcgi", params, secrets=private)
        return Listing([Wanted(request, f"{accession}.fa", inspect=partial(_require_sequence, accession, request))])

    interval = _NCBI_KEYED_INTERVAL if key else _NCBI_INTERVAL
    return Source(f"ncbi:{accession}", _key(kind, f"ncbi:{accession}"), accession, interval, listing)


def _require_sequence(accession: str, request: Request, path: Path) -> None:
    """NCBI sends errors with status 200, even in the middle of a sequence, where they would pass for bases."""
    from ligase.fetch.http import complaint, excerpt

    with open(path, "rb") as file:
        first = file.read(4096).lstrip()
        if not first.startswith(b">"):
            raise complaint("NCBI answered with no sequence", first, request, "Check the accession")
        defline, _, piece = first.partition(b"\n")
        names = re.split(r"[|.]" if "." not in accession else r"\|", defline[1:].decode(errors="replace").split(" ")[0])
        if accession not in map(str.strip, names):
            raise FetchError(f"NCBI answered with another sequence ({excerpt(defline[1:], request)})")
        last = b""
        while piece:
            if piece.translate(None, _NUCLEOTIDES):
                raise Passing("NCBI's reply breaks off into text that is not sequence")
            last, piece = piece, file.read(1 << 20)
        if not last.endswith(b"\n"):
            raise Passing("NCBI's reply was cut short")


def _ensembl(text: str, kind: str) -> Source:
    if not (found := re.fullmatch(r"([A-Za-z]+(?:_[A-Za-z0-9]+)+)/(\w[\w.-]*)/(\d{1,4})(?:/(\w[\w.-]*))?", text)):
        raise UsageError(
            f"ensembl:{text[:80]} is not SPECIES/ASSEMBLY/RELEASE, as in ensembl:homo_sapiens/GRCh38/110. A fourth "
            "part may choose the file: dna_sm.toplevel, dna.chromosome.22, or for a GTF chr or abinitio."
        )
    species, assembly, release, part = found[1].lower(), found[2], int(found[3]), found[4]
    locator = "/".join(filter(None, [f"ensembl:{species}", assembly, str(release), part]))
    archived = assembly == "GRCh37" and release > 75
    stem = f"{species.capitalize()}.{assembly}"

    def wanted(folder: str, *words: object) -> Wanted:
        name = ".".join(map(str, filter(None, [stem, *words])))
        return Wanted(
            requests.build(f"{_base('ensembl')}{'/grch37' * archived}/release-{release}/{folder}/{name}"), name
        )

    def fasta(which: str) -> Wanted:
        shelf = which.partition(".")[0].partition("_")[0]  # dna_sm lies with dna, and cdna apart
        return wanted(f"fasta/{species}/{shelf}", release <= 75 and release, which, "fa.gz")

    def listing(_: Client) -> Listing:
        if kind == "Intervals":
            return Listing([wanted(f"gtf/{species}", min(release, 87) if archived else release, part, "gtf.gz")])
        # Ensembl leaves out the primary assembly where the top level has nothing more.
        return Listing(
            [fasta(part) if part else fasta("dna.primary_assembly")._replace(otherwise=fasta("dna.toplevel"))]
        )

    return Source(locator, _key(kind, locator), stem, _ENSEMBL_INTERVAL, listing)


def advice_when_absent(locator: str) -> str:
    if not locator.startswith("ensembl:"):
        return "Check the address"
    if int(locator.split("/")[2]) > _LAST_ENSEMBL:
        return f"Release {_LAST_ENSEMBL} is the last that Ensembl laid out in this way. For later data, give its URL"
    return "Check the species, and that the assembly is that release's"


_ARCHIVES: dict[str, tuple[Callable[[str, str], Source], tuple[str, ...]]] = {
    "sra": (_sra, ("Reads",)),
    "ncbi": (_ncbi, ("Reference",)),
    "ensembl": (_ensembl, ("Reference", "Intervals")),
}
