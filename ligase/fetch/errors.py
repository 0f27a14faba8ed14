"""What can go wrong in fetching. The lower modules give the cause, and `naming` adds what was being fetched."""

from collections.abc import Iterator
from contextlib import contextmanager

from ligase.errors import InputError


class FetchError(InputError):
    """A remote input that cannot be had, or is not what it was said to be."""


class Unreachable(FetchError):
    """A fault of the server or the network, which other requests would meet too."""


class Refused(FetchError):
    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code


class Passing(Exception):
    """Worth another attempt, in no less than `wait` seconds. `advanced` says that this one got further than any yet."""

    def __init__(self, cause: str, *, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait, self.advanced = wait, False


@contextmanager
def naming(locator: str) -> Iterator[None]:
    try:
        yield
    except FetchError as error:
        raise type(error)(f"cannot fetch {locator}: {error}.") from None
    except OSError as error:
        where = f" to {error.filename}" if error.filename else ""
        raise Unreachable(f"cannot save {locator}{where}: {error.strerror}. Make room, or use --cache.") from None
