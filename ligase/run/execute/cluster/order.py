"""What a run sends to a Dask worker, and what comes back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from ligase.run.execute.attempt import Attempt, Outcome

if TYPE_CHECKING:
    from ligase.run.keys.needs import Difference, Needs
    from ligase.store.shared.parcels import Form


class Run(NamedTuple):
    project: str
    cache: str
    scratch: str
    """No other run's has the same name, so a worker that finds it shares the cache's file system."""
    store: str | None


class Cargo(NamedTuple):
    """A file or a folder that an attempt needs."""

    name: str
    """The hash of its content, and for a stored object its suffix."""
    stamp: str
    """Where the run is. Empty if it is not there."""
    shown: str
    size: int = 0
    executable: bool = False
    by_hand: bool = False
    """Whether it goes inside an order, and never into the store."""
    sealed: Form | None = None
    """For what is the user's own and no stored object: the form in which it would cross the store, encrypted."""


class Order(NamedTuple):
    attempt: Attempt
    """With the paths that things have where the run is, and only the variables that the pipeline has set."""
    inputs: Mapping[str, Cargo]
    """By path."""
    files: Mapping[str, Cargo | None]
    """The project's, by path. `None` is an empty folder."""
    needs: Needs | None
    inode: int
    """The project folder's."""
    secret: bytes
    """The run's, for what is sealed."""
    enclosed: Mapping[str, bytes] = {}
    """By name."""


class Done(NamedTuple):
    outcome: Outcome
    log: bytes = b""


class Lacking(NamedTuple):
    """The worker can neither see these nor get them from the store."""

    paths: list[str]


class Unfit(NamedTuple):
    """The worker cannot run this step."""

    reason: str
    difference: Difference | None = None
    for_all: bool = False


class Lost(NamedTuple):
    """The worker went, or was told to stop, before the step ended."""


Reply = Done | Lacking | Unfit | Lost
