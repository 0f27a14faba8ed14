"""Ligase: pipelines that are checked before they run, and cached by what their files mean.

Public names are imported on first use, so that `ligase hash` does not pay for the engine, nor a pipeline for `diff`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ligase.version import __version__

if TYPE_CHECKING:
    from ligase import chem, hivdb, steps
    from ligase.check.inspection import inspect as inspect
    from ligase.check.problems import CheckError, Problem
    from ligase.errors import InputError, LigaseError, StepDefinitionError, UsageError
    from ligase.fetch.pinned import remote
    from ligase.fetch.recorded import query
    from ligase.fetch.sheets import sample_sheet
    from ligase.formats.compare import diff
    from ligase.formats.hashing import hash as hash
    from ligase.graph.markers import AnyOrder, Cores, Deferred, Exact, Gives, Indexed, Requires, Unrelated
    from ligase.graph.nodes import handle
    from ligase.graph.recipes import sh, write
    from ligase.graph.steps import Step, step
    from ligase.kinds.cohorts import Cohort, samples
    from ligase.kinds.datasets import (
        Alignment,
        Dataset,
        Directory,
        EntitySet,
        File,
        Intervals,
        Json,
        KnowledgeGraph,
        MoleculeRanking,
        MoleculeSet,
        RankedList,
        Reads,
        Reference,
        ResistanceReport,
        Table,
        Variants,
    )
    from ligase.kinds.lists import entity_set, knowledge_graph, ranked_list
    from ligase.kinds.loaders import (
        alignment,
        directory,
        file,
        intervals,
        reads,
        reference,
        resistance_report,
        table,
        variants,
    )
    from ligase.kinds.loaders import json as json
    from ligase.kinds.molecules import molecule_ranking, molecule_set
    from ligase.notes import Note
    from ligase.pipeline import Pipeline
    from ligase.run.report import RunReport, StepRun
    from ligase.settings import configure, param
    from ligase.steps.identifiers import fan_out_ranked_identifiers, map_identifiers, map_ranked_identifiers
    from ligase.steps.lifting import liftover
    from ligase.steps.renaming import rename_contigs
    from ligase.version import build
    from ligase.writeup.bundle import replay
    from ligase.writeup.claims import Claim, cell
    from ligase.writeup.methods import Methods

# `hash`, `inspect` and `json` are left out: a star import would hide Python's own.
__all__ = [
    "Alignment",
    "AnyOrder",
    "CheckError",
    "Claim",
    "Cohort",
    "Cores",
    "Dataset",
    "Deferred",
    "Directory",
    "EntitySet",
    "Exact",
    "File",
    "Gives",
    "Indexed",
    "InputError",
    "Intervals",
    "Json",
    "KnowledgeGraph",
    "LigaseError",
    "Methods",
    "MoleculeRanking",
    "MoleculeSet",
    "Note",
    "Pipeline",
    "Problem",
    "RankedList",
    "Reads",
    "Reference",
    "Requires",
    "ResistanceReport",
    "RunReport",
    "Step",
    "StepDefinitionError",
    "StepRun",
    "Table",
    "Unrelated",
    "UsageError",
    "Variants",
    "__version__",
    "alignment",
    "build",
    "cell",
    "chem",
    "configure",
    "diff",
    "directory",
    "entity_set",
    "fan_out_ranked_identifiers",
    "file",
    "handle",
    "hivdb",
    "intervals",
    "knowledge_graph",
    "liftover",
    "map_identifiers",
    "map_ranked_identifiers",
    "molecule_ranking",
    "molecule_set",
    "param",
    "query",
    "ranked_list",
    "reads",
    "reference",
    "remote",
    "rename_contigs",
    "replay",
    "resistance_report",
    "sample_sheet",
    "samples",
    "sh",
    "step",
    "steps",
    "table",
    "variants",
    "write",
]  # fmt: skip

_HOMES = {
    "check.inspection": "inspect",
    "check.problems": "CheckError Problem",
    "errors": "InputError LigaseError StepDefinitionError UsageError",
    "fetch.pinned": "remote",
    "fetch.recorded": "query",
    "fetch.sheets": "sample_sheet",
    "formats.compare": "diff",
    "formats.hashing": "hash",
    "graph.markers": "AnyOrder Cores Deferred Exact Gives Indexed Requires Unrelated",
    "graph.nodes": "handle",
    "graph.recipes": "sh write",
    "graph.steps": "Step step",
    "kinds.cohorts": "Cohort samples",
    "kinds.datasets": (
        "Alignment Dataset Directory EntitySet File Intervals Json KnowledgeGraph RankedList Reads Reference "
        "MoleculeRanking MoleculeSet ResistanceReport Table Variants"
    ),
    "kinds.lists": "entity_set knowledge_graph ranked_list",
    "kinds.loaders": "alignment directory file intervals json reads reference resistance_report table variants",
    "kinds.molecules": "molecule_ranking molecule_set",
    "notes": "Note",
    "pipeline": "Pipeline",
    "run.report": "RunReport StepRun",
    "settings": "configure param",
    "steps.identifiers": "fan_out_ranked_identifiers map_identifiers map_ranked_identifiers",
    "steps.lifting": "liftover",
    "steps.renaming": "rename_contigs",
    "version": "build",
    "writeup.bundle": "replay",
    "writeup.claims": "Claim cell",
    "writeup.methods": "Methods",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}
_FORMATS = {
    "reference": "fasta",
    "reads": "fastq",
    "alignment": "bam sam cram",
    "variants": "vcf bcf",
    "intervals": "bed gff gff3 gtf annotation",
    "table": "csv tsv excel",
}
_LOADER_OF = {format: loader for loader, formats in _FORMATS.items() for format in formats.split()}
_PACKAGES = ("chem", "hivdb", "steps")

if not TYPE_CHECKING:  # hidden, so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            return import_module(f"ligase.{name}")
        if name not in _HOME_OF:
            loader = _LOADER_OF.get(name.removeprefix("read_").removeprefix("load_").lower())
            remedy = f". Such a file is loaded with lg.{loader}(path)" if loader else ""
            raise AttributeError(f"module 'ligase' has no attribute {name!r}{remedy}")
        value = globals()[name] = getattr(import_module(f"ligase.{_HOME_OF[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOME_OF, *_PACKAGES})
