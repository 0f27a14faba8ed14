"""How many of a screen's hits are known drugs? It needs RDKit. The hits and their scores are made up.

    ligase run
    ligase methods

Compared as they are written, two hits are known. Standardised, four are: two more came as salts. The other enantiomer
of dexibuprofen stays another compound, and the hit whose SMILES is cut short is named in a note.

`ligase check --set drugs_as=InChIKey` shows the refusal of two tables that were standardised in different ways.
"""

import ligase as lg

PARENTS = "InChIKey, salt-stripped, charge-neutralised"


@lg.step
def overlap(hits: lg.MoleculeRanking, drugs: lg.MoleculeSet) -> lg.Table:
    def write(out):
        found = set(hits.identifiers())
        known = found & set(drugs.identifiers())
        out.write_text(f"hits\tknown\tnovelty\n{len(found)}\t{len(known)}\t{1 - len(known) / len(found):.3f}\n")

    return lg.write(write)


hits = lg.molecule_ranking(lg.param("hits", "hits.csv"))
drugs = lg.molecule_set(lg.param("drugs", "known.smi"))
hits = lg.chem.standardize(hits, PARENTS, name="standard_hits")
drugs = lg.chem.standardize(drugs, lg.param("drugs_as", PARENTS), name="standard_drugs")

claim = lg.Claim("Half of the hits were novel", "overlap", at=lg.cell("novelty", 0), value=0.5, tolerance=0)
pipe = lg.Pipeline([hits, overlap(hits, drugs)], claims=[claim])
