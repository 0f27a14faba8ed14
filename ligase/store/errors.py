"""The faults of the local store and the shared one."""

from ligase.errors import LigaseError


class StoreError(LigaseError):
    """A cache or a provenance database that cannot be read or written."""


def unusable(path: object, error: BaseException) -> StoreError:
    # When a full disk ends a transaction, the rollback fails in turn: the first fault is the one to tell.
    while type(error.__context__).__module__ == "apsw" and error.__context__:
        error = error.__context__
    remedy = ". Make room, as with `ligase store gc`, and run again" if "full" in str(error) else ""
    return StoreError(f"cannot use {path}: {error}{remedy}")


class Unreachable(StoreError):
    """A shared store that does not answer, and may later."""


class Refused(StoreError):
    """A shared store that answers no: a wrong bucket or credential, or no leave or room to write."""
