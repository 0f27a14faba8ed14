"""Draws SAMs and BCFs at the edges of what is plain, and compares the kernels with htslib on them."""

import math
import struct
from contextlib import contextmanager
from unittest import mock

from ligase._fast.records import Batch, Header
from ligase.formats import plain, scan

SAM_HEADER = b"@SQ\tSN:c\tLN:1000\n@SQ\tSN:HLA-A*01:01\tLN:2000000000\tAN:alias\n"
CONTIGS = (b"c", b"HLA-A*01:01")
KEYS = (b"PASS", b"q10", b"GT", b"DP", b"", b"AF", b"S", b"A_KEY_THAT_IS_LONGER_THAN_MOST_" * 3)
INTEGERS = {1: "b", 2: "h", 3: "i"}
FLOAT, CHAR = 5, 7
MISSING, END = "missing", "end"


def batch(format, samples=2, leading_phase=False):
    header = Header(CONTIGS, KEYS, samples, leading_phase)
    return Batch(format, True, len(CONTIGS), header)


def is_plain(batch, record):
    batch.fill(bytearray(record))
    return not batch.fault


@contextmanager
def kernels_off():
    with mock.patch.object(plain, "opening", side_effect=plain.NotPlain):
        yield


def both_ways(path, kind, **options):
    """A file's scan, and its scan with every record left to htslib."""
    ours = scan([path], kind, **options)
    with kernels_off():
        return ours, scan([path], kind, **options)


def sam_line(dice, oddness=0.0):
    def pick(sound, *odd):
        return dice.choice(odd if dice.random() < oddness else sound)

    def integer(least, most):
        edges = [n for bits in (0, 7, 8, 15, 16, 31, 32) for n in (-(2**bits) - 1, -(2**bits), 2**bits - 1, 2**bits)]
        number = dice.choice([dice.randint(least, most), *(n for n in edges if least <= n <= most)])
        sound = [b"%d" % number] * 4 + [b"%+d" % number, b"%012d" % number]
        return pick(sound, b"%d" % (most + 1), b"%d" % (least - 1), b"", b"-", b"-0", b"1.9", b" 1", b"0x1", b"9" * 25)

    def real():
        sound = [
            b"%r" % dice.uniform(-9, 9),
            b"%g" % 10 ** dice.uniform(-50, 50),
            b"-0",
            b".5",
            b"+1E3",
            b"nan",
            b"-inf",
        ]
        return pick(sound, b"", b"1.5x", b" 1", b"1e", b"0x1p3", b"nan(7)", b"1," + b"0" * 70)

    def tag():
        ranges = {b"c": 7, b"C": 8, b"s": 15, b"S": 16, b"i": 31, b"I": 32}
        item, bits = dice.choice(sorted(ranges.items()))
        items = [integer(-(2**bits) * item.islower(), 2**bits - 1) for _ in range(dice.randrange(4))]
        values = [
            b"i:" + integer(-(2**31), 2**32 - 1),
            b"f:" + real(),
            b"A:" + pick([b"x", b"~", b"!"], b"", b"xy", b" ", b"\xe9"),
            b"Z:" + pick([b"", b"a b:c", b"\xc3\xa9", b"x" * dice.randrange(70)], b"a\0b", b"a\rb", b"a\r"),
            b"H:" + pick([b"", b"1AE3"], b"1", b"zz"),
            b",".join([b"B:" + pick([item], b"A", b"", b"d", b"cc"), *items]),
            b",".join([b"B:f", *(real() for _ in range(dice.randrange(3)))]),
        ]
        name = pick([b"NM:", b"XA:", b"a1:"], b"CG:", b"N:", b" X:", b"NM;", b"\xff\xff:")
        return name + pick(values, b"", b"d:1.5", b"I:1", b"c:x", b"i;1", b"Q:1")

    operations = [(dice.choice([0, 1, 2, 9, 40]), dice.choice("MIDNSHP=X")) for _ in range(dice.randrange(1, 5))]
    length = sum(size for size, operation in operations if operation in "MIS=X")
    cigar = "".join(f"{size}{operation}" for size, operation in operations).encode()
    bases = bytes(dice.choices(b"=ACMGRSVTWYHKDBN", k=length)) if dice.random() < 0.9 else b""
    scores = bytes(dice.choices(range(33, 127), k=len(bases))) if dice.random() < 0.8 else b""
    unmapped = dice.random() < 0.3
    flag = dice.getrandbits(16) & ~4 | 4 * unmapped
    columns = [
        pick([b"r1", b"*", b"n" * 254, b"a b"], b"", b"n" * 255, b"@r", b"r\0"),
        pick([b"%d" % flag], b"0%o" % flag, b"0x%x" % flag, b"+4", b"65536", b"", b"0", b"00"),
        pick([*CONTIGS, *[b"*"] * unmapped], b"*", b"=", b"alias", b"C", b""),
        integer(1, 2**31 - 1),
        integer(0, 255),
        pick([cigar, *[b"*"] * unmapped], b"*", b"*1M", b"M", b"1", b"1M1", b"1B", b"1m", b"268435456D" + cigar, b""),
        pick([*CONTIGS, b"=", b"*"], b"alias", b"C", b""),
        integer(1, 2**31 - 1),
        integer(-(2**31), 2**31 - 1),
        pick([bases or b"*"], bases.lower(), bases + b"A", b"." * length, b"U" * length, b""),
        pick([scores or b"*"], scores + b"I", b" " * length, b"\xa0" * length, b"\xa1" * length, b""),
        *(tag() for _ in range(dice.randrange(4))),
    ]
    return b"\t".join(pick([columns], columns[:10])) + pick([b"\n", b"\r\n", b"\t\n"], b"\t\t\n", b"\r\r\n")


def bcf_header(samples=2, version=b"4.2", edit=(b"", b"")):
    described = b'Number=.,Type=String,Description="a,IDX=9>"'
    lines = [b"##fileformat=VCFv" + version, b'##FILTER=<ID=PASS,Description="All filters passed",IDX=0>']
    lines += [b"##contig=<ID=%b,IDX=%d>" % (name, n) for n, name in reversed(list(enumerate(CONTIGS)))]
    for kind in (b"INFO", b"FORMAT"):
        lines += [b"##%b=<ID=%b,%b,IDX=%d>" % (kind, key, described, n) for n, key in enumerate(KEYS) if key and n]
    names = [b"FORMAT", *(b"s%d" % n for n in range(samples))] if samples else []
    text = b"\n".join([*lines, b"\t".join([b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO", *names])]) + b"\n\0"
    text = text.replace(*edit)
    return b"BCF\2\2" + struct.pack("<I", len(text)) + text


def items(type, values):
    if type == FLOAT:
        reserved = {MISSING: b"\1\0\x80\x7f", END: b"\2\0\x80\x7f"}
        return b"".join(reserved.get(value) or struct.pack("<f", value) for value in values)
    least = -(1 << 8 * struct.calcsize(INTEGERS[type]) - 1)
    numbers = [{MISSING: least, END: least + 1}.get(value, value) for value in values]
    return struct.pack(f"<{len(values)}{INTEGERS[type]}", *numbers)


def described(type, count):
    return bytes([count << 4 | type]) if count < 15 else bytes([0xF0 | type]) + vector(3, [count])


def vector(type, values):
    return described(type, len(values)) + (bytes(values) if type == CHAR else items(type, values))


def bcf_record(quality=30.0, info=(), fields=(), *, samples=2, strings=(b"", b"A", b"C"), filters=(), place=(0, 9, 1)):
    """`info` and `fields` are pairs of a key's number and its encoded values; `strings` are the ID and the alleles."""
    site = struct.pack("<iii", *place) + items(FLOAT, [quality])
    site += struct.pack("<HHI", len(info), len(strings) - 1, len(fields) << 24 | samples)
    site += b"".join(vector(CHAR, string) for string in strings) + (vector(1, filters) if filters else b"\0")
    keyed = [b"".join(vector(1 + key % 3, [key]) + values for key, values in pairs) for pairs in (info, fields)]
    return struct.pack("<II", len(site + keyed[0]), len(keyed[1])) + site + keyed[0] + keyed[1]


def real(dice):
    power = 10.0 ** dice.randint(-6, 7)
    anything = struct.unpack("<f", dice.randbytes(4))[0]
    near_edge = power * (1 + dice.randint(-12, 12) * 6e-8)
    tie = dice.randrange(10**5, 10**6) + 0.5
    return dice.choice([anything, near_edge, tie, dice.uniform(-1, 1) * power, dice.randrange(999) / 8, -0.0, math.inf])


def random_bcf_record(dice, samples=2, oddness=0.0):
    def pick(sound, *odd):
        return dice.choice(odd if dice.random() < oddness else sound)

    def string(size):
        text = bytes(dice.choices(b"AC<>.=\xe9", k=dice.randint(1, size))).ljust(size, b"\0") if size else b""
        return pick([text], bytes(dice.choices(b"A\0\t\n\r;:,\7", k=size)))

    def values(repeats, genotype=False):
        type, count = dice.choice([*INTEGERS] if genotype else [*INTEGERS, FLOAT, CHAR]), dice.choice([1, 1, 2, 3, 16])
        count = pick([count], 0) if genotype else dice.choice([count] * 9 + [0])
        most = {1: 120, 2: 32000, 3: 2**31 - 9}.get(type, 0) // 10 ** dice.randrange(3)
        data = described(type, count)
        for _ in range(repeats):
            if type == CHAR:
                data += string(count)
                continue
            drawn = [real(dice) if type == FLOAT else dice.randint(-most, most) for _ in range(count)]
            drawn = [dice.choice([0, 1, 2, 3, abs(n)] if genotype else [n, n, MISSING]) for n in drawn]
            kept = dice.choice([count, dice.randint(min(genotype, count), count)])
            data += items(type, [pick([n], END, MISSING, -2) for n in drawn[:kept] + [END] * (count - kept)])
        return data

    def keys(most):
        return [pick([key], 4, 8, 2) for key in dice.sample([1, 2, 3, 5, 6, 7], dice.randrange(most))]

    return bcf_record(
        pick([real(dice), MISSING], END),
        [(key, dice.choice([values(1), values(1), b"\0"])) for key in keys(5)],
        [(key, values(samples, key == 2)) for key in keys(5 if samples else 1)],
        samples=pick([samples], samples + 1),
        strings=[string(dice.choice([0, 1, 4, 20])) for _ in range(pick([2, 3, 5], 1))],
        filters=keys(3),
        place=(pick([0, 1], 2, -1), dice.choice([-1, 0, 2**31 - 1, -7, dice.randrange(10**6)]), pick([1], -1)),
    )
