"""Starts a step's process, waits until all that it started has ended, and sees that none outlives the run.

A step has a process group of its own, in its worker's session, and on Linux the worker adopts whatever the step
orphans. So a background job is waited for even if it left the group, as `timeout` does, and a daemon, which has left
the session, is found and ended.
"""

from __future__ import annotations

import fcntl
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from traceback import walk_stack

from ligase.run.execute.attempt import Usage

SIGNALS = (signal.SIGALRM, signal.SIGIO)
"""Those that must interrupt the thread that waits for a step."""

_PR_SET_CHILD_SUBREAPER = 36
_GRACE = 1.0
_LONGEST_IMPORT = 10.0
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_LOWEST_SPARE_DESCRIPTOR = 100  # clear of those that scripts name


class Supervisor:
    """One for a worker process, whose children it takes to be the step's."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._leader = 0
        self._tripwire: int | None = None
        self.timed_out = False
        if sys.platform == "linux":
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            self._tripwire, self._held = _tripwire()
        signal.signal(signal.SIGALRM, self._on_alarm)
        signal.signal(signal.SIGIO, lambda *_: self._kill(signal.SIGKILL))  # see `guard`

    def run(self, start: Callable[[], int], timeout: float | None) -> tuple[int, Usage]:
        """Give the exit status (negative for a signal) of the group leader that `start` makes, and what it used."""
        self.timed_out = False
        started, began = time.time(), time.monotonic()
        with self._starting:
            self._leader = leader = start()
            if self._tripwire is not None:
                fcntl.fcntl(self._tripwire, fcntl.F_SETOWN, -leader)
        if timeout:
            signal.setitimer(signal.ITIMER_REAL, timeout)
        _, status, first = os.wait4(leader, 0)
        used, pause = [first], 0.001
        while True:
            try:
                child, _, usage = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                if self._tripwire is not None or not _signal(-leader, 0):
                    break
                child = 0
            if child:
                used.append(usage)
                continue
            if status or self.timed_out or not self._is_working():
                self._kill(signal.SIGKILL)
            time.sleep(pause)
            pause = min(2 * pause, 0.05)
        if timeout:
            signal.setitimer(signal.ITIMER_REAL, 0)
        self._leader = 0
        cpu = sum(each.ru_utime + each.ru_stime for each in used)
        peak = max(each.ru_maxrss for each in used) * _RSS_UNIT
        return os.waitstatus_to_exitcode(status), Usage(started, time.monotonic() - began, cpu, peak)

    def end_all(self) -> None:
        """Before the process exits: end the step, politely at first, and start no other."""
        self._starting.acquire()
        deadline = time.monotonic() + _GRACE
        alive = self._kill(signal.SIGTERM)
        while alive and time.monotonic() < deadline + _GRACE:
            time.sleep(0.005)
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            alive = self._kill(0 if time.monotonic() < deadline else signal.SIGKILL)

    def enter_child(self) -> None:
        """In a forked step: take a process group, and let go of what is the worker's."""
        os.setpgid(0, 0)
        if self._tripwire is not None:
            os.close(self._held)
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    def _on_alarm(self, *_: object) -> None:
        self._kill(signal.SIGKILL if self.timed_out else signal.SIGTERM)
        self.timed_out = True
        signal.setitimer(signal.ITIMER_REAL, _GRACE)

    def _is_working(self) -> bool:
        """Whether anything is left but daemons."""
        return _signal(-self._leader, 0) or any(session == os.getsid(0) for _, session in _children())

    def _kill(self, number: int) -> bool:
        targets = [-self._leader] if self._leader else []
        for child, _ in _children():
            with suppress(ProcessLookupError):
                group = os.getpgid(child)
                targets.append(child if group == os.getpgrp() else -group)
        return sum(_signal(target, number) for target in set(targets)) > 0


def fork() -> int:
    # A module that another thread was importing would stay locked in the child for good.
    deadline = time.monotonic() + _LONGEST_IMPORT
    while _is_importing_elsewhere() and time.monotonic() < deadline:
        time.sleep(0.005)
    with warnings.catch_warnings():
        # Python warns of any other thread. Ours hold no lock that the child takes.
        warnings.simplefilter("ignore", DeprecationWarning)
        return os.fork()


def _is_importing_elsewhere() -> bool:
    others = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
    return any("importlib._bootstrap" in each.f_code.co_filename for top in others for each, _ in walk_stack(top))


def _tripwire() -> tuple[int, int]:
    """A pipe that has the kernel kill its owner, the step's group, if this process is itself killed outright."""
    reading, held = os.pipe()
    inherited = fcntl.fcntl(reading, fcntl.F_DUPFD, _LOWEST_SPARE_DESCRIPTOR)
    os.close(reading)
    fcntl.fcntl(inherited, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(inherited, fcntl.F_SETFL, os.O_ASYNC)
    return inherited, held


def _children() -> Iterator[tuple[int, int]]:
    """Each child's id and session."""
    if sys.platform != "linux":
        return
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return
    me = os.getpid()
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            _, parent, _, session = file.read().rpartition(b")")[2].split()[:4]
            if int(parent) == me:
                yield int(name), int(session)


def _signal(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
