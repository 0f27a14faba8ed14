"""The store's one fault."""

from ligase.errors import LigaseError


class StoreError(LigaseError):
    """A cache or a provenance database that cannot be read or written."""
