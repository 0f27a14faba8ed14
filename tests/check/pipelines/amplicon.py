"""Viral amplicons: trim, align, call, make a consensus, align again to that, and merge the cohort."""

from typing import Annotated, NamedTuple

import ligase as lg
from ligase import Alignment, Intervals, Reads, Reference, Table, Variants

Sorted = Annotated[Alignment, lg.Requires(sort_order="coordinate")]


class Trimmed(NamedTuple):
    reads: Reads
    report: Table


@lg.step
def trim(reads: Reads, length: int = 200) -> Trimmed:
    return lg.sh("""
        crop() {{ gzip -dc "$1" | awk -v n={length} 'NR % 2 == 0 {{ $0 = substr($0, 1, n) }} 1'; }}
        crop {reads.r1} > {out.reads.r1}
        crop {reads.r2} > {out.reads.r2}
        printf '%s\\t%s\\n' {reads.sample} "$(wc -l < {out.reads.r1})" > {out.report}
    """)


@lg.step(tool=("minimap2", "samtools"))
def align(reads: Reads, ref: Reference) -> Alignment:
    return lg.sh(r"minimap2 -ax sr -R '@RG\tID:1\tSM:{reads.sample}' {ref} {reads} | samtools sort -o {out}")


@lg.step(tool="samtools")
def clip(aln: Sorted, primers: Intervals) -> Alignment:
    return lg.sh("samtools ampliconclip -u -b {primers} {aln} | samtools sort -o {out}")


@lg.step(tool="bcftools")
def call(aln: Sorted, ref: Reference) -> Variants:
    return lg.sh("bcftools mpileup -Ou -f {ref} {aln} | bcftools call --ploidy 1 -mv -o {out}")


@lg.step(tool="bcftools")
def consensus(calls: Annotated[Variants, lg.Indexed], ref: Reference) -> Reference:
    return lg.sh("bcftools consensus -f {ref} {calls} > {out}")


@lg.step(tool="samtools")
def coverage(aln: Sorted) -> Table:
    return lg.sh("samtools coverage {aln} > {out}")


@lg.step(tool="bcftools")
def merge(calls: list[Annotated[Variants, lg.Indexed]]) -> Variants:
    return lg.sh("bcftools merge -l {calls.list} -o {out}")


@lg.step
def collect(genomes: list[Reference]) -> Reference:
    def write(out):
        out.write_text("".join(f">{each.sample}\n" + each.path.read_text().partition("\n")[2] for each in genomes))

    return lg.write(write)


@lg.step
def summary(tables: list[Table]) -> Table:
    return lg.sh("cat {tables} > {out}")


DATA = lg.param("data") + "/pipelines/sars-cov-2"
ref = lg.reference(f"{DATA}/reference/NC_045512.2.fasta", organism="SARS-CoV-2")
primers = lg.intervals(f"{DATA}/annotation/nCoV-2019.primer.bed")
cohort = lg.samples(f"{DATA}/reads/*.fastq.gz", paired=True, organism="SARS-CoV-2")

trimmed = cohort.map(trim)
calls = [call(clip(align(each.reads, ref), primers), ref) for each in trimmed]
genomes = [consensus(each, ref) for each in calls]
realigned = [align.named("realign")(each.reads, genome) for each, genome in zip(trimmed, genomes, strict=True)]
residual = [call.named("residual")(aln, genome) for aln, genome in zip(realigned, genomes, strict=True)]
tables = [each.report for each in trimmed] + [coverage(aln) for aln in realigned]
pipe = lg.Pipeline([merge(calls), collect(genomes), summary(tables), residual])
