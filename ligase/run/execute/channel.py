"""Messages between the engine and its workers."""

from __future__ import annotations

import os

LARGEST_OFFER = 1 << 15
_HEADER = 8


def send(descriptor: int, message: bytes) -> None:
    left = memoryview(len(message).to_bytes(_HEADER) + message)
    while left:
        left = left[os.write(descriptor, left) :]


class Inbox:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._buffer = bytearray()

    def receive(self) -> list[bytes]:
        """Read once, and give the messages that are now whole. Raises `EOFError` when the other end has gone."""
        if not (block := os.read(self.descriptor, 1 << 16)):
            raise EOFError
        buffer, messages = self._buffer, []
        buffer += block
        while len(buffer) >= (end := _HEADER + int.from_bytes(buffer[:_HEADER])):
            messages.append(bytes(buffer[_HEADER:end]))
            del buffer[:end]
        return messages


def take(offers: int) -> bytes | None:
    """The oldest datagram on a socket that many read. The kernel gives each to one reader alone."""
    try:
        return os.read(offers, LARGEST_OFFER)
    except BlockingIOError:
        return None
