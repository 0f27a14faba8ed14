"""Seeded files for the hashing benchmarks, shaped like real ones, made on first use and kept.

They are written as text and packed by samtools, bcftools, bgzip and gzip at their default levels, so their blocks are
the ones that users have. They go in `$LIGASE_BENCH_DATA`, or `ligase-bench` in the temporary folder: about 25 GB.
"""

import functools
import itertools
import os
import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np

FOLDER = Path(os.environ.get("LIGASE_BENCH_DATA") or Path(tempfile.gettempdir(), "ligase-bench"))
BASES = np.frombuffer(b"ACGT", np.uint8)
CONTIGS, CONTIG_LENGTH, READ = 4, 10_000_000, 150
SAM_HEADER = (
    "@HD\tVN:1.6\tSO:coordinate\n"
    + "".join(f"@SQ\tSN:chr{n + 1}\tLN:{CONTIG_LENGTH}\n" for n in range(CONTIGS))
    + "@RG\tID:HV2.1\tSM:s1\tPL:ILLUMINA\n"
)


def made(name):
    """Turns a function that writes a path into one that gives the path, writing it if need be."""

    def decorate(write):
        @functools.wraps(write)
        def path(*args):
            target = FOLDER / name.format(*args)
            if not target.exists():
                FOLDER.mkdir(parents=True, exist_ok=True)
                write(partial := target.with_name(f"partial-{target.name}"), *args)
                partial.rename(target)
            return target

        return path

    return decorate


def pipe(command, path, texts):
    with open(path, "wb") as out, subprocess.Popen(command.split(), stdin=subprocess.PIPE, stdout=out) as process:
        for text in texts:
            process.stdin.write(text.encode())
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)


def shell(command, *paths):
    subprocess.run(["bash", "-o", "pipefail", "-c", command, "-", *paths], check=True)


def bases(rng, count):
    return BASES[rng.integers(4, size=count, dtype=np.uint8)].tobytes().decode()


@functools.cache
def contig(number):
    return bases(np.random.default_rng(number), CONTIG_LENGTH)


def qualities(rng, count, binned):
    """NovaSeq's four levels, or the forty of older instruments, which inflate more slowly."""
    if binned:
        levels = np.frombuffer(b"F" * 232 + b":" * 14 + b"," * 9 + b"#", np.uint8)
    else:
        levels = (74 - np.minimum(-np.log((np.arange(256) + 0.5) / 256) * 5, 39)).astype(np.uint8)
    return levels[rng.integers(256, size=count, dtype=np.uint8)].tobytes().decode()


def read_names(rng, count):
    places = rng.integers([1, 1101, 1000, 1000], [5, 2679, 32000, 37000], size=(count, 4)).tolist()
    return [f"A00296:39:HV2CLDSXX:{lane}:{tile}:{x}:{y}" for lane, tile, x, y in places]


def short_alignments(count, binned):
    """Sorted 150 bp pairs with bwa's tags; 8M of them cover the genome 30 times."""
    rng, dice, step = np.random.default_rng(1), random.Random(1), 50_000
    yield SAM_HEADER
    for number in range(CONTIGS):
        genome, starts = contig(number), np.sort(rng.integers(1000, CONTIG_LENGTH - 1000, count // CONTIGS))
        for at in range(0, len(starts), step):
            lines, quals = [], qualities(rng, step * READ, binned)
            for i, (start, name) in enumerate(
                zip(starts[at : at + step].tolist(), read_names(rng, step), strict=False)
            ):
                seq, cigar, md, edits, roll = genome[start : start + READ], "150M", "150", 0, dice.random()
                if roll < 0.3:
                    k = int(roll * 490)
                    md, edits = f"{k}{seq[k]}{READ - 1 - k}", 1
                    seq = seq[:k] + ("A" if seq[k] != "A" else "G") + seq[k + 1 :]
                elif roll < 0.35:
                    clip = int(roll * 1000) - 290
                    cigar, md = f"{READ - clip}M{clip}S", str(READ - clip)
                flag, insert = (99, 147, 83, 163)[dice.getrandbits(2)], 300 + dice.getrandbits(8)
                insert = -insert if flag & 16 else insert
                lines.append(
                    f"{name}\t{flag}\tchr{number + 1}\t{start + 1}\t60\t{cigar}\t=\t{start + insert}\t{insert}\t{seq}\t"
                    f"{quals[i * READ : (i + 1) * READ]}\tNM:i:{edits}\tMD:Z:{md}\tMC:Z:150M\tAS:i:{READ - 5 * edits}\t"
                    f"XS:i:{dice.getrandbits(5)}\tRG:Z:HV2.1\n"
                )
            yield "".join(lines)


@made("short-{}-{}.bam")
def short_bam(path, count, quality):
    pipe("samtools view -b -@2", path, short_alignments(count, quality == "binned"))


@made("spanning-{}.bam")
def spanning_bam(path, levels):
    """As htsjdk writes them: blocks filled to the brim, wherever that falls in a record."""
    shell('bgzip -dc < "$1" | bgzip -@2 > "$2"', short_bam(8_000_000, levels), path)


@made("repeated-{}.bam")
def repeated_bam(path, times):
    shell('samtools cat -o "$@"', path, *[short_bam(10_000_000, "binned")] * times)


def multiplied_bam(source):
    """Somebody's real reads, written again and again under new names until there are 8M. A block holds one copy's."""

    @made("multiplied-{}")
    def write(path, _name):
        header = subprocess.check_output(["samtools", "view", "-H", source], text=True)
        reads = subprocess.check_output(["samtools", "view", source], text=True).splitlines(keepends=True)
        copies = ("".join(f"{copy}:{read}" for read in reads) for copy in range(-(-8_000_000 // len(reads))))
        pipe("samtools view -b -@2", path, itertools.chain([header], copies))

    return write(Path(source).name)


@made("long-{}.bam")
def long_bam(path, levels):
    """Nanopore-like: 1 to 100 kb, with an indel every fifty bases or so."""

    def lines():
        rng = np.random.default_rng(2)
        yield SAM_HEADER
        for number in range(CONTIGS):
            for start in np.sort(rng.integers(CONTIG_LENGTH - 110_000, size=20_000)).tolist():
                runs = rng.geometric(0.02, int(np.clip(rng.lognormal(5.4, 0.8), 20, 1900))).tolist()
                length, cigar = sum(runs), "M1D".join(map(str, runs))
                seq, qual = contig(number)[start : start + length], qualities(rng, length, levels == "binned")
                yield (
                    f"{rng.bytes(16).hex()}\t0\tchr{number + 1}\t{start + 1}\t60\t{cigar}M\t*\t0\t0\t"
                    f"{seq}\t{qual}\tNM:i:{len(runs)}\tAS:i:{length}\ttp:A:P\tde:f:0.02\n"
                )

    pipe("samtools view -b -@2", path, lines())


@made("genome.fa")
def genome(path):
    path.write_text("".join(f">chr{n + 1}\n{contig(n)}\n" for n in range(CONTIGS)))


@made("short.sam")
def sam(path):
    shell('samtools view -h "$1" > "$2"', short_bam(8_000_000, "binned"), path)


@made("short.cram")
def cram(path):
    shell('samtools view -C -@2 -T "$1" "$2" > "$3"', genome(), short_bam(8_000_000, "binned"), path)


@made("reads_R{}.fastq.gz")
def fastq(path, mate):
    def texts():
        names, rng, step = np.random.default_rng(3), np.random.default_rng(mate), 50_000
        for _ in range(2_000_000 // step):
            seqs, quals = bases(rng, step * READ), qualities(rng, step * READ, True)
            yield "".join(
                f"@{name} {mate}:N:0:ATCACGTT\n{seqs[at : at + READ]}\n+\n{quals[at : at + READ]}\n"
                for name, at in zip(read_names(names, step), range(0, step * READ, READ), strict=True)
            )

    pipe("gzip -4", path, texts())  # bcl2fastq's level


def vcf_lines(sites, samples):
    dice = random.Random(4)
    infos = {"AC": "Integer", "AF": "Float", "AN": "Integer", "DP": "Integer", "FS": "Float", "MQ": "Float"}
    formats = {"GT": "1,Type=String", "AD": "R,Type=Integer", "DP": "1,Type=Integer", "PL": "G,Type=Integer"}
    yield "##fileformat=VCFv4.2\n##contig=<ID=chr1,length=248956422>\n"
    yield from (f'##INFO=<ID={key},Number=1,Type={type},Description="{key}">\n' for key, type in infos.items())
    yield from (f'##FORMAT=<ID={key},Number={shape},Description="{key}">\n' for key, shape in formats.items())
    yield "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t" + "\t".join(f"s{n}" for n in range(samples)) + "\n"
    calls = []
    for _ in range(50_000):
        ref, alt = dice.randrange(40), dice.randrange(30)
        likelihoods = f"{dice.randrange(900)},0,{dice.randrange(900)}"
        calls.append(f"{dice.choice(['0/0', '0/1', '1/1'])}:{ref},{alt}:{ref + alt}:{likelihoods}")
    for site in range(sites):
        ref, alt = dice.sample("ACGT", 2)
        count, columns = dice.randrange(1, 8), "\t".join(dice.choices(calls, k=samples))
        yield (
            f"chr1\t{site * 50 + dice.randrange(1, 50)}\t.\t{ref}\t{alt}\t{dice.random() * 3000:.2f}\tPASS\t"
            f"DP={dice.randrange(300)};MQ={dice.random() * 60:.2f};AC={count};AN=8;AF={count / 8};"
            f"FS={dice.random():.3f}\tGT:AD:DP:PL\t{columns}\n"
        )


@made("calls.vcf.gz")
def vcf(path):
    pipe("bgzip -@2", path, vcf_lines(4_000_000, 4))


@made("calls.bcf")
def bcf(path):
    shell('bcftools view -Ob --threads 2 "$1" > "$2"', vcf(), path)


@made("3gb.fa")
def large_fasta(path):
    """24 sequences of 125 Mb in 60 columns, half of them soft-masked in runs."""
    rng, rows = np.random.default_rng(5), 125_000_000 // 60
    with open(path, "wb") as out:
        for number in range(24):
            lines = BASES[rng.integers(4, size=(rows, 61), dtype=np.uint8)]
            lines[np.repeat(rng.random(rows // 5 + 1) < 0.5, 5)[:rows]] |= 0x20
            lines[:, 60] = ord("\n")
            out.write(b">chr%d\n%b" % (number + 1, lines.tobytes()))


def places(count):
    rng = np.random.default_rng(6)
    for _ in range(count // 100_000):
        yield from rng.integers([1, 1, 50], [23, 200_000_000, 1000], size=(100_000, 3)).tolist()


@made("peaks.bed")
def bed(path):
    with open(path, "w") as out:
        for n, (chrom, start, size) in enumerate(places(10_000_000)):
            out.write(f"chr{chrom}\t{start}\t{start + size}\tpeak_{n}\t{size}\t{'+-'[start % 2]}\n")


@made("genes.gtf")
def gtf(path):
    with open(path, "w") as out:
        for n, (chrom, start, size) in enumerate(places(3_000_000)):
            out.write(
                f"chr{chrom}\tHAVANA\texon\t{start}\t{start + size}\t.\t{'+-'[start % 2]}\t.\t"
                f'gene_id "ENSG{n // 50:011}.5"; transcript_id "ENST{n // 10:011}.2"; gene_type "protein_coding"; '
                f'gene_name "G{n // 50}"; transcript_type "protein_coding"; transcript_name "G{n // 50}-201"; '
                f'exon_number {n % 10 + 1}; exon_id "ENSE{n:011}.1"; level 2; tag "basic"; tag "Ensembl_canonical";\n'
            )


@made("{}.bgz")
def bgzipped(path, name):
    """Another of these files, which must have been made, as BGZF."""
    shell('gzip -dcf < "$1" | bgzip -@2 > "$2"', FOLDER / name, path)


@made("tiny.{}")
def tiny(path, format):
    if format == "bam":
        pipe("samtools view -b", path, short_alignments(8, False))
    elif format == "vcf":
        path.write_text("".join(vcf_lines(3, 2)))
    else:
        path.write_text("".join(f"chr1\t{n}00\t{n}50\tpeak_{n}\t0\t+\n" for n in range(1, 40)))
