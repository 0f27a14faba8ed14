"""The table of conversions: what can carry data across which dimension. A refusal searches it; nothing runs unasked."""

from typing import NamedTuple

from ligase.dimensions.families import MOLECULES


class Conversion(NamedTuple):
    name: str
    crosses: str
    """The dimension on which its inputs may differ, and which its output does not inherit."""
    kinds: frozenset[str]
    call: str
    """What to write, where `{data}` is the input to convert and `{target}` the argument that says what to match."""
    to: str | None = None
    """The parameter, if any, whose value is what the output has on that dimension."""


CONVERSIONS = {
    conversion.name: conversion
    for conversion in (
        Conversion(
            "rename_contigs",
            "contig_naming",
            frozenset({"Variants", "Intervals", "Alignment", "Reference"}),
            "lg.rename_contigs({data}{target})",
        ),
        Conversion(
            "liftover",
            "reference",
            frozenset({"Variants", "Intervals"}),
            'lg.liftover({data}, lg.file("{old}To{new}.over.chain.gz"){target})',
        ),
        *(
            Conversion(name, "identifier_namespace", frozenset({kind}), f"lg.{name}({{data}}{{target}})", "to")
            for name, kind in (
                ("map_identifiers", "EntitySet"),
                ("map_ranked_identifiers", "RankedList"),
                ("fan_out_ranked_identifiers", "RankedList"),
            )
        ),
        Conversion("standardize", "representation", MOLECULES, "lg.chem.standardize({data}{target})", "to"),
    )
}


def search(crosses: str, kind: str) -> Conversion | None:
    """The conversion that carries this kind across this dimension."""
    return next((row for row in CONVERSIONS.values() if row.crosses == crosses and kind in row.kinds), None)
