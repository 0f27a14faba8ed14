"""Steps from reads to reads. Each takes a pair or a single file, and gives the same."""

from typing import NamedTuple

from ligase.errors import UsageError
from ligase.graph.recipes import sh
from ligase.graph.steps import step
from ligase.kinds.datasets import Json, Reads
from ligase.steps.arguments import at_least

# seqtk prints a read of no bases, which trimmers leave, as a FASTA record.
_AS_FASTQ = """awk '/^>/ {{getline rest; print "@" substr($0, 2) "\\n\\n+\\n"; next}} \
{{print; for (n = 0; n < 3; n++) {{getline; print}}}}'"""


class Trimmed(NamedTuple):
    """What `fastp` gives: the reads that it kept, and its report on them."""

    reads: Reads
    report: Json


@step(tool="fastp")
def fastp(
    reads: Reads,
    min_length: int = 15,
    min_quality: int = 15,
    adapter: str | None = None,
    adapter_r2: str | None = None,
    threads: int = 2,
) -> Trimmed:
    """Cut adapters, and drop reads that are short or mostly below `min_quality`. A pair is kept or dropped whole.

    `threads` is in the key, since the report depends on it. The reads do not, so a change goes no further.
    """
    at_least(0, min_length=min_length, min_quality=min_quality)
    at_least(1, threads=threads)
    for name, bases in (("adapter", adapter), ("adapter_r2", adapter_r2)):
        if bases is not None and not (isinstance(bases, str) and len(bases) > 3 and set(bases) <= set("ACGT")):
            raise UsageError(f"{name}= takes four or more of A, C, G and T, not {bases!r}.")
    if reads.paired:
        files = "-i {reads.r1} -I {reads.r2} -o {out.reads.r1} -O {out.reads.r2}"
    else:
        files = "-i {reads} -o {out.reads}"
    adapters = " -a {adapter}" if adapter else ""
    adapters += " --adapter_sequence_r2 {adapter_r2}" if adapter_r2 and reads.paired else ""
    # The estimate of duplication takes a gigabyte, and the HTML report holds the time.
    return sh(
        f"fastp -w {{threads}} {files} -l {{min_length}} -q {{min_quality}}{adapters}"
        " --dont_eval_duplication -j {out.report} -h /dev/null",
        suffix={"reads": ".fastq.gz"},
    )


@step(tool="seqtk", stochastic=True, seed="seed")
def seqtk_sample(reads: Reads, *, count: int | None = None, fraction: float | None = None, seed: int = 11) -> Reads:
    """`count` of the reads or pairs, or about `fraction` of them, in their order. Mates stay together."""
    at_least(0, seed=seed)
    if (count is None) == (fraction is None):
        raise UsageError("give either count= or fraction=.")
    if fraction is None:
        at_least(1, count=count)
        draw = "sample -2 -s {seed} FILE {count}"
    elif type(fraction) not in (int, float) or not 0 < fraction <= 1:
        raise UsageError(f"fraction= is above 0 and at most 1, not {fraction!r}. For a number of reads, give count=.")
    else:
        draw = "sample -s {seed} FILE {fraction}" if fraction < 1 else "seq FILE"  # to `sample`, 1 is one read
    commands = (
        f"seqtk {draw.replace('FILE', f'{{reads{mate}}}')} | {_AS_FASTQ} | gzip -1n > {{out{mate}}}"
        for mate in ((".r1", ".r2") if reads.paired else ("",))
    )
    return sh("\n".join(commands), suffix=".fastq.gz")
