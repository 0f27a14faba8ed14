"""Feeds the parsers truncated and corrupted files. `make asan` runs it on kernels built with AddressSanitizer.

python -m tests.formats.fuzz [ROUNDS [SEED]]

Each input must either hash or fall back: any exception, crash or sanitizer report is a failure. The kernels are also
called on buffers of exactly the input's size, since a pass's own buffers have slack that would hide an overrun.
"""

import ctypes
import random
import struct
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import ligase as lg
from ligase._fast import blocks, codons, digests
from ligase._fast.records import Batch, Survey, choose_lanes, match_mates
from ligase.formats import scan
from tests.formats import encoded, making
from tests.formats.making import Read

TAGS = (
    b"ZZZsome text\0",
    b"NMi" + struct.pack("<i", 3),
    b"XBBS\2\0\0\0\1\0\2\0",
    b"XAAx",
    b"XFf\0\0\0\0",
    b"ASc\xff",
    b"XHH1A\0",
)
READS = [Read(b"r%02d" % n, tags=TAGS[n:] + TAGS[:n]) for n in range(4)] + making.many_reads(1, length=701)
READS += [Read(tags=tuple(b"%c%cC\1" % (90 - n // 9, 48 + n % 9) for n in range(70))), Read(tags=TAGS[:1])]
READS += READS[:4]  # tags of a shape that has been met take another path
VARIANTS = [
    [
        b"chr1",
        b"12",
        b"rs1",
        b"A",
        b"C,G",
        quality,
        b"q10;low",
        b"DP=4;A_LONG_KEY_2=1;A_LONG_KEY_1;AF=0.5",
        b"GT",
        b"0/1",
    ]
    for quality in (b"30.25", b"1e-30", b"9e14", b".")
] + [[b"2", b"1", b".", b"A", b"C", b"1", b".", b"B;A"]]
FASTQ = [
    (b"r1/1", b" comment", b"ACGTACGT", b"@III+III"),
    (b"r2/1", b"", b"", b""),
    (b"r3", b"", b"AC" * 300, b"I" * 600),
]
SEEDS = {
    "bam": (
        "Alignment",
        making.bam([], b"@HD\tSO:queryname\n@RG\tID:a\tSM:s\n"),
        b"".join(read.packed() for read in READS),
    ),
    "vcf": (
        "Variants",
        making.vcf([], [b'##INFO=<ID=DP,Description="a">', b"##contig=<ID=chr1,length=9>"]),
        making.tabbed(VARIANTS),
    ),
    "fastq": ("Reads", b"", making.fastq(FASTQ[:2], 4, b"\r\n") + making.fastq(FASTQ)),
    "fasta": (
        "Reference",
        b"",
        making.fasta([(b"a", b" first", b"ACgt" * 30), (b"b", b"", b""), (b"c", b"", b"N" * 33)], 50),
    ),
    "bed": ("Intervals", b"", b"track x\n# note\nchr1\t1\t20\tname\r\n\nchr2 5 6\nchr1\t3\t4\t" + b"x" * 90 + b"\n"),
    "gff": ("Intervals", b"", b"##gff-version 3\nc\ts\tgene\t1\t9\t.\t+\t.\tID=a\n###\n##FASTA\n>c\nACGT\n"),
}
STRUCTURE = b"\0\1\t\n\r ;=@+>#.e-9BZi\x7f\x80\xff"


def exact(data):
    """A buffer with nothing after it, not even the NUL that follows a bytearray's last byte."""
    return memoryview((ctypes.c_uint8 * len(data)).from_buffer_copy(data)).cast("B") if data else bytearray()


def corrupted(data, dice):
    data = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        at, size = dice.randrange(len(data) + 1), dice.choice([1, 1, 1, 4, 30])
        choices = [dice.randbytes(size), bytes(dice.choices(STRUCTURE, k=size)), b"", data[at : at + size] * 3]
        data[at : at + size] = dice.choice(choices)
    return bytes(data)


def mutations(data, rounds, dice):
    yield from (data[:size] for size in range(len(data) + 1))
    yield from (corrupted(data, dice) for _ in range(rounds))


def fill_and_survey(batch, records, bam):
    batch.survey = Survey(bam, by_name=True)
    batch.fill(exact(records))
    Survey(bam, by_name=True).add(batch, 0)


def through_kernels(format, records):
    batch = Batch(format, surveying=True, references=2)
    assert 0 <= batch.cut(exact(records)) <= len(records)
    fill_and_survey(batch, records, format == "bam")
    for spanning in (False, True) if format == "bam" else ():
        with suppress(ValueError):
            codons.Counter(0, 3, 40, 0, spanning).add(exact(records))
    match_mates(exact(records), exact(records[::-1]))
    match_mates(exact(batch.remarks), exact(batch.remarks[:-1]))
    digests.sort(exact(batch.digests), ordered := exact(batch.digests))
    digests.subtract(exact(ordered), exact(ordered[32:]))
    assert len(digests.find(exact(batch.digests), exact(ordered))) == len(ordered) // 32


def through_decoders(rounds, dice):
    """Only the kernels: a whole pass over a SAM or a BCF starts a process. Returns how many inputs were tried."""
    longest = b"r\t0\tc\t1\t0\t%b\t*\t0\t0\t*\t*\tXB:B:I%b\n" % (b"1M" * 99, b",1" * 99)
    widest = encoded.bcf_record(info=[(7, encoded.vector(1, [-120] * 400))], filters=[7] * 14)
    draws = {"sam": (encoded.sam_line, longest), "bcf": (encoded.random_bcf_record, widest)}
    tried = 0
    for format, (draw, swelling) in draws.items():
        for records in [swelling, *(draw(dice, oddness=0.01) + draw(dice) for _ in range(10 + rounds // 100))]:
            for data in mutations(records, 300, dice):
                batch = encoded.batch(format, leading_phase=tried % 2)  # afresh, so that its buffers have no slack
                assert 0 <= batch.cut(exact(data)) <= len(data)
                fill_and_survey(batch, data, format == "sam")
                tried += 1
    return tried


def through_blocks(packed):
    blocks.measure(exact(packed), 4096)
    blocks.inflate(exact(packed), exact(bytes(300)))


def fuzz(rounds, seed, folder):
    """Returns how many inputs were tried."""
    dice, path, whole, tried = random.Random(seed), Path(folder, "input"), Path(folder, "whole"), 0
    for format, (kind, header, records) in SEEDS.items():
        for data in mutations(records, 10 * rounds, dice):
            choose_lanes((4, 8, 16)[tried % 3])
            through_kernels(format, data)
            tried += 1
        choose_lanes()
        whole.write_bytes(header + records)
        sound = scan([whole], kind)
        assert sound.form == "canonical", sound.notes
        packed = making.bgzf(header + records, 300)
        files = [*mutations(header + records, rounds, dice), *mutations(packed, rounds, dice)]
        for data in [*files, *mutations(making.members(header + records, 500), rounds, dice)]:
            through_blocks(data)
            path.write_bytes(data)
            result = scan([path, whole] if format == "fastq" and tried % 2 else [path], kind)
            assert (result.form == "bytes") == any(note.code == "bytes-fallback" for note in result.notes)
            if result.form == "canonical" and tried % 8 == 0:
                assert str(lg.diff(path, whole, kind))
            tried += 1
    return tried + through_decoders(rounds, dice)


if __name__ == "__main__":
    rounds, seed = map(int, [*sys.argv[1:], *["300", "0"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{fuzz(rounds, seed, scratch):,} damaged inputs were read safely by {Path(blocks.__file__).parent}")
