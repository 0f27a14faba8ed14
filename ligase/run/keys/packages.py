"""Gives the versions of installed packages, and of what they require."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ligase.graph.owners import is_site
from ligase.run.keys.memory import Memory, digest, remembered
from ligase.run.keys.programs import listing


def python_versions(name: str, search: Sequence[str], memory: Memory) -> dict[str, str]:
    """The distributions that provide a top-level module, or have that name, followed by all that they require."""
    sites = list(filter(is_site, search))
    versions: dict[str, str] = remembered(memory, ("package", name, sites), lambda: _python_versions(name, sites))
    return versions


def _python_versions(name: str, sites: list[str]) -> tuple[dict[str, str], list[str]]:
    from importlib.metadata import PathDistribution

    folders: dict[str, Path] = {}
    for site in sites:
        for entry in sorted(listing(site)):
            if entry.endswith((".dist-info", ".egg-info")):
                folders.setdefault(_normal(entry.rpartition(".")[0].partition("-")[0]), Path(site, entry))

    def provides(folder: Path) -> bool:
        text = "\n" + "\n".join(PathDistribution(folder).read_text(file) or "" for file in ("top_level.txt", "RECORD"))
        return any(f"\n{name}{after}" in text for after in "\n/.")

    wanted = [project for project, folder in folders.items() if provides(folder)] or [_normal(name)]
    versions, witnesses = {}, list(sites)
    for project in wanted:
        if project in folders and project not in versions and project != "ligase":
            found = PathDistribution(folders[project])
            versions[project] = found.version
            if found.read_text("direct_url.json"):  # built from a folder or a branch, whose number seldom moves
                files = re.findall(r"^[^.].*\.(?:py|so),sha256=\S+", found.read_text("RECORD") or "", re.MULTILINE)
                versions[project] += f" (files {digest(sorted(files))[:12]})"
            witnesses += [str(folders[project] / file) for file in ("METADATA", "RECORD")]
            needs = (need for need in found.requires or () if not re.search(r"\bextra *==", need))
            wanted += [_normal(re.split(r"[^\w.-]", need)[0]) for need in needs]
    return versions, witnesses


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def r_versions(name: str, libraries: Sequence[str], memory: Memory) -> dict[str, str]:
    """An R package and all that it requires."""

    def find() -> tuple[dict[str, str], list[str]]:
        versions, witnesses, wanted = {}, list(libraries), [name]
        for package in wanted:
            file = next(filter(os.path.isfile, (f"{folder}/{package}/DESCRIPTION" for folder in libraries)), None)
            if file and package not in versions:
                fields = dict(re.findall(r"^(\w+): *(.*(?:\n[ \t].*)*)", Path(file).read_text("latin-1"), re.MULTILINE))
                versions[package] = " ".join(fields.get(field, "") for field in ("Version", "RemoteSha")).strip()
                witnesses.append(file)
                wanted += re.findall(r"[A-Za-z][\w.]*", f"{fields.get('Depends', '')} {fields.get('Imports', '')}")
        return versions, witnesses

    versions: dict[str, str] = remembered(memory, ("R package", name, list(libraries)), find)
    return versions
