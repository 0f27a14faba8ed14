"""`ligase run --worker`: its name, its lease, and a cache that is its alone.

A cache is SQLite, which two machines must not share. The tasks of a job array all start in one folder, so each is given
`workers/NAME` within the project's cache.
"""

from __future__ import annotations

import os
import re
import socket
from argparse import Namespace
from contextlib import ExitStack, suppress

from ligase import settings
from ligase.errors import UsageError
from ligase.run import worker_caches
from ligase.run.request import Worker
from ligase.store.cache import make_folder
from ligase.store.scratch import try_lock
from ligase.units import parse_time

_LONGEST_LEASE = 10**7


def of(args: Namespace, name: str | None) -> Worker:
    if name is None:
        if args.pipeline and not os.path.exists(args.pipeline):
            raise UsageError(f"there is no {args.pipeline}. To name the worker, write --worker={args.pipeline}")
        name = f"{socket.gethostname().partition('.')[0]}-{os.getpid()}"
    if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
        raise UsageError(f"a worker's name is letters, digits and `_.+-`, as it names a folder, and not {name!r}")
    if args.dask:
        raise UsageError("--worker and --dask are two ways to use several machines. Choose one")
    if args.results:
        raise UsageError("a worker writes no results. Give --results to the plain run that collects them")
    if args.lease is None:
        return Worker(name)
    with suppress(ValueError):
        if 1 <= (seconds := parse_time(args.lease)) < _LONGEST_LEASE:
            return Worker(name, seconds)
    raise UsageError(f"--lease takes a time from a second to 115 days, such as 90, 90s or 5m, not {args.lease!r}")


def move_in(worker: Worker, args: Namespace, stack: ExitStack) -> None:
    """Take a cache until the stack is closed."""
    cache = settings.current().cache
    folder = cache if args.cache else cache / worker_caches.WORKERS / worker.name
    try:
        make_folder(cache)
        folder.mkdir(parents=True, exist_ok=True)
        note = stack.enter_context(worker_caches.open_note(folder))
    except OSError as error:
        raise UsageError(f"cannot keep a cache in {folder}: {error.strerror}. Name another with --cache") from None
    if not try_lock(note.fileno()):
        remedy = "Give each its own --cache, or leave that out" if args.cache else "Give each its own name"
        raise UsageError(f"{folder} is in use by {worker_caches.holder(note) or 'another worker'}. {remedy}")
    worker_caches.sign(note, worker.name)
    stack.callback(worker_caches.sign_off, note)
    stack.enter_context(settings.using(folder))
