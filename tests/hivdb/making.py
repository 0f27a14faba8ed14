"""Small hand-made alignments and variants, and reports read back as dicts."""

import csv
from pathlib import Path

import ligase as lg
from ligase.hivdb.genes import GENES, hxb2

CONTIG = "K03455.1"
RT = GENES["RT"]
EXAMPLE = Path(__file__).parents[2] / "examples/hiv"


def rows(path, key="drug"):
    with open(path, newline="") as file:
        everything = list(csv.DictReader(file, delimiter="\t"))
    return {row[key]: row for row in everything} if key else everything


def record(start, bases, cigar=None, flag=0, qualities=None):
    cigar, qualities = cigar or f"{len(bases)}M", qualities or "I" * len(bases)
    return f"r\t{flag}\t{CONTIG}\t{start + 1}\t60\t{cigar}\t*\t0\t0\t{bases}\t{qualities}\n"


def whole_rt(count, flag=0, **codons):
    """Reads of RT 1-350, with the bases given for some codons, as in `at103="AAC"`."""
    bases = [hxb2()[at : at + 3] for at in range(RT.start, RT.base_of(351), 3)]
    for name, triplet in codons.items():
        bases[int(name[2:]) - 1] = triplet
    return record(RT.start, "".join(bases), flag=flag) * count


def sam(path, records, header=""):
    path.write_text(f"@SQ\tSN:{CONTIG}\tLN:9719\n{header}{records}")
    return path


def bam(path, records, header=""):
    import pysam

    with (
        pysam.AlignmentFile(sam(path.with_suffix(".sam"), records, header)) as source,
        pysam.AlignmentFile(path, "wb", template=source) as target,
    ):
        for each in source:
            target.write(each)
    return path


def site(position, offset, alt, evidence=".\tAD\t50,50", length=1, filter="PASS"):
    """A VCF record at a base of an RT codon. `evidence` is its columns from INFO on."""
    at = RT.base_of(position) + offset
    return f"{CONTIG}\t{at + 1}\t.\t{hxb2()[at : at + length]}\t{alt}\t.\t{filter}\t{evidence}\n"


def vcf(path, records="", samples="\tFORMAT\ts"):
    fields = [("FORMAT", "AD", "R", "Integer"), ("FORMAT", "GT", 1, "String"), ("INFO", "DP4", 4, "Integer")]
    fields += [("INFO", "AF", "A", "Float"), ("INFO", "DP", 1, "Integer")]
    fields += [("FORMAT", "RO", 1, "Integer"), ("FORMAT", "AO", "A", "Integer")]
    fields += [("INFO", "I16", 16, "Float"), ("INFO", "QS", "R", "Float")]
    header = "".join('##{}=<ID={},Number={},Type={},Description="">\n'.format(*each) for each in fields)
    path.write_text(
        f'##fileformat=VCFv4.2\n##contig=<ID={CONTIG},length=9719>\n##FILTER=<ID=bias,Description="">\n{header}'
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO{samples}\n{records}"
    )
    return path


def interpret(variants, alignment, reference=lg.hivdb.HXB2, **options):
    """The report's rows and the notes, from the recipe alone."""
    inputs = [lg.Variants(paths=(variants,)), lg.Reference(paths=(reference,))]
    out = variants.with_name("report.tsv")
    notes = lg.hivdb.interpret(*inputs, alignment and lg.Alignment(paths=(alignment,)), **options).function(out)
    return rows(out), {note.code: str(note) for note in notes}
