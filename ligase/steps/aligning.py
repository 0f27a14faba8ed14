"""Aligners. Each writes a BAM in coordinate order, with a read group made from the sample and its row of the sheet."""

from typing import Annotated

from ligase.errors import UsageError
from ligase.graph.markers import Cores, Gives
from ligase.graph.recipes import sh
from ligase.graph.steps import step
from ligase.kinds.datasets import Alignment, Directory, Reads, Reference

Aligned = Annotated[Alignment, Gives(sort_order="coordinate")]

_SORT = " | samtools sort -@ {threads} -o {out}"
_FOR_PAIRS = ("sr", "splice:sr")

# bwa never reads `ref`, and a masked genome or a consensus has another's names and lengths. So `ref` is packed as
# `bwa index` packs it, and compared base by base. In an .ann file, two lines a contig give its name and its length.
_INDEX_OF_REF = """bwt=({index}/*.bwt)
if [ "${{#bwt[@]}}" != 1 ] || [ ! -f "$bwt" ]; then
  echo 'The folder in index= must hold exactly one index made by bwa.' >&2; exit 1
fi
index=${{bwt%.bwt}}
bwa fa2pac -f {ref} packed
awk 'NR > 1 {{print $2}}' packed.ann > packed.contigs
if ! cmp -s packed.pac "$index.pac" || ! awk 'NR > 1 {{print $2}}' "$index.ann" | cmp -s - packed.contigs; then
  echo 'The index is not of ref: their contigs differ in name, order or bases. Give index=bwa_index(ref).' >&2; exit 1
fi
rm packed.*
"""


@step(tool=("minimap2", "samtools"))
def minimap2(
    reads: Reads, ref: Reference, preset: str | None = None, sample: str | None = None, threads: Cores = 4
) -> Aligned:
    """Pairs are aligned as short reads. Single reads may be of any technology, so they need a `preset`."""
    if preset is None and not reads.paired:
        raise UsageError(
            'single-end reads need a preset, since the wrong one aligns them badly and says nothing: preset="sr" for '
            'short reads, "map-ont" for Nanopore, "map-hifi" or "map-pb" for PacBio, "splice" for long cDNA.'
        )
    if reads.paired and preset not in (None, *_FOR_PAIRS):
        raise UsageError(f'preset={preset!r} would align the mates as unrelated reads. For pairs, give preset="sr".')
    # Past -I bases the index is made in parts, and then mapping qualities are wrong.
    return sh(
        f"minimap2 -t {{threads}} -ax {'{preset}' if preset else 'sr'} -I 1000G -R '{_read_group(reads, sample)}'"
        " {ref} {reads}" + _SORT
    )


@step(tool="bwa")
def bwa_index(ref: Reference) -> Directory:
    """The index that `bwa_mem` takes. It knows its genome, so it is refused beside another."""
    return sh("bwa index -p {out}/index {ref}")


@step(tool=("bwa", "samtools"))
def bwa_mem(reads: Reads, ref: Reference, index: Directory, sample: str | None = None, threads: Cores = 4) -> Aligned:
    """`index` is `bwa_index(ref)`, or a folder that holds one index of `ref` under any name. Any other fails."""
    # Without -K a batch grows with the threads, and insert sizes are estimated a batch at a time.
    return sh(
        _INDEX_OF_REF + f"bwa mem -t {{threads}} -K 100000000 -R '{_read_group(reads, sample)}'"
        ' "$index" {reads}' + _SORT
    )


def _read_group(reads: Reads, sample: str | None) -> str:
    """The `@RG` line, as a template. Its values are placeholders, so the shell never reads them."""
    if reads.sample is None and not sample:
        raise UsageError("these reads are not of one named sample, and the read group needs a name. Give sample=.")
    if reads.sample is not None and sample not in (None, reads.sample):
        raise UsageError(f"these reads are of {reads.sample!r}, not {sample!r}. Name a sample where it is loaded.")
    name = "{reads.sample}" if reads.sample else "{sample}"
    cells = {column: cell for column in ("lane", "library", "platform") if (cell := reads.meta.get(column))}
    for what, text in {"sample": reads.sample or sample or "", **cells}.items():
        # The aligners read a backslash as an escape, and bwa does so twice.
        if "\\" in text or not text.isprintable():
            raise UsageError(f"a read group cannot hold a backslash, tab or line break. Rename the {what} {text!r}.")
    tags = {
        "ID": name + (".{reads.meta.lane}" if "lane" in cells else ""),
        "SM": name,
        "LB": "{reads.meta.library}" if "library" in cells else name,
        "PL": "{reads.meta.platform}" if "platform" in cells else "",
    }
    return r"\t".join(["@RG", *(f"{tag}:{value}" for tag, value in tags.items() if value)])
