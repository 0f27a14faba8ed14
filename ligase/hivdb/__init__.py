"""HIV-1 drug resistance, by Stanford's HIVdb or any other ASI2 algorithm. For research, not for clinical decisions.

Of the two ways to be wrong, a false "susceptible" is the worse. So what was not read is never taken for wild type.

    versions, rules, conditions    an algorithm: where it comes from, its figures, its language
    calls, counts, indels, codons  a sample: the VCF's alleles and the BAM's reads, and what each codon then holds
    mutations, scoring, reports    a list of mutations or a sample's codons, scored and written out
"""

from ligase.hivdb.genes import HXB2
from ligase.hivdb.reports import frequencies, interpret
from ligase.hivdb.rules import Algorithm
from ligase.hivdb.scoring import Fired, Result, Scores, score
from ligase.hivdb.versions import BUILT_IN, load

__all__ = ["BUILT_IN", "HXB2", "Algorithm", "Fired", "Result", "Scores", "frequencies", "interpret", "load", "score"]
