"""Seeded paired reads of HIV-1's pol gene, from mixtures of viruses with planted mutations."""

import gzip
import random
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ligase.hivdb.genes import CODE, GENES, hxb2

TRUTH = "planted.tsv"
POL_ONLY = "pol_only.fa"
POL = range(2084, 5250)
_READ, _ERRORS_PER_READ = 150, 0.3
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Sample(NamedTuple):
    about: str
    viruses: Mapping[str, float]
    """Each virus's mutations, and its share."""
    amplified: range = POL
    depth: float = 400


SAMPLES = {
    "s1": Sample("RT K103N, and M184V in 30% of the virus", {"RT:K103N": 0.7, "RT:K103N RT:M184V": 0.3}),
    "s2": Sample(
        "an insertion at RT 69 with T215Y, and IN N155H in 8%, which is below the threshold",
        {"RT:T69S_SS RT:T215Y": 0.92, "RT:T69S_SS RT:T215Y IN:N155H": 0.08},
    ),
    "s3": Sample("no mutation, but nothing past RT 300 was amplified", {"": 1}, range(POL.start, 3450)),
    "water": Sample("a control with no virus, but for a few stray reads", {"": 1}, depth=2),
}


def files() -> dict[str, bytes]:
    sheet = ["sample,fastq_1,fastq_2"]
    reads: dict[str, bytes] = {}
    for seed, (name, sample) in enumerate(SAMPLES.items()):
        paths = [f"reads/{name}_R{mate}.fastq.gz" for mate in (1, 2)]
        sheet.append(",".join([name, *paths]))
        reads |= {path: gzip.compress(text, 1, mtime=0) for path, text in zip(paths, fastq(sample, seed), strict=True)}
    texts = {
        TRUTH: ["sample\tplanted", *(f"{name}\t{sample.about}" for name, sample in SAMPLES.items())],
        "samples.csv": sheet,
        POL_ONLY: [">pol", hxb2()[POL.start : POL.stop]],
    }
    return {name: "".join(f"{line}\n" for line in lines).encode() for name, lines in texts.items()} | reads


def virus(mutations: Iterable[str]) -> list[str]:
    """HXB2, an item a base, less its own D232N and with changes such as `RT:M184V`, `RT:T69S_SS` or `RT:D67-`.

    A change in lower case, such as `RT:K103aat`, gives the bases themselves.
    """
    bases = list(hxb2())
    for gene, position, change in re.findall(r"(\w+):\D?(\d+)(\S+)", " ".join(["IN:N232D", *mutations])):
        at = GENES[gene].base_of(int(position))
        old = "".join(bases[at : at + 3])
        new = change.upper() if change.islower() else "".join(_spelt(each, old) for each in change if each.isalpha())
        bases[at : at + 3] = new, "", ""
    return bases


def _spelt(amino_acid: str, near: str) -> str:
    triplets = (triplet for triplet, coded in CODE.items() if coded == amino_acid)
    return max(triplets, key=lambda triplet: sum(map(str.__eq__, triplet, near)))


def fastq(sample: Sample, seed: int) -> tuple[bytes, bytes]:
    dice = random.Random(seed)
    genomes = ["".join(virus(each.split())[sample.amplified.start : sample.amplified.stop]) for each in sample.viruses]
    pairs = round(sample.depth * len(sample.amplified) / (2 * _READ))
    drawn = dice.choices(genomes, list(sample.viruses.values()), k=pairs)
    first, second = zip(*(_pair(number, genome, dice) for number, genome in enumerate(drawn)), strict=True)
    return "".join(first).encode(), "".join(second).encode()


def _pair(number: int, genome: str, dice: random.Random) -> Iterator[str]:
    size = dice.randrange(250, 400)
    # Some fragments stop at a primer, as an amplicon's do, so that its ends are covered.
    start = min(max(dice.randrange(-_READ, len(genome) - size + _READ), 0), len(genome) - size)
    strands = [genome[start : start + size], genome[start : start + size].translate(_COMPLEMENT)[::-1]]
    dice.shuffle(strands)
    for strand in strands:
        bases = list(strand[:_READ])
        if dice.random() < _ERRORS_PER_READ:
            bases[dice.randrange(_READ)] = dice.choice("ACGT")
        yield f"@read{number}\n{''.join(bases)}\n+\n{'F' * _READ}\n"
