"""Writes files byte by byte, and gives hypothesis the strategies that draw them."""

import gzip
import random
import struct
import zlib
from typing import NamedTuple

from hypothesis import strategies as st

EOF_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def bgzf(data, block=0xFF00):
    packed = []
    for at in range(0, len(data), block):
        part, packer = data[at : at + block], zlib.compressobj(1, wbits=-15)
        body = packer.compress(part) + packer.flush()
        packed.append(EOF_BLOCK[:16] + struct.pack("<H", len(body) + 25) + body)
        packed.append(struct.pack("<II", zlib.crc32(part), len(part)))
    return b"".join(packed) + EOF_BLOCK


def members(data, size=50):
    return b"".join(gzip.compress(data[at : at + size], 1, mtime=0) for at in range(0, len(data) or 1, size))


PACKINGS = {
    "plain": bytes,
    "gzip": lambda data: gzip.compress(data, 1, mtime=0),
    "members": lambda data: members(data, len(data) // 3 + 1),
    "bgzf": bgzf,
    "small blocks": lambda data: bgzf(data, min(len(data) // 7 + 1, 0xFF00)),
    "bgzf then gzip": lambda data: bgzf(data[: len(data) // 2]) + gzip.compress(data[len(data) // 2 :], 1),
}
packings = st.sampled_from(sorted(PACKINGS)).map(PACKINGS.get)
endings = st.sampled_from([b"\n", b"\n", b"\r\n"])


def words(alphabet, least=1, most=12):
    return st.text(alphabet, min_size=least, max_size=most).map(str.encode)


class Read(NamedTuple):
    name: bytes = b"r1"
    flag: int = 0
    contig: int = 0
    start: int = 0
    mapq: int = 60
    cigar: tuple = (4 << 4,)
    mate_contig: int = -1
    mate_start: int = -1
    insert: int = 0
    bases: bytes = b"\1\2\4\10"
    qualities: bytes = b"\36\36\36\36"
    tags: tuple = ()
    bin: int = 0
    padding: int = 0

    def packed(self):
        nibbles = [*self.bases, self.padding]
        sizes = len(self.name) + 1, self.mapq, self.bin, len(self.cigar), self.flag, len(self.bases)
        body = struct.pack(
            "<iiBBHHHIiii", self.contig, self.start, *sizes, self.mate_contig, self.mate_start, self.insert
        )
        body += self.name + b"\0" + struct.pack(f"<{len(self.cigar)}I", *self.cigar)
        body += bytes(nibbles[at] << 4 | nibbles[at + 1] for at in range(0, len(self.bases), 2))
        body += self.qualities + b"".join(self.tags)
        return struct.pack("<I", len(body)) + body


DICTIONARY = ((b"chr1", 1000), (b"chr2", 500))


def bam(reads, header=b"", dictionary=DICTIONARY):
    """The inflated bytes of a BAM."""
    text = header + b"".join(b"@SQ\tSN:%b\tLN:%d\n" % entry for entry in dictionary)
    data = b"BAM\1" + struct.pack("<I", len(text)) + text + struct.pack("<I", len(dictionary))
    data += b"".join(struct.pack("<I", len(name) + 1) + name + b"\0" + struct.pack("<I", n) for name, n in dictionary)
    return data + b"".join(read.packed() for read in reads)


def many_reads(count, seed=0, length=100):
    dice = random.Random(seed)
    nibbles, scores = bytes(1 << (n & 3) for n in range(256)), bytes(n % 40 for n in range(256))
    return [
        Read(
            b"read%d" % n,
            contig=dice.randrange(2),
            start=dice.randrange(400),
            cigar=(length << 4,),
            bases=dice.randbytes(length).translate(nibbles),
            qualities=dice.randbytes(length).translate(scores),
            tags=(b"NMC%c" % dice.randrange(5), b"ASi" + struct.pack("<i", n)),
        )
        for n in range(count)
    ]


INTEGERS = {"c": "b", "C": "B", "s": "h", "S": "H", "i": "i", "I": "I"}


def integers_of(type):
    bits = 8 * struct.calcsize(INTEGERS[type])
    return st.integers(-(1 << bits - 1), (1 << bits - 1) - 1) if type.islower() else st.integers(0, (1 << bits) - 1)


@st.composite
def tag_values(draw):
    type = draw(st.sampled_from("cCsSiIAfZHB"))
    if type in INTEGERS:
        return type.encode() + struct.pack("<" + INTEGERS[type], draw(integers_of(type)))
    if type == "B":
        inner = draw(st.sampled_from(sorted(INTEGERS)))
        values = draw(st.lists(integers_of(inner), max_size=5))
        return b"B" + inner.encode() + struct.pack(f"<I{len(values)}{INTEGERS[inner]}", len(values), *values)
    if type in "ZH":
        return type.encode() + draw(words("0123ABCD", 0, 40)) + b"\0"
    return b"A" + draw(words("abc", 1, 1)) if type == "A" else b"f" + draw(st.binary(min_size=4, max_size=4))


@st.composite
def reads(draw):
    length = draw(st.integers(0, 9) | st.integers(600, 1500))
    dice = random.Random(draw(st.integers(0, 99)))
    tags = draw(st.dictionaries(words("NMXa1", 2, 2), tag_values(), max_size=6))
    return Read(
        name=draw(words("ab:12")),
        flag=draw(st.integers(0, 4095)),
        contig=draw(st.integers(-1, 1)),
        start=draw(st.integers(-1, 400)),
        mapq=draw(st.integers(0, 255)),
        cigar=tuple(draw(st.lists(st.integers(16, 2000), max_size=3))),
        mate_contig=draw(st.integers(-1, 1)),
        mate_start=draw(st.integers(-1, 400)),
        insert=draw(st.integers(-500, 500)),
        bases=bytes(dice.randrange(16) for _ in range(length)),
        qualities=dice.randbytes(length),
        tags=tuple(name + value for name, value in tags.items()),
        bin=draw(st.integers(0, 65535)),
        padding=draw(st.integers(0, 15)),
    )


bam_headers = st.lists(
    st.sampled_from(
        [
            b"@HD\tVN:1.6\tSO:coordinate\n",
            b"@RG\tID:b\tSM:s1\tLB:x\tDT:2020\n",
            b"@RG\tSM:s2\tID:a\n",
            b"@PG\tID:bwa\n",
            b"@CO\tanything\n",
            b"@XY\tunknown\n",
            b"@SQ\tSN:chr1\tUR:/a.fa\tLN:1000\tTP:linear\tAS:hg\tM5:00\n",
            b"@SQ\tSN:chr2\tLN:7\n",
        ]
    ),
    unique=True,
).map(b"".join)

VCF_COLUMNS = b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts1\ts2"
vcf_headers = st.lists(
    st.sampled_from(
        [
            b"##contig=<ID=chr1,length=1000>",
            b"##contig=<ID=chr2>",
            b'##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth, \\"raw\\"",Source="x">',
            b'##FORMAT=<ID=GT,Type=String,Number=1,Description="a=b">',
            b'##FILTER=<ID=PASS,Description="All filters passed">',
            b'##INFO=<ID=odd,Description="unclosed>',
            b"##bcftools_callCommand=call -mv; Date=today",
            b"##reference=file:///a.fa",
            b"##update=1",
            b"",
        ]
    ),
    unique=True,
)
qualities = st.one_of(
    st.from_regex(rb"[0-9]{0,4}\.?[0-9]{0,4}([eE][-+]?[0-9]{1,2})?", fullmatch=True),
    st.sampled_from([b".", b"nan", b"-1.5", b"30", b"30.10", b"1e15", b"999999999999999.99", b"1e-999", b"0" * 41]),
)
info_keys = words("AB_", 1, 2) | words("AB", 1, 3).map(b"LONG_KEY".__add__)
info_entries = st.dictionaries(info_keys, st.just(b"") | words("01,=", 0, 20).map(b"=".__add__), min_size=1, max_size=6)


@st.composite
def variants(draw):
    return [
        draw(st.sampled_from([b"chr1", b"chr2", b"HLA-A*01:01:01:01.long"])),
        b"%d" % draw(st.integers(0, 1000)),
        draw(words("rs1.")),
        draw(words("ACGT")),
        draw(words("ACGT,")),
        draw(qualities),
        b";".join(draw(st.lists(words("qs10"), min_size=1, max_size=3, unique=True))),
        b";".join(key + value for key, value in draw(info_entries).items()),
        *draw(st.lists(words("01/:;", 1, 30), max_size=3)),
    ]


def vcf(rows, header=(), ending=b"\n"):
    return b"".join(line + ending for line in [b"##fileformat=VCFv4.2", *header, VCF_COLUMNS, *map(b"\t".join, rows)])


@st.composite
def fastq_reads(draw):
    length = draw(st.integers(0, 8) | st.integers(500, 700))
    dice = random.Random(draw(st.integers(0, 99)))
    bases, scores = (bytes(dice.choices(letters, k=length)) for letters in (b"ACGTNa", b"@+I#"))
    return draw(words("ab:/12")), draw(st.sampled_from([b"", b" 1:N:0", b"\tRX:Z:AC"])), bases, scores


def wrapped(data, width, ending=b"\n"):
    return b"".join(data[at : at + width] + ending for at in range(0, len(data) or 1, width))


def fastq(records, width=10**9, ending=b"\n"):
    return b"".join(
        b"@%b%b%b%b+%b%b"
        % (name, comment, ending, wrapped(bases, width, ending), ending, wrapped(scores, width, ending))
        for name, comment, bases, scores in records
    )


sequences = st.tuples(words("chr12"), st.sampled_from([b"", b" about > it"]), words("ACGTNacgtnz*-{`", 0, 200))


def fasta(records, width=60, ending=b"\n"):
    return b"".join(b">" + name + about + ending + wrapped(bases, width, ending) for name, about, bases in records)


positions = st.integers(0, 10**10).map(b"%d".__mod__)
contigs = st.sampled_from([b"chr1", b"2", b"tracker", b"track"])
bed_rows = st.tuples(contigs, positions, positions, words("ab +", 1, 80)).map(list)
gff_rows = st.tuples(
    contigs, words("src"), words("exon"), positions, positions, st.just(b".\t+\t."), words("ID=a; ", 1, 80)
).map(list)
comments = st.sampled_from(
    [
        b"",
        b" ",
        b"# remark",
        b"track name=start description=end",
        b"##date-of-birth 1",
        b"browser",
        b"###",
        b"##date 1",
        b"##species 9606",
    ]
)


def tabbed(rows, ending=b"\n"):
    return b"".join((row if isinstance(row, bytes) else b"\t".join(row)) + ending for row in rows)
