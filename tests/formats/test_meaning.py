"""What moves the canonical digest, what moves only the layout, and what moves neither."""

import struct

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import ligase as lg
from ligase._fast.sorter import LEAST_MEMORY
from tests.formats import making
from tests.formats.making import Read

FORMATS = {
    "bam": ("Alignment", making.reads(), lambda records: making.bgzf(making.bam(records))),
    "vcf": ("Variants", making.variants(), making.vcf),
    "fastq": ("Reads", making.fastq_reads(), making.fastq),
    "bed": ("Intervals", making.bed_rows, making.tabbed),
    "gff": ("Intervals", making.gff_rows, lambda rows: making.tabbed([b"##gff-version 3", *rows])),
}


@pytest.fixture
def canonical(scanned):
    return lambda format, records: scanned(FORMATS[format][0], FORMATS[format][2](records)).canonical


@pytest.mark.parametrize("format", FORMATS)
@given(draws=st.data())
def test_shuffling_records_never_moves_the_digest_and_dropping_or_repeating_one_always_does(canonical, format, draws):
    records = draws.draw(st.lists(FORMATS[format][1], min_size=1, max_size=6))
    one = draws.draw(st.integers(0, len(records) - 1))
    assert canonical(format, draws.draw(st.permutations(records))) == canonical(format, records)
    # Twice more as well as once, since a fold by XOR would cancel the pair.
    others = [records[:one] + records[one + 1 :], [*records, records[one]], [*records, records[one], records[one]]]
    assert len({canonical(format, each) for each in [records, *others]}) == 4


@given(making.reads(), st.data())
def test_shuffling_tags_never_moves_the_digest_and_changing_any_field_always_does(canonical, read, draws):
    def flipped(data):
        at = draws.draw(st.integers(0, len(data) - 1))
        return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

    same = read._replace(tags=draws.draw(st.permutations(read.tags)), bin=read.bin ^ 1, padding=read.padding ^ 1)
    assert canonical("bam", [same]) == canonical("bam", [read])
    changes = [{field: getattr(read, field) + 1} for field in ("flag", "start", "mate_start", "insert")]
    changes += [{field: 1 if getattr(read, field) < 1 else 0} for field in ("contig", "mate_contig", "mapq")]
    changes += [
        {field: flipped(getattr(read, field))} for field in ("name", "bases", "qualities") if getattr(read, field)
    ]
    changes += [{"cigar": (*read.cigar, 16)}]
    for at, tag in enumerate(read.tags):
        others = read.tags[:at] + read.tags[at + 1 :]
        value = draws.draw(making.tag_values().filter(lambda value: value[:1] in b"AfZHB"))
        changes += [{"tags": others}, {"tags": (*read.tags, tag)}, {"tags": (*others, b"zz" + tag[2:])}]
        changes += [{"tags": (*others, tag[:2] + value)}] * (value != tag[2:])
    for change in changes:
        assert canonical("bam", [read._replace(**change)]) != canonical("bam", [read]), change


@given(st.sampled_from(sorted(making.INTEGERS)).flatmap(making.integers_of))
def test_an_integer_tag_is_its_value_whatever_its_width(canonical, value):
    def spellings(value):
        for type, code in making.INTEGERS.items():
            try:
                yield b"NM" + type.encode() + struct.pack("<" + code, value)
            except struct.error:
                continue

    (digest,) = {canonical("bam", [Read(tags=(tag,))]) for tag in spellings(value)}
    for other in (value ^ 1, value + 256, value - 2**32, value + 2**32, value - 256, value - 65536):
        assert digest not in {canonical("bam", [Read(tags=(tag,))]) for tag in spellings(other)}


@given(making.variants(), st.data())
def test_shuffling_info_never_moves_the_digest_and_changing_any_column_always_does(canonical, row, draws):
    def with_column(at, value):
        return [*row[:at], value, *row[at + 1 :]]

    before = canonical("vcf", [row])
    for at in (6, 7):
        entries = row[at].split(b";")
        assert canonical("vcf", [with_column(at, b";".join(draws.draw(st.permutations(entries))))]) == before
        for changed in (entries[1:], [*entries, entries[0]]):
            assert canonical("vcf", [with_column(at, b";".join(changed))]) != before
    for at in range(len(row)):
        assert canonical("vcf", [with_column(at, b"x" + row[at] if at == 5 else row[at] + b"1")]) != before
    assert canonical("vcf", [[*row, b"0/1"]]) != before


@pytest.mark.parametrize("format", ["bed", "gff"])
@given(draws=st.data())
def test_changing_any_column_of_an_interval_moves_the_digest(canonical, format, draws):
    row = draws.draw(FORMATS[format][1])
    changed = [[*row[:at], row[at] + b"1", *row[at + 1 :]] for at in range(len(row))]
    assert len({canonical(format, [each]) for each in [row, *changed]}) == len(row) + 1


@given(making.fastq_reads())
def test_changing_a_read_s_name_base_or_quality_moves_the_digest(canonical, read):
    name, comment, bases, scores = read
    assume(bases)
    changed = [
        (name + b"x", comment, bases, scores),
        (name, comment, b"R" + bases[1:], scores),
        (name, comment, bases, scores[:-1] + b"5"),
    ]
    assert len({canonical("fastq", [each]) for each in [read, *changed]}) == 4


def test_neither_threads_nor_memory_move_the_digest(write):
    path = write(making.bgzf(making.tabbed([b"chr1", b"%d" % (n % 150_000), b"900000"] for n in range(250_000))))
    results = {lg.hash(path, jobs=jobs, sort_memory=memory) for jobs in (1, 2, 7) for memory in (LEAST_MEMORY, 1 << 28)}
    assert [result.records for result in results] == [250_000]


def variant(quality=b"30", info=b".", alt=b"C", calls=(b"GT:DP", b"0/1:3", b"0/0:4")):
    return [b"chr1", b"5", b".", b"A", alt, quality, b"PASS", info, *calls]


def bam(header=b"", reads=None, **rest):
    return making.bgzf(making.bam([Read()] if reads is None else reads, header, **rest))


def vcf(*header, rows=None, **fields):
    return making.vcf(rows or [variant(**fields)], header)


A, B = Read(b"a"), Read(b"b")
DP = b'##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">'
ONE, TWO = b"##contig=<ID=chr1,length=9>", b"##contig=<ID=chr2,length=9>"
GENE = b"c\t.\tgene\t1\t9\t.\t+\t.\tID=a\n"

# Two files, and the digest that tells them apart.
PAIRS = {
    "@PG and @CO": ("Alignment", bam(), bam(b"@PG\tID:bwa\tCL:bwa -t 8\n@CO\thello\n"), None),
    "@RG DT": ("Alignment", bam(b"@RG\tID:a\tSM:s\n"), bam(b"@RG\tSM:s\tDT:2020\tID:a\n"), None),
    "@RG LB": ("Alignment", bam(b"@RG\tID:a\tLB:1\n"), bam(b"@RG\tID:a\tLB:2\n"), "layout"),
    "@RG SM": ("Alignment", bam(b"@RG\tID:a\tSM:s\n"), bam(b"@RG\tID:a\tSM:t\n"), "canonical"),
    "@HD": ("Alignment", bam(b"@HD\tSO:unsorted\n"), bam(b"@HD\tSO:coordinate\n"), "layout"),
    "what follows a CR in a dropped line": ("Alignment", bam(b"@CO\tx\r@RG\tID:a\n"), bam(b"@CO\tx\n"), "canonical"),
    "@SQ order": ("Alignment", bam(reads=()), bam(reads=(), dictionary=making.DICTIONARY[::-1]), "canonical"),
    "an unknown header line": ("Alignment", bam(), bam(b"@XY\tA:1\n"), "canonical"),
    "alignment order": ("Alignment", bam(reads=[A, B]), bam(reads=[B, A]), "layout"),
    "a repeated tag's order": (
        "Alignment",
        *(bam(reads=[Read(tags=(b"XAC\1", b"XAC\2")[::s])]) for s in (1, -1)),
        "canonical",
    ),
    "signatures": (
        "Variants",
        vcf(),
        vcf(
            b"##fileDate=1",
            b"##source=x",
            b"##reference=/a.fa",
            b"##x_viewCommand=v",
            b"##xVersion=1",
            b"##GATKCommandLine=<ID=a>",
            b"##runDate=2",
        ),
        None,
    ),
    "a key that only looks like a date's": ("Variants", vcf(b"##update=1"), vcf(b"##update=2"), "canonical"),
    "a description": ("Variants", vcf(DP), vcf(DP.replace(b"Depth", b"Reads")), "layout"),
    "a definition's type": ("Variants", vcf(DP), vcf(DP.replace(b"Integer", b"Float")), "canonical"),
    "contig order": ("Variants", vcf(ONE, TWO), vcf(TWO, ONE), "canonical"),
    "sample order": ("Variants", vcf(), vcf().replace(b"s1\ts2", b"s2\ts1"), "canonical"),
    "ALT order": ("Variants", vcf(alt=b"C,G"), vcf(alt=b"G,C"), "canonical"),
    "FORMAT order": ("Variants", vcf(), vcf(calls=(b"DP:GT", b"3:0/1", b"4:0/0")), "canonical"),
    "INFO order": ("Variants", vcf(info=b"A=1;B"), vcf(info=b"B;A=1"), None),
    "a repeated INFO key's order": ("Variants", vcf(info=b"A=1;A=2"), vcf(info=b"A=2;A=1"), "canonical"),
    "QUAL's spelling": ("Variants", vcf(quality=b"1000.25"), vcf(quality=b"1.000250e+03"), None),
    "QUAL within a bucket": ("Variants", vcf(quality=b"215.376"), vcf(quality=b"215.375"), "layout"),
    "QUAL on an edge and above it": ("Variants", vcf(quality=b"30"), vcf(quality=b"30.001"), "canonical"),
    "QUAL on an edge and below it": (
        "Variants",
        vcf(quality=b"30.1"),
        vcf(quality=b"30.09999999999999999"),
        "canonical",
    ),
    "QUAL missing and zero": ("Variants", vcf(quality=b"."), vcf(quality=b"0"), "canonical"),
    "QUAL too large to bucket": ("Variants", vcf(quality=b"1e300"), vcf(quality=b"2e300"), "canonical"),
    "VCF line ends": ("Variants", vcf(), vcf().replace(b"\n", b"\r\n"), "layout"),
    "gzip": ("Variants", vcf(), making.members(vcf()), None),
    "a read's comment": ("Reads", b"@a UMI:AA\nAC\n+\nII\n", b"@a UMI:CC\nAC\n+\nII\n", "layout"),
    "FASTQ wrapping": ("Reads", b"@a\nAC\n+\n@+\n", b"@a\nA\nC\n+\n@\n+\n", None),
    "FASTA wrapping": ("Reference", b">a\nACGT\n", b">a\nAC\nGT\n\n", None),
    "soft-masking": ("Reference", b">a\nACGT\n", b">a\nACgt\n", "layout"),
    "a defline's description": ("Reference", b">a one\nAC\n", b">a two\nAC\n", "layout"),
    "FASTA line ends": ("Reference", b">a\nAC\n", b">a\r\nAC\r\n", "layout"),
    "sequence order": ("Reference", b">a\nA\n>b\nA\n", b">b\nA\n>a\nA\n", "canonical"),
    "where a sequence ends": ("Reference", b">a\nAC\n>b\nG\n", b">a\nA\n>b\nCG\n", "canonical"),
    "a track line": ("Intervals", b"c\t1\t2\n", b"track name=x\nc\t1\t2\n", "layout"),
    "interval order": ("Intervals", b"c\t1\t2\nc\t3\t4\n", b"c\t3\t4\nc\t1\t2\n", "layout"),
    "the last newline": ("Intervals", b"c\t1\t2\n", b"c\t1\t2", "layout"),
    "a GFF's date": ("Intervals", GENE, b"##date 2020\n" + GENE, "layout"),
    "a GFF's build": ("Intervals", b"#!genome-build A\n" + GENE, b"#!genome-build B\n" + GENE, "canonical"),
    "a GFF's sequences": ("Intervals", GENE + b"##FASTA\n>c\nAC\n", GENE + b"##FASTA\n>c\nAG\n", "canonical"),
    "a table's row order": ("Table", b"a\nb\n", b"b\na\n", "canonical"),
    "a table's line ends": ("Table", b"a\nb\n", b"a\r\nb\r\n", "layout"),
}


@pytest.mark.parametrize("case", PAIRS)
def test_a_difference_moves_the_digest_that_it_should(scanned, case):
    kind, first, second, expected = PAIRS[case]
    assert first != second
    a, b = scanned(kind, first), scanned(kind, second)
    assert ("canonical" if a.canonical != b.canonical else "layout" if a.layout != b.layout else None) == expected


def test_a_pair_s_mates_are_one_record(scanned):
    a1, a2, b1, b2 = (b"@%b\n%b\n+\nI\n" % read for read in [(b"a", b"A"), (b"a", b"C"), (b"b", b"G"), (b"b", b"T")])
    pair = scanned("Reads", a1 + b1, a2 + b2)
    assert (pair.records, pair.canonical) == (2, scanned("Reads", b1 + a1, b2 + a2).canonical)
    others = [(a1 + b1, b2 + a2), (a2 + b2, a1 + b1), (a1 + b1, a2), (a1, a2 + b1), (a1 + b1 + a2 + b2,)]
    assert len({pair.canonical, *(scanned("Reads", *files).canonical for files in others)}) == 6


def test_the_kind_and_the_form_are_in_the_digest(write):
    path = write(b"c\t1\n")
    results = [lg.hash(path, kind) for kind in ("Intervals", "Variants", "File", "Table")]
    assert [result.form for result in results] == ["bytes", "bytes", "bytes", "canonical"]
    assert len({result.canonical for result in results}) == 4


def test_a_folder_means_its_names_and_its_files_bytes(tmp_path):
    def digest(name, files):
        for relative, content in files.items():
            (tmp_path / name / relative).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name / relative).write_text(content)
        return lg.hash(tmp_path / name).canonical

    first = digest("one", {"a": "1", "sub/b": "2"})
    assert first == digest("two", {"sub/b": "2", "a": "1"})
    assert first not in (digest("three", {"a": "1", "sub/b": "3"}), digest("four", {"a": "1", "b": "2"}))
