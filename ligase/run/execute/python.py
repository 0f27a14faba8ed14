"""Runs a Python step in a forked child, behind a fence.

The fence is an audit hook that keeps the step from reading project files that its key does not cover, since a change
to one would leave a stale result. It guards against oversight, not malice: C code that opens a file is not seen.
"""

from __future__ import annotations

import gc
import io
import json
import multiprocessing.util
import os
import sys
import tarfile
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from ligase import notes
from ligase.errors import LigaseError
from ligase.fetch import journal, secrets
from ligase.notes import Note
from ligase.run.execute.attempt import Attempt, Failed
from ligase.run.execute.folder import Folder, write
from ligase.version import PACKAGE

_LONGEST_SOCKET_FOLDER = 70  # a socket's whole path has about 104 bytes
_SYSTEM = ("/dev", "/proc", "/sys", "/usr", "/etc", "/lib", "/bin", "~/.cache", "~/.config", "~/.local")


def child(attempt: Attempt, folder: Folder, project: str, variables: Mapping[str, str]) -> NoReturn:
    """Do the work, write what came of it to the folder's report, and exit."""
    status = 1
    try:
        gc.freeze()  # the worker's objects too: to look at one is to copy its page
        # A notebook's streams, or a progress display's, are objects of the engine's process.
        sys.stdout = sys.stderr = open(1, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        for name in os.environ.keys() - variables.keys():
            del os.environ[name]
        os.environ.update({name: value for name, value in variables.items() if os.environ.get(name) != value})
        tempfile.tempdir = None
        tarfile.TarFile.dereference = True  # inputs are links
        _own_processes(folder.tmp)
        journal.close()
        assert not isinstance(attempt.work, str)
        fence = Fence(project, folder.work, [folder.root, *attempt.covered, *(each.path for each in attempt.watched)])
        sys.addaudithook(fence.hook)
        report = _call(attempt.work.run, fence)
        with suppress(ValueError):
            sys.stdout.flush()
        write(folder.report, json.dumps(report))
        status = 0
    finally:
        os._exit(status)


def verdict(folder: Folder, status: int) -> tuple[Note, ...]:
    """The notes that the child returned. Raises `Failed`."""
    try:
        with open(folder.report) as file:
            report = json.load(file)
    except (FileNotFoundError, ValueError):
        from ligase.run.command.script import failure

        ending = (failure(os.devnull, status) or "the command exited early").removeprefix("the command ")
        raise Failed(f"its Python process {ending}") from None
    if "error" in report:
        raise Failed(report["error"], final=report["final"])
    return tuple(dict.fromkeys(Note(*pair) for pair in report["notes"]))


def _own_processes(tmp: str) -> None:
    """Start `multiprocessing` afresh, as it does in a child of its own, since what it holds is the engine's."""
    multiprocessing.process._children.clear()  # type: ignore[attr-defined]
    sockets = tmp if len(os.fsencode(tmp)) <= _LONGEST_SOCKET_FOLDER else os.path.relpath(tmp)
    multiprocessing.current_process()._config["tempdir"] = sockets  # type: ignore[attr-defined]
    # The other methods import the pipeline's file again, here, where its inputs are not. A pool retries that for ever.
    multiprocessing.set_start_method("fork", force=True)


def _returned(work: Callable[[], object]) -> object:
    try:
        return work()
    except SystemExit as ending:  # which is how many a script's `main` ends
        if ending.code not in (0, None):
            raise
        return None


def _call(work: Callable[[], object], fence: Fence) -> dict[str, Any]:
    report: dict[str, Any]
    try:
        returned = _returned(work)
        # As at the interpreter's exit: threads and processes finish, and files that were left open are flushed.
        threading._shutdown()  # type: ignore[attr-defined]
        multiprocessing.util._exit_function()  # type: ignore[attr-defined]
        _close_files()
        report = {"notes": _notes(returned)}
    except (Failed, LigaseError) as error:
        report = {"error": str(error), "final": True}
    except BaseException as error:
        fence.lower()
        shown = traceback.TracebackException.from_exception(error)
        shown.stack[:] = [frame for frame in shown.stack if not frame.filename.startswith(PACKAGE)]
        with suppress(ValueError):
            sys.stdout.flush()
        os.write(2, secrets.scrub("".join(shown.format())).encode(errors="backslashreplace"))
        raised = secrets.scrub("".join(shown.format_exception_only())).strip()[:500]
        report = {"error": f"it raised {raised}", "final": False}
    # Even if the step caught the refusal and went on: it has then done something else than it would by hand.
    return {"error": fence.refusal, "final": True} if fence.refusal else report


def _close_files() -> None:
    """Outermost first, or what a wrapper still holds would be lost. Those of the engine are frozen, and unseen."""
    alive = gc.get_objects()
    kinds = {kind for kind in set(map(type, alive)) if issubclass(kind, io.TextIOWrapper | io.BufferedIOBase)}
    depth: dict[type, int] = {io.TextIOWrapper: 0, io.BufferedWriter: 2, io.BufferedRandom: 2}
    for file in sorted((each for each in alive if type(each) in kinds), key=lambda each: depth.get(type(each), 1)):
        with suppress(ValueError):  # detached, or wraps one that is closed
            file.close()


def _notes(returned: Any) -> list[tuple[str, str]]:
    items = [] if returned is None else [returned] if _is_note(returned) else returned
    if isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping):
        items = list(items)
    if not isinstance(items, list) or not all(map(_is_note, items)):
        shown = f"a {type(returned).__name__}" if "\n" in repr(returned) else repr(returned)[:60]
        raise Failed(
            f"its function returned {shown}. It must write its result to `out`, and may return None, or notes as "
            "(code, value) pairs. A lambda returns what it calls, such as the count from write_text: use `def`"
        )
    for code, _ in items:
        if code not in notes.WORDING:
            raise Failed(
                f"its function returned a note of the unknown code {code!r}. Known: {', '.join(notes.WORDING)}"
            )
    return [(code, str(value)) for code, value in items]


def _is_note(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str)


class Fence:
    def __init__(self, project: str, work: str, allowed: Iterable[str]) -> None:
        self.refusal: str | None = None
        self._project, self._work = project, work
        installed = (sys.prefix, sys.base_prefix, PACKAGE.rstrip(os.sep), *map(os.path.expanduser, _SYSTEM))
        self._allowed = {*allowed, *(folder for folder in installed if not _within(project, folder))}
        self._raised = True

    def lower(self) -> None:
        self._raised = False

    def hook(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if not arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self._see(arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            if "importlib" not in sys._getframe(1).f_code.co_filename:
                self._see(arguments[0])
        elif event in ("sqlite3.connect", "os.symlink", "os.link", "os.chdir"):
            self._see(arguments[0])
        elif event == "subprocess.Popen":
            for word in arguments[1]:
                if os.path.isabs(word) and os.path.isfile(word):
                    self._see(word)

    def _see(self, given: object) -> None:
        if not (self._raised and isinstance(given, str | bytes | os.PathLike)):
            return
        path = os.path.abspath(os.fsdecode(given))
        if _within(path, self._work) and not os.path.lexists(path):
            meant = self._project + path[len(self._work) :]
            if os.path.lexists(meant) and not self._is_allowed(meant):
                self._refuse(meant)
        elif not self._is_allowed(path) and not self._is_allowed(real := os.path.realpath(path)):
            for place in (path, real):
                if _within(place, self._project) and os.path.lexists(place):
                    self._refuse(place)

    def _is_allowed(self, path: str) -> bool:
        if "/__pycache__/" in path or "/site-packages/" in path:
            return True
        while path and path not in self._allowed:
            path = path.rpartition("/")[0]
        return bool(path)

    def _refuse(self, path: str) -> NoReturn:
        name = os.path.relpath(path, self._project)
        self.refusal = self.refusal or (
            f"it reads {name}, a file of the project that its key does not cover, so a change there would go unseen. "
            f"Add uses={name!r} to the step, or pass the file as an input"
        )
        raise PermissionError(self.refusal)


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
