"""A shared store in S3, Google Cloud Storage or Azure, through obstore. Credentials are the provider's own affair.

No one set of time limits suits both a row, whose silence should be noticed in seconds, and a transfer that takes an
hour. So there is a client for each kind of request, made when it is first needed.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple, TypeVar

from obstore import exceptions
from obstore.store import ObjectStore, from_url

from ligase.store.errors import Refused, StoreError, Unreachable
from ligase.store.shared import profiles
from ligase.store.shared.backends import CHUNK, SMALL

T = TypeVar("T")

_PART = 8 << 20
_MOST_PARTS = 8000  # of the 10,000 that S3 allows
_PULSE = 5.0  # seconds of a transfer between two looks at whether the server is still there


class _Limits(NamedTuple):
    silence: int
    """Seconds without a byte of the answer. Sending counts as silence."""
    retrying: int
    """Seconds from a request's start within which it may be tried again, or a download resumed."""
    pooled: bool = True


_ASKING = _Limits(5, 3)
_CREATING = _Limits(5, 3, pooled=False)  # MinIO may reset a connection on which it has refused a write
_DOWNLOADING = _Limits(15, 86_400)
_UPLOADING = _Limits(120, 300)


class _Provider(NamedTuple):
    prefix: str
    credentials: str


_PROVIDERS = {
    "s3": _Provider("AWS_", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
    "gs": _Provider("GOOGLE_", "GOOGLE_APPLICATION_CREDENTIALS"),
    "az": _Provider("AZURE_", "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY"),
}
_CAUSES = (
    (
        r"NoSuchBucket|ContainerNotFound|InvalidBucketName|status code: 404",
        "there is no such bucket. Check its name, or create it",
    ),
    (r"redirect without LOCATION|AuthorizationHeaderMalformed", "the bucket is in another region. Set AWS_REGION"),
    (
        r"status code: 40[13]|InvalidAccessKeyId|ExpiredToken|InvalidToken",
        "the credentials are wrong or expired, or do not allow this. Check {credentials}",
    ),
    (r"/latest/api/token|/computeMetadata/|/metadata/identity/", "no credentials were found. Set {credentials}"),
    (r"BadScheme", "its endpoint is plain HTTP. Use HTTPS, or set {prefix}ALLOW_HTTP=true"),
    (r"status code: 507", "it is full"),
)


class Bucket:
    def __init__(self, url: str) -> None:
        self._url = url
        self._clients: dict[_Limits, ObjectStore] = {}
        self._profile: dict[str, Any] | None = None
        self._lock = threading.Lock()

    def probe(self) -> None:
        with self._faults():  # a listing, since reading cannot tell a missing bucket from a missing key
            self._client(_ASKING).list_with_delimiter("probe")

    def read(self, path: str) -> bytes | None:
        with self._faults():
            try:
                return bytes(self._client(_ASKING).get(path).bytes())
            except FileNotFoundError:
                return None

    def stream(self, path: str) -> Iterator[bytes] | None:
        with self._faults():
            try:
                found = self._attended(partial(self._client(_DOWNLOADING).get, path))
            except FileNotFoundError:
                return None
        return self._chunks(iter(found.stream(min_chunk_size=4 * CHUNK)))

    def size(self, path: str) -> int | None:
        with self._faults():
            try:
                return self._client(_ASKING).head(path)["size"]
            except FileNotFoundError:
                return None

    def create(self, path: str, data: bytes) -> bool:
        client = self._client(_CREATING if len(data) <= SMALL else _UPLOADING._replace(pooled=False))
        put = partial(client.put, path, data, mode="create", use_multipart=False)
        with self._faults():
            try:
                put() if len(data) <= SMALL else self._attended(put)
            except exceptions.AlreadyExistsError:
                return False
        return True

    def write(self, path: str, chunks: Iterable[bytes], size: int) -> None:
        client = self._client(_ASKING if size <= SMALL else _UPLOADING)
        with self._faults():
            if size <= _PART:
                put = partial(client.put, path, b"".join(chunks), use_multipart=False)
            else:
                part = max(_PART, size // _MOST_PARTS)
                put = partial(client.put, path, iter(chunks), chunk_size=part, max_concurrency=4)
            put() if size <= SMALL else self._attended(put)

    def delete(self, path: str) -> None:
        with self._faults(), suppress(FileNotFoundError):
            self._client(_ASKING).delete(path)

    def sizes(self, prefix: str) -> Iterator[int]:
        with self._faults():
            for page in self._client(_DOWNLOADING).list(prefix, chunk_size=1000):
                yield from (each["size"] for each in page)

    def _chunks(self, stream: Iterator[Any]) -> Iterator[bytes]:
        with self._faults():
            while (chunk := self._attended(partial(next, stream, None))) is not None:
                yield bytes(chunk)

    def _attended(self, transfer: Callable[[], T]) -> T:
        """A transfer takes minutes to tell a dead server from a slow line. So it has a thread of its own, and is left
        behind once the server has stopped answering anything."""
        done: Future[T] = Future()

        def work() -> None:
            try:
                done.set_result(transfer())
            except BaseException as error:
                done.set_exception(error)

        threading.Thread(target=work, name="ligase-transfer", daemon=True).start()
        while not wait([done], _PULSE).done:
            try:
                self.probe()
            except Unreachable:
                if not done.done():
                    self.probe()  # the first may only have been stuck behind the transfer
        return done.result()

    def _client(self, limits: _Limits) -> ObjectStore:
        with self._lock:
            if limits not in self._clients:
                try:
                    if self._profile is None:
                        self._profile = profiles.arguments() if self._url.startswith("s3:") else {}
                    self._clients[limits] = from_url(self._url, **_options(self._url, limits), **self._profile)
                except (exceptions.BaseError, ValueError) as error:
                    raise Refused(_first_line(str(error))) from None
            return self._clients[limits]

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, OSError) as error:
            raise fault(self._url, str(error)) from None


def _options(url: str, limits: _Limits) -> dict[str, Any]:
    """What a client is made with."""
    prefix = _PROVIDERS[url[:2]].prefix
    client = {
        "connect_timeout": timedelta(seconds=3),
        "read_timeout": timedelta(seconds=limits.silence),
        "timeout": timedelta(days=7),  # covers a whole download, and cannot be turned off
        # Giving any option makes obstore forget this variable.
        "allow_http": os.environ.get(f"{prefix}ALLOW_HTTP", "").lower() in ("1", "true", "on", "yes", "y"),
        **({} if limits.pooled else {"pool_max_idle_per_host": "0"}),
    }
    backoff = {"init_backoff": timedelta(milliseconds=100), "max_backoff": timedelta(seconds=1), "base": 2}
    retries = {"max_retries": 4, "retry_timeout": timedelta(seconds=limits.retrying), "backoff": backoff}
    return {"client_options": client, "retry_config": retries}


def fault(url: str, text: str) -> StoreError:
    """What one of obstore's errors, which run to dozens of lines and quote the server, comes to."""
    for pattern, cause in _CAUSES:
        if re.search(pattern, text):
            return Refused(cause.format_map(_PROVIDERS[url[:2]]._asdict()))
    if plain := re.search(r"Connection refused|Connection reset|dns error|timed out|status code: 5\d\d[\w ]*", text):
        return Unreachable(plain[0].lower())
    return Unreachable("timed out" if "TimedOut" in text else _first_line(text))


def _first_line(text: str) -> str:
    line = text.partition("\n")[0].partition("<")[0]
    for name, value in os.environ.items():
        if len(value) > 3 and re.match(r"(AWS|GOOGLE|AZURE)_.*(KEY|SECRET|TOKEN|SAS)", name):
            line = line.replace(value, "...")
    return re.sub(r"\w+://\S+", "its address", line).strip(": ")  # which may hold a password or a signature
