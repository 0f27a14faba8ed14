"""A process that carries out attempts, one at a time: lays out the folder, runs the step, scans and stores its outputs.

Attempts come pickled down one pipe, and outcomes go back up another. A third, the lifeline, carries nothing. It closes
when the engine is done or dead, even by SIGKILL, and then the worker ends its step, removes its folder and exits.
"""

from __future__ import annotations

import io
import os
import pickle
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from ligase.errors import LigaseError
from ligase.notes import Note
from ligase.run.command.script import REPORT_VARIABLE, failure
from ligase.run.execute import channel, outputs
from ligase.run.execute.attempt import STOPPING, Attempt, Ended, Failed, Outcome, Stored, Usage
from ligase.run.execute.folder import Folder, write
from ligase.run.execute.guard import Guard
from ligase.run.execute.processes import SIGNALS, Supervisor, fork
from ligase.store.objects import Objects, remove, sync
from ligase.store.scratch import Pins

_BASH = ["bash", "../script"]
_BASH_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGUSR1, *STOPPING)
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_LARGE = 1 << 20
_PLATFORM = f"{sys.platform}-{os.uname().machine}"


class Site(NamedTuple):
    project: str
    cache: str
    scratch: str
    """The run's folder."""
    host: str = ""
    """Tells this machine's workers from those of others that share the folder."""


class Ends(NamedTuple):
    """A worker's descriptors."""

    requests: int
    replies: int
    lifeline: int
    offers: int


class Worker:
    def __init__(self, site: Site, ends: Ends) -> None:
        self.folder = Folder(f"{site.scratch}/{site.host}{os.getpid()}")
        self.supervisor = Supervisor()
        self.project = site.project
        self.refuge = f"{site.cache}/rescued"
        self.stand_ins: Collection[str] = ()
        self._site, self._ends = site, ends
        self._objects = Objects(site.cache, outputs.content_hash)
        self._pins = Pins(site.cache, site.scratch)
        self._variables = self._completed(os.environ)
        self._bash = shutil.which("bash", path=self._variables["PATH"]) or "/bin/bash"
        self._usage = Usage()

    def perform(self, attempt: Attempt) -> Outcome:
        self._usage = Usage()
        try:
            notes = self._guarded(attempt)
            outcome = Outcome(None, self._collect(attempt), notes)
        except Failed as error:
            outcome = Outcome(str(error), final=error.final)
        except LigaseError as error:
            outcome = Outcome(str(error))
        except OSError as error:
            outcome = Outcome(": ".join(str(part) for part in (error.filename, error.strerror or error) if part))
        log = self._keep_log(attempt.key + (".failed.log" if outcome.error else ".log"))
        return outcome._replace(usage=self._usage, log=log, platform=_PLATFORM)

    def _guarded(self, attempt: Attempt) -> tuple[Note, ...]:
        """Run the step, and see that its inputs are as they were keyed, before and after."""
        guard = Guard(f"{self._site.cache}/objects/", self.folder.bin, self.refuge, self.stand_ins)
        while True:
            try:
                self.folder.lay_out(attempt, guard.place)
                if moved := outputs.changed(attempt.watched):
                    raise Failed(f"its input {moved.shown} has changed since this run began. Run again", final=True)
                status = self._run(attempt, guard)
            finally:
                guard.release()
            if guard.rescued:
                raise Failed(self._told_of(guard.rescued), final=True)
            if not guard.must_repeat(self.folder.log if guard.shields and self._has_failed(attempt, status) else None):
                break
            self.folder.clear()
            remove(self.folder.log)
        if moved := outputs.changed(attempt.watched):
            remedy = "If the step does that, have it work on a copy; if not, run again"
            raise Failed(f"its input {moved.shown} was changed while it ran. {remedy}", final=True)
        if source := guard.altered():
            raise Failed(
                f"it changed its input {source.removeprefix(self.project + '/')}. Yours is as it was, because "
                "the step was given a copy. Have it write to its output, or to a copy of its own",
                final=True,
            )
        return self._verdict(attempt, status)

    def _told_of(self, rescued: Mapping[str, str]) -> str:
        here = self.project + "/"
        kept = (f"\n  {was.removeprefix(here)} is kept as {now.removeprefix(here)}" for was, now in rescued.items())
        return (
            "an input was deleted or replaced while it ran. If the step does that, have it work on a copy; "
            "if not, run again:" + "".join(kept)
        )

    def _run(self, attempt: Attempt, guard: Guard) -> int:
        variables = self._variables if attempt.environment is None else self._completed(attempt.environment)
        if attempt.sequences:
            # Without this, htslib asks a server for a sequence that it cannot find.
            places = [f"{top}/{name}/%s" for name in attempt.sequences for top in (".", self.folder.work)]
            variables = {**variables, "REF_PATH": ":".join(places), "REF_CACHE": ""}
        if isinstance(attempt.work, str):
            self.folder.write_script(attempt.work)
        forks = guard.shields or not isinstance(attempt.work, str)
        status, self._usage = self.supervisor.run(
            lambda: self._fork(attempt, variables, guard) if forks else self._spawn(variables), attempt.timeout
        )
        return status

    def _has_failed(self, attempt: Attempt, status: int) -> bool:
        try:
            self._verdict(attempt, status)
        except Failed:
            return not self.supervisor.timed_out
        return False

    def _verdict(self, attempt: Attempt, status: int) -> tuple[Note, ...]:
        if self.supervisor.timed_out:
            raise Failed(f"it was stopped at its timeout of {attempt.timeout:g} s")
        if not isinstance(attempt.work, str):
            from ligase.run.execute.python import verdict

            return verdict(self.folder, status)
        suspect = status or os.access(self.folder.report, os.F_OK)
        if suspect and (cause := failure(self.folder.report, status, attempt.command)):
            raise Failed(cause)
        return ()

    def _spawn(self, variables: Mapping[str, str]) -> int:
        return os.posix_spawn(
            self._bash,
            _BASH,
            variables,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 1, self.folder.log, _APPEND, 0o666),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setpgroup=0,
            setsigdef=_BASH_SIGNALS,
        )

    def _fork(self, attempt: Attempt, variables: Mapping[str, str], guard: Guard) -> int:
        if not isinstance(attempt.work, str):
            from ligase.run.execute import python
        if pid := fork():
            return pid
        try:
            self.supervisor.enter_child()
            for number in _BASH_SIGNALS if isinstance(attempt.work, str) else STOPPING:
                signal.signal(number, signal.SIG_DFL)
            for descriptor in self._ends:
                os.close(descriptor)
            guard.enter_child(self.folder.log)
            log = os.open(self.folder.log, _APPEND, 0o666)
            os.dup2(log, 1)
            os.dup2(log, 2)
            if isinstance(attempt.work, str):
                os.execve(self._bash, _BASH, variables)
            python.child(attempt, self.folder, self.project, variables)
        finally:
            os._exit(1)

    def _collect(self, attempt: Attempt) -> dict[str, Stored]:
        scans = [outputs.scan(attempt, wanted, self.folder) for wanted in attempt.wanted]
        stored = {}
        for wanted, scan in zip(attempt.wanted, scans, strict=True):
            if wanted.kind == "Directory" or os.path.getsize(wanted.names[0]) > _LARGE:
                sync(wanted.names)
                _forget_peak()
            names = outputs.names(wanted, scan)
            self._pins.add(names)
            stored[wanted.field] = Stored(scan, names, outputs.store(wanted, names, self._objects))
        return stored

    def _keep_log(self, name: str) -> str | None:
        try:
            if not os.path.getsize(self.folder.log):
                return None
            os.makedirs(f"{self._site.cache}/logs", exist_ok=True)
            os.replace(self.folder.log, f"{self._site.cache}/logs/{name}")
        except OSError:
            remove(self.folder.log)
            return None
        return name

    def _completed(self, variables: Mapping[str, str]) -> dict[str, str]:
        # Keys found the programs from the project's folder, which is not the step's.
        folders = (os.path.join(self.project, each) for each in variables.get("PATH", os.defpath).split(":"))
        own = {"TMPDIR": self.folder.tmp, "PWD": self.folder.work, REPORT_VARIABLE: self.folder.report}
        own["TAR_OPTIONS"] = f"--dereference {variables.get('TAR_OPTIONS', '')}"  # or it would archive the links
        return {**variables, **own, "PATH": ":".join([self.folder.bin, *folders]), "LC_ALL": "C.UTF-8"}


class _Unpickler(pickle.Unpickler):
    inherited: Sequence[object] = ()

    def persistent_load(self, index: Any) -> object:
        return self.inherited[index]


def serve(
    site: Site, ends: Ends, inherited: Sequence[object] = (), work: Callable[[Worker, Ends], None] | None = None
) -> NoReturn:
    """A forked worker is sent objects such as the user's functions by their place in `inherited`.

    `work` takes the requests in place of the usual loop.
    """
    try:
        worker = Worker(site, ends)
        for descriptor in ends:
            os.set_inheritable(descriptor, False)
        # A batch system signals every process of a job. Whether to stop is the engine's to decide.
        for number in STOPPING:
            signal.signal(number, lambda *_: None)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it was ignored, no exit status could be had
        _Unpickler.inherited = inherited
        signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)  # the thread inherits this, and leaves them to us
        threading.Thread(target=_watch, args=(ends.lifeline, worker), daemon=True).start()
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        try:
            (work or _work)(worker, ends)
        finally:
            worker.supervisor.end_all()  # if the watcher is already at that, it exits the process while this waits
            remove(worker.folder.root)
    except (EOFError, BrokenPipeError):
        pass
    except Exception:
        if os.path.isdir(site.scratch):
            sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)


def _work(worker: Worker, ends: Ends) -> NoReturn:
    inbox = channel.Inbox(ends.requests)
    while True:
        for message in inbox.receive():
            attempt = _Unpickler(io.BytesIO(message)).load()
            while attempt:
                outcome = worker.perform(attempt)
                offer = channel.take(ends.offers) if attempt.relays else None
                successor = pickle.loads(offer) if offer else None
                ended = Ended(attempt.key, outcome, successor.key if successor else None)
                channel.send(ends.replies, pickle.dumps(ended, pickle.HIGHEST_PROTOCOL))
                worker.folder.clear()
                attempt = successor


def _watch(lifeline: int, worker: Worker) -> None:
    try:
        os.read(lifeline, 1)
        worker.supervisor.end_all()
        remove(worker.folder.root)
    finally:
        os._exit(0)


def _forget_peak() -> None:
    """Linux starts a child's peak memory at its parent's, which a large scan has just raised."""
    with suppress(OSError):
        write("/proc/self/clear_refs", "5")
