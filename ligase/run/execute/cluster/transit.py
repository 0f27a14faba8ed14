"""Passes a user's own file to workers by way of the shared store, without showing it to the store's other readers.

It is encrypted as it streams, under a secret that lasts one run and travels only through Dask. Its address is made from
the same secret, and the run deletes it at its end. What arrives is checked against its hash, as any object is.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from blake3 import blake3

from ligase.errors import Cancelled
from ligase.run.execute.cluster.order import Cargo
from ligase.store import objects, stamps
from ligase.store.objects import Objects
from ligase.store.shared import Shared, parcels
from ligase.store.shared.backends import Backend


class Transit(NamedTuple):
    shared: Shared
    secret: bytes

    def send(self, cargo: Cargo, path: str, stop: threading.Event) -> bool:
        """Whether it is there now."""

        def unless_stopped(chunks: Iterable[bytes]) -> Iterator[bytes]:
            for chunk in chunks:
                if stop.is_set():
                    raise Cancelled("stopped")
                yield chunk

        def request(store: Backend) -> bool:
            assert cargo.sealed
            chunks = self._turned(cargo, unless_stopped(parcels.pack(cargo.sealed, path)))
            store.write(self._address(cargo), chunks, stamps.stamp(path).size)
            return True

        if stop.is_set():
            raise Cancelled("stopped")
        return bool(self.shared.ask(request, "writes"))

    def fetch(self, cargo: Cargo, into: Objects, partial: str) -> bool:
        """Whether it has arrived sound, by way of the path `partial`."""

        def request(store: Backend) -> bool:
            assert cargo.sealed
            if (chunks := store.stream(self._address(cargo))) is None:
                return False
            try:
                content = parcels.unpack(cargo.sealed, self._turned(cargo, chunks), partial)
            except ValueError:
                return False
            return (content or into.hash(partial)) == cargo.name

        try:
            objects.remove(partial)
            return bool(self.shared.ask(request) and into.put(partial, cargo.name))
        finally:
            objects.remove(partial)

    def delete(self, cargo: Cargo) -> None:
        self.shared.ask(lambda store: store.delete(self._address(cargo)), "deletes")

    def _address(self, cargo: Cargo) -> str:
        return f"transit/{self._derived('address', cargo).hex()}"

    def _turned(self, cargo: Cargo, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Counter mode is its own inverse. Each content has a key of its own, so the counter may start at zero."""
        from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

        cipher = Cipher(algorithms.AES(self._derived("key", cargo)), modes.CTR(bytes(16)))
        return map(cipher.encryptor().update, chunks)

    def _derived(self, purpose: str, cargo: Cargo) -> bytes:
        return blake3(f"{purpose} {cargo.sealed} {cargo.name}".encode(), key=self.secret).digest()
