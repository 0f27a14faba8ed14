"""Pins and replies in the shared store."""

from ligase.store.provenance import Fetched


def offer_pin(row: Fetched) -> Fetched | None:
    return None


def adopt_replies(key: str) -> list[Fetched]:
    return []


def offer_reply(row: Fetched, body: bytes, *, first: bool) -> tuple[Fetched, bytes]:
    return row, body
