"""Rows and objects in the shared store. Nothing that arrives is believed until it has been checked.

The store holds nothing that cannot be made again, so none of its faults is raised. One that cannot be reached answers
every request with a miss, at once, and is tried again now and then on a thread that nobody waits for. A row or an
object that fails its check is a miss too. It is noted in `faults`, and the next sound one takes its place: that is the
only time that either is written over.
"""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from ligase import settings
from ligase.errors import Cancelled
from ligase.store import objects, stamps
from ligase.store.errors import Refused, Unreachable
from ligase.store.objects import Objects, hash_of
from ligase.store.shared import backends, parcels, rows
from ligase.store.shared.backends import SMALL, Backend

T = TypeVar("T")

RETRY_SECONDS = 10.0

_CORRUPT = "corrupt"
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
_open: dict[str, Shared] = {}


def at(url: str) -> Shared:
    """This process's one connection to a store. Makes no request. Raises `UsageError` for a URL that cannot be one."""
    url = backends.checked(url)
    return _open.get(url) or _open.setdefault(url, Shared(url))


def current() -> Shared | None:
    """The store that the settings name, if they name one."""
    url = settings.current().store
    return at(url) if url else None


def _as_it_is(value: Any) -> Any:
    return value


class Shared:
    """Threads may share it. It is pickled as its URL."""

    def __init__(self, url: str) -> None:
        backends.require(url)
        self.url = url
        self.outage: Unreachable | Refused | None = None
        """Why it cannot be used just now."""
        self.last_outage: Unreachable | Refused | None = None
        self.unwritable: Refused | None = None
        """Why it takes nothing, although it can be read."""
        self.faults: dict[str, str] = {}
        """What was wrong with each row or object that was refused."""
        self.counts: Counter[str] = Counter()
        """Requests made, as `reads` and `writes`, and the objects and bytes `fetched` and `sent`."""
        self.cancel = threading.Event()
        """Breaks off the transfers in progress."""
        self._backend: Backend | None = None
        self._corrupt: set[str] = set()
        self._retry_at = 0.0
        self._connecting, self._counting = threading.Lock(), threading.Lock()

    def __reduce__(self) -> tuple[object, ...]:
        return at, (self.url,)

    def close(self) -> None:
        """The next `at` starts afresh, with the credentials of that time."""
        if _open.get(self.url) is self:
            del _open[self.url]

    def is_up(self) -> bool:
        """Waits for the store's answer only the first time."""
        with self._connecting:
            if self._backend is None:
                self._backend = backends.connect(self.url)
                self._probe()
            elif self.outage and time.monotonic() >= self._retry_at:
                self._retry_at = float("inf")
                threading.Thread(target=self._probe, name="ligase-probe", daemon=True).start()
        return self.outage is None

    def trouble(self) -> str | None:
        """A sentence on what has kept the store from being used, if anything has."""
        if self.last_outage:
            verb = "could not be reached" if isinstance(self.last_outage, Unreachable) else "cannot be used"
            return f"the shared store {self.url} {verb}: {self.last_outage}"
        return f"the shared store {self.url} cannot be written to: {self.unwritable}" if self.unwritable else None

    def row(self, table: str, key: str, decode: Callable[[Any], T] = _as_it_is) -> T | None:
        """A row's value, through `decode`, which refuses it by raising `ValueError` or by failing on its shape."""
        data = self.ask(lambda store: store.read(rows.address(table, key)))
        if data is None:
            return None
        fault = "is malformed"
        with suppress(*_MALFORMED):
            try:
                value = rows.unseal(table, key, data)
            except ValueError as error:
                fault = str(error)
                raise
            return decode(value)
        self.faults[rows.address(table, key)] = f"the row {self.url}/{rows.address(table, key)} {fault}"
        return None

    def publish(self, table: str, key: str, value: object, decode: Callable[[Any], T] = _as_it_is) -> T | None:
        """Write a row, unless there is one. Gives the row that is in force, or None if the store did not take it."""
        created = self.create(table, key, value)
        if created is None:
            return None
        if not created and (first := self.row(table, key, decode)) is not None:
            return first
        return decode(value) if created or self.replace(table, key, value) else None

    def create(self, table: str, key: str, value: object) -> bool | None:
        """Whether this was the first row under its key. None if the store did not say."""
        return self.ask(lambda store: store.create(rows.address(table, key), rows.seal(table, key, value)), "writes")

    def replace(self, table: str, key: str, value: object) -> bool:
        data = rows.seal(table, key, value)
        return self._write(rows.address(table, key), [data], len(data))

    def has(self, name: str) -> bool:
        """Whether an object is there, and not known to be corrupt."""
        places = (parcels.address(form, name) for form in parcels.FORMS)
        return any(self._size(place) is not None for place in places) and not self._is_corrupt(name)

    def send(self, name: str, path: str) -> bool:
        """Put there the file or folder that has this name's hash. Whether it is there now. Raises `OSError`."""
        form, size = parcels.form_of(path), stamps.stamp(path).size
        place = parcels.address(form, name)
        found = self._size(place) if size > SMALL else None
        if found is not None and not self._is_corrupt(name) and (found == size or form == "folders"):
            return True
        if not self._write(place, self._watched(parcels.pack(form, path), "sent"), size):
            return False
        self._mark(name, corrupt=False)
        self._count("sent")
        return True

    def fetch(self, name: str, into: Objects, scratch: str) -> str | None:
        """Bring an object into a local store, by way of a folder on its file system, and give its stamp.

        None if it is absent or corrupt, or there is an `outage`. Raises `OSError` if it cannot be written here.
        """
        partial = f"{scratch}/arriving-{os.urandom(8).hex()}"
        try:
            for form in parcels.FORMS:
                if (sound := self._download(form, name, partial, into.hash)) is not None:
                    break
            else:
                return None
            if not sound:
                self._mark(name, corrupt=True)
                self.faults[name] = f"the object {self.url}/{parcels.address(form, name)} does not match its hash"
                return None
            self._mark(name, corrupt=False)
            self._count("fetched")
            objects.sync([partial])
            return into.put(partial, name)
        finally:
            objects.remove(partial)

    def ask(self, request: Callable[[Backend], T], kind: str = "reads") -> T | None:
        """One request, or None at once if it is known to be in vain."""
        if not self.is_up() or (kind == "writes" and self.unwritable):
            return None
        assert self._backend
        self._count(kind)
        try:
            return request(self._backend)
        except (Refused, Unreachable) as error:
            if kind == "writes" and isinstance(error, Refused):
                self.unwritable = error
            else:
                self._go_down(error)
            return None

    def _download(self, form: parcels.Form, name: str, target: str, hasher: Callable[[str], str]) -> bool | None:
        """Whether what arrived has the name's hash. None if nothing did."""

        def request(store: Backend) -> bool | None:
            if (chunks := store.stream(place)) is None:
                return None
            try:
                content = parcels.unpack(form, self._watched(chunks, "fetched"), target)
            except ValueError:
                return False
            return (content or hasher(target)) == hash_of(name)

        place = parcels.address(form, name)
        objects.remove(target)
        return self.ask(request)

    def _is_corrupt(self, name: str) -> bool:
        if name not in self._corrupt and self.row(_CORRUPT, name) is True:
            self._corrupt.add(name)
        return name in self._corrupt

    def _mark(self, name: str, *, corrupt: bool) -> None:
        """Tell whoever has a sound copy to send it, although an object of that name and size is there."""
        if corrupt != (name in self._corrupt):
            (self._corrupt.add if corrupt else self._corrupt.discard)(name)
            self.replace(_CORRUPT, name, corrupt)

    def _size(self, place: str) -> int | None:
        return self.ask(lambda store: store.size(place))

    def _write(self, place: str, chunks: Iterable[bytes], size: int) -> bool:
        def request(store: Backend) -> bool:
            store.write(place, chunks, size)
            return True

        return bool(self.ask(request, "writes"))

    def _watched(self, chunks: Iterable[bytes], way: str) -> Iterator[bytes]:
        for chunk in chunks:
            if self.cancel.is_set():
                raise Cancelled("stopped")
            self._count(f"bytes {way}", len(chunk))
            yield chunk

    def _probe(self) -> None:
        assert self._backend
        self._count("reads")
        try:
            self._backend.probe()
            self.outage = None
        except (Refused, Unreachable) as error:
            self._go_down(error)

    def _go_down(self, error: Unreachable | Refused) -> None:
        self._retry_at = time.monotonic() + RETRY_SECONDS
        self.outage = self.last_outage = error

    def _count(self, what: str, amount: int = 1) -> None:
        with self._counting:
            self.counts[what] += amount


os.register_at_fork(after_in_child=_open.clear)  # a client's threads do not survive a fork
