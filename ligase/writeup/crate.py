"""A Workflow Run RO-Crate: the pipeline's code and outputs as files, and an action for the run and for each call.

It is RO-Crate 1.1, which the run profiles extend. Inputs and intermediates are described by their digests, and not
copied. Nothing is made up: with no licence or author to give, it says so or leaves them out.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ligase.errors import LigaseError, UsageError
from ligase.graph.nodes import Output, Source
from ligase.run import results
from ligase.run.report import subject
from ligase.store.objects import hash_of
from ligase.store.provenance import moment
from ligase.writeup import sealed
from ligase.writeup.account import Account, Call
from ligase.writeup.wording import listed

if TYPE_CHECKING:
    from ligase.writeup.methods import Methods

_METADATA = "ro-crate-metadata.json"
_WORKFLOW_CRATE = "https://w3id.org/workflowhub/workflow-ro-crate/1.0"
_PROFILES = {
    "https://w3id.org/ro/wfrun/process/0.5": "Process Run Crate",
    "https://w3id.org/ro/wfrun/workflow/0.5": "Workflow Run Crate",
    _WORKFLOW_CRATE: "Workflow RO-Crate",
}
_COMPLETED = "http://schema.org/CompletedActionStatus"

Link = dict[str, str]


def write(methods: Methods, folder: Path) -> None:
    if not methods.account.pipeline:
        raise UsageError(
            "a crate holds the pipeline's file, and this pipeline was not made in one. Save it as a script"
        )
    crate = _Crate(methods)
    context = "https://w3id.org/ro/crate/1.1/context"
    text = json.dumps({"@context": context, "@graph": list(crate.entities())}, indent=1)
    sealed.write(folder, {**crate.files, _METADATA: text.encode()}, "crate")


def _uri(name: str) -> str:
    return quote(os.fsencode(name))


class _Crate:
    def __init__(self, methods: Methods) -> None:
        self.files: dict[str, bytes | Path] = {}
        self._methods = methods
        self._account: Account = methods.account
        self._entities: dict[str, dict[str, Any]] = {}
        self._parts: list[Link] = []
        self._data: dict[Source, list[Link]] = {}
        self._finals = set(self._account.graph.outputs)

    def entities(self) -> Iterator[dict[str, Any]]:
        methods, account = self._methods, self._account
        actions = [self._action(call) for call in account.calls.values() if call.made]
        workflow = self._workflow()
        self._file("methods.txt", f"{methods}\n".encode(errors="backslashreplace"), encodingFormat="text/plain")
        times = [self._entities[action["@id"]] for action in actions]
        run = self._add(
            "#run",
            "CreateAction",
            name=f"Run of {account.main}",
            description=" ".join(methods.paragraphs),
            instrument=workflow,
            object=[link for dataset in account.files for link in self._links(dataset)],
            result=[link for output in account.graph.outputs for link in self._links(output)],
            startTime=min((each["startTime"] for each in times), default=None),
            endTime=max((each["endTime"] for each in times), default=None),
            actionStatus=_COMPLETED,
        )
        profiles = [self._add(uri, "CreativeWork", name=name, version=uri[-3:]) for uri, name in _PROFILES.items()]
        yield {
            "@id": _METADATA,
            "@type": "CreativeWork",
            "about": {"@id": "./"},
            "conformsTo": [{"@id": "https://w3id.org/ro/crate/1.1"}, {"@id": _WORKFLOW_CRATE}],
        }
        yield {
            "@id": "./",
            "@type": "Dataset",
            "name": f"Run of {account.project.name}/{account.main}",
            "description": f"The code and outputs of a Ligase pipeline of the steps {listed(account.by_step)}.",
            "datePublished": moment(time.time()),
            "license": "No licence has been stated.",
            "conformsTo": profiles,
            "mainEntity": workflow,
            "hasPart": self._parts,
            "mentions": [run, *actions],
        }
        yield from self._entities.values()

    def _add(self, id: str, types: str | list[str], **properties: object) -> Link:
        self._entities[id] = {"@id": id, "@type": types, **{name: it for name, it in properties.items() if it}}
        return {"@id": id}

    def _file(self, path: str, content: bytes | Path, types: str | list[str] = "File", **properties: object) -> Link:
        self.files[path] = content
        size = len(content) if isinstance(content, bytes) else content.stat().st_size
        self._parts.append(self._add(_uri(path), types, name=Path(path).name, contentSize=str(size), **properties))
        return self._parts[-1]

    def _workflow(self) -> Link:
        code, main = self._account.code(), self._account.main
        content = code.pop(main)
        for name, other in code.items():
            self._file(f"workflow/{name}", other)
        language = self._add("#ligase", "ComputerLanguage", name="Ligase", version=listed(self._methods.engines))
        types = ["File", "SoftwareSourceCode", "ComputationalWorkflow"]
        return self._file(
            f"workflow/{main}", content, types, programmingLanguage=language, encodingFormat="text/x-python"
        )

    def _action(self, call: Call) -> Link:
        node, run, made = call
        assert made
        record, name = made.produced, _uri(f"{run.step}/{run.label}" if run.label else run.step)
        tools = [
            self._add(f"#tool/{_uri(f'{tool}/{version}')}", "SoftwareApplication", name=tool, softwareVersion=version)
            for tool, version in made.tools or [("Ligase", record.engine)]
        ]
        settings = [
            self._add(f"#parameter/{name}/{_uri(key)}", "PropertyValue", name=key, value=[value])
            for key, value in made.parameters
        ]
        return self._add(
            f"#call/{name}",
            "CreateAction",
            name=subject(run.step, run.label).replace("`", ""),
            description=record.command,
            identifier=record.key,
            instrument=tools,
            object=[*(link for _, _, source in node.edges() for link in self._links(source)), *settings],
            result=[link for output in node.outputs for link in self._links(output)],
            startTime=record.started,
            endTime=moment(datetime.fromisoformat(record.started).timestamp() + record.seconds),
            actionStatus=_COMPLETED,
        )

    def _links(self, source: Source) -> list[Link]:
        if source not in self._data:
            self._data[source] = list(self._describe(source))
        return self._data[source]

    def _describe(self, source: Source) -> Iterator[Link]:
        if not isinstance(source, Output):
            for path, content, scan in self._account.files[source]:
                about = f"{source.kind}, canonical {scan.canonical}. It is not in this crate."
                id = f"#input/{_uri(path)}"
                yield self._add(id, "CreativeWork", name=path, identifier=f"blake3:{content}", description=about)
        elif call := self._account.calls.get(source.node):
            named = list(results.names(self._account.graph, source, call.run.objects[source.field]))
            stored = call.run.outputs[source.field] if source in self._finals else ()
            if source in self._finals and not stored:
                raise LigaseError(f"the output of {subject(call.run.step, call.run.label)} has been deleted. Run again")
            for place, (path, name) in enumerate(named):
                about = f"{source.kind}, of the result whose canonical digest is {call.run.canonical}."
                facts = {"identifier": f"blake3:{hash_of(name)}", "description": about}
                if not stored:
                    yield self._add(f"#intermediate/{_uri(path)}", "CreativeWork", name=path, **facts)
                elif stored[place].is_dir():
                    yield self._folder(f"results/{path}/", stored[place], facts)
                else:
                    yield self._file(f"results/{path}", stored[place], "File", **facts)

    def _folder(self, path: str, stored: Path, facts: dict[str, str]) -> Link:
        members = {f"{path}{each.relative_to(stored)}": each for each in stored.rglob("*") if each.is_file()}
        self.files |= members
        if not members:
            return self._add(f"#empty/{_uri(path)}", "CreativeWork", name=path, **facts)
        self._parts.append(self._add(_uri(path), "Dataset", name=Path(path).name, **facts))
        return self._parts[-1]
