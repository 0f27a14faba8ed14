"""The results folder: the pipeline's outputs, as copies that people can find, and a manifest of what is ours.

A file is ours if its content is what the manifest says that we put there, and the pipeline does not read it. Any other
is never replaced or removed.
One of ours that is not known to be current is moved under `.out-of-date`, from where it is moved back if it proves
to be, and deleted once the store is known to hold it. Before anything is moved the manifest notes what is about to
be where, so a kill at any instant leaves no file of ours unclaimed.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from blake3 import blake3

from ligase.errors import InputError
from ligase.graph.graph import Graph
from ligase.graph.nodes import Output
from ligase.kinds.datasets import Dataset
from ligase.kinds.scans import byte_hash
from ligase.run.flow import parents
from ligase.run.request import Request
from ligase.run.workspace import Workspace
from ligase.store import objects, stamps
from ligase.store.objects import hash_of
from ligase.store.scratch import lock

MANIFEST = "ligase-manifest.json"
ASIDE = ".out-of-date/"

_PARTIAL = ".ligase-partial"
_LONGEST_LABEL = 180  # bytes, of the 255 that a name may have
_ESCAPES = {code: f"%{code:02X}" for code in (*range(32), ord("/"), ord("%"))}


def names(graph: Graph, output: Output, stored: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Where each of an output's objects goes: `<step>/<label>[.<field>][_1|_2]<suffix>`."""
    label = graph.unique_label(output.node)
    stem = output.node.step.name + ("" if label is None else f"/{_escaped(label)}")
    stem += f".{output.field}" if output.field else ""
    for mate, name in enumerate(stored, 1):
        yield f"{stem}{f'_{mate}' if len(stored) > 1 else ''}{name[len(hash_of(name)) :]}", name


def _escaped(label: str) -> str:
    text = label.translate(_ESCAPES)
    text = "%2E" + text[1:] if text.startswith(".") else text
    raw = os.fsencode(text)
    if len(raw) <= _LONGEST_LABEL:
        return text
    return f"{raw[:_LONGEST_LABEL].decode(errors='ignore')}-{blake3(raw).hexdigest(6)}"


@dataclass
class Published:
    unwritten: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Inputs:
    """What a pipeline reads. An earlier result may be among that, once the step that made it has been taken out."""

    def __init__(self, graph: Graph, named: Collection[str]) -> None:
        self._graph, self._named = graph, named

    def include(self, folder: str, path: str) -> bool:
        """Whether this result is an input, lies in one, or holds one."""
        files, folders = self._places
        real = PurePath(os.path.realpath(f"{folder}/{path}"))
        return real in folders or not files.isdisjoint((real, *real.parents[: path.count("/") + 1]))

    @cached_property
    def _places(self) -> tuple[set[PurePath], set[PurePath]]:
        paths = set(self._named)
        for dataset in {each for node in self._graph.nodes for each in parents(node) if isinstance(each, Dataset)}:
            whole = dataset.whole or dataset  # a table's `paths` are its clean copy's
            paths.update(map(str, whole.paths), [os.path.expanduser(whole.shown)] if whole.shown else ())
        files = {PurePath(os.path.realpath(path)) for path in paths}
        return files, {folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)}


def publish(
    request: Request, inputs: Inputs, wanted: Mapping[str, str], workspace: Workspace, *, withdraw: bool, final: bool
) -> Published:
    """Put each wanted object at its path. With `withdraw`, this pipeline's other results are out of date."""
    folder = request.results
    if not wanted and not folder.is_dir():
        return Published()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # NFS locks nothing that is not open for writing
                lock(descriptor, fcntl.LOCK_EX)
            return _Folder(str(folder), request.pipeline, inputs, workspace).update(wanted, withdraw, final)
        finally:
            with suppress(OSError):
                lock(descriptor, fcntl.LOCK_UN)  # a worker forked meanwhile holds the descriptor too
            os.close(descriptor)
    except OSError as error:
        return Published([f"cannot write to {folder}: {error.strerror}. The results are in the cache"])


class _Folder:
    def __init__(self, folder: str, pipeline: str, inputs: Inputs, workspace: Workspace) -> None:
        self._folder, self._inputs, self._workspace = folder, inputs, workspace
        self._pipeline = os.path.relpath(workspace.project / pipeline, folder)
        self._shown = folder.removeprefix(f"{workspace.project}/")
        self._told = Published()
        self._saved: Any = None
        with suppress(FileNotFoundError, ValueError), open(f"{folder}/{MANIFEST}", "rb") as file:
            self._saved = json.load(file)
        self._files = _section(self._saved, "files")
        self._arriving = _section(self._saved, "arriving")

    def update(self, wanted: Mapping[str, str], withdraw: bool, final: bool) -> Published:
        for path, row in self._arriving.items():  # from a run that was killed
            if self._content(path) == hash_of(row["object"]):
                self._claim(path, row["object"], row["pipeline"])
        moves = self._stale(wanted) if withdraw else {}
        copies = {path: name for path, name in wanted.items() if self._needs(path, name)}
        if moves or copies:
            self._save({**{ASIDE + path: name for path, name in moves.items()}, **copies})
        for path, name in moves.items():
            self._move(path, ASIDE + path, name)
        written = [f"{self._folder}/{path}" for path, name in copies.items() if self._put(path, name)]
        if final:
            self._clear_aside(wanted)
        if written:
            objects.sync(written)
            stamps.settle(stamps.stamp(written[-1]))
        self._save({})
        return Published(self._told.unwritten, list(dict.fromkeys(self._told.notes)))

    def _stale(self, wanted: Mapping[str, str]) -> dict[str, str]:
        stale, steps = {}, {path.partition("/")[0] for path in wanted}
        for path, row in list(self._files.items()):
            if path in wanted or path.startswith(ASIDE):
                continue
            # What a pipeline left under its old name would otherwise lie among its new results for good.
            if row["pipeline"] == self._pipeline or (path.partition("/")[0] in steps and not self._rival(path)):
                if self._inputs.include(self._folder, path):
                    del self._files[path]
                elif self._is_ours(path):
                    stale[path] = row["object"]
                elif not os.path.lexists(f"{self._folder}/{path}"):
                    del self._files[path]
                else:
                    self._told.notes.append(f"{self._shown}/{path} is out of date, and stays because it was edited")
        return stale

    def _needs(self, path: str, name: str) -> bool:
        row, content = self._files.get(path), self._content(path)
        if content == hash_of(name):
            if not row or (row["object"], row["pipeline"]) != (name, self._pipeline):
                self._claim(path, name, self._pipeline)
            return False
        if content and row and row["object"] == name:
            self._told.notes.append(f"{self._shown}/{path} has been edited. Delete it to have the step's output back")
            return False
        return True

    def _put(self, path: str, name: str) -> bool:
        full, partial = f"{self._folder}/{path}", f"{self._folder}/{_PARTIAL}"
        try:
            if self._files.get(ASIDE + path, {}).get("object") == name and self._is_ours(ASIDE + path):
                return self._is_free(path) and self._move(ASIDE + path, path, name)
            if not self._is_free(path):
                return False
            if not self._workspace.find([name]):
                self._told.unwritten.append(f"the stored copy of {self._shown}/{path} has been damaged. Run again")
                return False
            objects.remove(partial)
            objects.copy(self._workspace.objects.path(name), partial)
            _rename(partial, full)
        except OSError as error:
            objects.remove(partial)
            self._told.unwritten.append(f"cannot write {self._shown}/{path}: {error.strerror or error}")
            if self._is_ours(path):
                with suppress(OSError):
                    self._move(path, ASIDE + path, self._files[path]["object"])
            return False
        self._claim(path, name, self._pipeline)
        return True

    def _is_free(self, path: str) -> bool:
        if not os.path.lexists(f"{self._folder}/{path}"):
            return True
        if self._inputs.include(self._folder, path):
            why = "is an input of this pipeline"
        elif not self._is_ours(path):
            why = "has been edited" if path in self._files else "was not written by Ligase"
        elif not (rival := self._rival(path)):
            return True
        elif self._is_stored(path):
            self._told.notes.append(f"results of {rival} were replaced. To keep both, give each its own --results")
            return True
        else:
            why = f"is a result of {rival} that this cache has no copy of"
        self._told.unwritten.append(
            f"{self._shown}/{path} {why}, so it was left as it is, and is not this run's result. "
            "Move it away and run again, or name another folder with --results"
        )
        return False

    def _rival(self, path: str) -> str | None:
        """The other pipeline that this is a result of, if its file is still there."""
        owner = self._files[path]["pipeline"]
        file = os.path.normpath(f"{self._folder}/{owner}")
        return os.path.relpath(file) if owner != self._pipeline and os.path.exists(file) else None

    def _is_stored(self, path: str) -> bool:
        return os.path.exists(self._workspace.objects.path(self._files[path]["object"]))

    def _move(self, path: str, to: str, name: str) -> bool:
        _rename(f"{self._folder}/{path}", f"{self._folder}/{to}")
        self._claim(to, name, self._files.pop(path)["pipeline"])
        self._prune(path)
        return True

    def _clear_aside(self, wanted: Mapping[str, str]) -> None:
        for path in [path for path in self._files if path.startswith(ASIDE)]:
            if path.removeprefix(ASIDE) in wanted or self._is_stored(path):
                if self._is_ours(path) and not self._inputs.include(self._folder, path):
                    objects.remove(f"{self._folder}/{path}")
                    self._prune(path)
                del self._files[path]

    def _prune(self, path: str) -> None:
        with suppress(OSError):
            while path := path.rpartition("/")[0]:
                os.rmdir(f"{self._folder}/{path}")

    def _is_ours(self, path: str) -> bool:
        return path in self._files and self._content(path) == hash_of(self._files[path]["object"])

    def _content(self, path: str) -> str | None:
        full, row = f"{self._folder}/{path}", self._files.get(path)
        stamp = stamps.text_of(full)
        if stamp is None:
            return None
        if row and row["stamp"] == stamp:
            return hash_of(row["object"])
        try:
            content = byte_hash(full)
        except (OSError, InputError):
            return "unreadable"  # which is no object's hash, so it is left as an edited result is
        if row and content == hash_of(row["object"]):
            self._claim(path, row["object"], row["pipeline"])
        return content

    def _claim(self, path: str, name: str, pipeline: str) -> None:
        self._files[path] = {"object": name, "pipeline": pipeline, "stamp": stamps.stamp(f"{self._folder}/{path}").text}

    def _save(self, arriving: Mapping[str, str]) -> None:
        rows = {path: {"object": name, "pipeline": self._pipeline, "stamp": ""} for path, name in arriving.items()}
        manifest = {"version": 1, "files": dict(self._files), "arriving": rows}
        if manifest != self._saved:
            partial = f"{self._folder}/{_PARTIAL}"
            objects.remove(partial)
            Path(partial).write_text(json.dumps(manifest, sort_keys=True).replace('}, "', '},\n"') + "\n")
            objects.sync([partial])
            os.rename(partial, f"{self._folder}/{MANIFEST}")
            self._saved = manifest


def _section(manifest: Any, name: str) -> dict[str, dict[str, str]]:
    """What is not well formed is not believed. The files that it was about are then known by their content alone."""
    rows = manifest.get(name) if isinstance(manifest, dict) else None
    return {
        path: row
        for path, row in (rows.items() if isinstance(rows, dict) else ())
        if isinstance(row, dict)
        and type(row.get("object")) is type(row.get("pipeline")) is type(row.get("stamp")) is str
        if not path.startswith("/") and "/../" not in f"/{path}/"
    }


def _rename(source: str, target: str) -> None:
    if os.path.isdir(source) or os.path.isdir(target):
        # In two moves, since a folder that was half deleted where it lay would look like one that had been edited.
        trash = f"{os.path.dirname(target)}/{_PARTIAL}.old"
        objects.remove(trash)
        with suppress(FileNotFoundError):
            os.rename(target, trash)
        objects.remove(trash)
    try:
        os.rename(source, target)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.rename(source, target)
