"""Ranks a differential-expression result, and scores its top genes against a truth set.

    ligase methods
    ligase run --set results=deseq2.csv --set mapping=hgnc_complete_set.txt --set truth=known.txt

The results are in symbols and the truth set in Ensembl identifiers. Pass `ranking` to `score` in place of `mapped`, and
`ligase check` refuses it. The files beside this one are small stand-ins, and their statistics are invented.
"""

import ligase as lg
from ligase import EntitySet, RankedList


@lg.step
def significant(results: EntitySet, fdr: float) -> RankedList:
    """The genes that pass, the least adjusted p-value first. A set has no order, so ties go by name."""

    def write(out):
        tested = ((float(row["padj"]), row[results.column]) for row in results.rows() if row["padj"] not in ("NA", ""))
        lines = (f"{gene}\t{padj}\n" for padj, gene in sorted(tested) if padj < fdr)
        out.write_text("gene\tpadj\n" + "".join(lines))

    return lg.write(write)


@lg.step
def score(ranking: RankedList, truth: EntitySet, top: int) -> lg.Table:
    def write(out):
        called, known = set(ranking.identifiers()[:top]), set(truth.identifiers())
        found = len(called & known)
        precision, recall = (f"{found / len(genes):.3f}" if genes else "NA" for genes in (called, known))
        out.write_text(
            f"called\tknown\tfound\tprecision\trecall\n{len(called)}\t{len(known)}\t{found}\t{precision}\t{recall}\n"
        )

    return lg.write(write)


human_symbols = {"organism": "Homo sapiens", "identifier_namespace": "HGNC symbol"}
results = lg.entity_set(lg.param("results", "deseq2.csv"), subject="dexamethasone", **human_symbols)
hgnc = lg.entity_set(lg.param("mapping", "hgnc.tsv"), **human_symbols)
truth = lg.entity_set(lg.param("truth", "truth.txt"), organism="Homo sapiens", subject="dexamethasone")

ranking = significant(results, lg.param("fdr", 0.05))
mapped = lg.map_ranked_identifiers(ranking, hgnc, to="Ensembl gene")
scores = score(mapped, truth, lg.param("top", 10))

claims = [
    lg.Claim("Genes were called at a false discovery rate of 5%", "significant", parameter="fdr", value=0.05),
    lg.Claim("The top ten held 75% of the known genes", "score", at=lg.cell("recall", 0), value=0.75, tolerance=0.005),
]
pipe = lg.Pipeline([mapped, scores], claims=claims)
