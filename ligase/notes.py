"""Notes: what the engine noticed and the user should know. A note is no error, and enters no digest.

A note is stored as its code and a value, and worded here, so that every surface says it in the same words.
"""

from typing import NamedTuple

WORDING = {
    "bytes-fallback": "hashed as its bytes, so any change to it counts as a new result: {value}",
    "no-eof-block": "the {value} file lacks its end-of-file block, so it may have been cut short",
    "empty-input": "{value} is empty, and is taken as a file with no records",
    "table-starts-below": "{value}: what is above that is taken for a title",
    "file-of-two-samples": "{value}",
    "volatile-field": "the top-level field `{value}` is taken for a server's bookkeeping, and left out",
    "secret-in-reply": "the reply repeats the secret `{value}`, and has {{{value}}} in its place",
    "error-in-reply": "the reply has `{value}` beside its data, which may be partial. --remote=refresh asks again",
    "remote-bytes-moved": "{value} has other bytes than when it was last fetched, and the same meaning",
    "unpaired-left-out": "{value} also has reads without a mate, in a file of their own, which is left out",
    "contigs-not-in-reference": "{value}. Most tools pass over the records that lie there, and some stop at them",
    "some-alleles-differ": "{value}. So few suggest stray records, not another build",
    "contigs-kept": "these contigs have no other name to take, and keep their own: {value}",
    "contigs-dropped": "these contigs have no counterpart with the same sequence, and were left out: {value}",
    "not-lifted": "{value}",
    "tool-missing": "{value} is not installed here, so a run would refuse to start. Install it, or give an env=",
    "spreadsheet-damage": (
        "{value}: a spreadsheet has turned identifiers into dates or rounded numbers, which cannot be turned back. "
        "Re-export the list from its source, with that column typed as text"
    ),
    "rows-without-identifier": "{value} with no identifier, which will match nothing",
    "identifiers-repeated": "{value}, so a count of its rows is not a count of what it names",
    "namespace-doubted": "{value}. The declaration stands",
    "identifiers-unmapped": "the mapping has no target for these identifiers, which were left out: {value}",
    "identifiers-ambiguous": "these identifiers are ambiguous, with several targets each, and were left out: {value}",
    "identifiers-colliding": "these identifiers collide on a target, which was left out for each of them: {value}",
    "identifiers-fanned-out": "as was asked, these identifiers fanned out into a row for each target: {value}",
    "rows-crossed": "{value}",
    "keys-all-neutral": (
        "every key of {value} is neutral, so it has probably been charge-neutralised as well as salt-stripped. "
        "If so, declare both, or it will be joined with compounds that kept their charges"
    ),
    "keys-short-of-protons": (
        "{value}, which are short of protons. A compound of a metal is so when neutral. Any other has not been "
        "neutralised, and will not match its neutral form"
    ),
    "not-a-molecule": "{value}. It counts as a compound, and will match none",
    "molecules-dropped": "these molecules could not be standardised, and were left out: {value}",
    "molecules-united": "each of these now names structures that were written differently; all rows are kept: {value}",
    "molecules-kept-whole": "these have no parent to strip to, being complexes of a metal or only salts: {value}",
    "molecules-still-charged": "these keep a charge that no proton removes: {value}",
    "molecules-geometry-unnamed": (
        "an InChIKey does not hold the arrangement round a metal, so cis and trans forms of these share one: {value}"
    ),
    "molecules-too-many-tautomers": (
        "RDKit stopped before it had tried every tautomer of these, so another drawing may get another name: {value}"
    ),
    "no-stereo-discarded": "stereo-discarded was asked for, and none of the {value} molecules had any stereochemistry",
    "hiv-no-alignment": (
        "with no alignment, a codon that the VCF does not mention may not have been sequenced, so it counts as unread "
        "and no drug that rests on it is called susceptible. Pass the alignment as coverage="
    ),
    "hiv-not-assessed": "no drug is assessed for a gene with too few scored codons read {value}",
    "hiv-low-depth": "{value}. The report gives the range of scores that they allow",
    "hiv-unphased": (
        "too few reads carry {value} whole, so they were read base by base, which can name a mutation that no read has"
    ),
    "hiv-disputed": (
        "the alignment and the variants disagree on {value}, which widens the range of scores and is not scored. "
        "Pass allele depths from this alignment, filtered well below `mixture`, rather than a consensus caller's calls"
    ),
    "sample-is-absolute-path": (
        "the sample name {value!r} is an absolute path, so this result's digest holds on this machine alone. "
        "Give the alignment a read group with an SM tag"
    ),
    "sample-is-relative-path": (
        "the sample name {value!r} is a path, so this result's digest depends on where that file was. "
        "Give the alignment a read group with an SM tag"
    ),
    "sample-is-file-name": (
        "the sample name {value!r} is a file's name, so this result's digest depends on what that file was called. "
        "Give the alignment a read group with an SM tag"
    ),
}

# Narrow on purpose: `K03455.1` has a dot, and is no file.
_FILE_SUFFIXES = (
    *(".bam", ".sam", ".cram", ".vcf", ".bcf", ".bed", ".gff", ".gff3", ".gtf"),
    *(".fa", ".fasta", ".fna", ".fq", ".fastq", ".gz", ".bgz"),
)


class Note(NamedTuple):
    """A remark on a file or a step that does not stop the run. `str` words it from its `code` and `value`."""

    code: str
    value: str

    def __str__(self) -> str:
        return WORDING[self.code].format(value=self.value)


def about_sample(name: str) -> Note | None:
    """The note for a sample name that is really a file's, as tools write when a BAM has no `@RG SM`."""
    if name.startswith("/"):
        return Note("sample-is-absolute-path", name)
    if "/" in name or "\\" in name:
        return Note("sample-is-relative-path", name)
    if name.lower().endswith(_FILE_SUFFIXES):
        return Note("sample-is-file-name", name)
    return None
