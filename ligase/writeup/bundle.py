"""A bundle: what a pipeline gave, and all that went into it but the data, which it names by content.

The one data that it holds is the reply to each query, which could not be had again.

Bundles go out with papers, so every release must read every earlier `VERSION`. Columns are found by name, and adding a
column or a file needs no new version. Reading one parses its tables and nothing else: its code is there for people.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from blake3 import blake3

from ligase import formats
from ligase.errors import InputError
from ligase.fetch import recorded
from ligase.fetch.journal import QUERY
from ligase.graph.nodes import Output
from ligase.notes import WORDING
from ligase.run.records import parameter_text
from ligase.store.provenance import Fetched
from ligase.writeup import sealed, tsv, wording
from ligase.writeup.account import Account, Call
from ligase.writeup.tsv import Row

if TYPE_CHECKING:
    from ligase.writeup.methods import Methods

VERSION = 1

# A call is known by `step` and `label`. Every cell is text, and an absent value is empty.
COLUMNS = {
    "results": "step label sample key canonical",
    "commands": "step label template command source started seconds",
    "parameters": "step label name value",
    "tools": "step label tool version",
    "inputs": "step label parameter item kind origin made_by content canonical layout",
    "references": "step label parameter organism build accession md5 fingerprint sequences length",
    "notes": "step label code value note",
    "environment": "name value",
}
REMOTE = "remote"
"""A table that only a pipeline with remote inputs has."""
_REMOTE_COLUMNS = "locator kind sent retrieved digest request notes"
_CLAIM_COLUMNS = "claim verdict step label restates stated found key canonical recorded"

Tables = dict[str, list[Row]]


class Bundle(NamedTuple):
    digest: str
    tables: Tables
    replies: recorded.Replay


def write(methods: Methods, folder: Path) -> str:
    account = methods.account
    tables = tables_of(methods)
    files: dict[str, bytes | Path] = {f"{name}.tsv": tsv.dump(COLUMNS[name].split(), tables[name]) for name in COLUMNS}
    if tables[REMOTE]:
        files[f"{REMOTE}.tsv"] = tsv.dump(_REMOTE_COLUMNS.split(), tables[REMOTE])
        files |= {_reply_name(each.digest): recorded.file_of(each) for each in account.remote if each.kind == QUERY}
    published = set(account.remote)
    if idle := [each.locator for each in account.graph.remote if each.idle and each not in published]:
        print(
            f"note: the bundle leaves out what no step takes: {wording.listed(dict.fromkeys(idle), 3)}. If a query "
            "chose the steps, give it publish=True, or it will not replay.",
            file=sys.stderr,
        )
    if methods.claims:
        files["claims.tsv"] = tsv.dump(_CLAIM_COLUMNS.split(), list(_claims(methods)))
    used = {(call.run.step, call.made.produced.source) for call in account.calls.values() if call.made}
    texts = {_source_name(step, digest): account.sources[digest] for step, digest in used if digest}
    texts |= {"VERSION": f"ligase-bundle {VERSION}\n", "methods.txt": f"{methods}\n"}
    files |= {name: text.encode(errors="surrogateescape") for name, text in texts.items()}
    files |= {f"files/{name}": content for name, content in account.code().items()}
    return sealed.write(folder, files, "bundle")


def read(folder: Path) -> Bundle:
    if not (folder / "VERSION").is_file():
        is_crate = all((folder / name).exists() for name in sealed.MARKS["crate"])
        if is_crate or not (folder / sealed.MANIFEST).exists():
            found = f"{folder} is an RO-Crate, not a bundle" if is_crate else f"there is no bundle at {folder}"
            raise InputError(f"{found}. Name the folder that `ligase methods --bundle` wrote")
    try:
        digest, names = sealed.check(folder)
        if absent := [name for name in ("VERSION", *(f"{table}.tsv" for table in COLUMNS)) if name not in names]:
            raise sealed.Broken(f"it has no {absent[0]}")
        if not (version := re.fullmatch(rb"ligase-bundle ([1-9]\d{0,5})\n", (folder / "VERSION").read_bytes())):
            raise sealed.Broken("its VERSION is not a bundle's")
        if int(version[1]) > VERSION:
            raise InputError(
                f"the bundle {folder} is of version {int(version[1])}, and this release reads up to {VERSION}. "
                "Upgrade Ligase"
            )
        tables = {name: _table(folder, name, columns) for name, columns in COLUMNS.items()}
        tables[REMOTE] = _table(folder, REMOTE, _REMOTE_COLUMNS) if f"{REMOTE}.tsv" in names else []
        replies = _replies(folder, tables[REMOTE], set(names))
        if not tables["results"]:
            raise sealed.Broken("results.tsv has no rows")
    except sealed.Broken as error:
        raise InputError(f"the bundle {folder} is damaged or has been edited: {error}. Get a fresh copy") from None
    return Bundle(digest, tables, replies)


def replay(bundle: str | os.PathLike[str] | None) -> None:
    """From now on, answer each `lg.query` from this bundle, and refuse one that it lacks. `None` ends that."""
    recorded.replay_from(None if bundle is None else read(Path(bundle)).replies)


def _replies(folder: Path, rows: list[Row], names: set[str]) -> recorded.Replay:
    by_request: dict[str, list[Fetched]] = {}
    bodies: dict[str, Path] = {}
    for locator, kind, sent, retrieved, digest, request, notes in sorted(rows, key=lambda row: row[3]):
        if kind != QUERY:
            continue
        # Only a name that the walk found is opened.
        if (name := _reply_name(digest)) not in names or blake3().update_mmap(folder / name).hexdigest() != digest:
            raise sealed.Broken(f"it lacks a reply that {REMOTE}.tsv lists")
        try:
            wording.day(retrieved)
            noted = json.dumps([[code, str(value)] for code, value in json.loads(notes or "[]") if code in WORDING])
        except (ValueError, TypeError, RecursionError):
            raise sealed.Broken(f"{REMOTE}.tsv has a date or a note that cannot be read") from None
        row = Fetched(request, locator, kind, sent, retrieved, digest, formats.RULES_VERSION, "", noted, True)
        by_request.setdefault(request, []).append(row)
        bodies[digest] = (folder / name).absolute()
    return recorded.Replay(str(folder), by_request, bodies)


def _reply_name(digest: str) -> str:
    return f"responses/{digest}.json"


def _table(folder: Path, name: str, columns: str) -> list[Row]:
    try:
        return tsv.load((folder / f"{name}.tsv").read_bytes(), columns.split())
    except ValueError as error:
        raise sealed.Broken(f"{name}.tsv {error}") from None


def tables_of(methods: Methods) -> Tables:
    account = methods.account
    tables: Tables = {name: [] for name in COLUMNS}
    results, commands, parameters, tools, inputs, references, notes, environment = tables.values()
    pythons = set()
    for step, calls in account.by_step.items():
        for call in calls:
            _, run, made = call
            label = run.label or ""
            results.append((step, label, run.sample or "", run.key or "", run.canonical or ""))
            inputs += _inputs(account, call, step, label)
            if run.notes:
                notes += [(step, label, *note, str(note)) for note in run.notes]
            if made is None:
                continue
            record = made.produced
            source = _source_name(step, record.source) if record.source else ""
            command = record.template or "", record.command or ""
            commands.append((step, label, *command, source, record.started, f"{record.seconds:.3f}"))
            pythons.add(record.python)
            if made.parameters:
                parameters += [(step, label, *pair) for pair in made.parameters]
            if made.tools:
                tools += [(step, label, *pair) for pair in made.tools]
            if made.references:
                references += [(step, label, *map(_cell, row)) for row in made.references]
            if made.files:
                inputs += [(step, label, "", "", "File", name, "", *digests, "") for name, *digests in made.files]
    facts = {
        "pipeline": [account.main],
        "engine": methods.engines,
        "platform": methods.platforms,
        "python": sorted(pythons),
        "digest rules": [str(formats.RULES_VERSION)],
    }
    environment += [(name, value) for name, values in facts.items() for value in values]
    tables[REMOTE] = [
        (each.locator, each.kind, each.sent, each.retrieved, each.digest, each.request, json.dumps(each.notes))
        for each in account.remote
    ]
    return tables


def _inputs(account: Account, call: Call, step: str, label: str) -> Iterator[Row]:
    for parameter, place, source in call.node.edges():
        item = "" if place is None else str(place)
        if not isinstance(source, Output):
            for path, content, scan in account.files[source]:
                yield step, label, parameter, item, source.kind, path, "", content, scan.canonical, scan.layout
        elif maker := account.calls.get(source.node):
            run = maker.run
            made_by = f"{run.step}/{run.label}" if run.label else run.step
            yield step, label, parameter, item, source.kind, "", made_by, "", run.canonical or "", ""


def _claims(methods: Methods) -> Iterator[Row]:
    for claim, verdict, _, bound in methods.claims:
        restates = _cell(claim.parameter or claim.tool or claim.at)
        stated = "" if claim.value is None else parameter_text(claim.value)
        if not bound:
            yield claim.text, verdict, claim.step, claim.sample or "", restates, stated, "", "", "", ""
        for each in bound:
            evidence = each.found or "", each.key, each.canonical, each.recorded
            yield claim.text, verdict, claim.step, each.label or "", restates, stated, *evidence


def _source_name(step: str, digest: str) -> str:
    return f"steps/{step}.{digest[:8]}.py"


def _cell(value: object) -> str:
    return "" if value is None else str(value)
