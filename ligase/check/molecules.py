"""What `standardize` cannot do, and so how two representations can be made to meet."""

from __future__ import annotations

from collections.abc import Iterator

from ligase.check.blame import Join, called
from ligase.check.problems import Problem, Side
from ligase.check.rules import conversion
from ligase.dimensions import representation
from ligase.dimensions.representation import OPERATIONS, Representation
from ligase.formats.molecules import INCHI, SMILES
from ligase.graph.profiles import value_of
from ligase.graph.propagation import Input

_DIMENSION = "representation"


def meeting(one: Input, other: Input) -> str:
    """The calls that bring both to one representation. No operation can be undone, so that has those of both."""
    mine, theirs = value_of(one.profile, _DIMENSION), value_of(other.profile, _DIMENSION)
    identity = mine.identity if mine.identity == theirs.identity else "InChIKey"
    target = Representation(identity, mine.operations | theirs.operations)
    sides = ((one, mine), (other, theirs))
    return "\n".join(conversion(party, _DIMENSION, target) for party, value in sides if value != target)


def problems(join: Join) -> Iterator[Problem]:
    """Of a step that converts representations."""
    party, params = join.inputs[0], join.node.params
    try:
        target = representation.read(params.get("to", ""))
    except ValueError:
        return
    own = value_of(party.profile, _DIMENSION)
    if own and (done := [each for each in OPERATIONS if each in own.operations - target.operations]):
        remedy = f"Add {', '.join(done)} to to=, or start from the compounds as they were before."
        yield join.problem(_DIMENSION, "a standardisation cannot be undone", [(party, str(own))], remedy)
    elif party.source in join.evidence and params.get("structures", "") is None:
        columns = join.evidence[party.source][0].facts.columns
        if any(each.example for each in columns) and not any(each.shape in (SMILES, INCHI) for each in columns):
            side = Side(str(party), "has no column of SMILES or InChIs", f"from {called(party.source)}")
            remedy = "An InChIKey is a hash, and gives no structure back. Export the compounds again with their SMILES."
            yield Problem(_DIMENSION, "no structures to standardise", (side,), remedy)
