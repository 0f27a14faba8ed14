"""A run's connection to a Dask cluster: all that Ligase asks of Dask's client."""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar

from ligase.errors import UsageError
from ligase.run.execute.attempt import Outcome
from ligase.run.execute.cluster.order import Done, Lost, Reply, Run, Unfit
from ligase.version import build

T = TypeVar("T")
Workers = dict[str, Any]

_CONNECTING = 10
_CLOSING = 10
_RECOUNT = 0.5
_MOST_ASKED = 1000
_NOWHERE = "tcp://127.0.0.1:0"


class Line:
    def __init__(self, cluster: Any, run: Run, tell: Callable[[Workers | None], None]) -> None:
        """`tell` is called, on another thread, when the workers change, and with `None` if the scheduler is lost."""
        self._client, self._is_ours = _connect(cluster)
        self._run, self._tell = run, tell
        self._entry, self._exit = _entries()
        self._numbers, self._name = count(), os.path.basename(run.scratch)
        self._used: set[str] = set()
        self._wanted = 0
        self.workers = self._soon(self._described()).result()
        self._watch = self._soon(self._recount())

    def send(self, address: str, step: str, order: bytes) -> Future[Reply]:
        """Cancelling what this returns cancels the task."""
        self._used.add(address)
        return self._soon(self._ask(address, f"{step}-{self._unique()}", order))

    def ask_for(self, cores: int) -> None:
        """Let an adaptive cluster know that steps are waiting for this many."""
        self._wanted = cores

    def close(self, *, is_up: bool) -> None:
        """Returns once every step has been ended."""
        self._watch.cancel()
        if is_up and (addresses := list(self._used & self.workers.keys())):
            with suppress(Exception):  # a worker that does not hear of it ends a step when its task is cancelled
                self._soon(self._dismiss(addresses)).result(_CLOSING)
        if self._is_ours:
            self._client.close()

    def _soon(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._client.loop.asyncio_loop)

    def _unique(self) -> str:
        return f"{self._name.rpartition('-')[2]}{next(self._numbers):020x}"  # Dask groups tasks by what precedes this

    async def _ask(self, address: str, key: str, order: bytes) -> Reply:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from distributed.scheduler import NoValidWorkerError

        task = None
        try:
            arguments = pickle.dumps((_identity(), tuple(self._run), order))
            task = self._client.submit(self._entry, arguments, key=key, workers=[address], retries=0)
            answer = await task
        except (KilledWorker, NoValidWorkerError, FutureCancelledError, OSError):
            return Lost()
        except Exception as error:
            return Done(Outcome(f"Dask could not run it: {type(error).__name__}: {error}"))
        finally:
            if task:
                task.release()
        reply: Reply = Unfit(answer, for_all=True) if isinstance(answer, str) else pickle.loads(answer)
        return reply

    async def _dismiss(self, addresses: list[str]) -> None:
        await self._client.run(self._exit, tuple(self._run), workers=addresses, on_error="ignore")

    async def _described(self) -> Workers:
        return dict((await self._client.scheduler.identity(n_workers=-1))["workers"])

    async def _recount(self) -> None:
        # An adaptive cluster grows for tasks that no worker can take. These stand for the steps that wait here.
        stand_ins: list[Any] = []
        try:
            while True:
                await asyncio.sleep(_RECOUNT)
                if (await self._client.scheduler.ncores()).keys() != self.workers.keys():
                    self.workers = await self._described()
                    self._tell(self.workers)
                if (more := min(self._wanted, _MOST_ASKED) - len(stand_ins)) > 0 and self._is_adaptive():
                    keys = [f"waiting-{self._unique()}" for _ in range(more)]
                    stand_ins += self._client.map(int, range(more), key=keys, workers=[_NOWHERE])
                while len(stand_ins) > self._wanted:
                    stand_ins.pop().release()
        except Exception:
            self._tell(None)
        finally:
            for stand_in in stand_ins:
                stand_in.release()

    def _is_adaptive(self) -> bool:
        """Whether it may be: one that was reached by its address cannot be asked."""
        cluster = self._client.cluster
        return cluster is None or getattr(cluster, "_adaptive", True) is not None


def _connect(cluster: Any) -> tuple[Any, bool]:
    """A client, and whether it is ours to close."""
    try:
        import cryptography  # noqa: F401
        from distributed import Client
    except ImportError:
        raise UsageError(
            "running on Dask needs the `cluster` extra: pip install '.[cluster]' in Ligase's source"
        ) from None
    if isinstance(cluster, Client):
        if cluster.status != "running" or cluster.asynchronous:
            raise UsageError("executor= takes a Dask client that is open, and not asynchronous")
        return cluster, False
    if not isinstance(cluster, str) and not hasattr(cluster, "scheduler_address"):
        raise UsageError(f"executor= takes a Dask client, a Dask cluster or a scheduler's address, not {cluster!r}")
    is_file = isinstance(cluster, str) and cluster.endswith(".json")
    if is_file and not os.path.isfile(cluster):
        raise UsageError(f"there is no scheduler file {cluster}. Start Dask's scheduler first")
    try:
        where = {"scheduler_file" if is_file else "address": cluster}
        return Client(**where, timeout=_CONNECTING, set_as_default=False), True  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise UsageError(
            f"cannot reach a Dask scheduler at {cluster}: {error}. Give the address that it printed"
        ) from None


def _identity() -> str:
    return f"Ligase {build()} on Python {sys.version_info.major}.{sys.version_info.minor}"


def _entries() -> tuple[Callable[..., object], Callable[..., object]]:
    """What Dask calls on a worker. Being nested, they are sent whole: the scheduler needs no Ligase, and a worker
    with none, or with another, can still say so."""

    def carry_out(arguments: bytes) -> bytes | str:
        from distributed import get_worker

        identity, run, order = pickle.loads(arguments)
        try:
            import cryptography  # noqa: F401

            from ligase.run.execute.cluster import agent, line
        except ImportError as error:
            return f"it cannot import Ligase with its `cluster` extra ({error}). Install {identity} there"
        if line._identity() != identity:
            return f"it has {line._identity()}, and this machine has {identity}. Install the same on both"
        return agent.carry_out(get_worker(), run, order)

    async def dismiss(run: tuple[Any, ...], dask_worker: Any) -> None:
        if agent := sys.modules.get("ligase.run.execute.cluster.agent"):
            await asyncio.to_thread(agent.dismiss, dask_worker.address, run)

    return carry_out, dismiss
