"""Seeded paired reads from a random genome, with substitutions planted in each sample."""

import gzip
import random
from collections.abc import Iterator

TRUTH = "planted.tsv"
_LENGTH, _READ, _PAIRS, _ERROR_RATE = 6000, 100, 900, 0.003
_PLANTED = {"s1": 2, "s2": 4, "s3": 3}
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def files() -> dict[str, bytes]:
    dice = random.Random(1)
    genome = "".join(dice.choices("ACGT", k=_LENGTH))
    truth, sheet, reads = ["sample\tposition\tchange"], ["sample,fastq_1,fastq_2"], {}
    for sample, count in _PLANTED.items():
        bases = list(genome)
        for at in sorted(dice.sample(range(500, _LENGTH - 500, 20), count)):
            bases[at] = _another(genome[at], dice)
            truth.append(f"{sample}\t{at + 1}\t{genome[at]}>{bases[at]}")
        names = [f"reads/{sample}_R{mate}.fastq.gz" for mate in (1, 2)]
        sheet.append(",".join([sample, *names]))
        for name, records in zip(names, zip(*_pairs("".join(bases), dice), strict=True), strict=True):
            reads[name] = gzip.compress("".join(records).encode(), 4, mtime=0)
    fasta = [">virus simulated", *(genome[at : at + 60] for at in range(0, _LENGTH, 60))]
    texts = {TRUTH: truth, "samples.csv": sheet, "ref.fa": fasta}
    return {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in texts.items()} | reads


def _another(base: str, dice: random.Random) -> str:
    return dice.choice("ACGT".replace(base, ""))


def _pairs(genome: str, dice: random.Random) -> Iterator[list[str]]:
    for number in range(_PAIRS):
        size = dice.randrange(250, 400)
        start = dice.randrange(len(genome) - size)
        strands = [genome[start : start + size], genome[start : start + size].translate(_COMPLEMENT)[::-1]]
        dice.shuffle(strands)
        mates = ("".join(_another(b, dice) if dice.random() < _ERROR_RATE else b for b in s[:_READ]) for s in strands)
        yield [f"@read{number}\n{bases}\n+\n{'F' * _READ}\n" for bases in mates]
