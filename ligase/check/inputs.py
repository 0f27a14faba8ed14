"""A loaded input's profile: what its file shows, what its loader was told, and where the one refutes the other."""

from __future__ import annotations

from pathlib import Path

from ligase.check import references
from ligase.check.blame import called
from ligase.check.problems import Problem, Side
from ligase.dimensions import builds, naming
from ligase.dimensions.families import ASSEMBLED, OPAQUE
from ligase.dimensions.values import DIMENSIONS, Names
from ligase.formats.facts import Scan
from ligase.graph import lists
from ligase.graph.nodes import Output, Source
from ligase.graph.profiles import DECLARABLE, Gap, Known, Profile, shown_by, with_statements
from ligase.kinds import reading
from ligase.kinds.datasets import Dataset
from ligase.kinds.reading import Evidence


def sampled(dataset: Dataset) -> list[Evidence]:
    """What can be read of each lane in a time that does not grow with a BAM or a FASTQ."""
    return [] if dataset.kind in OPAQUE else [reading.read(lane) for lane in dataset.lanes]


def scanned(scan: Scan, paths: tuple[Path, ...]) -> Evidence:
    twins = len(scan.raw) == 2 and scan.raw[0] == scan.raw[1] and bool(scan.records)
    return Evidence(scan.facts, scan.encodings[0].format if scan.encodings else None, paths, twins)


def profile(dataset: Dataset, evidence: list[Evidence]) -> tuple[Profile, list[Problem]]:
    """The profile, and a problem for each declaration that the file refutes."""
    if not evidence:
        return {}, []
    if dataset.kind in ASSEMBLED:
        # Nothing tells a user's better name for a namespace, or for a source, from a wrong one.
        shown = lists.shown_by(dataset, evidence[0].facts).items()
        found = {name: entry for name, entry in shown if name not in dataset.declared or name == "representation"}
    else:
        found = shown_by(dataset, evidence[0].facts, dataset.format or evidence[0].format)
    refuted = with_statements(found, dataset, dataset.declared, "declared")
    problems = [refutation(dataset, name, dataset.declared[name], found) for name in refuted]
    if dataset.listed and dataset.sample and not isinstance(found.get("samples"), Known):
        found["samples"] = Known(Names.exact([dataset.sample]), dataset, "declared")
    for name in DECLARABLE:
        if name not in found and dataset.kind in DIMENSIONS[name].kinds:
            found[name] = Gap("it was not declared", dataset)
    if "build" in dataset.declared and "build" not in refuted and dataset.kind != "Reference":
        problems += _past_its_build(dataset, evidence[0])
    return found, problems


def _past_its_build(dataset: Dataset, evidence: Evidence) -> list[Problem]:
    build = dataset.declared["build"]
    table = builds.lengths().get(builds.assembly(build), {})
    lengths = {extent.contig: table.get(naming.stem(extent.contig)) for extent in evidence.facts.extents}
    extent = references.beyond(evidence, dataset.kind, lengths)
    if extent is None:
        return []
    sides = (
        Side("declared", f"{build}, whose {extent.contig} is {lengths[extent.contig]:,} bp", f"at {dataset.loaded_at}"),
        Side("the file", references.reach(evidence, dataset.kind, extent), f"from {dataset.shown}"),
    )
    remedy = "That is past the contig's end. Correct build=, or load the file that was meant."
    return [Problem("reference", "a wrong build=", sides, remedy, _node=dataset)]


def refutation(source: Source, dimension: str, stated: object, found: Profile) -> Problem:
    entry = found[dimension]
    assert isinstance(entry, Known)
    axis = "reference" if dimension == "build" else dimension
    actual = f"{entry.value} ({entry.basis})"
    if isinstance(source, Output):
        sides = Side("Gives", f"{dimension} is {stated}"), Side(f"out.{source.field}".rstrip("."), actual)
        return Problem(axis, "an output that refutes its Gives", sides, "Correct the command, or the annotation.")
    sides = Side("declared", str(stated), f"at {source.loaded_at}"), Side("the file", actual, f"from {called(source)}")
    remedy = f"Correct {dimension}=, or load the file that was meant."
    return Problem(axis, f"a wrong {dimension}=", sides, remedy, _node=source)
