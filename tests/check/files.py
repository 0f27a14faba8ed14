"""Small files of each kind, written in the working directory, and steps that only join their inputs."""

import random
from pathlib import Path
from typing import Annotated

import pysam
import pytest

import ligase as lg
from ligase.check.checker import Checker
from ligase.graph.graph import Graph

HG19 = {"chr1": 249250621, "chr17": 81195210, "chrM": 16571}
B37 = {"1": 249250621, "17": 81195210, "MT": 16569}
GRCH38 = {"chr1": 248956422, "chr17": 83257441, "chrM": 16569}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test has a project folder of its own."""
    monkeypatch.chdir(tmp_path)


def text(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)
    return name


def bases(length, seed=0):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def fasta(name="ref.fa", **contigs):
    """Each contig is its bases, or a length."""
    contigs = {key: bases(value) if isinstance(value, int) else value for key, value in contigs.items()}
    return text(name, "".join(f">{key}\n{value}\n" for key, value in contigs.items()))


def fastq(name, *reads):
    return text(name, "".join(f"@{read}\n{bases(8, name)}\n+\nIIIIIIII\n" for read in reads or ["a"]))


def bed(name, *rows):
    return text(name, "".join("\t".join(row.split()) + "\n" for row in rows))


def gff(name, *rows):
    lines = (f"{c}\t.\tgene\t{s}\t{e}\t.\t+\t.\t{a[0] if a else 'ID=g'}\n" for c, s, e, *a in map(str.split, rows))
    return text(name, "##gff-version 3\n" + "".join(lines))


def vcf(name, *records, contigs=None, samples=()):
    """A record is `contig position [ref [alt]]`."""
    lines = ["##fileformat=VCFv4.2", '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    lines += [f"##contig=<ID={key},length={value}>" for key, value in (contigs or {}).items()]
    lines.append("\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO", *(["FORMAT", *samples] * bool(samples))]))
    for record in records:
        contig, position, ref, alt = [*record.split(), *["N", "T"][len(record.split()) - 2 :]]
        calls = ["GT", *["0/1"] * len(samples)] * bool(samples)
        lines.append("\t".join([contig, position, ".", ref, alt, "50", ".", ".", *calls]))
    return text(name, "\n".join(lines) + "\n")


def bam(name, contigs, *places, sample=None, order="coordinate", md5=None, tags=()):
    """A place is `contig position`."""
    header = {"HD": {"VN": "1.6", **({"SO": order} if order else {})}}
    header["SQ"] = [{"SN": key, "LN": value, **({"M5": md5} if md5 else {})} for key, value in contigs.items()]
    if sample:
        header["RG"] = [{"ID": "1", "SM": sample}]
    with pysam.AlignmentFile(name, "wb", header=header) as out:
        for number, (contig, position) in enumerate(map(str.split, places)):
            line = "\t".join([f"r{number}\t0\t{contig}\t{position}\t60\t4M\t*\t0\t0\tACGT\tIIII", *tags])
            out.write(pysam.AlignedSegment.fromstring(line, out.header))
    return name


@lg.step
def join(a: lg.Dataset, b: lg.Dataset) -> lg.File:
    return lg.sh("cat {a} {b} > {out}")


@lg.step
def gather(items: list[lg.Dataset]) -> lg.File:
    return lg.sh("cat {items} > {out}")


@lg.step
def align(reads: lg.Reads, ref: lg.Reference) -> lg.Alignment:
    return lg.sh("minimap2 -a {ref} {reads} | samtools sort -o {out}")


@lg.step
def call(aln: Annotated[lg.Alignment, lg.Requires(sort_order="coordinate")], ref: lg.Reference) -> lg.Variants:
    return lg.sh("bcftools mpileup -f {ref} {aln} | bcftools call -mv -o {out}")


def taking(*markers):
    """A step of one input, which has these markers."""

    @lg.step
    def take(data: Annotated[(lg.Dataset, *markers)]) -> lg.File:
        return lg.sh("cat {data} > {out}")

    return take


def problems(*outputs):
    return Checker(Graph(outputs)).problems()


def refusal(*outputs):
    """The one problem that these outputs have."""
    (problem,) = problems(*outputs)
    return problem


def notes(*outputs):
    """The notes on outputs that have no problem."""
    checker = Checker(Graph(outputs))
    assert checker.problems() == []
    return [str(note) for _, note in checker.notes()]
