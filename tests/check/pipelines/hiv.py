"""HIV-1 with a control: remove the host's reads, call variants, and drop those that the control also shows."""

from typing import Annotated

import ligase as lg
from ligase import Alignment, Reads, Reference, Variants

Sorted = Annotated[Alignment, lg.Requires(sort_order="coordinate")]
Calls = Annotated[Variants, lg.Indexed]


@lg.step(tool=("minimap2", "samtools"))
def dehost(reads: Reads, host: Annotated[Reference, lg.Unrelated("organism")]) -> Reads:
    return lg.sh("minimap2 -ax sr {host} {reads} | samtools fastq -n -f 12 -1 {out.r1} -2 {out.r2}")


@lg.step(tool=("minimap2", "samtools"))
def align(reads: Reads, ref: Reference) -> Alignment:
    return lg.sh(r"minimap2 -ax sr -R '@RG\tID:1\tSM:{reads.sample}' {ref} {reads} | samtools sort -o {out}")


@lg.step(tool="bcftools")
def call(aln: Sorted, ref: Reference) -> Variants:
    return lg.sh("bcftools mpileup -Ou -f {ref} {aln} | bcftools call --ploidy 1 -mv -o {out}")


@lg.step(tool="bcftools")
def subtract(calls: Calls, control: Calls) -> Variants:
    return lg.sh("bcftools isec -C -w1 -o {out} {calls} {control}")


@lg.step(tool="samtools")
def depth(calls: Variants, aln: Sorted, control: Annotated[Sorted, lg.Unrelated("samples")]) -> lg.Table:
    return lg.sh(r"samtools depth -b <(bcftools query -f '%CHROM\t%POS0\t%POS\n' {calls}) {aln} {control} > {out}")


DATA = lg.param("data")
hxb2 = lg.reference(f"{DATA}/hiv/reference/HXB2.fasta", organism="HIV-1")
human = lg.reference(f"{DATA}/formats/fasta/valid/mity/hg38.chrM.fa", organism="Homo sapiens")
cohort = lg.sample_sheet("samples.csv", organism="HIV-1")

aligned = cohort.map(dehost, human).map(align, hxb2)
called = aligned.map(call, hxb2)
patients = [reads.sample for reads in cohort if reads.meta["role"] == "patient"]
cleaned = {
    sample: subtract(subtract.named("water")(called[sample], called["water"]), called["5VM"]) for sample in patients
}
pipe = lg.Pipeline(
    [cleaned, called, [depth(calls, aligned[sample], aligned["water"]) for sample, calls in cleaned.items()]]
)
