"""A small genome, and reads of samples whose variants are known."""

import gzip
import random
import subprocess

ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"
_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_dice = random.Random(1)
GENOME = {"one": "".join(_dice.choices("ACGT", k=2000)), "two": "".join(_dice.choices("ACGT", k=500))}


def other(base):
    return "ACGTA"["ACGT".index(base) + 1]


def changed(substituted=(), deleted=()):
    """The first contig with these 1-based positions substituted or deleted. The second is never sequenced."""
    bases = enumerate(GENOME["one"], 1)
    return "".join(other(base) if at in substituted else base for at, base in bases if at not in deleted)


def fastq(reads):
    return "".join(f"@{name}\n{bases}\n+\n{'I' * len(bases)}\n" for name, bases in reads)


def write_pairs(folder, stem, sequences, pairs=400, seed=0):
    dice = random.Random(f"{stem}{seed}")
    first, second = [], []
    for number in range(pairs):
        sequence, size = dice.choice(sequences), dice.randrange(200, 300)
        start = dice.randrange(len(sequence) - size + 1)
        ends = [sequence[start : start + 100], sequence[start + size - 100 : start + size].translate(_COMPLEMENT)[::-1]]
        dice.shuffle(ends)
        first.append((f"{stem}.{number}", ends[0]))
        second.append((f"{stem}.{number}", ends[1]))
    for mate, reads in enumerate((first, second), 1):
        (folder / f"{stem}_{mate}.fq.gz").write_bytes(gzip.compress(fastq(reads).encode(), 1))
    return folder / f"{stem}_1.fq.gz", folder / f"{stem}_2.fq.gz"


def write_genome(folder):
    (folder / "ref.fa").write_text("".join(f">{name}\n{bases}\n" for name, bases in GENOME.items()))
    return folder / "ref.fa"


def printed(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout.splitlines()


def genotypes(path):
    """By position: the alleles, then each sample's genotype."""
    rows = (line.split() for line in printed("bcftools", "query", "-f", "%POS %REF %ALT[ %GT]\n", path))
    return {int(position): rest for position, *rest in rows}


def records(path):
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return list(zip(lines[::4], lines[1::4], strict=True))


def sequences(path):
    entries = (entry.partition("\n") for entry in path.read_text().split(">")[1:])
    return {name: bases.replace("\n", "") for name, _, bases in entries}
