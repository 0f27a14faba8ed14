"""Variants and a consensus for each sample of a sheet, from Illumina reads, with library steps alone.

    ligase run --set samples=samples.csv --set reference=ref.fa --set organism=SARS-CoV-2 --set ploidy=1

The sheet's columns are sample, fastq_1 and fastq_2, and may include lane, library and platform. A sample may have
several rows. Add `--set targets=panel.bed` to call only there, and `--set duplicates=false` for amplicons, whose reads
all start at their primers and would be taken for duplicates.
"""

import ligase as lg
from ligase import steps

organism = lg.param("organism", "Homo sapiens")
ref = lg.reference(lg.param("reference", "ref.fa"), organism=organism)
cohort = lg.sample_sheet(lg.param("samples", "samples.csv"), organism=organism)
targets = lg.intervals(bed) if (bed := lg.param("targets", "")) else None
index = steps.bwa_index(ref)


def merged(alns, name):
    return steps.samtools_merge.named(name)(alns) if len(alns) > 1 else alns[0]


reports, alignments = [], []
for reads in cohort:
    libraries = {}
    for lane in reads.lanes:
        trimmed = steps.fastp(lane)
        reports.append(trimmed.report)
        libraries.setdefault(lane.meta.get("library"), []).append(steps.bwa_mem(trimmed.reads, ref, index))
    # Reads are copies of each other only within a library, whichever of its lanes they are in.
    parts = [merged(lanes, "merge_lanes") for lanes in libraries.values()]
    if lg.param("duplicates", True):
        parts = [steps.samtools_markdup(part) for part in parts]
    alignments.append(merged(parts, "merge_libraries"))

calls = steps.bcftools_call_jointly(alignments, ref, targets, ploidy=lg.param("ploidy", 2))
# Marked and not dropped, so that a doubtful site is N in a consensus and not the reference's base.
calls = steps.bcftools_filter(calls, min_qual=lg.param("min_qual", 20), mark="LowQual")
# Outside the targets nothing is called, so a consensus would claim the reference's bases there.
consensus = [] if targets else [steps.bcftools_consensus(calls, ref, aln) for aln in alignments]

claims = [lg.Claim("Sites below QUAL 20 were flagged", "bcftools_filter", parameter="min_qual", value=20)]
pipe = lg.Pipeline([reports, alignments, calls, consensus], claims=claims)
