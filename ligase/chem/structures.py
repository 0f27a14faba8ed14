"""Standardises one structure with RDKit, and watches its own work for what was lost on the way.

The operations run in one order, whatever order they were named in: salts, charges, stereochemistry, tautomers.
"""

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from rdkit import Chem, rdBase
from rdkit.Chem import rdinchi
from rdkit.Chem.MolStandardize import rdMolStandardize

from ligase.chem import salts
from ligase.formats.molecules import INCHIKEY

LONGEST = 10_000
"""Characters in a structure. InChI stops at 1,024 atoms, and RDKit's time grows faster than the size."""


class Finding(Enum):
    KEPT_WHOLE = auto()
    STILL_CHARGED = auto()
    STEREO_DISCARDED = auto()
    STEREO_LOST = auto()
    GEOMETRY_UNNAMED = auto()
    TOO_MANY_TAUTOMERS = auto()


class Outcome(NamedTuple):
    name: str
    """Its new identifier. Empty if it has none, and then `fault` says why."""
    findings: tuple[Finding, ...] = ()
    fault: str = ""


class _Failed(Exception):
    pass


_PARSING: Any = Chem.SmilesParserParams()
_PARSING.parseName = False  # or `CC O` would be ethane, named O
_UNCHARGER = rdMolStandardize.Uncharger()
_HYDRIDE = Chem.MolFromSmarts("[B,Al;-;!H0]")  # the uncharger would make borane of borohydride
_ACID = Chem.MolFromSmarts("[OH][C,S,P]=O")
_TAUTOMERS = rdMolStandardize.TautomerEnumerator()
# By default it erases any centre that an enol could pass through, which makes the two ibuprofens one.
_TAUTOMERS.SetRemoveSp3Stereo(False)
_TAUTOMERS.SetRemoveBondStereo(False)
_STEREO_LAYER = re.compile(r"/[bt]([^/]*)")
_STEREO_MARK = re.compile(r"[@/\\]")
_NOT_TETRAHEDRAL = re.compile(r"@(SP|TB|OH)")


def standardise(structures: Sequence[str], identity: str, operations: Collection[str]) -> list[Outcome]:
    outcomes = []
    with rdBase.BlockLogs():
        for text in structures:
            try:
                outcomes.append(_standardised(text, identity, operations))
            except _Failed as fault:
                outcomes.append(Outcome("", fault=str(fault)))
            except salts.Mixture:
                outcomes.append(Outcome("", fault="a mixture with no single parent"))
            except (ValueError, RuntimeError):
                outcomes.append(Outcome("", fault="RDKit rejects it"))
    return outcomes


def _standardised(text: str, identity: str, operations: Collection[str]) -> Outcome:
    molecule, findings = _parsed(text), []
    # The text tells most molecules that an operation has nothing to do, far sooner than their atoms would.
    inchi = text.startswith("InChI=")
    if "salt-stripped" in operations and (inchi or "." in text or "[" in text):
        if (parent := salts.parent(molecule)) is None:
            findings.append(Finding.KEPT_WHOLE)
        else:
            molecule = parent
    if "charge-neutralised" in operations and (inchi or "[" in text):
        molecule = _neutralised(molecule)
        if Chem.GetFormalCharge(molecule):
            findings.append(Finding.STILL_CHARGED)
    if "stereo-discarded" in operations:
        drawn, molecule = molecule, _flattened(molecule)
        if (inchi or _STEREO_MARK.search(text)) and Chem.MolToSmiles(molecule) != Chem.MolToSmiles(drawn):
            findings.append(Finding.STEREO_DISCARDED)
    elif "|" in text and _is_relative(molecule):
        raise _Failed("a racemate or a relative configuration, which would be named as one enantiomer")
    elif identity == INCHIKEY and _NOT_TETRAHEDRAL.search(text):
        findings.append(Finding.GEOMETRY_UNNAMED)
    if "tautomer-normalised" in operations:
        molecule = _canonical_tautomer(molecule, "stereo-discarded" in operations, findings)
    return Outcome(Chem.MolToSmiles(molecule) if identity != INCHIKEY else _key(molecule), tuple(findings))


def _parsed(text: str) -> Chem.Mol:
    if len(text) > LONGEST:
        raise _Failed(f"longer than {LONGEST:,} characters")
    if not text.isascii():  # RDKit would pass over such characters at either end
        raise _Failed("does not parse")
    molecule = rdinchi.InchiToMol(text)[0] if text.startswith("InChI=") else Chem.MolFromSmiles(text, _PARSING)
    if molecule is None or not molecule.GetNumAtoms():
        raise _Failed("does not parse" if text else "no structure")
    return molecule


def _is_relative(molecule: Any) -> bool:
    return any(group.GetGroupType() != Chem.StereoGroupType.STEREO_ABSOLUTE for group in molecule.GetStereoGroups())


def _neutralised(molecule: Chem.Mol) -> Chem.Mol:
    if molecule.HasSubstructMatch(_HYDRIDE):
        return molecule
    molecule = _UNCHARGER.uncharge(molecule)
    # Beside a charge that no proton removes, it leaves an acid as it is, so betaine's salt would not match betaine.
    if (charge := Chem.GetFormalCharge(molecule)) > 0 and (acids := molecule.GetSubstructMatches(_ACID)):
        ranks = list(Chem.CanonicalRankAtoms(molecule))
        for index in sorted((match[0] for match in acids), key=ranks.__getitem__)[:charge]:
            molecule.GetAtomWithIdx(index).SetFormalCharge(-1)
            molecule.GetAtomWithIdx(index).SetNumExplicitHs(0)
        Chem.SanitizeMol(molecule)
    return molecule


def _canonical_tautomer(drawn: Chem.Mol, flat: bool, findings: list[Finding]) -> Chem.Mol:
    tautomers = _TAUTOMERS.Enumerate(drawn)
    if tautomers.status != rdMolStandardize.TautomerEnumeratorStatus.Completed:
        findings.append(Finding.TOO_MANY_TAUTOMERS)
    if len(tautomers) == 1:
        return drawn
    picked = _TAUTOMERS.PickCanonical(tautomers)
    # One with the same bonds can only be a stereoisomer: RDKit walks the carbonyl of glucose to its other end.
    if Chem.MolToSmiles(_flattened(picked)) == Chem.MolToSmiles(_flattened(drawn)):
        return drawn
    if flat:
        return _flattened(picked)
    if _lost_stereo(drawn, picked):
        findings.append(Finding.STEREO_LOST)
    return picked


def _flattened(molecule: Chem.Mol) -> Chem.Mol:
    Chem.RemoveStereochemistry(copy := Chem.Mol(molecule))
    return copy


def _lost_stereo(before: Chem.Mol, after: Chem.Mol) -> bool:
    """By InChI's count, which leaves out a double bond that a mobile hydrogen frees anyway, as an amidine's."""
    layers = (_STEREO_LAYER.findall(_inchi(each)) for each in (before, after))
    had, has = (len(re.findall(r"[+-](?!\d)", ",".join(each))) for each in layers)
    return has < had


def _inchi(molecule: Chem.Mol) -> str:
    return str(rdinchi.MolToInchi(molecule)[0] or rdinchi.MolToInchi(_without_dative_bonds(molecule))[0])


def _key(molecule: Chem.Mol) -> str:
    if not (inchi := _inchi(molecule)):
        raise _Failed("it has no InChI")
    return str(rdinchi.InchiToInchiKey(inchi))


def _without_dative_bonds(molecule: Chem.Mol) -> Chem.Mol:
    """InChI has no such bond. One between opposite charges is the same thing, and gives cisplatin its known key."""
    edited = Chem.RWMol(molecule)
    for bond in edited.GetBonds():
        if bond.GetBondType() == Chem.BondType.DATIVE:
            bond.SetBondType(Chem.BondType.SINGLE)
            for atom, change in ((bond.GetBeginAtom(), 1), (bond.GetEndAtom(), -1)):
                atom.SetFormalCharge(atom.GetFormalCharge() + change)
    edited.UpdatePropertyCache(strict=False)
    return edited.GetMol()
