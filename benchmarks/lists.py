"""Loading, hashing and mapping a long list, beside the same job in pandas, whole process against whole process.

asv tracks the ratio. `python -m benchmarks.lists [ROWS...]` prints it with the times and the memory behind it. Ours is
all of `ligase run` with an empty cache. The list is a quoted CSV, as R writes one, and the table has as many rows.
"""

import random
import sys
from pathlib import Path

from . import inputs
from .timing import LIGASE, cost, side_by_side

ROWS = [20_000, 1_000_000]
PIPELINE = """
import ligase as lg
genes = lg.entity_set("genes.csv", identifier_namespace="HGNC symbol")
table = lg.entity_set("biomart.tsv", identifier_namespace="HGNC symbol")
pipe = lg.Pipeline([lg.map_identifiers(genes, table, to="Ensembl gene")])
"""
# The same rules, and for a digest the cheapest that pandas has: a sum of 64-bit hashes, of the list and of the result.
PANDAS = """
import os, sys
import pandas as pd
os.chdir(sys.argv[1])
genes = pd.read_csv("genes.csv")
pairs = pd.read_csv("biomart.tsv", sep="\\t").dropna().drop_duplicates()
pairs = pairs[~pairs.duplicated("HGNC symbol", keep=False)]
mapped = genes.merge(pairs, left_on="gene", right_on="HGNC symbol")
mapped = mapped[~mapped.duplicated("Gene stable ID", keep=False)]
mapped = mapped[["Gene stable ID", "log2FoldChange", "padj"]]
print([pd.util.hash_pandas_object(frame, index=False).sum() for frame in (genes, mapped)])
mapped.to_csv("pandas.tsv", sep="\\t", index=False)
"""


@inputs.made("lists-{}")
def project(folder: Path, rows):
    """Of the symbols about one in twenty has no row in the table, one in a hundred has two, and as many collide."""
    folder.mkdir(exist_ok=True)
    draw = random.Random(1)
    symbols = [f"{''.join(draw.choices('ABCDEFGHIKLMNPRSTZ', k=3))}L{number}" for number in range(rows)]
    with (folder / "biomart.tsv").open("w") as table:
        table.write("Gene stable ID\tHGNC symbol\n")
        for number, symbol in enumerate(symbols):
            luck = draw.random()
            targets = [] if luck < 0.05 else [number, number + rows] if luck < 0.06 else [number + (luck < 0.065)]
            table.writelines(f"ENSG{target:011}\t{symbol}\n" for target in targets)
    draw.shuffle(symbols)
    with (folder / "genes.csv").open("w") as genes:
        genes.write('"gene","log2FoldChange","padj"\n')
        genes.writelines(f'"{symbol}",{draw.gauss(0, 2):.6g},{draw.random() ** 4:.6g}\n' for symbol in symbols)
    (folder / "pipeline.py").write_text(PIPELINE)


def commands(rows):
    folder = project(rows)
    afresh = 'rm -rf "$1/.ligase" "$1/results" && exec "$2" run "$1" --jobs=1 2> /dev/null'
    return ["bash", "-c", afresh, "-", folder, LIGASE], [sys.executable, "-c", PANDAS, folder]


class Mapping:
    params = (ROWS,)
    param_names = ("rows",)
    timeout = 900

    def track_time_as_a_share_of_pandas(self, rows):
        mine, theirs = side_by_side(*commands(rows), rounds=3)
        return mine.seconds / theirs.seconds

    track_time_as_a_share_of_pandas.unit = "ratio"


if __name__ == "__main__":
    for rows in [int(word) for word in sys.argv[1:]] or ROWS:
        both = commands(rows)
        mine, theirs = side_by_side(*both, rounds=3) if rows <= ROWS[-1] else map(cost, both)
        print(
            f"{rows:>12,} rows   ligase {mine.seconds:6.2f} s {mine.peak_mb:6.0f} MB   "
            f"pandas {theirs.seconds:6.2f} s {theirs.peak_mb:6.0f} MB   ratio {mine.seconds / theirs.seconds:.2f}"
        )
