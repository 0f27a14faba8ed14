"""What a store's URL names, and the requests that any such place answers."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from typing import Protocol
from urllib.parse import unquote

from ligase.errors import UsageError

BUCKETS = ("s3", "gs", "az")
INSTALL = "the `remote-store` extra: pip install '.[remote-store]' in Ligase's source"
CHUNK = 1 << 20
SMALL = 1 << 18
"""No more than this is sent in one request with a short time limit, and without asking whether it is there."""


class Backend(Protocol):
    """Paths are relative, and made by this package. Any request may raise `Unreachable` or `Refused`."""

    def probe(self) -> None:
        """See that the place is there and can be read."""

    def read(self, path: str) -> bytes | None: ...

    def stream(self, path: str) -> Iterator[bytes] | None: ...

    def size(self, path: str) -> int | None: ...

    def create(self, path: str, data: bytes) -> bool:
        """Write unless the path is taken. Of several that race, one gets True."""

    def write(self, path: str, chunks: Iterable[bytes], size: int) -> None:
        """Write whole or not at all, over whatever is there. `size` need only be about right."""

    def delete(self, path: str) -> None:
        """Whether or not it is there."""

    def sizes(self, prefix: str) -> Iterator[int]:
        """Of everything beneath a prefix."""


def checked(url: str) -> str:
    """A bucket's URL or a folder's path, fit to be shown. What is refused is not repeated: it may hold a secret."""
    scheme, divided, rest = url.partition("://")
    scheme = scheme.lower()
    if not divided:
        return os.path.abspath(url)
    if scheme == "file" and rest.startswith(("/", "localhost/")):
        return os.path.abspath(unquote(rest.removeprefix("localhost")))
    if scheme not in BUCKETS:
        raise UsageError(
            "the store is a folder, file:///FOLDER, s3://BUCKET, gs://BUCKET or az://CONTAINER. "
            "For MinIO and its like, give s3://BUCKET and put the server's address in AWS_ENDPOINT_URL"
        )
    if re.search("[@?#]", rest) or ":" in rest.partition("/")[0]:
        raise UsageError(
            f"the store's URL is {scheme}://BUCKET/PREFIX, with no user, password, port or query. "
            "Credentials and the server's address go in the provider's environment variables"
        )
    if not re.fullmatch(r"[\w.-]+(/(?!\.\.?(/|$))[^/\0-\x1f]+)*/*", rest):
        raise UsageError(
            f"the store's URL is {scheme}://BUCKET or {scheme}://BUCKET/PREFIX, with no empty part or `..`"
        )
    return f"{scheme}://{rest.rstrip('/')}"


def has_buckets() -> bool:
    return all(map(find_spec, ("obstore", "botocore")))


def require(url: str) -> None:
    if "://" in url and not has_buckets():
        raise UsageError(f"the store {url} needs {INSTALL}. A folder needs nothing")


def connect(url: str) -> Backend:
    if "://" in url:
        from ligase.store.shared.bucket import Bucket

        return Bucket(url)
    from ligase.store.shared.folder import Folder

    return Folder(url)
