"""`standardize` beside a bare RDKit loop that strips, neutralises and keys the same file, process against process.

asv tracks the ratio. `python -m benchmarks.molecules [COUNT...]` prints it with the times behind it. Ours is all of
`ligase run --force`: start-up, the check, the step, and hashing and storing its table.
"""

import random
import sys
from pathlib import Path

from . import inputs
from .timing import LIGASE, side_by_side

COUNTS = [1_000, 20_000]
PIECES = ["C", "CC", "CN(C)C", "COC", "C(=O)NC", "c1ccc(cc1)", "C1CCN(CC1)C", "[C@H](C)", "c1ncc(s1)", "C(F)(F)"]
ENDS = ["O", "N", "F", "C#N", "C(=O)O", "Cl", "OC", "C(=O)[O-].[Na+]", "N.Cl", "[NH3+].CS(=O)(=O)[O-]"]
PIPELINE = """
import ligase as lg
pipe = lg.Pipeline([lg.chem.standardize(lg.molecule_set("compounds.tsv"))])
"""
LOOP = """
import os, sys
from rdkit import Chem, RDLogger
from rdkit.Chem.MolStandardize import rdMolStandardize

RDLogger.DisableLog("rdApp.*")
os.chdir(sys.argv[1])
largest, uncharger = rdMolStandardize.LargestFragmentChooser(), rdMolStandardize.Uncharger()
with open("compounds.tsv") as rows, open("loop.tsv", "w") as out:
    next(rows)
    for row in rows:
        molecule = uncharger.uncharge(largest.choose(Chem.MolFromSmiles(row.split()[1])))
        out.write(Chem.MolToInchiKey(molecule) + "\\t" + row)
"""


@inputs.made("molecules-{}")
def project(folder: Path, count):
    """Distinct compounds of about 25 atoms, of which three in ten are salts."""
    folder.mkdir(exist_ok=True)
    dice, structures = random.Random(1), {}
    while len(structures) < count:
        structures["C" + "".join(dice.choices(PIECES, k=6)) + dice.choice(ENDS)] = None
    rows = (f"m{number}\t{smiles}\n" for number, smiles in enumerate(structures))
    (folder / "compounds.tsv").write_text("name\tsmiles\n" + "".join(rows))
    (folder / "pipeline.py").write_text(PIPELINE)


def measure(count, rounds=3):
    """Ours on one core, ours on two, and the loop."""
    folder = project(count)
    ours = ([LIGASE, "run", folder, "--force", f"--jobs={jobs}"] for jobs in (1, 2))
    return side_by_side(*ours, [sys.executable, "-c", LOOP, folder], rounds=rounds)


class Standardize:
    params = (COUNTS,)
    param_names = ("molecules",)
    timeout = 900

    def track_time_on_one_core_as_a_share_of_a_bare_loop(self, count):
        one, _, loop = measure(count)
        return one.seconds / loop.seconds

    track_time_on_one_core_as_a_share_of_a_bare_loop.unit = "ratio"


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or COUNTS):
        one, two, loop = (each.seconds for each in measure(count))
        print(
            f"{count:,} molecules: a bare loop {loop:.2f} s; ours on one core {one:.2f} s ({one / loop:.2f}x), "
            f"on two {two:.2f} s ({two / loop:.2f}x)"
        )
