"""Which of the tools that steps declare are not installed here. Nothing is run, and no environment is made.

These are notes: a pipeline is often checked on a machine that is not the one to run it. A run refuses to start.
"""

from __future__ import annotations

import shutil
from importlib.machinery import PathFinder

from ligase import tools
from ligase.graph.graph import Graph
from ligase.graph.recipes import Shell
from ligase.notes import Note
from ligase.words import abridge


def missing_tools(graph: Graph) -> list[Note]:
    users: dict[tuple[str, bool], dict[str, None]] = {}
    for node in {node.step: node for node in graph.nodes}.values():
        for name in () if node.step.env else node.step.tools:
            users.setdefault((name, not isinstance(node.recipe, Shell)), {})[f"`{node.step.name}`"] = None
    return [
        Note("tool-missing", f"`{name}`, which is declared by {abridge(steps)},")
        for (name, in_python), steps in users.items()
        if not _is_installed(name, in_python)
    ]


def _is_installed(name: str, in_python: bool) -> bool:
    if name in tools.BUILT_IN or tools.registered(name) or (name not in tools.LIBRARIES and shutil.which(name)):
        return True
    if not (in_python or name in tools.LIBRARIES):
        return False
    if PathFinder.find_spec(name):
        return True
    from importlib.metadata import distributions  # slow to import, and needed only for a name such as scikit-learn

    return any(distributions(name=name))
