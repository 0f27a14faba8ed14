"""Tumours and their normals, sequenced in several lanes, called in scattered parts and gathered."""

from typing import Annotated

import ligase as lg
from ligase import Alignment, Intervals, Reads, Reference, Variants

Indexed = Annotated[Alignment, lg.Indexed]


@lg.step(tool=("minimap2", "samtools"))
def align(lane: Reads, ref: Reference, threads: lg.Cores = 2) -> Alignment:
    return lg.sh(
        r"minimap2 -t {threads} -ax sr -R '@RG\tID:{lane.sample}.{lane.meta.lane}\tSM:{lane.sample}' {ref} {lane}"
        " | samtools sort -o {out}"
    )


@lg.step(tool="samtools")
def merge(lanes: list[Alignment]) -> Alignment:
    return lg.sh("samtools merge -o {out} {lanes}")


@lg.step(tool="bcftools")
def somatic(tumour: Indexed, normal: Indexed, ref: Reference, regions: Intervals) -> Variants:
    return lg.sh(
        "bcftools mpileup -Ou -f {ref} -R {regions} {tumour} {normal} | bcftools call -mv -Ou"
        """ | bcftools view -i 'GT[0]="alt" && GT[1]="ref"' -o {out}"""
    )


@lg.step(tool="bcftools")
def germline(normal: Indexed, ref: Reference, contig: str) -> Variants:
    return lg.sh("bcftools mpileup -Ou -f {ref} -r {contig} {normal} | bcftools call -mv -o {out}")


@lg.step(tool="bcftools")
def concat(parts: list[Variants]) -> Variants:
    return lg.sh("bcftools concat -o {out} {parts}")


@lg.step(tool="bcftools")
def novel(calls: Annotated[Variants, lg.Indexed], known: Annotated[Variants, lg.Indexed]) -> Variants:
    return lg.sh("bcftools isec -C -w1 -o {out} {calls} {known}")


@lg.step(tool="samtools")
def support(calls: Variants, tumour: Indexed) -> lg.Table:
    return lg.sh(r"samtools depth -b <(bcftools query -f '%CHROM\t%POS0\t%POS\n' {calls}) {tumour} > {out}")


ref = lg.reference("genome.fa", organism="Homo sapiens")
known = lg.variants("known.vcf")
parts = lg.intervals("targets.bed").split(3)
cohort = lg.sample_sheet("samples.csv", organism="Homo sapiens")

patients = {}
for reads in cohort:
    merged = merge([align(lane, ref) for lane in reads.lanes])
    patients.setdefault(reads.meta["patient"], {})[reads.meta["status"]] = merged

outputs = []
for pair in patients.values():
    calls = novel(concat([somatic(pair["tumour"], pair["normal"], ref, part) for part in parts]), known)
    inherited = concat.named("inherited")([germline(pair["normal"], ref, contig) for contig in ref.contigs])
    outputs += [calls, support(calls, pair["tumour"]), inherited]
pipe = lg.Pipeline(outputs)
