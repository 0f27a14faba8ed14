"""Puts in the shared store what a worker has lacked, on threads of its own, and takes the user's files out again."""

from __future__ import annotations

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait

from ligase.run.execute.attempt import Failed
from ligase.run.execute.cluster import holdings
from ligase.run.execute.cluster.order import Cargo
from ligase.run.execute.cluster.transit import Transit
from ligase.store import stamps

_AT_ONCE = 4


class Uploads:
    def __init__(self, transit: Transit) -> None:
        self._transit = transit
        self._threads = ThreadPoolExecutor(_AT_ONCE, "ligase-upload")
        self._begun: dict[tuple[str, str | None], tuple[Cargo, Future[None]]] = {}
        self._stop = threading.Event()

    def begin(self, path: str, cargo: Cargo) -> Future[None]:
        """Workers that ask at about one time share an upload. An object may have been damaged since its last."""
        _, upload = self._begun.get((cargo.name, cargo.sealed), (None, None))
        if not upload or (upload.done() and (upload.exception() or not cargo.sealed)):
            upload = self._threads.submit(self._send, path, cargo)
            self._begun[cargo.name, cargo.sealed] = cargo, upload
        return upload

    def close(self) -> None:
        self._stop.set()
        sealed = {upload: cargo for cargo, upload in self._begun.values() if not upload.cancel() and cargo.sealed}
        wait(sealed)
        wait([self._threads.submit(self._transit.delete, cargo) for cargo in sealed.values()])
        self._threads.shutdown(wait=False)

    def _send(self, path: str, cargo: Cargo) -> None:
        _require_unchanged(path, cargo)
        if cargo.sealed:
            holdings.insist(self._transit.shared, lambda: self._transit.send(cargo, path, self._stop))
        else:
            holdings.send(self._transit.shared, cargo.name, path)
        _require_unchanged(path, cargo)


def _require_unchanged(path: str, cargo: Cargo) -> None:
    if stamps.text_of(path) != cargo.stamp:
        raise Failed(f"{cargo.shown} has changed since this run began. Run again")
