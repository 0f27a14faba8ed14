"""Sends a request: paced, through the environment's proxy, following redirects, and again after a passing fault.

Every message that leaves here has been scrubbed, and no exception is chained to urllib3's, which quote the URL.
"""

from __future__ import annotations

import logging
import os
import random
import re
import ssl
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import TypeVar
from urllib.parse import unquote, unquote_plus, urljoin, urlsplit
from urllib.request import getproxies_environment, proxy_bypass_environment  # type: ignore[attr-defined]

import urllib3
from urllib3 import BaseHTTPResponse, exceptions

from ligase.errors import Cancelled
from ligase.fetch import requests, secrets
from ligase.fetch.errors import FetchError, Passing, Refused, Unreachable
from ligase.fetch.requests import Request
from ligase.units import size
from ligase.version import __version__

T = TypeVar("T")

CONNECT_SECONDS = 20.0
SILENT_SECONDS = 60.0
ATTEMPTS = 5
FIRST_WAIT = 1.0
LONGEST_WAIT = 600.0
"""A server that asks for more is not waited for."""

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING = (408, 425, 429, 500, 502, 503, 504)
_RELAYED = re.compile(r"Bad Gateway|temporarily unavailable|Service Unavailable|Gateway Time-?out", re.IGNORECASE)
_HARMLESS_HEADERS = ("accept", "content-type")
_BUNDLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_EXCERPT = 4096

_next_turn: dict[tuple[str, str, int], float] = {}
_pacing = threading.Lock()


class Client:
    """The exchanges that one input needs. `interval` is the least time between two requests to a host."""

    def __init__(
        self, interval: float = 0.0, cancel: threading.Event | None = None, timeout: float | None = None
    ) -> None:
        self.cancel = cancel or threading.Event()
        self._interval, self._timeout = interval, timeout or SILENT_SECONDS

    def persist(self, request: Request, attempt: Callable[[], T]) -> T:
        """Try until it works, or has failed `ATTEMPTS` times in a row without getting any further."""
        failures = 0
        while True:
            try:
                return attempt()
            except Passing as fault:
                failures = 1 if fault.advanced else failures + 1
                if fault.wait > LONGEST_WAIT:
                    raise Unreachable(f"{fault}, and asks for a wait of {fault.wait:,.0f} s. Try again then") from None
                if failures == ATTEMPTS:
                    raise Unreachable(f"{fault}, in {ATTEMPTS} attempts. Check the network, or try later") from None
                if fault.wait:  # the whole cohort waits, not this thread alone
                    _book(request.url, 0, not_before=time.monotonic() + fault.wait)
                self._sleep(FIRST_WAIT * 2 ** (failures - 1) * random.uniform(0.75, 1.25))

    def read(self, request: Request, most: int, headers: Mapping[str, str]) -> bytes:
        """One attempt at a whole reply, which may be `most` bytes long once inflated."""
        with self.open(request, {"accept-encoding": "gzip", **headers}) as response:
            body = bytearray()
            fits = (response.length_remaining or 0) <= most
            while fits and (piece := response.read(1 << 20, decode_content=True)):
                body += piece
                fits = len(body) <= most
            if not fits:
                raise FetchError(f"the reply is over {size(most)}. Ask for it in pages, or pin it with lg.remote")
            return bytes(body)

    @contextmanager
    def open(self, request: Request, own: Mapping[str, str]) -> Iterator[BaseHTTPResponse]:
        """One attempt, as far as the headers of a good reply. A fault in reading its body is translated too."""
        method, url, data = request.method, request.url, request.data
        defaults = {"user-agent": f"ligase/{__version__}", **own}
        headers = dict(request.headers)
        timeout = urllib3.Timeout(connect=CONNECT_SECONDS, read=self._timeout)
        for _ in range(_MOST_REDIRECTS + 1):
            self._sleep(_book(url, self._interval))
            with self._translated(url):
                response = _manager(url).urlopen(
                    method,
                    url,
                    body=data,
                    headers=defaults | headers,
                    timeout=timeout,
                    retries=False,
                    redirect=False,
                    preload_content=False,
                    decode_content=False,
                )
                try:
                    if response.status not in _REDIRECTS or "location" not in response.headers:
                        _require_success(response, request)
                        yield response
                        return
                finally:
                    response.close()  # a connection whose body was read to its end is back in the pool by now
                    response.release_conn()
            if response.status == 303:  # the others repeat the request: a query without its body is another query
                method, data = "GET", None
            target = _redirected(request, url, response.headers["location"], data)
            if requests.origin(target) != requests.origin(url):
                headers = {name: value for name, value in headers.items() if name in _HARMLESS_HEADERS}
            url = target
        raise FetchError(f"it redirects more than {_MOST_REDIRECTS} times")

    def _sleep(self, seconds: float) -> None:
        if self.cancel.wait(seconds):
            raise Cancelled("the download was stopped")

    @contextmanager
    def _translated(self, url: str) -> Iterator[None]:
        host = urlsplit(url).netloc.rpartition("@")[2]
        try:
            yield
        except exceptions.HTTPError as error:
            cause = error.args[0] if error.args else None
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise Unreachable(
                    f"the certificate of {host} is not trusted ({cause.verify_message}). If your site has an "
                    "authority of its own, name its file in SSL_CERT_FILE"
                ) from None
            if isinstance(error, exceptions.LocationValueError):
                raise FetchError("the URL is malformed") from None
            causes: dict[type, str] = {
                exceptions.ProxyError: f"the proxy would not connect to {host}",
                exceptions.NameResolutionError: f"the name {host} was not found",
                exceptions.NewConnectionError: f"{host} took no connection",
                exceptions.ConnectTimeoutError: f"{host} took no connection in {CONNECT_SECONDS:g} s",
                exceptions.ReadTimeoutError: f"{host} sent nothing for {self._timeout:g} s",
                exceptions.SSLError: f"the TLS connection to {host} failed",
                exceptions.DecodeError: f"{host} sent a reply that does not inflate",
            }
            words = (text for kind, text in causes.items() if isinstance(error, kind))
            raise Passing(next(words, f"the reply from {host} was cut short")) from None


def excerpt(body: bytes, request: Request) -> str:
    """The start of what a server said, as one safe line."""
    text = secrets.mask(secrets.scrub(body[:_EXCERPT].decode(errors="replace")), request.doubtful)
    text = re.sub(r"<[^>]*>", " ", text)
    text = re.sub(r"(?<!\S)(?:\S {1,2}){4,}\S(?!\S)", lambda spaced: re.sub(r"(?<! ) ", "", spaced[0]), text)  # NCBI's
    return secrets.scrub("".join(filter(str.isprintable, " ".join(text.split()))))[:200]


def complaint(cause: str, body: bytes, request: Request, remedy: str, status: int = 200) -> Passing | Refused:
    """The fault to raise for a reply that is of no use. Whatever its status, its words may tell of a passing one."""
    said = excerpt(body, request)
    told = f"{cause} ({said})" if said else cause
    return Passing(told) if _RELAYED.search(said) else Refused(f"{told}. {remedy}", status)


def _require_success(response: BaseHTTPResponse, request: Request) -> None:
    status = response.status
    if status == 202 and request.method == "GET":  # kept, its placeholder would be the answer for good
        wait = _retry_after(response.headers.get("retry-after", ""))
        raise Passing("the server answered 202, as it has nothing to give yet", wait=wait)
    if 200 <= status < 300:
        return
    if status in _PASSING:  # its body is not read: NCBI's holds the caller's key or address
        raise Passing(f"the server answered {status}", wait=_retry_after(response.headers.get("retry-after", "")))
    remedy = "Check the credentials in headers= or secrets=" if status in (401, 403) else "Check what is asked for"
    raise complaint(f"the server answered {status}", response.read(_EXCERPT, True), request, remedy, status)


def _retry_after(text: str) -> float:
    """Seconds, which Ensembl gives with a fraction, or a date."""
    if re.fullmatch(r"\d+(\.\d*)?", text.strip()):
        return float(text)
    with suppress(ValueError):
        return max(parsedate_to_datetime(text).timestamp() - time.time(), 0)
    return 0


def _redirected(request: Request, url: str, location: str, data: bytes | None) -> str:
    """Where to go next. Servers copy the query into a redirect, so one to another host loses the secret parameters."""
    try:
        target = urljoin(url, location)
    except ValueError:
        raise FetchError("it redirects to a malformed URL") from None
    if why := requests.objection(target):
        raise FetchError(f"it redirects to a URL that is refused: {why}")
    _, host, _ = there = requests.origin(target)
    if requests.is_loopback(host) and not requests.is_loopback(requests.origin(url)[1]):
        raise FetchError("it redirects to this machine, which another's server may not do")
    if there == requests.origin(request.url):
        return target
    address, _, query = target.partition("?")
    kept = [piece for piece in query.split("&") if unquote_plus(piece.partition("=")[2]) not in request.secrets]
    target = "?".join(filter(None, [address, "&".join(kept)]))
    sent = f"{target} {unquote(target)} {(data or b'').decode(errors='replace')}"
    if secrets.mask(sent, {**request.doubtful, **request.secrets}) != sent:
        raise FetchError(
            f"it redirects to {host}, which would be sent a secret. If you trust that host, ask it directly"
        )
    return target


def _book(url: str, interval: float, not_before: float = 0) -> float:
    """Take the next turn at a host, and say how long that is from now."""
    host, now = requests.origin(url), time.monotonic()
    with _pacing:
        turn = max(_next_turn.get(host, 0), now, not_before)
        _next_turn[host] = turn + interval
    return turn - now


def _manager(url: str) -> urllib3.PoolManager:
    scheme, host, port = requests.origin(url)
    proxies = getproxies_environment()
    direct = scheme == "http" or proxy_bypass_environment(f"{host}:{port}", proxies)  # http never leaves this machine
    bundle = next((name for name in _BUNDLES if os.environ.get(name)), None)
    proxy = None if direct else proxies.get("https") or proxies.get("all")
    return _pool(proxy, bundle and os.environ[bundle], scheme, os.getpid())


@lru_cache(maxsize=8)
def _pool(proxy: str | None, bundle: str | None, scheme: str, _process: int) -> urllib3.PoolManager:
    try:
        # One context for all connections: loading the authorities takes longer than a small request.
        context = ssl.create_default_context(cafile=bundle) if scheme == "https" else None
    except OSError as error:
        raise Unreachable(
            f"the CA bundle {bundle} cannot be read ({error.strerror}). Check {' and '.join(_BUNDLES)}"
        ) from None
    if proxy is None:
        return urllib3.PoolManager(maxsize=16, ssl_context=context)
    try:
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        login = unquote(f"{parts.username}:{parts.password or ''}") if parts.username else None
        address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        headers = urllib3.make_headers(proxy_basic_auth=login)
        return urllib3.ProxyManager(
            address, maxsize=16, proxy_headers=headers, ssl_context=context, proxy_ssl_context=context
        )
    except ValueError:
        raise Unreachable("HTTPS_PROXY or ALL_PROXY is not an http:// or https:// URL. Mend it, or unset it") from None


def _without_addresses(record: logging.LogRecord) -> bool:
    """urllib3 logs each URL, at the level that a user who is debugging turns on."""
    record.msg, record.args = secrets.scrub(re.sub(r"\?\S+", "?...", record.getMessage())), None
    return True


for _name in ("connectionpool", "connection"):
    logging.getLogger(f"urllib3.{_name}").addFilter(_without_addresses)
