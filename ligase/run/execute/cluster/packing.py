"""Turns an attempt into an order, which a machine that sees none of the run's files can carry out."""

from __future__ import annotations

import os
import stat
from typing import TYPE_CHECKING

from blake3 import blake3

from ligase.graph.calls import Call
from ligase.kinds import scans
from ligase.run.execute.attempt import Attempt, Failed
from ligase.run.execute.cluster import presets
from ligase.run.execute.cluster.order import Cargo, Order, Run
from ligase.run.keys import Task, needs
from ligase.run.keys.needs import Mirror, Needs
from ligase.store import stamps
from ligase.store.shared import parcels

if TYPE_CHECKING:  # it needs the `cluster` extra, whose absence `Line` reports
    from ligase.run.execute.cluster.functions import Program

_SMALL = 1 << 20
_MOST_BY_HAND = 8 << 20  # Dask warns of a task over 10 MB


class Packer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.secret = os.urandom(32)
        self._inode = os.stat(run.project).st_ino
        self._programs: dict[object, tuple[Program, str, Cargo]] = {}
        self._hashes: dict[tuple[str, str], str] = {}
        self._room = 0
        self._assigned = presets.variables()

    def pack(self, attempt: Attempt, task: Task | None) -> Order:
        """Raises `Failed`, a `LigaseError` or `OSError`."""
        self._room = _MOST_BY_HAND
        wanted = needs.of(task) if task else None
        files = self._files(task, wanted) if task and wanted else {}
        inputs = {each.path: self._cargo(each.path, each.shown, each.stamp, each.content) for each in attempt.watched}
        others = [path for each in attempt.placed if each.how not in ("copy", "folder") for path in each.sources]
        for path in filter(None, [*others, attempt.reference]):
            inputs[path] = inputs.get(path) or self._cargo(path)
        if isinstance(attempt.work, Call) and task:
            from ligase.run.execute.cluster import functions

            program, path, inputs[path] = self._program(attempt.work, task)
            arguments, imports = functions.arguments(attempt.work, self._run.project, program.shared)
            sent = functions.Sent(path, arguments, program.imports | imports, Mirror(self._run.project))
            attempt = attempt._replace(work=sent)
        # A worker has variables of its own. It is given those that the pipeline has set, and those that the key holds.
        local = attempt.environment or self._assigned
        assigned = {name: value for name, value in self._assigned.items() if local.get(name) == value}
        return Order(attempt._replace(environment=assigned), inputs, files, wanted, self._inode, self.secret)

    def _files(self, task: Task, wanted: Needs) -> dict[str, Cargo | None]:
        """Those of the key that travel. A file elsewhere, or a program on PATH, has to be on the worker already."""
        project, search = self._run.project + "/", tuple(f"{folder}/" for folder in wanted.search)
        staged = {str(file.path) for file in task.files if file.name}
        on_path = set(os.get_exec_path())
        files: dict[str, Cargo | None] = {str(file.path): None for file in task.files if file.is_folder and file.name}
        for (path, stamp), content in wanted.hashes.items():
            is_own = path.startswith(project) or (path.startswith(search) and path.endswith((".py", ".so")))
            if stamp and (path in staged or (is_own and os.path.dirname(path) not in on_path)):
                files[path] = self._cargo(path, "", stamp, content)
        return files | {path: self._cargo(path) for path in (wanted.env.files if wanted.env else ())}

    def _cargo(self, path: str, shown: str = "", stamp: str | None = None, content: str = "") -> Cargo:
        shown = shown or path.removeprefix(self._run.project + "/")
        is_object = path.startswith(f"{self._run.cache}/objects/")
        if is_object and not os.path.exists(path):
            return Cargo(os.path.basename(path), "", shown)
        status, now = os.stat(path), stamps.stamp(path).text
        if is_object:
            content = os.path.basename(path)
        elif not content or (now != stamp and self._hash(path, now) == content):
            content = self._hash(path, now)
        elif now != stamp:
            raise Failed(f"{shown} has changed since this run began. Run again", final=True)
        is_file = stat.S_ISREG(status.st_mode)
        by_hand = is_file and not is_object and status.st_size <= min(_SMALL, self._room)
        self._room -= status.st_size * by_hand
        form = parcels.form_of(path)
        return Cargo(content, now, shown, status.st_size, form == "programs", by_hand, None if is_object else form)

    def _hash(self, path: str, stamp: str) -> str:
        if (path, stamp) not in self._hashes:
            self._hashes[path, stamp] = scans.byte_hash(path)
        return self._hashes[path, stamp]

    def _program(self, call: Call, task: Task) -> tuple[Program, str, Cargo]:
        """Never put in the store, which others read: a step's globals may hold a password."""
        from ligase.run.execute.cluster import functions

        key = (call.function, frozenset(path for path in task.covered if path.endswith(".py")))
        if key not in self._programs:
            program = functions.program(call.function, self._run.project, key[1], task.ingredients)
            name = blake3(program.data).hexdigest()
            path = f"{self._run.scratch}/program-{len(self._programs)}"
            with open(path, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(program.data)
            cargo = Cargo(name, stamps.stamp(path).text, "the step's Python", len(program.data), by_hand=True)
            self._programs[key] = program, path, cargo
        return self._programs[key]
