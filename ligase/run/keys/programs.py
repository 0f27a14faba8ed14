"""Finds programs on a step's PATH and asks them things, once for as long as they stay installed as they are."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from glob import escape, glob
from typing import Any

from ligase import tools
from ligase.run.command.environment import Environment
from ligase.run.keys.memory import Memory, remembered

# These change which libraries a program loads, or where an interpreter looks.
_LOADER_VARIABLES = (
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "PATH", "JAVA_HOME", "HOME"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"),
)
_PYTHON_PATH = "import site, sys; print(*('\\n>' + p for p in [*sys.path, site.getusersitepackages()]), sep='')"
_R_PATH = "cat(paste0('\\n>', c(path.expand(Sys.getenv('R_LIBS_USER')), .libPaths())), sep='')"


class Programs:
    def __init__(self, memory: Memory, env: Environment | None = None) -> None:
        self.variables = env.variables if env else dict(os.environ)
        self.memory = memory
        self._env = env
        self._answers: dict[object, Any] = {}

    @property
    def activated(self) -> Mapping[str, str]:
        """The variables to run a program with."""
        return self._env.activated if self._env else self.variables

    @cached_property
    def _listings(self) -> list[tuple[str, frozenset[str]]]:
        # A step runs in a folder of its own, where a relative entry of PATH finds nothing.
        folders = filter(os.path.isabs, dict.fromkeys(os.get_exec_path(self.variables)))
        return [(folder, listing(folder)) for folder in folders]

    @property
    def names(self) -> frozenset[str]:
        return frozenset().union(*(names for _, names in self._listings))

    def which(self, name: str) -> str | None:
        for folder, names in self._listings:
            if name in names and os.path.isfile(path := f"{folder}/{name}") and os.access(path, os.X_OK):
                return path
        return None

    def version(self, path: str, probe: tools.Probe) -> tools.Version | None:
        """`None` if the program does not answer the probe."""

        def find() -> tools.Version | None:
            try:
                return tools.version_of(path, probe, self.activated)
            except tools.ToolError:
                return None

        answer = self._once(path, tuple(probe), find, keep_none=probe is tools.ANY_PROGRAM)
        return tools.Version(*answer) if answer else None

    def search_path(self, interpreter: str, language: str) -> list[str]:
        """Where a Python or an Rscript looks for packages."""

        def find() -> list[str]:
            arguments = ["-c", _PYTHON_PATH] if language == "python" else ["-e", _R_PATH]
            return re.findall(r"^>(/.*)", tools.ask([interpreter, *arguments], self.activated)[1], re.MULTILINE)

        return list(self._once(interpreter, language, find, installs=True))

    def _once(
        self, path: str, what: object, find: Callable[[], Any], *, keep_none: bool = True, installs: bool = False
    ) -> Any:
        def answer() -> tuple[Any, list[str] | None]:
            found = find()
            witnesses = self._witnesses(path) if found is not None or keep_none else None
            return found, [*witnesses, *found] if installs and witnesses else witnesses

        if (path, what) not in self._answers:
            loaders = [self.variables.get(name) for name in _LOADER_VARIABLES]
            question = ("program", path, what, loaders, self._env and self._env.specification)
            self._answers[path, what] = remembered(self.memory, question, answer)
        return self._answers[path, what]

    def _witnesses(self, path: str) -> list[str] | None:
        """The files that would change if the program's answers did. `None` for a script that could start anything."""
        if is_script(path):
            return [path, *records] if (records := install_records(path)) else None
        ldd = self.which("ldd")
        loaded = tools.ask([ldd, path], self.activated)[1] if ldd else ""
        return [path, "/etc/ld.so.cache", *re.findall(r"=> (/.*) \(0x", loaded)]


def install_records(path: str) -> list[str]:
    """What conda, pip or dpkg touches when it changes the installation that a program is part of."""
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(path)))
    records = [f"{prefix}/conda-meta", *glob(f"{escape(prefix)}/lib/python*/site-packages")]
    records += ["/var/lib/dpkg/status"] if prefix == "/usr" or prefix.startswith("/usr/lib/") else []
    return list(filter(os.path.exists, records))


def is_script(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()
