import random

import pytest

import ligase as lg
from ligase._fast.sorter import LEAST_MEMORY
from ligase.formats.difference import Change
from tests.formats import making
from tests.formats.making import Read


@pytest.fixture
def diff(write):
    return lambda a, b, **options: lg.diff(write(a), write(b), **options)


def bam(reads, header=b"", **rest):
    return making.bgzf(making.bam(reads, header, **rest))


def row(position, quality=b"30", info=b"DP=1", second=b"0/0"):
    return [b"chr1", b"%d" % position, b".", b"A", b"C", quality, b".", info, b"GT", b"0/1", second]


def test_the_same_bytes(diff):
    result = diff(bam([Read()]), bam([Read()]))
    assert (result.verdict, result.same, result.records) == ("same bytes", True, (1, 1))


@pytest.mark.parametrize(
    ("a", "b", "said"),
    [
        (bam([Read(b"a"), Read(b"b")]), bam([Read(b"b"), Read(b"a")]), "layout: the order of the records"),
        (bam([], b"@HD\tVN:1\n"), bam([]), "layout: the @HD line"),
        (bam([], b"@PG\tID:1\n"), bam([]), "what no digest covers"),
        (b">a\nAC\n", b">a\nac\n", "layout: soft-masking"),
        (b">a\nAC\n", b">a\r\nAC\r\n", "layout: line ends"),
        (b"@a x\nA\n+\nI\n", b"@a y\nA\n+\nI\n", "layout: the reads' comments"),
        (making.vcf([]), making.bgzf(making.vcf([])), "encoding: uncompressed against bgzf"),
    ],
)
def test_the_same_meaning_says_what_else_differs(diff, a, b, said):
    verdict, _, _, *details = str(diff(a, b)).splitlines()
    assert verdict == "same meaning"
    assert [said in line for line in details] == [True]


def test_a_changed_read_is_found_among_many_in_another_order(diff):
    reads = making.many_reads(20_000, length=10)
    others = [*reads, reads[5], Read(b"extra", flag=64)]
    others[17_000] = reads[17_000]._replace(mapq=3, tags=(*reads[17_000].tags, b"XBBs\2\0\0\0\xff\xff\2\0"))
    del others[9]
    random.Random(0).shuffle(others)
    result = diff(bam(reads), bam(others), jobs=2)
    assert (result.verdict, result.only_in_a, result.only_in_b) == ("different", 2, 3)
    assert result.examples[0] == Change("read17000", {"MAPQ": "60"}, {"MAPQ": "3", "XB": "B:s,-1,2"})
    assert {(change.name, change.a is None) for change in result.examples[1:]} == {
        ("read9", False),
        ("read5", True),
        ("extra (mate 1)", True),
    }


def test_files_with_nothing_in_common_are_counted_in_little_memory(diff):
    a, b = (making.tabbed([b"c", b"%d" % n, b"900000", name] for n in range(200_000)) for name in (b"x", b"y"))
    result = diff(a, b, sort_memory=LEAST_MEMORY)
    assert (result.only_in_a, result.only_in_b) == (200_000, 200_000)
    assert result.examples == tuple(Change(f"c:{n}", {"column 4": "x"}, {"column 4": "y"}) for n in range(5))


def test_a_variant_is_shown_by_info_key_and_by_sample(diff):
    result = diff(making.vcf([row(1), row(2, b"9.25")]), making.vcf([row(1), row(2, b"9.3", b"DP=2;DB", b"1/1")]))
    before = {"QUAL": "just over 9.2", "INFO/DP": "1", "sample s2": "0/0"}
    after = {"QUAL": "9.3", "INFO/DP": "2", "INFO/DB": "(set)", "sample s2": "1/1"}
    assert result.examples == (Change("chr1:2", before, after),)


def test_header_differences(diff):
    result = diff(bam([Read()]), bam([Read()], dictionary=[(b"1", 1000), (b"chr2", 500)]))
    assert (result.header_only_in_a, result.header_only_in_b) == (("@SQ\tSN:chr1\tLN:1000",), ("@SQ\tSN:1\tLN:1000",))
    assert (result.same, result.only_in_a) == (False, 0)
    assert "same contigs in another order" in str(diff(bam([]), bam([], dictionary=making.DICTIONARY[::-1])))


def test_pairs_are_compared_mate_by_mate(write):
    first = write(b"@a\nA\n+\nI\n@b\nC\n+\nI\n")
    result = lg.diff([first, write(b"@a\nG\n+\nI\n@b\nT\n+\nI\n")], [first, write(b"@a\nG\n+\nI\n@b\nA\n+\nI\n")])
    assert result.examples == (Change("b", {"mate 2 bases": "T"}, {"mate 2 bases": "A"}),)


def test_a_long_value_is_shown_where_it_differs(diff):
    a, b = (making.fastq([(b"r", b"", b"A" * 5000 + base + b"A" * 5000, b"I" * 10_001)]) for base in (b"C", b"G"))
    lines = str(diff(a, b)).splitlines()
    assert "AAAC" in lines[-2]
    assert "AAAG" in lines[-1]
    assert max(map(len, lines[-2:])) < 100


def test_references_are_compared_by_sequence(diff):
    result = diff(b">a\nAC\n>b\nAC\n", b">a\nAC\n>b\nACG\n")
    assert (result.only_in_a, result.examples[0].name, result.examples[0].b["length"]) == (1, "b", "3")
    assert "another order" in str(diff(b">a\nA\n>b\nC\n", b">b\nC\n>a\nA\n"))


def test_files_that_cannot_be_compared_by_record_say_why(diff):
    assert diff(b">a\nA\n", making.vcf([])).notes == ("a is Reference, and b is Variants",)
    result = diff(b"c\t1\t2\n", b"c\t1\t2\nc\t1\n")
    assert (result.same, result.only_in_a) == (False, None)
    assert "line 2: it has fewer than 3 columns" in result.notes[0]


def test_a_repeated_record_does_not_crowd_out_the_others(diff):
    result = diff(b"c\t1\t2\n" * 3 + b"c\t50\t60\n", b"c\t1\t2\n" * 2)
    assert (result.only_in_a, [change.name for change in result.examples]) == (2, ["c:1", "c:50"])


def test_folders_are_compared_by_file(tmp_path):
    for folder, text in [("a", "1"), ("b", "2")]:
        (tmp_path / folder / "sub").mkdir(parents=True)
        (tmp_path / folder / "sub/changed").write_text(text)
        (tmp_path / folder / "same").write_text("")
    assert [change.name for change in lg.diff(tmp_path / "a", tmp_path / "b").examples] == ["sub/changed"]


def test_files_without_records_are_compared_by_their_first_unequal_line(diff):
    assert diff(b"a\r\nb\n", b"a\nc\n", kind="Table").examples == (Change("line 2", {"text": "b"}, {"text": "c"}),)
    assert diff(b"a\n", b"a\nb\n").examples == (Change("line 2", None, {"text": "b"}),)
    assert diff(b"\0a", b"\0b").examples == ()


def test_the_sequences_of_a_large_reference_are_compared_on_disk(write):
    sequences = [(b"contig%d" % n, b"", b"ACGT") for n in range(60_000)]
    changed = [*sequences[:-1], (b"contig59999", b"", b"ACG"), sequences[0]]
    difference = lg.diff(write(making.fasta(sequences)), write(making.fasta(changed)))
    assert (difference.only_in_a, difference.only_in_b) == (1, 2)
    assert [(example.a or {}).get("length") for example in difference.examples] == ["4", None]
