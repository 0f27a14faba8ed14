"""A step that makes a `ResistanceReport` reads genes at HXB2's positions, so its reference must be numbered so.

A FASTA cannot say what it is numbered along. One whose only contig is as long as HXB2 is taken to be; of any other the
user must declare it. A declared slice is refused rather than shifted.
"""

from __future__ import annotations

from collections.abc import Iterator

from ligase.check.blame import Join
from ligase.check.problems import Problem, Side
from ligase.dimensions.frames import HXB2_LENGTH, is_hxb2
from ligase.graph.profiles import value_of

_WANTED = Side("the step", f"reads genes along the whole of K03455 (HXB2, {HXB2_LENGTH:,} bp)")
_WRONG = "One gene would be read as another. Align to the whole of HXB2, which is at lg.hivdb.HXB2"


def resistance(join: Join) -> Iterator[Problem]:
    if all(spec.kind != "ResistanceReport" for spec in join.node.step.outputs.values()):
        return
    for party in join.inputs:
        if party.kind != "Reference" or "frame" in party.spec.unrelated:
            continue
        frame, genome = value_of(party.profile, "frame"), value_of(party.profile, "reference")
        if frame is None:
            if genome is None or list(genome.lengths.values()) == [HXB2_LENGTH]:
                continue
            side = join.side(party, "reference", f"{genome}, with no declared frame")
            remedy = f"{_WRONG}. If this one's base 1 is HXB2's base 1, and so on, load it with frame=\"K03455\"."
        elif not is_hxb2(frame):
            side, remedy = join.side(party, "frame", f"is numbered along {frame}"), f"{_WRONG}."
        elif frame.start > 1:
            offset = frame.start - 1
            side = join.side(
                party, "frame", f"starts at {frame.name} {frame.start}, so its positions are {offset} lower"
            )
            remedy = f'{_WRONG}, or put {offset} Ns before this sequence and load that with frame="K03455".'
        else:
            continue
        yield Problem("reference", "the reference is not in HXB2's frame", (side, _WANTED), remedy)
