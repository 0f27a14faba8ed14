"""Calling, filtering, merging and applying variants, with bcftools."""

from typing import Annotated

from ligase.dimensions.values import ZERO_BASED
from ligase.errors import UsageError
from ligase.graph.markers import Gives, Indexed, Requires
from ligase.graph.recipes import sh
from ligase.graph.steps import step
from ligase.kinds.datasets import Alignment, Intervals, Reference, Variants
from ligase.steps.arguments import at_least, not_empty, one_of

Called = Annotated[Variants, Gives(sort_order="coordinate")]
Genome = Annotated[Reference, Indexed]
Seekable = Annotated[Alignment, Indexed]
Regions = Annotated[Intervals | None, Requires(coordinates=ZERO_BASED)]

_HAPLOTYPES = ("I", "A", "R", "1", "2")

# bcftools tells a BED by its name alone, takes no track line, and fails on a file with no records.
_REGIONS = """{{ gzip -cdf {regions} | awk -v OFS='\\t' '!/^(#|track |browser )/ && NF {{print $1, $2, $3}}'
  printf '*\\t0\\t1\\n'; }} > regions.bed
"""
# -R seeks, but calls twice where regions overlap, keeps their file's order of contigs, and reads a block again for each
# region in it. So it gets spans that join near neighbours, in the header's order, and -T keeps to the regions in them.
_SPANS = """samtools view -H "$1" | awk -F '\\t' -v OFS='\\t' '
  !regions && $1 == "@SQ" {{for (n = 2; n <= NF; n++) if ($n ~ /^SN:/) rank[name = substr($n, 4)] = ++contigs}}
  regions && ($1 in rank) {{print rank[$1], $1, $2, $3; found = 1}}
  END {{if (!found) print 1, name, 0, 0}}' - regions=1 regions.bed | sort -k1,1n -k3,3n | awk -v OFS='\\t' '
  function emit() {{if (rank) printf "%s\\t%.0f\\t%.0f\\n", contig, start, end + 1}}
  $1 != rank || $3 > end + 16384 {{emit(); rank = $1; contig = $2; start = $3; end = $4}}
  $4 > end {{end = $4}}
  END {{emit()}}' > spans.bed
"""
# An alignment with no read group has its column named after its file.
_NAME_COLUMNS = """ | awk -F '\\t' -v OFS='\\t' '
  BEGIN {{while ((getline < "names") > 0) name[$1] = $2}}
  /^#CHROM/ {{for (n = 10; n <= NF; n++) if ($n in name) $n = name[$n]}} 1'"""
# First the contigs that the alignment lacks, of which `depth` says nothing. Then only the reads that mpileup would use
# are counted: where it had none, no record is no sign of the reference's base. -J counts a read that spans a deletion,
# which would otherwise be masked and not applied.
_SHALLOW = r"""samtools view -H {coverage} | awk -F '\t' -v OFS='\t' '
  !genome {{for (n = 2; n <= NF; n++) {{
    if ($1 == "@SQ" && $n ~ /^SN:/) aligned[substr($n, 4)]
    if ($1 == "@RG" && $n ~ /^SM:/ && !seen[$n]++) samples++}}}}
  genome && !($1 in aligned) {{print $1, 0, $2}}
  END {{if (samples > 1) {{print "`coverage` holds several samples. Give that of one." > "/dev/stderr"; exit 1}}}}
' - genome=1 {ref}.fai >> unknown.bed
samtools view -u -q {min_mapping_quality} -e '!flag.paired || flag.proper_pair' {coverage} |
  samtools depth -aa -J -q {min_base_quality} - | awk -v OFS='\t' '
  function emit() {{if (last) print contig, start, last}}
  $3 < {min_depth} {{if ($1 != contig || $2 != last + 1) {{emit(); contig = $1 ""; start = $2 - 1}} last = $2}}
  END {{emit()}}' >> unknown.bed
"""


@step(tool=("bcftools", "samtools"))
def bcftools_call(
    aln: Seekable,
    ref: Genome,
    regions: Regions = None,
    ploidy: int = 2,
    min_mapping_quality: int = 0,
    min_base_quality: int = 13,
    max_depth: int = 10_000,
) -> Called:
    """The sites where an alignment differs from `ref`, left-aligned, with genotypes and allele depths."""
    at_least(0, min_mapping_quality=min_mapping_quality, min_base_quality=min_base_quality)
    return sh(_calling("aln", [aln], regions, ploidy, max_depth))


@step(tool=("bcftools", "samtools"))
def bcftools_call_jointly(
    alns: list[Seekable],
    ref: Genome,
    regions: Regions = None,
    ploidy: int = 2,
    min_mapping_quality: int = 0,
    min_base_quality: int = 13,
    max_depth: int = 10_000,
) -> Called:
    """The same for several samples at once, so that each has a genotype wherever any of them differs."""
    not_empty("alns", alns)
    at_least(0, min_mapping_quality=min_mapping_quality, min_base_quality=min_base_quality)
    return sh(_calling("alns", alns, regions, ploidy, max_depth))


def _calling(name: str, alns: list[Alignment], regions: Intervals | None, ploidy: int, max_depth: int) -> str:
    one_of("ploidy", ploidy, (1, 2))
    at_least(1, max_depth=max_depth)
    named = all(each.sample and each.sample.isprintable() for each in alns)
    names = f"paste <(printf '%s\\n' {{{name}}}) <(printf '%s\\n' {{{name}.sample}}) > names\n"
    # Past a depth of -L, which is 250 unless it is given, no indel is called and nothing says so.
    return (
        (f"set -- {{{name}}}\n{_REGIONS}{_SPANS}" if regions else "")
        + (names if named else "")
        + "bcftools mpileup -Ou -a FORMAT/AD,FORMAT/DP -q {min_mapping_quality} -Q {min_base_quality} -d {max_depth}"
        + f" -L 1000000000{' -R spans.bed -T regions.bed' if regions else ''} -f {{ref}} {{{name}}}"
        + " | bcftools call -mv --ploidy {ploidy}"
        + (_NAME_COLUMNS if named else "")
        + " | bcftools norm -f {ref} -Oz -o {out}"
    )


@step(tool="bcftools")
def bcftools_filter(
    calls: Variants, min_qual: float = 20, exclude: str | None = None, mark: str | None = None
) -> Variants:
    """Drop the records below `min_qual`, and those that the expression `exclude` is true of.

    With `mark`, they are kept and that name is added to their FILTER. A record with no QUAL is not below any.
    """
    # A VCF's digest holds QUAL to one decimal place, so a finer threshold could tell apart two files with one key.
    if type(min_qual) not in (int, float) or not min_qual >= 0 or round(min_qual, 1) != min_qual:
        raise UsageError(f"min_qual= takes a number of at least 0 with at most one decimal place, not {min_qual!r}.")
    if mark is not None and not (isinstance(mark, str) and mark.isidentifier() and mark != "PASS"):
        raise UsageError(f'mark= takes a name for the FILTER column, such as "LowQual", not {mark!r}.')
    failing = "'QUAL<{min_qual} || ({exclude})'" if exclude else "'QUAL<{min_qual}'"
    # `filter` without -s would also overwrite the FILTER of what it keeps.
    command = "filter -m + -s {mark}" if mark else "view"
    return sh(f"bcftools {command} -e {failing} -Oz -o {{out}} {{calls}}")


@step(tool="bcftools")
def bcftools_merge(calls: list[Annotated[Variants, Indexed]]) -> Called:
    """One file with a column for each sample. Where a sample's file has no record, its genotype is missing."""
    not_empty("calls", calls)
    return sh("bcftools merge -l {calls.list} -Oz -o {out}" if len(calls) > 1 else "bcftools view -Oz -o {out} {calls}")


@step(tool="bcftools")
def bcftools_concat(calls: list[Annotated[Variants, Indexed]]) -> Called:
    """The calls that were made in several regions of the same samples, as one file. A record in two is kept once."""
    not_empty("calls", calls)
    return sh("bcftools concat -a -d exact -f {calls.list} -Oz -o {out}")


@step(tool=("bcftools", "samtools"))
def bcftools_consensus(
    calls: Annotated[Variants, Requires(sort_order="coordinate")],
    ref: Genome,
    coverage: Annotated[Alignment | None, Requires(sort_order="coordinate")],
    min_depth: int = 10,
    haplotype: str = "I",
    sample: str | None = None,
    min_mapping_quality: int = 0,
    min_base_quality: int = 13,
) -> Reference:
    """One sample's sequence: `ref` with its genotypes applied, and N where they are not known.

    That is where `coverage` has fewer than `min_depth` reads that a caller would use, a genotype is missing, or a
    record fails its FILTER. `coverage` has no default, since without it a stretch that was never sequenced comes out as
    the reference's.
    """
    one_of("haplotype", haplotype, _HAPLOTYPES)
    at_least(0, min_depth=min_depth, min_mapping_quality=min_mapping_quality, min_base_quality=min_base_quality)
    covered = coverage.sample if coverage else None
    if sample and covered and sample != covered:
        raise UsageError(f"`coverage` is the alignment of {covered!r}, not {sample!r}.")
    if sample or (covered and not calls.sample):
        chosen = "printf '%s\\n' " + ("{sample}" if sample else "{coverage.sample}")
    else:
        chosen = "bcftools query -l {calls}"
    # The column is renamed because `consensus -s` reads a name as a list, and without -s it ignores genotypes.
    return sh(
        f"{chosen} > name\n"
        """if [ "$(grep -c . name || true)" != 1 ]; then
  echo 'A consensus is of the genotypes of one sample. Choose one with sample=.' >&2; exit 1
fi
bcftools view -S name {calls} | awk -F '\\t' -v OFS='\\t' '/^#CHROM/ {{$10 = "chosen"}} 1' |
  bcftools view -Ob -o one.bcf
bcftools index one.bcf
printf '*\\t0\\t1\\n' > unknown.bed
bcftools query -i 'FILTER!="PASS" && FILTER!="." && GT!="ref"' -f '%CHROM\\t%POS0\\t%END\\n' one.bcf >> unknown.bed
"""
        + (_SHALLOW if coverage else "")
        + "bcftools consensus -s chosen -H {haplotype} -M N -m unknown.bed -f {ref} -o {out} one.bcf"
    )
