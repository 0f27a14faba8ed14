"""Finds the parent of a salt or a solvate.

It goes by lists of what is not a parent, and never by size: the largest fragment of cisplatin is ammonia, and that of
metformin pamoate is the acid. Where the lists do not leave exactly one compound, nothing is guessed.
"""

from functools import cache

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

_INORGANIC = """
    [Li+] [Na+] [K+] [Rb+] [Cs+] [Mg+2] [Ca+2] [Sr+2] [Ba+2] [Ra+2]
    [Li] [Na] [K] [Mg] [Ca] [LiH] [NaH] [KH] [MgH2] [CaH2]
    [H+] [HH] O N F Cl Br I O[N+](=O)[O-] OP(=O)(O)O OS(=O)(=O)O OS(=O)(=O)N OCl(=O)(=O)=O OC(=O)O
    F[B-](F)(F)F F[P-](F)(F)(F)(F)F
"""
_ORGANIC = {
    "formate": "OC=O",
    "acetate": "CC(=O)O",
    "trifluoroacetate": "OC(=O)C(F)(F)F",
    "oxalate": "OC(=O)C(=O)O",
    "malonate": "OC(=O)CC(=O)O",
    "succinate": "OC(=O)CCC(=O)O",
    "adipate": "OC(=O)CCCCC(=O)O",
    "fumarate, maleate": "OC(=O)C=CC(=O)O",
    "malate": "OC(=O)CC(O)C(=O)O",
    "tartrate": "OC(=O)C(O)C(O)C(=O)O",
    "citrate": "OC(=O)CC(O)(CC(=O)O)C(=O)O",
    "lactate": "CC(O)C(=O)O",
    "gluconate": "OCC(O)C(O)C(O)C(O)C(=O)O",
    "benzoate": "OC(=O)c1ccccc1",
    "xinafoate": "OC(=O)c1ccc2ccccc2c1O",
    "pamoate": "OC(=O)c1cc2ccccc2c(Cc2c(O)c(C(=O)O)cc3ccccc23)c1O",
    "mesylate": "CS(=O)(=O)O",
    "esylate": "CCS(=O)(=O)O",
    "edisylate": "OS(=O)(=O)CCS(=O)(=O)O",
    "isethionate": "OCCS(=O)(=O)O",
    "triflate": "OS(=O)(=O)C(F)(F)F",
    "methyl sulfate": "COS(=O)(=O)O",
    "besylate": "OS(=O)(=O)c1ccccc1",
    "tosylate": "Cc1ccc(cc1)S(=O)(=O)O",
    "napsylate": "OS(=O)(=O)c1ccc2ccccc2c1",
    "camsylate": "CC1(C)C2CCC1(CS(=O)(=O)O)C(=O)C2",
    "tromethamine": "NC(CO)(CO)CO",
    "meglumine": "CNCC(O)C(O)C(O)C(O)CO",
    "olamine": "NCCO",
    "diolamine": "OCCNCCO",
    "erbumine": "CC(C)(C)N",
    "diethylamine": "CCNCC",
    "triethylamine": "CCN(CC)CC",
    "dicyclohexylamine": "C1CCCCC1NC1CCCCC1",
    "methanol": "CO",
    "ethanol": "CCO",
    "isopropanol": "CC(C)O",
    "propylene glycol": "CC(O)CO",
    "acetone": "CC(C)=O",
    "dimethyl sulfoxide": "CS(C)=O",
}
# A metal that is bound to carbon, as in a Grignard reagent, is no counter-ion.
_IONIC = Chem.MolFromSmarts("[Li,Na,K,Rb,Cs,Mg,Ca,Sr,Ba,Ra;+0;!$(*[#6])]-[#7,#8,#16,F,Cl,Br,I;!R]")
# The transition metals, the lanthanides and actinides, and the metals of groups 13 to 15.
_METALS = (13, *range(21, 32), *range(39, 52), *range(57, 85), *range(89, 104))
_COMPLEXING = Chem.MolFromSmarts(f"[{','.join(f'#{number}' for number in _METALS)}]")
_UNCHARGER = rdMolStandardize.Uncharger()


class Mixture(Exception):
    """More than one fragment could be the parent."""


def parent(molecule: Chem.Mol) -> Chem.Mol | None:
    """The one compound beside the counter-ions and solvents. None for a metal's complex, or a salt of only those."""
    if bonds := molecule.GetSubstructMatches(_IONIC):
        molecule = _ionised(molecule, bonds)
    if len(Chem.GetMolFrags(molecule)) == 1:
        return molecule
    if molecule.HasSubstructMatch(_COMPLEXING):
        return None
    inorganic, organic = _listed()
    named: list[tuple[str, Chem.Mol]] = [
        (_plain(fragment), fragment) for fragment in Chem.GetMolFrags(molecule, asMols=True)
    ]
    unlisted = [fragment for name, fragment in named if name not in inorganic and name not in organic]
    candidates = unlisted or [fragment for name, fragment in named if name in organic]  # as in sodium benzoate
    if len({Chem.MolToSmiles(_UNCHARGER.uncharge(each)) for each in candidates}) == 1:
        return min(candidates, key=Chem.MolToSmiles)  # they may differ in charge
    if unlisted:
        raise Mixture
    return None


def _ionised(molecule: Chem.Mol, bonds: tuple[tuple[int, int], ...]) -> Chem.Mol:
    """A salt that was drawn with a bond to its metal, as ions."""
    edited = Chem.RWMol(molecule)
    for metal, other in bonds:
        edited.RemoveBond(metal, other)
        for atom, change in ((edited.GetAtomWithIdx(metal), 1), (edited.GetAtomWithIdx(other), -1)):
            atom.SetFormalCharge(atom.GetFormalCharge() + change)
    Chem.SanitizeMol(edited)
    return edited.GetMol()


def _plain(fragment: Chem.Mol) -> str:
    return Chem.MolToSmiles(_UNCHARGER.uncharge(fragment), isomericSmiles=False)


@cache
def _listed() -> tuple[frozenset[str], ...]:
    lists = _INORGANIC.split(), _ORGANIC.values()
    return tuple(frozenset(_plain(Chem.MolFromSmiles(smiles)) for smiles in each) for each in lists)
