"""Gives a step on a worker the project, the variables and the environment of its key, or finds that it cannot.

A worker that sees the project uses it where it lies. Any other builds a mirror of the files that the key holds, at the
project's own path below a folder of its own, so that `..` and a path that starts from `__file__` still lead to them.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ligase.kinds import scans
from ligase.run.command import environment
from ligase.run.command.environment import Environment, Whereabouts
from ligase.run.execute.cluster.holdings import Held
from ligase.run.execute.cluster.order import Cargo, Order
from ligase.run.keys import needs
from ligase.run.keys.found import Found
from ligase.run.keys.memory import digest, stamp
from ligase.run.keys.needs import Difference, Mirror, Needs
from ligase.run.keys.programs import Programs
from ligase.run.keys.surroundings import Surroundings
from ligase.store.objects import remove

_LARGEST_COPY = 1 << 20
_MOST_KEPT = 16


class Footing(NamedTuple):
    variables: Mapping[str, str]
    found: Found
    differences: list[Difference]


class Ground:
    """A deputy's view of its machine. It takes the tools as it first finds them, as a run does."""

    def __init__(self, project: str, folder: str, cache: str, machine: str) -> None:
        """`folder` is this process's alone, `cache` is for all the run's deputies, and `machine` for all runs."""
        self._project, self._folder, self._cache, self._machine = project, folder, cache, machine
        self._memory = scans.cache_at(Path(cache))
        self._search = list(sys.path)
        self._mirrors: dict[str, Mirror] = {}
        self._environments: dict[Whereabouts, Environment] = {}
        self._surroundings: dict[tuple[object, ...], tuple[Surroundings, Environment | None]] = {}

    def recall(self, key: str) -> str | None:
        return self._memory.get("probes", key)

    def remember(self, key: str, value: str) -> None:
        self._memory.put("probes", key, value)
        self._memory.flush()

    def sees_project(self, order: Order) -> bool:
        try:
            if os.stat(self._project).st_ino != order.inode:
                return False
        except OSError:
            return False
        return all(stamp(path) == cargo.stamp for path, cargo in order.files.items() if cargo)

    def mirror(self, files: Mapping[str, Cargo | None], held: Mapping[str, Held]) -> Mirror:
        name = digest(sorted((path, cargo and (cargo.name, cargo.executable)) for path, cargo in files.items()))[:16]
        mirror = self._mirrors.pop(name, None) or Mirror(self._project, f"{self._folder}/{name}")
        self._mirrors[name] = mirror
        if len(self._mirrors) > _MOST_KEPT:
            remove(self._mirrors.pop(next(iter(self._mirrors))).root)
        os.makedirs(mirror.root + self._project, exist_ok=True)
        for path, cargo in files.items():
            if not os.path.exists(target := mirror.root + path):
                os.makedirs(os.path.dirname(target) if cargo else target, exist_ok=True)
                if cargo:
                    _reflect(held[path].path, target, cargo)
                self._forget(mirror)
        return mirror

    def discard(self, mirror: Mirror) -> None:
        """A step has changed it."""
        if mirror.root:
            remove(mirror.root)

    def footing(self, wanted: Needs, mirror: Mirror) -> Footing:
        """Raises a `LigaseError` for a tool or an environment that cannot be had."""
        sys.path[:] = [*(mirror.root + folder for folder in wanted.search), *self._search]
        unset: frozenset[str] = frozenset()
        while True:
            around, env = self._around(wanted, mirror, unset)
            answers = needs.ask(wanted, mirror, around, env)
            if not (more := needs.unkeyed_variables(wanted, answers) - unset):
                break
            unset |= more
        found = Found()
        for answer in answers:
            found.add(answer)
        footing = Footing(around.programs.activated, found, list(needs.differences(wanted, mirror, answers)))
        if footing.found.moved():  # since an earlier step, so what is remembered no longer holds
            self._forget(mirror)
            return self.footing(wanted, mirror)
        return footing

    def _around(self, wanted: Needs, mirror: Mirror, unset: frozenset[str]) -> tuple[Surroundings, Environment | None]:
        key = (mirror, wanted.env, tuple(wanted.variables.items()), unset)
        if key not in self._surroundings:
            project, given = mirror.root + self._project, {n: mirror.moved(v) for n, v in wanted.variables.items()}
            env = None
            if wanted.env:
                if wanted.env not in self._environments:
                    made = environment.elsewhere(wanted.env, Path(project), mirror.root, Path(self._machine))
                    self._environments[wanted.env] = made
                env = self._environments[wanted.env]
                given = {
                    n: env.variables[n] if wanted.env.prefix in v else given[n] for n, v in wanted.variables.items()
                }
            variables = {n: v for n, v in {**(env.variables if env else os.environ), **given}.items() if n not in unset}
            env = env and replace(env, variables=variables)
            programs = Programs(self, env)
            programs.variables = variables
            self._surroundings[key] = Surroundings(project, self._cache, programs), env
            if len(self._surroundings) > 4 * _MOST_KEPT:
                del self._surroundings[next(iter(self._surroundings))]
        return self._surroundings[key]

    def _forget(self, mirror: Mirror) -> None:
        self._surroundings = {key: each for key, each in self._surroundings.items() if key[0] != mirror}


def _reflect(source: str, target: str, cargo: Cargo) -> None:
    """A script is copied, as it may look for its fellows beside its real path."""
    remove(target)
    if cargo.size < _LARGEST_COPY or cargo.executable:
        shutil.copyfile(source, target)
        os.chmod(target, 0o755 if cargo.executable else 0o644)
    else:
        os.symlink(source, target)
