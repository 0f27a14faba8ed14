"""The conda environment that a step names with `env=`: found or made once, and activated without a shell hook."""

from __future__ import annotations

import json
import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from blake3 import blake3

from ligase.errors import InputError
from ligase.store.scratch import lock
from ligase.tools import ToolError

_MAKERS = {"micromamba": ["create"], "mamba": ["env", "create"], "conda": ["env", "create"]}
_MADE_HERE = ".ligase-made"
_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL")


class Whereabouts(NamedTuple):
    """How another machine may find an environment, or make its like."""

    name: str
    prefix: str
    files: tuple[str, ...]
    """Its YAML file, if it has one, and the lists that that includes."""
    written: str
    """The digest of those."""


@dataclass(frozen=True)
class Environment:
    variables: dict[str, str]
    """All of them, with its own set and its `bin` first on PATH."""
    scripts: list[Path]
    """Activation scripts that are yet to be sourced. R's takes seconds, which a run with nothing to do must not."""
    specification: str
    """A digest of its YAML file less comments, and of the variables and scripts that activate it."""
    packages: dict[str, str]
    """Each installed package's version and build."""
    whereabouts: Whereabouts

    @property
    def digest(self) -> str:
        """What a key holds of it."""
        return blake3(ascii((self.specification, sorted(self.packages.items()))).encode()).hexdigest()

    @cached_property
    def activated(self) -> dict[str, str]:
        return _sourced(self.scripts, self.variables) if self.scripts else self.variables


def resolve(env: str, project: Path, cache: Path) -> Environment:
    """`env` is a folder, a YAML file or a name. A YAML file's environment is made in the cache on first use."""
    path = project / os.path.expanduser(env)
    files = [path, *_included(path)] if path.is_file() else []
    written = _digest(files) if files else ""
    prefix = _made(path, cache / "envs" / written[:16]) if written else _existing(env, path)
    return _opened(Whereabouts(env, str(prefix), tuple(map(str, files)), written))


def elsewhere(known: Whereabouts, project: Path, root: str, cache: Path) -> Environment:
    """On another machine: the same folder if it is there too. `root` is where that machine has put the files."""
    if os.path.isdir(f"{known.prefix}/conda-meta"):
        return _opened(known)
    return resolve(root + known.files[0] if known.files else known.name, project, cache)


def _opened(whereabouts: Whereabouts) -> Environment:
    prefix, written = Path(whereabouts.prefix), whereabouts.written
    own = _own_variables(prefix)
    variables = {**os.environ, "CONDA_PREFIX": str(prefix), "CONDA_DEFAULT_ENV": str(prefix), **own}
    variables["PATH"] = os.pathsep.join([str(prefix / "bin"), *os.get_exec_path(variables)])
    scripts = sorted(prefix.glob("etc/conda/activate.d/*.sh"))
    texts = [script.read_text(errors="replace").replace(str(prefix), "") for script in scripts]
    if any(re.search(r"\bPATH=", text) for text in texts):  # then programs cannot be found without them
        variables, scripts = _sourced(scripts, variables), []
    specification = blake3(json.dumps([written, own, texts]).encode()).hexdigest()
    return Environment(variables, scripts, specification, _packages(prefix), whereabouts)


def _digest(files: list[Path]) -> str:
    return blake3(json.dumps([line for file in files for line in _lines(file)]).encode()).hexdigest()


def _included(file: Path) -> list[Path]:
    matches = (re.fullmatch(r"\s*- +-r +(\S+)", line) for line in _lines(file))
    return [path for match in matches if match and (path := file.parent / match[1]).is_file()]


def _lines(file: Path) -> list[str]:
    lines = (re.sub(r"(^|\s)#[^'\"]*$|^\s*#.*", "", line).rstrip() for line in file.read_text("utf-8-sig").splitlines())
    return [line for line in lines if line and not line.startswith(("name:", "prefix:"))]


def _existing(env: str, path: Path) -> Path:
    if (path / "conda-meta").is_dir():
        return path
    if path.is_dir():
        raise InputError(f"env={env!r}: {path} is not a conda environment, since it has no conda-meta folder.")
    listing = Path.home() / ".conda" / "environments.txt"  # conda, mamba and micromamba all keep it
    known = listing.read_text().splitlines() if listing.is_file() else []
    named = sorted({prefix for prefix in map(Path, known) if prefix.name == env and (prefix / "conda-meta").is_dir()})
    if len(named) > 1:
        raise InputError(f"env={env!r} could be {' or '.join(map(str, named))}. Give the folder that you mean.")
    if not named:
        raise InputError(f"env={env!r}: there is no {path}, and no conda environment of that name.")
    return named[0]


def _made(file: Path, prefix: Path) -> Path:
    import fcntl
    import shutil
    import subprocess
    import sys

    def whole() -> bool:
        # An environment's files hold its own path, so one that came along with a moved cache is made again.
        return (prefix / _MADE_HERE).is_file() and (prefix / _MADE_HERE).read_bytes() == bytes(prefix)

    if whole():
        return prefix
    maker = next((name for name in _MAKERS if shutil.which(name)), None)
    if maker is None:
        raise ToolError(f"{file.name} needs micromamba, mamba or conda on PATH to make its environment.")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(prefix.with_suffix(".lock"), "w") as held:
        lock(held.fileno(), fcntl.LOCK_EX)
        if whole():
            return prefix
        print(f"making the environment of {file.name} with {maker}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        done = subprocess.run(
            [maker, *_MAKERS[maker], "--yes", "--prefix", prefix, "--file", file],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=file.parent,
            pass_fds=[held.fileno()],  # if this run is killed, the next must still wait for the maker
            check=False,
        )
        if done.returncode or not (prefix / "conda-meta").is_dir():
            said = "\n".join(f"  {line}" for line in done.stdout.decode(errors="replace").strip().splitlines()[-15:])
            raise ToolError(f"{maker} could not make the environment of {file.name}:\n{said}")
        (prefix / _MADE_HERE).write_bytes(bytes(prefix))
    return prefix


def _own_variables(prefix: Path) -> dict[str, str]:
    """Those that its packages ship, and those of `conda env config vars set`."""
    variables: dict[str, str] = {}
    for file in sorted(prefix.glob("etc/conda/env_vars.d/*")):
        variables |= json.loads(file.read_bytes())
    if (state := prefix / "conda-meta" / "state").is_file():
        variables |= json.loads(state.read_bytes()).get("env_vars", {})
    return variables


def _sourced(scripts: list[Path], variables: dict[str, str]) -> dict[str, str]:
    import subprocess

    source = 'for _script; do . "$_script" >&2; done; exec env -0'
    done = subprocess.run(
        ["bash", "-c", source, "activate", *scripts],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=variables,
        check=False,
    )
    if done.returncode or not done.stdout:
        raise ToolError(f"a script in {scripts[0].parent} failed: {done.stderr.decode(errors='replace').strip()}")
    pairs = (os.fsdecode(entry).partition("=") for entry in done.stdout.split(b"\0")[:-1])
    return {name: value for name, _, value in pairs if name not in _SHELLS_OWN}


def _packages(prefix: Path) -> dict[str, str]:
    records = (file.stem.rsplit("-", 2) for file in prefix.glob("conda-meta/*-*-*.json"))
    from_pip = (folder.stem.partition("-") for folder in prefix.glob("lib/python*/site-packages/*.dist-info"))
    return {name: version for name, _, version in from_pip} | {name: " ".join(rest) for name, *rest in records}
