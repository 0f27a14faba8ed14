"""What became of each of a pipeline's nodes the last time, for `why`, `log` and `gc`. No result depends on it.

From one run to the next a node is known by its step's name and its label.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ligase.graph.graph import Graph
from ligase.graph.nodes import Node
from ligase.run.workspace import Workspace
from ligase.store.cache import Cache

FORCED = "forced"
REBUILT = "rebuilt"


class Past(NamedTuple):
    """Each field is empty where there is nothing to say."""

    key: str = ""
    """The last key that it had a result for."""
    before: str = ""
    """The one that it had before that."""
    cause: str = ""
    """`FORCED` or `REBUILT`, if it last ran although the cache had its key."""
    failed: str = ""
    """The key that it has failed under since."""
    final: str = ""
    """Whether it is one of the pipeline's outputs."""


class History:
    def __init__(self, workspace: Workspace, pipeline: str, graph: Graph) -> None:
        self._cache, self._graph = workspace.cache, graph
        self._pipeline = workspace.name_of(pipeline)
        self._rows = self._cache.rows("latest", f"{self._pipeline}\0")
        self.finals = {output.node for output in graph.outputs}

    def keys(self) -> Iterable[str]:
        return (row.partition(" ")[0] for row in self._rows.values())

    def of(self, node: Node) -> Past:
        return Past(*self._rows.get(self._name(node), "").split(" "))

    def succeeded(self, node: Node, key: str, cause: str | None = None) -> None:
        """`cause` is None for a cache hit."""
        past, final = self.of(node), "final" if node in self.finals else ""
        if past.key != key:
            self._put(node, Past(key, past.key, cause or "", "", final))
        elif cause is not None or past.failed or past.final != final:
            self._put(node, Past(key, past.before, past.cause if cause is None else cause, "", final))

    def failed(self, node: Node, key: str) -> None:
        self._put(node, self.of(node)._replace(failed=key))

    def prune(self) -> None:
        """Forget the nodes that the pipeline no longer has."""
        for name in self._rows.keys() - set(map(self._name, self._graph.nodes)):
            self._cache.put("latest", name, None)

    def _put(self, node: Node, past: Past) -> None:
        row = self._rows[self._name(node)] = " ".join(past)
        self._cache.put("latest", self._name(node), row)

    def _name(self, node: Node) -> str:
        return f"{self._pipeline}\0{node.step.name}\0{self._graph.unique_label(node) or ''}"


def everything(cache: Cache) -> list[tuple[str, str, Past]]:
    """Every pipeline's rows: each one's name, its pipeline's path from the cache, and what it says."""
    return [(name, name.partition("\0")[0], Past(*row.split(" "))) for name, row in cache.rows("latest").items()]
