"""Gives a node its key: the step's plan, made once, joined with this node's parameters and its inputs' digests."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from functools import reduce
from pathlib import Path, PurePath
from typing import Any, cast

from ligase.errors import LigaseError, StepDefinitionError
from ligase.graph.nodes import Node
from ligase.graph.recipes import Shell, Write
from ligase.graph.signature import InputSpec
from ligase.graph.template import OF_COLUMN, Placeholder, output_of
from ligase.kinds.datasets import KINDS
from ligase.kinds.scans import scan_of
from ligase.run.command import environment, staging
from ligase.run.command.environment import Environment
from ligase.run.command.render import Words
from ligase.run.command.staging import Given, Inputs
from ligase.run.command.syntax import SLOT
from ligase.run.keys import python_text
from ligase.run.keys.code import Reach
from ligase.run.keys.found import Found, NamedFile, staged_name
from ligase.run.keys.memory import Memory, digest
from ligase.run.keys.mentions import Mentions, Role
from ligase.run.keys.plan import Plan, StepPlan, crowding, names_files, reached, required
from ligase.run.keys.programs import Programs
from ligase.run.keys.surroundings import Surroundings
from ligase.run.keys.task import Keyed, KeyedInputs, Task
from ligase.run.keys.values import PLAIN, portable

_LONGEST_SHOWN = 60
_SPELT_AS_RENDERED = PLAIN | {str}


class Preparer:
    """Serves one run, from one thread. It takes the code, the tools and the project's files as it first finds them."""

    def __init__(self, project: Path, cache: Path, memory: Memory, jobs: int | None = None) -> None:
        self._project = os.path.abspath(project)
        self._cache = os.path.abspath(cache)
        self._memory = memory
        self._jobs = jobs
        self._places: dict[str | None, tuple[Surroundings, Environment | None]] = {}
        self._steps: dict[object, StepPlan] = {}
        self._plans: dict[object, Plan] = {}
        self._objects: dict[object, tuple[object, str, Found]] = {}

    def survey(self, node: Node) -> None:
        """Do what needs no inputs, so that a missing tool or file is refused before anything runs."""
        plan = self._plan(node)
        if any(isinstance(value, PurePath) for value in node.params.values()):
            with _blaming(node):
                self._parameters(node, plan, {}, [])

    def prepare(self, node: Node, inputs: Inputs) -> Task:
        plan = self._plan(node)
        try:
            return self._prepare(node, plan, inputs)
        except LigaseError:
            with _blaming(node):
                raise

    def only_required(self, node: Node) -> set[str]:
        """The packages in a node's key that its code does not name: they are there because others require them."""
        found = self._plan(node).found
        labelled = (label.partition(":") for label in found.ingredients)
        packages = {name for kind, _, name in labelled if kind in ("package", "R package")}
        return packages - found.imported - found.tools.keys()

    def _plan(self, node: Node) -> Plan:
        step, recipe = node.step, node.recipe
        shell = recipe if isinstance(recipe, Shell) else None
        key = (step, shell and shell.template)
        if key not in self._plans:
            with _blaming(node):
                if (step, not shell) not in self._steps:
                    self._steps[step, not shell] = StepPlan(step, not shell, *self._place(step.env))
                self._plans[key] = Plan(step, self._steps[step, not shell], shell)
        return self._plans[key]

    def _place(self, name: str | None) -> tuple[Surroundings, Environment | None]:
        if name not in self._places:
            env = environment.resolve(name, Path(self._project), Path(self._cache)) if name else None
            self._places[name] = Surroundings(self._project, self._cache, Programs(self._memory, env)), env
        return self._places[name]

    def _prepare(self, node: Node, plan: Plan, inputs: Inputs) -> Task:
        step = node.step
        own: dict[str, str] = {}
        extras: list[Found] = []
        params = self._parameters(node, plan, own, extras)
        keyed: dict[str, Keyed | list[Keyed | None] | None] = {}
        for name, spec in step.inputs.items():
            bound = inputs.get(name)
            if bound is None or isinstance(bound, Given):
                keyed[name] = bound and _keyed(plan, spec, name, None, bound)
            else:
                keyed[name] = [item and _keyed(plan, spec, name, at, item) for at, item in enumerate(bound)]
        outputs = {}
        for output in node.outputs:
            paired = output.kind == "Reads" and output.paired
            outputs[output.field] = staging.output_names(output.field, paired, output.suffix)
            own[f"output:{output.field}"] = f"{output.kind} ({' '.join(outputs[output.field])})"
            if output.format:
                own[f"output:{output.field}"] += f", {output.format}"

        values: list[Words] = []
        if plan.template:
            for slot in plan.template.slots:
                if names_files(slot, step):
                    values.append(_files(slot, node, keyed, outputs))
                    continue
                values.append(_texts(_value(slot, params, inputs), slot))
                if slot.attributes or (slot.name != step.cores and type(params[slot.name]) not in _SPELT_AS_RENDERED):
                    own[f"text:{slot}"] = _shown(portable(ascii(values[-1])[1:-1], self._project))
            plan.template.check(values)
            mentions = in_words(plan, values) if plan.open_words else None
        else:
            mentions = self._in_python(node, plan, inputs)
            own |= {f"tool:{name}": version for name, version in cast(Write, node.recipe).tools}
        if mentions and (found := plan.shared.around.resolve(mentions)).ingredients:
            extras.append(found)

        extra = _merged(extras, plan.found) if extras else None
        for file in (*plan.crowded, *crowding(extra, step)) if extra else plan.crowded:
            _refuse_clash(file, inputs, keyed, outputs)
        key = digest(plan.digest, own, _plain(keyed), extra and sorted(extra.ingredients.items()))
        return Task(key, outputs, params, plan, keyed, own, extra, values, mentions)

    def _parameters(self, node: Node, plan: Plan, own: dict[str, str], extras: list[Found]) -> dict[str, Any]:
        """Note each parameter's spelling and the files that it names, and return the values that the step is given."""
        params = dict(node.params)
        for name, value in node.params.items():
            if type(value) in _SPELT_AS_RENDERED:
                spelling = portable(ascii(value), self._project)
            else:
                params[name] = self._localised(value, name, plan, extras)
                spelling, found = self._object(name, value, params[name], plan)
                extras.append(found)
            if name != node.step.cores:
                own[f"param:{name}"] = _shown(spelling)
            elif self._jobs:
                params[name] = min(value, self._jobs)
        return params

    def _localised(self, value: Any, name: str, plan: Plan, extras: list[Found]) -> Any:
        """The value with each path in it spelt as the step's folder will have it."""
        if type(value) in (list, tuple):
            return type(value)(self._localised(item, name, plan, extras) for item in value)
        if type(value) is dict:
            return {key: self._localised(item, name, plan, extras) for key, item in value.items()}
        if not isinstance(value, PurePath):
            return value
        if name in plan.written:
            return Path(self._project, os.path.expanduser(value))
        word = os.path.expanduser(value).removeprefix(self._project + "/")
        if word in (self._project, "."):
            return _whole_project(name, plan, self._project)
        extras.append(required(plan.shared.around, os.path.join(".", word), f"`{name}` is {str(value)!r}, which"))
        return Path(word if os.path.isabs(word) else staged_name(word))

    def _object(self, name: str, original: object, value: object, plan: Plan) -> tuple[str, Found]:
        key = (id(original), name, plan.shared)
        if key not in self._objects:
            reach = Reach(self._project, in_python=True)
            reach.names |= plan.shared.reach.names
            spelling = reach.value(name, value)
            if name in plan.written:
                reach.mentions.paths.clear()
            found = reached(reach, plan.shared.around)
            # Its own labels may be the ones that the step's code has for other things.
            found.ingredients |= {f"{label} of `{name}`": text for label, text in reach.ingredients.items()}
            self._objects[key] = original, spelling, found
        return self._objects[key][1:]

    def _in_python(self, node: Node, plan: Plan, inputs: Inputs) -> Mentions | None:
        """A Python step may open a file that a parameter or a sheet's column names."""
        texts = {value for name, value in node.params.items() if type(value) is str and name not in plan.written}
        if "meta" in plan.shared.reach.names:
            metas = (given.meta for bound in inputs.values() for given in _givens(bound) if given.meta)
            texts.update(value for meta in metas for value in meta.values() if type(value) is str)
        if not texts:
            return None
        mentions = Mentions(paths=texts, written=plan.shared.reach.mentions.written)
        python_text.note_strings(texts, plan.shared.reach.names, mentions)
        return mentions


@contextmanager
def _blaming(node: Node) -> Iterator[None]:
    try:
        yield
    except LigaseError as error:
        raise type(error)(f"step `{node.step.name}` ({node.location}): {error}") from None


def _whole_project(name: str, plan: Plan, project: str) -> Path:
    """A parameter that is the project's folder is a place to name files from. Keying it all would never settle."""
    if plan.template is None:
        return Path(project)  # Python's reads are fenced
    uses = zip(plan.template.slots, plan.template.text.split(SLOT)[1:], strict=True)
    if not all(after.lstrip("'\"").startswith("/") for slot, after in uses if slot.name == name):
        raise StepDefinitionError(f"`{name}` is the whole project. Give the step the file or the folder that it reads.")
    return Path()


def _keyed(plan: Plan, spec: InputSpec, name: str, item: int | None, given: Given) -> Keyed:
    scans, suffix = given.scans, given.suffix
    first = scans[0]
    encodings = [encoding[:2] for scan in scans for encoding in scan.encodings]
    alike = plan.alike.get(name)
    if alike and first.form == "canonical" and not (spec.exact or spec.indexed) and alike.issuperset(encodings):
        # One name for every encoding, because tools print their arguments, and take a sample's name from them.
        suffix, encoding = KINDS[first.kind].suffix, ""
    else:
        encoding = " ".join(form if packing == "none" else f"{form}+{packing}" for form, packing in encodings)
    canonical = " ".join([scan.canonical for scan in scans])
    if given.reference:
        canonical += f" {given.reference.canonical}"
    about = ""
    if plan.template is None:
        about = digest(json.dumps([given.sample, given.dimensions], sort_keys=True, default=sorted), _columns(given))
    return Keyed(
        staging.input_names(name, item, given, suffix),
        canonical,
        "" if spec.any_order else " ".join([scan.layout for scan in scans]),
        encoding,
        " ".join(raw for scan in scans for raw in scan.raw) if spec.exact else "",
        about,
    )


def _refuse_clash(file: NamedFile, inputs: Inputs, keyed: KeyedInputs, outputs: Mapping[str, Words]) -> None:
    folder, _, rest = str(file.name).partition("/")
    bound = keyed.get(folder)
    taken = [item.names for item in (bound if isinstance(bound, list) else [bound]) if item] or outputs.values()
    if file.is_folder or (rest and not any(file.name in names for names in taken)):
        return
    same = (raw for given in _givens(inputs.get(folder)) for scan in given.scans for raw in scan.raw)
    if not rest or scan_of([file.path], "File").raw[0] not in same:
        raise StepDefinitionError(
            f"it names the project's {file.name}, but in the step's folder that is the place of `{{{folder}}}`. "
            "Rename one of the two."
        )


def _columns(given: Given) -> list[tuple[str, Any]]:
    return list((given.meta or {}).items())


def _plain(keyed: KeyedInputs) -> list[object]:
    """Without the names of the fields, which would be most of what is hashed."""
    return [
        (name, [item and tuple(item) for item in bound] if isinstance(bound, list) else bound and tuple(bound))
        for name, bound in keyed.items()
    ]


def _givens(bound: Given | tuple[Given | None, ...] | None) -> list[Given]:
    return [bound] if isinstance(bound, Given) else [item for item in bound or () if item]


def _files(slot: Placeholder, node: Node, keyed: KeyedInputs, outputs: Mapping[str, Words]) -> Words:
    name, attributes = slot
    if name == "out":
        field, rest = output_of(slot, node.step.signature)
        return _mate(outputs[field], rest)
    bound = keyed[name]
    if not isinstance(bound, list):
        return _mate(bound.names, attributes) if bound else ()
    if attributes == ("list",):
        return (staging.list_name(name),)
    return [file for item in bound if item for file in _mate(item.names, attributes)]


def _value(slot: Placeholder, params: Mapping[str, Any], inputs: Inputs) -> object:
    name, attributes = slot
    if name in params:
        try:
            return reduce(getattr, attributes, params[name])
        except AttributeError as fault:
            remedy = " Pass a dictionary's entry as a parameter of its own." if isinstance(fault.obj, Mapping) else ""
            raise StepDefinitionError(f"`{slot}` in the command names nothing: {fault}.{remedy}") from None
    if attributes == ("sample",):
        return [given.sample for given in _givens(inputs.get(name))]
    if attributes[0] in OF_COLUMN:
        return [_column(given, slot)[OF_COLUMN.index(attributes[0])] for given in _givens(inputs.get(name))]
    return [(given.meta or {}).get(attributes[1]) for given in _givens(inputs.get(name))]


def _column(given: Given, slot: Placeholder) -> tuple[str, int]:
    if given.column is None:
        raise StepDefinitionError(
            f"`{slot}` is not known: no one column is clearly the identifiers. "
            "Name it in the step that makes the list, with lg.Gives(column=...)."
        )
    return given.column


def _mate(names: Words, attributes: tuple[str, ...]) -> Words:
    return names[:1] if attributes == ("r1",) else names[1:] if attributes == ("r2",) else names


def _texts(value: object, slot: Placeholder) -> list[str]:
    if type(value) is str and SLOT not in value:
        return [value]
    if value is None:
        return []
    if isinstance(value, (list, tuple, range)):
        return [text for item in value for text in _texts(item, slot)]
    if isinstance(value, (set, frozenset)):
        return sorted(text for item in value for text in _texts(item, slot))
    text = str(value.value if isinstance(value, Enum) else value)
    if SLOT in text:
        raise StepDefinitionError(f"`{slot}` holds a NUL character, which no command can be given.")
    return [f"./{text}" if isinstance(value, PurePath) and text.startswith("-") else text]


def in_words(plan: Plan, values: list[Words], *, anywhere: bool = False) -> Mentions | None:
    """`anywhere` keeps the words that name nothing on this machine."""
    around = plan.shared.around
    texts: list[tuple[str, Role]] = []
    for word, role in plan.open_words:
        if word.text == SLOT:
            texts += [(text, role) for text in values[word.slots[0]]]
        else:
            literals = word.text.split(SLOT)
            filled = (" ".join(values[slot]) + literal for slot, literal in zip(word.slots, literals[1:], strict=True))
            texts.append((literals[0] + "".join(filled), role))
    if not any(anywhere or role == "module" or around.might_name(text) for text, role in texts):
        return None
    mentions = Mentions(written=set(plan.mentions.written), interpreters=plan.mentions.interpreters)
    for text, role in texts:
        mentions.word(text, role, around.variables)
        mentions.code(text)  # a parameter may be an awk program, or a command for another shell
    return mentions


def _merged(extras: list[Found], shared: Found) -> Found:
    merged = Found()
    for found in extras:
        merged.add(found)
    for name in merged.ingredients.keys() & shared.ingredients.keys():
        del merged.ingredients[name]
    return merged


def _shown(spelling: str) -> str:
    return spelling if len(spelling) <= _LONGEST_SHOWN else f"#{digest(spelling)}"
