"""How molecules are named: by which string, and after which standardisation."""

from __future__ import annotations

import re
from typing import NamedTuple

IDENTITIES = ("InChIKey", "SMILES")
OPERATIONS = ("salt-stripped", "charge-neutralised", "tautomer-normalised", "stereo-discarded")
"""Each says what was done, so one that is absent was not."""


class Representation(NamedTuple):
    identity: str
    operations: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return ", ".join([self.identity, *(each for each in OPERATIONS if each in self.operations)])


def read(value: object) -> Representation:
    """From `"InChIKey, salt-stripped"`, or a list of those words. The identity is InChIKey unless one is named."""
    if isinstance(value, Representation):
        return value
    parts = value if isinstance(value, list | tuple | set | frozenset) else [value]
    given = {word.replace("ized", "ised") for part in parts for word in re.findall(r"[\w-]+", str(part).lower())}
    identities = [each for each in IDENTITIES if each.lower() in given]
    operations = given - {each.lower() for each in identities}
    if not given or len(identities) > 1 or not operations <= {*OPERATIONS}:
        raise ValueError(f"{' or '.join(IDENTITIES)}, and any of the four operations ({', '.join(OPERATIONS)})")
    return Representation(identities[0] if identities else IDENTITIES[0], frozenset(operations))
