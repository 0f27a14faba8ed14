"""The kernels give the digests that the plain model does, however a file is packed or falls into pieces."""

import gzip
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ligase as lg
from ligase._fast import pump
from ligase.formats import scan, sniff
from tests.formats import making, model


def digests(result):
    return result.canonical, result.layout


@given(st.lists(making.reads(), max_size=12), making.bam_headers, st.integers(20, 3000))
def test_bam(scanned, reads, header, block):
    data = making.bam(reads, header)
    assert digests(scanned("Alignment", making.bgzf(data, block))) == model.bam(data)


@pytest.mark.parametrize("count", [1, 4, 32, 33])
def test_bam_records_whose_tags_are_nearly_those_of_the_one_before(scanned, count):
    dice = random.Random(count)
    values = [b"C\1", b"Ax", b"s\xff\xff", b"S\0\1", b"I\7\0\0\0", b"Z\0", b"Z" + b"x" * 40 + b"\0", b"Bc\1\0\0\0\5"]
    tags, reads = [b"X%cC\0" % dice.choice(b"ABCDEFGH") for _ in range(count)], []
    for _ in range(500):
        at = dice.randrange(count)
        tags[at] = dice.choice([tags[at], tags[at][:2] + dice.choice(values), dice.choice(tags)[:2] + tags[at][2:]])
        reads.append(making.Read(tags=tuple(dice.choice([tags] * 8 + [tags[:-1], tags + tags[:1]]))))
    data = making.bam(reads)
    assert digests(scanned("Alignment", making.bgzf(data))) == model.bam(data)


@pytest.mark.parametrize("shapes", [2, 8, 30])
def test_bam_records_whose_tags_come_back_with_other_values(scanned, shapes):
    dice = random.Random(shapes)
    sizes = dict(zip(b"AcCsSiIfd", [1, 1, 1, 2, 2, 4, 4, 4, 8], strict=True))

    def value(type):
        if type == ord("B"):
            return b"S%c\0\0\0" % (count := dice.randrange(20)) + dice.randbytes(2 * count)
        if type in b"ZH":
            return b"1" * dice.randrange(50) + b"\0"
        return bytes(dice.choices(b"\0\0\1\x7f\x80\xff", k=sizes[type]))

    def head():
        return b"X%c%c" % (dice.choice(b"ABCDEFGHIJ"), dice.choice(b"AcCCCCsSiIfdZZHB"))

    heads = [dice.choice([list, sorted])(head() for _ in range(dice.randrange(16))) for _ in range(shapes)]
    reads = [making.Read(tags=tuple(each + value(each[2]) for each in dice.choice(heads))) for _ in range(600)]
    data = making.bam(reads)
    assert digests(scanned("Alignment", making.bgzf(data))) == model.bam(data)


@given(
    st.lists(making.variants() | st.just([]), max_size=12),
    making.vcf_headers,
    making.endings,
    making.packings,
    st.booleans(),
)
def test_vcf(scanned, rows, header, ending, pack, unterminated):
    data = making.vcf(rows, header, ending).removesuffix(ending * unterminated)
    assert digests(scanned("Variants", pack(data))) == model.vcf(data)


@given(st.lists(making.qualities, min_size=30, max_size=30))
def test_every_spelling_of_qual(scanned, qualities):
    data = making.vcf([b"chr1", b"1", b".", b"A", b"C", quality, b".", b"."] for quality in qualities)
    assert digests(scanned("Variants", data)) == model.vcf(data)


@given(
    st.lists(st.lists(making.fastq_reads(), max_size=8), min_size=1, max_size=2),
    st.sampled_from([3, 60, 10**9]),
    making.endings,
    making.packings,
    st.booleans(),
)
def test_fastq(scanned, mates, width, ending, pack, blank_line):
    files = [making.fastq(reads, width, ending) + ending * blank_line for reads in mates]
    assert digests(scanned("Reads", *map(pack, files))) == model.fastq(*files)


@given(st.lists(making.sequences, max_size=5), st.integers(1, 80), making.endings, making.packings, st.booleans())
def test_fasta(scanned, sequences, width, ending, pack, unterminated):
    data = making.fasta(sequences, width, ending).removesuffix(ending * unterminated)
    assert digests(scanned("Reference", pack(data))) == model.fasta(data)


@given(st.lists(making.bed_rows | making.comments, max_size=12), st.booleans(), making.endings, making.packings)
def test_bed(scanned, rows, headed, ending, pack):
    data = making.tabbed([b"chrom\tStart\tEnd"] * headed + rows, ending)
    assert digests(scanned("Intervals", pack(data), format="bed")) == model.bed(data)


@given(st.lists(making.gff_rows | making.comments, max_size=12), st.lists(making.sequences, max_size=2), making.endings)
def test_gff(scanned, rows, sequences, ending):
    data = making.tabbed([b"##gff-version 3", *rows, b"##FASTA"], ending) + making.fasta(sequences, 30, ending)
    assert digests(scanned("Intervals", data)) == model.gff(data)


@given(making.words("a\t\r\n", 0, 30), making.packings)
def test_table(scanned, data, pack):
    assert digests(scanned("Table", pack(data))) == model.table(data)


def large_files():
    dice = random.Random(1)

    def letters(alphabet, count):
        return bytes(dice.choices(alphabet, k=count))

    # In each, a few records are longer than a piece and its headroom together.
    lengths = [300_000 if n % 700 == 350 else dice.randrange(200) for n in range(1500)]
    alignments = [
        making.Read(b"r%d" % n, bases=letters(b"\1\2", size), qualities=bytes(size)) for n, size in enumerate(lengths)
    ]
    variants = [
        [b"chr1", b"%d" % n, b".", b"A", b"C", b"9.25", b".", b"B=1;A", letters(b"01", size)]
        for n, size in enumerate(lengths)
    ]
    reads = [(b"r%d" % n, b" c", letters(b"ACGT", size), letters(b"@+I", size)) for n, size in enumerate(lengths)]
    sequences = [(b"s%d" % n, b" about" * (size // 5), letters(b"ACgt", size)) for n, size in enumerate(lengths)]
    rows = [[b"chr1", b"%d" % n, b"9000", letters(b"ab", size)] for n, size in enumerate(lengths)]
    return {
        "bam": ("Alignment", model.bam, [making.bam(alignments)]),
        "vcf": ("Variants", model.vcf, [making.vcf(variants)]),
        "fastq": ("Reads", model.fastq, [making.fastq(reads, 70, b"\r\n")]),
        "pair": ("Reads", model.fastq, [making.fastq(reads), making.fastq(reads[:900:-1], 50)]),
        "fasta": ("Reference", model.fasta, [making.fasta(sequences, 61, b"\r\n")]),
        "unwrapped fasta": ("Reference", model.fasta, [making.fasta(sequences, 10**9)]),
        "bed": ("Intervals", model.bed, [making.tabbed(rows)]),
    }


@pytest.fixture(scope="module")
def large():
    return large_files()


@pytest.mark.parametrize("name", ["bam", "vcf", "fastq", "pair", "fasta", "unwrapped fasta", "bed"])
def test_records_that_span_pieces_hash_alike_on_any_number_of_threads(scanned, write, large, monkeypatch, name):
    monkeypatch.setattr(pump, "PIECE", 1 << 16)
    monkeypatch.setattr(pump, "HEADROOM", 1 << 12)
    kind, modelled, files = large[name]
    expected = modelled(*files)
    for packing, jobs in [("plain", 1), ("plain", 5), ("bgzf", 1), ("bgzf", 3), ("members", 2), ("bgzf then gzip", 4)]:
        packed = [making.PACKINGS[packing](data) for data in files]
        assert digests(scanned(kind, *packed, jobs=jobs)) == expected
    assert lg.hash([write(data) for data in packed]).canonical == expected[0]


MODELS = {"bam": model.bam, "vcf": model.vcf, "fastq": model.fastq, "fasta": model.fasta, "bed": model.bed}


@pytest.mark.parametrize("folder", ["bam", "vcf", "fastq", "fasta", "bed", "gff", "gtf"])
def test_real_files(data, folder):
    compared = 0
    for path in sorted(filter(Path.is_file, (data / "formats" / folder / "valid").rglob("*"))):
        encoding = sniff(path)
        if encoding.kind and (result := scan([path], encoding.kind, jobs=2)).form == "canonical":
            content = path.read_bytes() if encoding.compression == "none" else gzip.decompress(path.read_bytes())
            assert digests(result) == MODELS.get(encoding.format, model.gff)(content), path
            compared += 1
    assert compared >= 10
