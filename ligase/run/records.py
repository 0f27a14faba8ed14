"""Makes finished steps durable, in this order: their objects synced, their provenance, then their cache entries.

So whatever the cache can serve is on disk and accounted for. Steps are committed in groups, which cost little more
than one does, and a step is not done, nor are its dependants started, until its group is in.
"""

from __future__ import annotations

import inspect
import re
import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from blake3 import blake3

from ligase import formats
from ligase.graph.nodes import Node, Source
from ligase.graph.recipes import Shell
from ligase.graph.steps import Step
from ligase.kinds import scans
from ligase.kinds.datasets import Dataset
from ligase.run import credentials
from ligase.run.execute.attempt import Outcome
from ligase.run.keys import KEY_VERSION, Task
from ligase.run.resolver import Resolver
from ligase.run.workspace import Details, Entry, Workspace
from ligase.store import objects
from ligase.store.provenance import InputRow, OutputRow, Produced, Provenance, Record, ReferenceRow, moment
from ligase.version import build

Origins = tuple[list[InputRow], list[ReferenceRow]]

_ACCESSION = re.compile(r"[A-Z]{1,6}_?\d{5,10}(\.\d+)?")
_LONGEST_DELAY = 0.25
_PYTHON = ".".join(map(str, sys.version_info[:3]))


class Making(NamedTuple):
    """How a step's entry was made."""

    record: Record
    source: str | None
    details: Details | None


class Recorder:
    def __init__(self, workspace: Workspace, provenance: Provenance, resolver: Resolver) -> None:
        self.due = 0.0
        """When, by the monotonic clock, a commit is next worth its cost."""
        self._workspace, self._provenance, self._resolver = workspace, provenance, resolver
        self._waiting: list[tuple[str, Outcome, Details | None]] = []
        self._records: list[Record] = []
        self._sources: dict[str, str] = {}
        self._texts: dict[str | None, str] = {}
        self._source_of: dict[Step[..., Any], str | None] = {}
        self._pins: dict[tuple[Source, str], ReferenceRow] = {}

    def origins(self, node: Node, task: Task) -> Origins:
        """What a record says of a node's inputs, as they are when it starts."""
        inputs, references = [], []
        for name, item, source in node.edges():
            value = self._resolver.values.get(source)
            if value is None:
                inputs.append(InputRow(name, item, source.kind, source.sample, None, None, None, None))
                continue
            paths = iter(source.paths if isinstance(source, Dataset) else ())
            for scan in value.scans:
                for raw in scan.raw:
                    origin = self._origin(source, next(paths, None))
                    inputs.append(
                        InputRow(name, item, scan.kind, source.sample, origin, value.key, raw, scan.canonical)
                    )
            if source.kind == "Reference":
                references.append(self._pin(name, source))
            elif value.reference in self._resolver.values and value.reference:
                references.append(self._pin(name, value.reference))
        for file in task.files:
            if not file.is_folder and (seen := scans.recall([file.path], "File")):
                origin = self._origin(None, file.path)
                inputs.append(InputRow("", None, "File", None, origin, None, seen.scan.raw[0], seen.scan.canonical))
        return inputs, references

    def add_companion(self, key: str, outcome: Outcome) -> None:
        self._waiting.append((key, outcome, None))

    def add(self, node: Node, task: Task, origins: Origins, outcome: Outcome, cores: int, attempts: int) -> Making:
        step, recipe, usage = node.step, node.recipe, outcome.usage
        noted = details(task, outcome, attempts)
        entry = entry_of(outcome)
        produced = Produced(
            task.key,
            digest_of(entry),
            step.name,
            self._source(step),
            recipe.template if isinstance(recipe, Shell) else None,
            noted.command or None,
            step.seed,
            step.conversion,
            step.env,
            build(),
            outcome.platform,
            _PYTHON,
            KEY_VERSION,
            formats.RULES_VERSION,
            moment(usage.started),
            usage.seconds,
            usage.cpu_seconds,
            usage.peak_bytes,
            cores,
            attempts,
        )
        parameters = [(name, parameter_text(value)) for name, value in task.params.items() if name != step.cores]
        labelled = ((*label.partition(":"), version) for label, version in noted.ingredients.items())
        found = {name: version for kind, _, name, version in labelled if kind in ("package", "R package")}
        tools = [
            (name, version, name in task.tools) for name, version in (found | task.found_tools | task.tools).items()
        ]
        self._records.append(Record(produced, parameters, tools, *origins, list(_outputs(entry)), entry.all_notes))
        self._waiting.append((task.key, outcome, noted))
        making = Making(self._records[-1], self._texts.get(produced.source), noted)
        credentials.note(self._workspace.cache, task.key, credentials.within(making, parameters))
        return making

    def commit(self) -> None:
        """Raises `OSError` or `StoreError`, and then none of the group is in the cache."""
        began, workspace = time.monotonic(), self._workspace
        waiting, records, self._waiting, self._records = self._waiting, self._records, [], []
        stored = [each for _, outcome, _ in waiting for each in outcome.outputs.values()]
        stamps = {name: stamp for each in stored for name, stamp in zip(each.names, each.stamps, strict=True) if stamp}
        objects.sync(map(workspace.objects.path, stamps))
        if records:
            self._provenance.add(records, self._sources)
            self._sources = {}
        with workspace.cache.batch():
            workspace.drop_receipts()
            for name, stamp in stamps.items():
                workspace.trust(name, stamp)
            for key, outcome, noted in waiting:
                workspace.put(key, entry_of(outcome))
                if noted:
                    workspace.put_details(key, noted)
        ended = time.monotonic()
        self.due = ended + min(40 * (ended - began), _LONGEST_DELAY)

    def _origin(self, source: Source | None, path: object) -> str | None:
        if isinstance(source, Dataset) and str(path).startswith(f"{self._workspace.folder}/"):
            return source.shown  # a table that was cleaned, or a piece of a BED
        return None if path is None else str(path).removeprefix(f"{self._workspace.project}/")

    def _pin(self, parameter: str, source: Source) -> ReferenceRow:
        scan = self._resolver.values[source].scans[0]
        if (source, scan.canonical) not in self._pins:
            contigs, known = scan.facts.contigs, self._resolver.checker.describe(source)
            lone = contigs[0] if len(contigs) == 1 else None
            self._pins[source, scan.canonical] = ReferenceRow(
                "",
                ", ".join(self._resolver.checker.organisms(source)) or None,
                known.get("build"),
                next(filter(_ACCESSION.fullmatch, lone.name.split("|")), None) if lone else None,  # or gb|K03455.1|
                lone.md5 if lone else None,
                scan.canonical,
                len(contigs),
                sum(contig.length or 0 for contig in contigs),
            )
        return self._pins[source, scan.canonical]._replace(parameter=parameter)

    def _source(self, step: Step[..., Any]) -> str | None:
        if step not in self._source_of:
            try:
                text = inspect.getsource(step.function)
            except (OSError, TypeError, SyntaxError):  # typed at a prompt
                self._source_of[step] = None
            else:
                digest = self._source_of[step] = blake3(text.encode()).hexdigest()
                self._sources[digest] = self._texts[digest] = text
        return self._source_of[step]


def entry_of(outcome: Outcome) -> Entry:
    return Entry({field: (stored.scan, stored.names) for field, stored in outcome.outputs.items()}, outcome.notes)


def details(task: Task, outcome: Outcome, attempts: int) -> Details:
    return Details(task.ingredients, task.command, *outcome.usage, attempts, outcome.log, outcome.error)


def digest_of(entry: Entry) -> str:
    """A step's output's canonical digest. For several outputs, a digest of theirs."""
    if "" in entry.outputs:
        return entry.outputs[""][0].canonical
    return blake3(
        "".join(f"{field}\t{scan.canonical}\n" for field, (scan, _) in entry.outputs.items()).encode()
    ).hexdigest()


def content_of(entry: Entry) -> str:
    """The hash of a step's output's bytes. For several files, a hash of theirs."""
    raws = [raw for scan, _ in entry.outputs.values() for raw in scan.raw]
    return raws[0] if len(raws) == 1 else blake3(" ".join(raws).encode()).hexdigest()


def _outputs(entry: Entry) -> Iterator[OutputRow]:
    for field, (scan, names) in entry.outputs.items():
        for raw, name in zip(scan.raw, names, strict=True):
            yield OutputRow(
                field, scan.kind, raw, name[len(raw) :], scan.form, scan.canonical, scan.layout, scan.records
            )


def parameter_text(value: object) -> str:
    """A parameter as a person would quote it, and the same in every process."""
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(repr, value)))}}}"
    if callable(value) and hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    return repr(dict(value)) if isinstance(value, Mapping) else str(value)
