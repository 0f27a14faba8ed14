"""Steps from alignments to an alignment, with samtools. Each writes a BAM in coordinate order."""

from typing import Annotated

from ligase.graph.markers import Cores, Requires
from ligase.graph.recipes import sh
from ligase.graph.steps import step
from ligase.kinds.datasets import Alignment
from ligase.steps.aligning import Aligned
from ligase.steps.arguments import not_empty, one_of

Sorted = Annotated[Alignment, Requires(sort_order="coordinate")]

_ONE_LIBRARY = r"""samtools view -H {aln} | awk -F '\t' '
  $1 == "@RG" {{sm = lb = ""; for (n = 2; n <= NF; n++) {{if ($n ~ /^SM:/) sm = $n; if ($n ~ /^LB:/) lb = $n}}
               if (!seen[sm, lb]++) found++}}
  END {{if (found > 1) {{print "It holds several samples or libraries. Mark each, then merge."; exit 1}}}}' >&2
"""
_EACH_HAS_A_SAMPLE = r"""for aln in {alns}; do
  samtools view -H "$aln" | awk -F '\t' -v aln="$aln" '$1 == "@RG" && /\tSM:/ {{named = 1}} END {{if (!named) {{
    print aln " has no read group, so it would be pooled with other samples. Add one with samtools addreplacerg,"
    print "or if these are all of one sample, load each with its name in samples=."; exit 1}}}}' >&2
done
"""


@step(tool="samtools")
def samtools_sort(aln: Alignment, threads: Cores = 4) -> Aligned:
    """Put an alignment in coordinate order."""
    return sh("samtools sort -@ {threads} -o {out} {aln}")


@step(tool="samtools")
def samtools_merge(alns: list[Sorted], threads: Cores = 4) -> Aligned:
    """Merge lanes or samples. Read groups that share an ID stay apart, so no read changes its sample."""
    not_empty("alns", alns)
    several = len({each.sample for each in alns}) > 1
    # The suffix that keeps them apart is random, and is seeded by the clock unless -s is given.
    return sh(_EACH_HAS_A_SAMPLE * several + "samtools merge -@ {threads} -p -s 1 -b {alns.list} -o {out}")


@step(tool="samtools")
def samtools_markdup(aln: Alignment, remove: bool = False, threads: Cores = 4) -> Aligned:
    """Flag duplicates, or `remove` them, in an alignment of one library in any order. Earlier flags are cleared."""
    one_of("remove", remove, (True, False))
    # samtools would take reads of two libraries that lie at one place for copies of each other.
    return sh(
        _ONE_LIBRARY + "samtools collate -@ {threads} -Ou {aln} collating | samtools fixmate -mu - -"
        " | samtools sort -@ {threads} -u"
        f" | samtools markdup -@ {{threads}} -cS{'r' if remove else ''} - {{out}}"
    )
