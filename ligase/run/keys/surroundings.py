"""Turns what a step mentions into what is really there: files, programs, variables and packages.

A script that is found is read in its turn, for what it mentions. Finding too little is safe for a project's files,
since what is not found is not in the step's folder either, and the step fails aloud. Finding too much costs reruns.
"""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from glob import escape, glob
from pathlib import Path

from ligase import tools
from ligase.errors import InputError
from ligase.graph.owners import is_site, owner_of
from ligase.kinds.scans import scan_of
from ligase.run.command import grammar, syntax
from ligase.run.keys import packages, python_text
from ligase.run.keys.found import Found, NamedFile, staged_name
from ligase.run.keys.memory import digest, stamp
from ligase.run.keys.mentions import BASICS, ENGLISH, TOKEN, UNKEYED_VARIABLES, Mentions, expanded, is_python
from ligase.run.keys.programs import Programs, install_records, is_script, listing
from ligase.version import build

MOST_FILES = 10_000
_LARGEST_SCRIPT = 2 << 20
_LARGEST_SETTINGS = 64 << 10
_SETTINGS_SUFFIXES = (".yml", ".yaml", ".json", ".toml", ".ini", ".cfg", ".conf", ".config", ".txt", ".list", ".fofn")
_PATTERN = re.compile(r"[*?[]")
_NOT_PLAIN = re.compile(r"[/$(]|::|env|ENV")
_LITTER = frozenset(["__pycache__", ".git", ".DS_Store", ".ipynb_checkpoints", ".ligase"])
_LAUNCHERS = ("pkg_resources", "importlib_metadata")
"""What an installed program's script finds its entry point with. The methods do not name these."""
_NOT_FILES = ("/dev/", "/proc/", "/sys/")
_SCRIPT_SUFFIXES = (".py", ".sh", ".bash", ".r", ".rmd", ".qmd", ".pl", ".pm", ".rb", ".jl", ".awk", ".js", ".lua")


class Surroundings:
    """The project, and the environment that steps run in, as they are during one run."""

    def __init__(self, project: str, cache: str, programs: Programs) -> None:
        self.project = project
        self.variables = programs.variables
        self.programs = programs
        self.hashes: dict[tuple[str, str | None], str] = {}
        """Of the files that have been read, or that another machine has read, by path and stamp."""
        self._cache = cache
        self._memory = programs.memory
        self._entries = listing(project) | {".", "..", "", "~"}
        self._declared: set[str] = set()
        self._done: dict[object, Found] = {}

    def _once(self, find: Callable[..., None], *arguments: object) -> Found:
        """Have `find` fill in a `Found`, unless it has done so, or is doing so, for these arguments."""
        key = (find, arguments)
        if key not in self._done:
            found = self._done[key] = Found(unfinished=True)
            try:
                find(found, *arguments)
            except BaseException:
                self._done.clear()  # others may await this one
                raise
            found.unfinished = False
        return self._done[key]

    def might_name(self, text: str) -> bool:
        """A quick test, which most samples' names and most parameters fail."""
        if _NOT_PLAIN.search(text):
            return True
        return text in self._names or not self._names.isdisjoint(TOKEN.findall(text))

    @cached_property
    def _names(self) -> frozenset[str]:
        return (self._entries - {""}) | (self.programs.names - BASICS)

    def resolve(
        self, mentions: Mentions, beside: str | None = None, python: str | None = None, *, files_only: bool = False
    ) -> Found:
        """`beside` is the script that does the mentioning, and `python` its interpreter, if not this process."""
        found = Found()
        foreign = beside is not None and os.path.isabs(beside) and not beside.startswith(self.project + "/")
        # What an installed script asks of the terminal and the session is no part of its result.
        installed = foreign and bool(install_records(beside or ""))
        variables = [] if installed else self._variables(mentions.variables)
        found.ingredients |= {f"variable:{name}": digest(self.variables[name]) for name in variables}
        for name in mentions.programs - ENGLISH if installed else mentions.programs:
            if path := self.programs.which(name):
                found.add(self._once(self._program, name, path, False))
        runners = mentions.programs | mentions.interpreters
        if pythons := list(filter(is_python, runners)):
            python = self._locate(min(pythons)) or python
        for word in self._words(mentions, variables, beside, foreign):
            # A wrapper names whole installations, such as PYENV_ROOT and JAVA_HOME.
            if not (foreign or files_only) or os.path.isfile(self._whole(word)):
                found.add(self.named(word, python))
        for code in mentions.python:
            if tree := python_text.parse(code.replace(syntax.SLOT, "_").replace(syntax.UNKNOWN, "_")):
                python_text.note_module(tree, "", inner := Mentions())
                found.add(self.resolve(inner, None, python))
        for module in mentions.modules:
            imported = self._module(module, beside, python)
            if installed and module.partition(".")[0] in _LAUNCHERS:
                imported.imported.clear()
            found.add(imported)
        if mentions.r_packages and (beside or runners & {"R", "Rscript"}):
            found.ingredients |= self._r_packages(mentions.r_packages)
            found.imported |= mentions.r_packages
        return found

    def _variables(self, names: set[str]) -> list[str]:
        starts = tuple(name[:-1] for name in names if name.endswith("*"))
        begun = [name for name in self.variables if name.startswith(starts)] if starts else []
        return [name for name in (*names, *begun) if name in self.variables and name not in UNKEYED_VARIABLES]

    # Files

    def _words(self, mentions: Mentions, variables: list[str], beside: str | None, foreign: bool) -> Iterator[str]:
        """The mentioned paths that are read, and that start with a name which the project has."""
        texts = mentions.paths if beside else {t for t in mentions.paths if t.partition("/")[0] in self._entries}
        texts = texts | {expanded(text, self.variables) for text in mentions.paths if "$" in text}
        texts.update(filter(os.path.isfile, (expanded(f"${name}", self.variables) for name in variables)))
        written = {expanded(text, self.variables) for text in mentions.written}
        # A folder that the step makes is its own: the project's of that name must not be mixed into it.
        made = tuple(f"{os.path.normpath(text)}/" for text in written if not text.startswith(("/", "..", "~")))
        for text in texts - written:
            for word in _readings(text, beside, foreign):
                if word.partition("/")[0] in self._entries and not f"{os.path.normpath(word)}/".startswith(made):
                    yield word

    def named(self, word: str, python: str | None = None, *, declared: bool = False) -> Found:
        """The files that a word names: one, a folder's, a pattern's, or those of an index that it is the prefix of."""
        found = Found()
        word = os.path.expanduser(word)
        fixed = word if os.path.lexists(self._whole(word)) else _PATTERN.split(word)[0]
        path = self._whole(fixed if fixed == word else os.path.dirname(fixed))
        picks_by_suffix = fixed != word and os.path.isabs(word) and path == self.project and word[-1].isalnum()
        if "\n" in word or (path + "/").startswith(_NOT_FILES):
            return found
        if not (declared or picks_by_suffix) and self._too_wide(path):
            return found
        if fixed != word:
            matches = glob(word, root_dir=self.project, recursive=True) if declared or "/" in fixed else []
        else:
            is_folder = os.path.isdir(path)
            matches = [word] if os.path.exists(path) and (declared or "/" in word or not is_folder) else []
            # Beside a file that is used where it lies, a tool can also see its indexes.
            if "/" in word and not is_folder and (not matches or (os.path.isabs(word) and not _is_code(path))):
                matches += glob(escape(word) + ".*", root_dir=self.project)
        for match in matches:
            if declared:
                self._declared.add(self._whole(match))
            found.add(self._once(self._entry, match, python))
        if matches and word.startswith("../"):
            found.above.add(fixed)
        return found

    def _whole(self, word: str) -> str:
        return os.path.normpath(os.path.join(self.project, word))

    def _too_wide(self, path: str) -> bool:
        """Whether this is a place to work in or to pass through, and no input."""
        places = ("/tmp", "/var/tmp", os.path.expanduser("~"), os.environ.get("TMPDIR", "").rstrip("/"))
        holds_ours = any(f"{ours}/".startswith(f"{path}/") for ours in (self.project, self._cache))
        on_path = path in os.get_exec_path(self.variables)
        return (
            path.count("/") - path.startswith("//") < 2 or holds_ours or on_path or path in places or _is_results(path)
        )

    def _label(self, word: str) -> str:
        inside = not os.path.isabs(word) or f"{word}/".startswith(self.project + "/")
        return os.path.relpath(self._whole(word), self.project) if inside else os.path.normpath(word)

    def _entry(self, found: Found, word: str, python: str | None) -> None:
        path = self._whole(word)
        if os.path.isdir(path):
            hashes = [(member, self._take(f"{word}/{member}", found)) for member in sorted(self._members(path))]
            found.ingredients[f"folder:{self._label(word)}"] = digest(hashes)
        elif os.path.isfile(path):
            found.ingredients[f"file:{self._label(word)}"] = self._take(word, found)
            found.add(self._script(word, python))
        found.covered.add(path)

    def _members(self, folder: str) -> Iterator[str]:
        count, seen = 0, set()
        for parent, folders, files in os.walk(folder, followlinks=True):
            seen.add(os.path.realpath(parent))
            closed = {*_LITTER, *(name for name in folders if os.path.realpath(f"{parent}/{name}") in seen)}
            closed.update(n for n in folders if f"{parent}/{n}" == self._cache or _is_results(f"{parent}/{n}"))
            folders[:] = [name for name in folders if name not in closed]
            files = [name for name in files if name not in _LITTER and os.path.isfile(f"{parent}/{name}")]
            if (count := count + len(files)) > MOST_FILES and folder not in self._declared:
                raise InputError(
                    f"it names the folder {folder}, which holds over {MOST_FILES:,} files. If the step reads them, "
                    "name it in uses=. If it is a place for scratch files, use $TMPDIR."
                )
            yield from (os.path.relpath(f"{parent}/{name}", folder) for name in files or ([] if folders else ["."]))

    def _take(self, word: str, found: Found) -> str:
        """Note a file or an empty folder for staging, and return its hash."""
        path = self._whole(word)
        is_folder = os.path.isdir(path)
        found.files[NamedFile(None if os.path.isabs(word) else staged_name(word), Path(path), is_folder)] = None
        return "" if is_folder else self._content(path, found)

    def _content(self, path: str, found: Found) -> str:
        now = found.stamps[path] = stamp(path)
        if (path, now) not in self.hashes:
            self.hashes[path, now] = scan_of([Path(path)], "File").raw[0]
        return self.hashes[path, now]

    def _script(self, word: str, python: str | None) -> Found:
        path = self._whole(word)
        if word.lower().endswith(_SETTINGS_SUFFIXES) and os.path.getsize(path) <= _LARGEST_SETTINGS:
            (listed := Mentions()).settings(Path(path).read_text(errors="replace"))
            return self.resolve(listed, None, python, files_only=True)
        if not _is_code(path) or os.path.getsize(path) > _LARGEST_SCRIPT:
            return Found()
        source = Path(path).read_bytes()
        text = source.decode(errors="replace").replace(syntax.SLOT, " ")
        first = text[2:].partition("\n")[0].split() if text.startswith("#!") else []
        interpreter = next((item for item in first if not item.startswith("-") and not item.endswith("/env")), "")
        mentions = Mentions(programs={interpreter} - BASICS)
        if (word.endswith(".py") or is_python(interpreter)) and (tree := python_text.parse(source)):
            python_text.note_module(tree, os.path.join(".", word), mentions)
            if python:  # it is handed to an interpreter, which ignores its first line
                mentions.programs.discard(interpreter)
            python = python or self._locate(interpreter if is_python(interpreter) else "python3")
        elif word.endswith((".sh", ".bash")) or interpreter.endswith("sh"):
            try:
                mentions.shell(grammar.read(text), self.variables)
            except grammar.ShellSyntaxError:
                mentions.text(text)
                mentions.code(text)
        else:
            mentions.script(text)
        return self.resolve(mentions, word, python)

    # Programs

    def _locate(self, program: str) -> str | None:
        if "/" not in program:
            return self.programs.which(program)
        path = self._whole(os.path.expanduser(program))
        return path if os.path.isfile(path) and os.access(path, os.X_OK) else None

    def _program(self, found: Found, name: str, path: str, declared: bool) -> None:
        found.stamps[path] = stamp(path)
        found.covered.add(path)
        known = tools.PROBES.get(name.rpartition("/")[2])
        probe = known or (tools.ANY_PROGRAM if declared else None)
        version = self.programs.version(path, probe) if probe else None
        if known and declared and version is None:
            version = tools.version_of(path, known, self.programs.activated)  # to raise its error
        if not known:
            found.add(self._script(os.path.realpath(path), None))
        description = str(version or "")
        if not (known and version) or (is_script(path) and not install_records(path)):
            # A lab's own program is edited far more often than its number is.
            description = f"{description} #{self._content(path, found)[:32]}".strip()
        found.ingredients[f"tool:{name}"] = description
        found.tools[name] = version.number if version else f"unknown version, content {description[1:13]}"

    def declared(self, name: str, *, in_python: bool) -> Found:
        """A tool that a step names in `tool=`."""
        version = build() if name in tools.BUILT_IN else tools.registered(name)
        if version is None and name not in tools.LIBRARIES and (path := self._locate(name)):
            return self._once(self._program, name, path, True)
        if version is None and (in_python or name in tools.LIBRARIES):
            version = next(iter(packages.python_versions(name, sys.path, self._memory).values()), None)
        if version is None:
            raise tools.ToolError(
                f"its tool `{name}` is a library that is not installed. Install it: pip install {name}"
                + tools.WITHOUT.get(name, "")
                if name in tools.LIBRARIES
                else f"its tool `{name}` is not on PATH. {self._instead_of(name)}"
            )
        return Found({f"tool:{name}": version}, tools={name: version})

    def _instead_of(self, name: str) -> str:
        if len(names := name.replace(",", " ").split()) > 1 and all(map(self.programs.which, names)):
            return f"Give several as a tuple: tool={tuple(names)!r}."
        if spelt := [each for each in self.programs.names if each.lower() == name.lower() and self._locate(each)]:
            return f"Did you mean `{min(spelt)}`?"
        return (
            "Install it, or give the step an env= that has it. tool= names a program, not the package that it comes "
            "in. If it is a library, give its version with ligase.tools.register_library(name, version)."
        )

    # Packages

    def installed(self, names: Iterable[str], search: list[str]) -> Found:
        found = Found()
        for name in names:
            versions = packages.python_versions(name, search, self._memory)
            found.ingredients |= {f"package:{project}": version for project, version in versions.items()}
            found.imported.update(list(versions)[:1])
            if not versions:  # copied in by hand, so it has no version
                for site in filter(is_site, search):
                    found.ingredients |= self.named(f"{site}/{name}", declared=True).ingredients
        return found

    def _module(self, name: str, beside: str | None, python: str | None) -> Found:
        """A module that is imported by name: the user's files for it, or else the package that has it."""
        parts = name.lstrip(".").removesuffix(".*").split(".")
        if not all(part.isidentifier() for part in parts):
            return Found()
        folder = os.path.dirname(beside or "")
        if name.startswith("."):
            folders = [os.path.normpath(os.path.join(folder, "../" * (len(name) - len(name.lstrip(".")) - 1)))]
            return self._own_module(folders, parts, python)
        # A module that lies in a package imports from wherever that package lies.
        while folder not in ("", "/") and os.path.exists(self._whole(f"{folder}/__init__.py")):
            folder = os.path.dirname(folder)
        near = [os.path.dirname(beside or ""), folder] if python else []
        found = self._own_module(near, parts, python)
        if found.ingredients or parts[0] in sys.stdlib_module_names or (parts[0] == "ligase" and not python):
            return found
        search = self.programs.search_path(python, "python") if python else list(map(os.path.abspath, sys.path))
        own = [entry for entry in search if owner_of(entry + "/") == "user"]
        found = self._own_module(own, parts, python)
        return found if found.ingredients else self.installed(parts[:1], search)

    def _own_module(self, folders: list[str], parts: list[str], python: str | None) -> Found:
        found = Found()
        for folder in dict.fromkeys(folders):
            for depth in range(1, len(parts) + 1):
                stem = os.path.normpath(os.path.join(folder, *parts[:depth]))
                compiled = glob(escape(stem) + ".*so", root_dir=self.project)
                for word in (f"{stem}.py", f"{stem}/__init__.py", *compiled):
                    if os.path.isfile(self._whole(word)):
                        found.add(self._once(self._imported, word, python))
            if found.ingredients:
                break
        return found

    def _imported(self, found: Found, word: str, python: str | None) -> None:
        found.covered.add(self._whole(word))
        content = self._take(word, found)
        tree = python_text.parse(Path(self._whole(word)).read_bytes()) if word.endswith(".py") else None
        found.ingredients[f"module:{self._label(word)}"] = python_text.meaning(tree) if tree else content
        if tree:
            python_text.note_module(tree, os.path.join(".", word), mentions := Mentions())
            found.add(self.resolve(mentions, word, python))

    def _r_packages(self, names: set[str]) -> dict[str, str]:
        rscript = self.programs.which("Rscript")
        libraries = self.programs.search_path(rscript, "R") if rscript else []
        versions = (packages.r_versions(name, libraries, self._memory) for name in names)
        return {f"R package:{name}": version for each in versions for name, version in each.items()}


def _readings(text: str, beside: str | None, foreign: bool) -> Iterator[str]:
    """A script may mean a path from the working folder, or from its own."""
    if text and len(text) < 4096 and "\0" not in text:
        if "/" in text or not foreign:
            yield text
        rest = text.removeprefix("*/")
        looks_like_path = "." in rest.strip(".") or "/" in text.strip("./")
        if beside and looks_like_path and not os.path.isabs(text) and not _PATTERN.search(rest):
            yield os.path.normpath(os.path.join(os.path.dirname(beside), rest))


def _is_results(path: str) -> bool:
    """Whether a folder is one that runs write to. A step keyed on it would rerun for ever."""
    from ligase.run.results import MANIFEST  # which imports this package

    return os.path.isdir(path) and any(os.path.exists(f"{path}/{up}{MANIFEST}") for up in ("", "../"))


def _is_code(path: str) -> bool:
    return path.lower().endswith(_SCRIPT_SUFFIXES) or (stat.S_ISREG(os.stat(path).st_mode) and is_script(path))
