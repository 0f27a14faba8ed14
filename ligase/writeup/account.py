"""Joins a finished run to the records of the runs that did its work, which may be months older."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ligase import settings
from ligase.errors import InputError
from ligase.fetch import journal, secrets
from ligase.fetch.journal import QUERY, Retrieval
from ligase.formats.facts import Scan
from ligase.graph.graph import Graph
from ligase.graph.nodes import Node, Output
from ligase.kinds.datasets import Dataset
from ligase.run import credentials, resolver
from ligase.run.report import RunReport, StepRun, StepsFailed
from ligase.store.provenance import Made, Provenance
from ligase.version import PACKAGE

_SCRIPTS = (".py", ".r", ".rmd", ".sh", ".pl", ".awk", ".jl")


class Call(NamedTuple):
    node: Node
    run: StepRun
    made: Made | None
    """None for a gap: a cached result that has no record."""


class InputFile(NamedTuple):
    path: str
    content: str
    scan: Scan


@dataclass(frozen=True)
class Account:
    graph: Graph
    project: Path
    pipeline: str
    report: RunReport
    calls: dict[Node, Call]
    """Those that have a result."""
    sources: dict[str, str]
    cache: Path

    @cached_property
    def by_step(self) -> dict[str, list[Call]]:
        """Each step after those that it needs."""
        steps: dict[str, list[Call]] = {}
        depths: dict[Node, int] = {}
        for node, call in self.calls.items():
            steps.setdefault(node.step.name, []).append(call)
            above = [depths.get(source.node, 0) for _, _, source in node.edges() if type(source) is Output]
            depths[node] = 1 + max(above) if above else 0
        return dict(sorted(steps.items(), key=lambda item: depths[item[1][0].node]))

    @cached_property
    def remote(self) -> list[Retrieval]:
        """What its steps took, and the pipeline's other queries, which may have chosen the steps."""
        if not self.graph.remote:
            return []
        inputs = (source for node in self.calls for _, _, source in node.edges() if isinstance(source, Dataset))
        taken = set(journal.behind(inputs, self.graph.remote))
        return [each for each in self.graph.remote if (each.kind == QUERY and not each.idle) or each in taken]

    @cached_property
    def files(self) -> dict[Dataset, list[InputFile]]:
        """Each input's files as they are now. A record has them as they were, perhaps under another name."""
        users = {source: call for call in self.calls.values() for _, _, source in call.node.edges()}
        loaded = {source: call for source, call in users.items() if isinstance(source, Dataset)}
        with closing(Provenance(self.cache)) as provenance:
            recorded = provenance.inputs({call.made.produced.key for call in loaded.values() if call.made})
        files, prefix = {}, f"{self.project}/"
        origins = {
            path: each.locator + f" (mate {mate})" * (len(each.paths) > 1)
            for each in self.remote
            for mate, path in enumerate(each.paths, 1)
        }
        with settings.using(self.cache):
            for dataset, call in loaded.items():
                hashed = [(raw, seen.scan) for seen in resolver.read(dataset, 1) for raw in seen.scan.raw]
                if call.made and not all(scan.canonical in recorded for _, scan in hashed):
                    raise InputError(f"{dataset.shown} has changed since the pipeline ran. Run it again")
                paths = dataset.paths
                names = [origins.get(path) or str(path).removeprefix(prefix) for path in paths]
                names = [dataset.shown] if len(paths) == 1 else names
                files[dataset] = [InputFile(name, *each) for name, each in zip(names, hashed, strict=True)]
        return files

    def code(self) -> dict[str, bytes]:
        """The project's own programs, by path: the pipeline, its modules, scripts and environments. Never data."""
        records = [call.made for call in self.calls.values() if call.made]
        scripts = {name for made in records for name, *_ in made.files if name.lower().endswith(_SCRIPTS)}
        environments = {made.produced.environment or "" for made in records}
        modules = {vars(each).get("__file__") or "" for each in list(sys.modules.values()) if hasattr(each, "__dict__")}
        installed = (PACKAGE, os.path.dirname(os.__file__))
        own = {name for name in modules if name.endswith(".py") and "-packages" not in name}
        own = {name for name in own if not name.startswith(installed)}
        found = {}
        for name in sorted({self.pipeline, *scripts, *environments, *own}):
            path = Path(os.path.normpath(self.project / name))
            if path.is_relative_to(self.project) and path.is_file():
                found[str(path.relative_to(self.project))] = path.read_bytes()
        if self.pipeline and self.main not in found:
            found[self.main] = (self.project / self.pipeline).read_bytes()
        return {name: without_secrets(content) for name, content in found.items()}

    @property
    def main(self) -> str:
        """The pipeline's name among the `code`."""
        return os.path.basename(self.pipeline) if self.pipeline.startswith("../") else self.pipeline


def without_secrets(code: bytes) -> bytes:
    """A key that was typed into a pipeline must not go out with it."""
    return secrets.scrub_code(code.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _scrubbed(made: Made, of_environment: dict[str, str]) -> Made:
    """The key that a query was given may have been given to a step too, and so may one from the environment."""
    record, named = made.produced, of_environment | credentials.named(made.parameters)
    template, command = (text and secrets.scrub(text, named) for text in (record.template, record.command))
    parameters = tuple((name, secrets.scrub_code(value, named)) for name, value in made.parameters)
    if (template, command, parameters) == (record.template, record.command, made.parameters):
        return made
    return made._replace(produced=record._replace(template=template, command=command), parameters=parameters)


def gather(graph: Graph, pipeline: str, report: RunReport, project: Path, cache: Path) -> Account:
    """Raises `StepsFailed` unless some step went on without each failure: most of a pipeline reads like all of it."""
    runs = _survivors(graph, report) if report.failures else zip(graph.nodes, report.steps, strict=True)
    with closing(Provenance(cache)) as provenance:
        records = provenance.find([run.key for run in report.steps if run.key])
        sources = provenance.sources({made.produced.source for made in records.values()})
    sources = {digest: secrets.scrub_code(text) for digest, text in sources.items()}
    of_environment = credentials.of_environment()
    records = {name: _scrubbed(made, of_environment) for name, made in records.items()}
    calls = {node: Call(node, run, records.get((run.key, run.canonical))) for node, run in runs}
    return Account(graph, project, pipeline, report, calls, sources, cache)


def _survivors(graph: Graph, report: RunReport) -> list[tuple[Node, StepRun]]:
    named = {(run.step, run.label): run for run in report.steps}
    runs = {node: run for node in graph.nodes if (run := named.get((node.step.name, graph.unique_label(node))))}
    done = [(node, run) for node, run in runs.items() if run.outcome != "failed"]
    above = {node for node, _ in done}
    for node in reversed(graph.nodes):
        if node in above:
            above.update(source.node for _, _, source in node.edges() if isinstance(source, Output))
    if not above.issuperset(runs):
        raise StepsFailed(report, "there is no write-up")
    return done
