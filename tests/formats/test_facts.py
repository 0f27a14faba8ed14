import hashlib
import json
import random
import subprocess
from itertools import pairwise

import pytest
from blake3 import blake3

from ligase._fast import pump
from ligase._fast.records import Batch, Survey
from ligase.errors import InputError
from ligase.formats import peek, read_bases, scan, sniff
from ligase.formats.facts import Allele, Contig, Extent, Mismatch, Scan
from ligase.notes import Note
from tests.formats import making
from tests.formats.making import Read


def alignments(*reads, header=b""):
    return making.bgzf(making.bam(reads, header))


def test_an_alignment_s_header_and_records(scanned):
    header = b"@HD\tSO:coordinate\n@SQ\tSN:chr1\tLN:1000\tM5:AB\n@RG\tID:1\tSM:s\n@RG\tID:2\tSM:s\n"
    reads = Read(start=5), Read(start=9, flag=1), Read(contig=1), Read(contig=-1, start=7), Read(contig=-1, start=-1)
    facts = scanned("Alignment", alignments(*reads, header=header)).facts
    assert facts.contigs == (Contig("chr1", 1000, "ab"), Contig("chr2", 500))
    assert facts.extents == (Extent("chr1", 10, 2), Extent("chr2", 1, 3))
    assert (facts.samples, facts.declared_order, facts.paired) == (("s",), "coordinate", True)
    assert (facts.complete, facts.coordinate_break) == (True, None)


@pytest.mark.parametrize(("contigs", "place"), [([0, 1, 0], 3), ([1, 0], 2), ([-1, 0], 2), ([0, 0, 1], None)])
def test_an_alignment_is_sorted_in_its_header_s_order(scanned, contigs, place):
    assert scanned("Alignment", alignments(*(Read(contig=n) for n in contigs))).facts.coordinate_break == place


@pytest.mark.parametrize(("names", "place"), [("r2 r10 r10", None), ("r10 r2 r3", None), ("r2 r10 r3", 3)])
def test_names_may_be_in_natural_or_lexical_order(scanned, names, place):
    data = alignments(*(Read(name.encode()) for name in names.split()), header=b"@HD\tSO:queryname\n")
    assert scanned("Alignment", data).facts.name_break == place


def test_what_samtools_sorts_by_name_is_in_name_order(write, needs):
    needs("samtools")
    dice = random.Random(0)
    path = write(alignments(*(Read(bytes(dice.choices(b"0019a:_", k=dice.randrange(1, 7)))) for _ in range(3000))))
    result = write(subprocess.run(["samtools", "sort", "-n", path], capture_output=True, check=True).stdout)
    facts = scan([result], "Alignment").facts
    assert (facts.declared_order, facts.name_break) == ("queryname", None)


def test_intervals_are_placed_by_line_across_pieces(scanned):
    rows = [
        b"# a comment",
        *([b"c%d" % (n // 1000), b"%d" % n, b"%d" % (n + 5)] for n in range(200_000)),
        [b"c3", b"1", b"999999"],
    ]
    facts = scanned("Intervals", making.tabbed(rows), jobs=3).facts
    assert len(facts.extents) == 200
    assert facts.extents[2:4] == (Extent("c2", 3004, 3001), Extent("c3", 999999, 200_002))
    assert facts.coordinate_break == 200_002


@pytest.mark.parametrize("format", ["bam", "bed"])
def test_a_survey_is_the_same_wherever_its_batches_are_cut(format):
    dice = random.Random(format)

    def survey_of(batches):
        survey, before, batch = Survey(format == "bam", True), 0, Batch(format, True, references=3)
        batch.survey = Survey(format == "bam", True)
        for records in batches:
            batch.fill(bytearray(b"".join(records)))
            survey.add(batch, before)
            before += batch.places
        return survey.reaches(), survey.coordinate_break, survey.name_break, survey.paired

    for _ in range(1000):
        places = sorted((dice.randrange(4), dice.randrange(4)) for _ in range(8))
        names = sorted(bytes(dice.choices(b"019a", k=dice.randrange(1, 4))) for _ in places)
        for items in dice.sample([places, places, names, names], dice.randrange(4)):
            items.insert(dice.randrange(8), items.pop(dice.randrange(8)))
        records = [
            Read(name, contig=-1 if contig == 3 else contig, start=start, flag=dice.random() < 0.1).packed()
            if format == "bam"
            else b"c%d\t%d\t%d\n" % (contig, start, dice.randrange(9))
            for name, (contig, start) in zip(names, places, strict=True)
        ]
        cuts = [0, *sorted(dice.choices(range(9), k=dice.randrange(1, 6))), 8]
        assert survey_of(records[start:end] for start, end in pairwise(cuts)) == survey_of([records])


def test_a_vcf_needs_no_contig_lines(scanned):
    facts = scanned("Variants", making.vcf([[b"1", b"7", b".", b"ac", b"C", b".", b".", b"."]])).facts
    assert (facts.contigs, facts.extents, facts.samples) == ((), (Extent("1", 7, 3),), ("s1", "s2"))
    assert facts.alleles == (Allele("1", 7, "AC"),)


def test_a_vcf_of_100_000_samples(write):
    names = b"\t".join(b"sample%d" % n for n in range(100_000))
    rows = [
        [b"1", b"%d" % n, b".", b"A", b"C", b".", b".", b".", b"GT:DP", b"\t".join([b"0/1:%d" % n] * 100_000)]
        for n in range(1, 9)
    ]
    path = write(making.bgzf(making.vcf(rows).replace(b"s1\ts2", names)))
    result = scan([path], "Variants", jobs=2)
    assert (result.records, len(result.facts.samples)) == (8, 100_000)
    assert peek([path], "Variants").extents == (Extent("1", 1, 3),)


@pytest.mark.parametrize(
    ("first", "second", "mismatch"),
    [
        ("a b", "a b", None),
        ("a/1 b/1", "a/2 b/2", None),
        ("S.1 S.2", "S.1 S.2", None),
        ("S.1.1 S.2.1", "S.1.2 S.2.2", None),
        ("a b", "b a", Mismatch(1, "a", "b")),
        ("r1 r2", "r2 r1", Mismatch(1, "r1", "r2")),
        ("S.1 S.2", "S.2 S.3", Mismatch(2, "S.2", "S.3")),
        ("a b", "a", Mismatch(2, "b", None)),
        ("", "a", Mismatch(1, None, "a")),
    ],
)
def test_mates_are_in_step_or_the_first_that_is_not_is_named(scanned, first, second, mismatch):
    files = [making.fastq((name.encode(), b" x", b"A", b"I") for name in names.split()) for names in (first, second)]
    assert scanned("Reads", *files).facts.mates == mismatch


def test_a_peek_reads_the_start_and_a_scan_finds_what_lies_past_it(write):
    names = [b"read%d" % n for n in range(60_000)]
    first = write(making.members(making.fastq((name, b"", b"A" * 50, b"I" * 50) for name in names), 10**6))
    names[50_000] = b"stray"
    second = write(making.fastq((name, b"", b"A", b"I") for name in names))
    facts = peek([first, second], "Reads")
    assert (facts.complete, facts.mates) == (False, None)
    assert scan([first, second], "Reads", jobs=3).facts.mates == Mismatch(50_001, "read50000", "stray")


@pytest.mark.parametrize(
    ("width", "packing"), [(60, "plain"), (10**9, "plain"), (77, "bgzf"), (60, "gzip"), (60, "bgzf then gzip")]
)
def test_a_reference_s_checksums_and_bases(write, monkeypatch, width, packing):
    monkeypatch.setattr(pump, "PIECE", 1 << 16)
    dice = random.Random(0)
    sequences = {
        name: bytes(dice.choices(b"ACgt", k=size)) for name, size in [("a", 200_000), ("b", 0), ("c", 150_000)]
    }
    path = write(making.PACKINGS[packing](making.fasta([(n.encode(), b" x", s) for n, s in sequences.items()], width)))
    facts = scan([path], "Reference", jobs=2).facts
    assert facts.contigs == tuple(Contig(n, len(s), hashlib.md5(s.upper()).hexdigest()) for n, s in sequences.items())
    wanted = [(name, at, 9000) for name in "ac" for at in range(1, 141_000, 7001)] + [("c", 150_000, 1)]
    assert read_bases(path, facts, wanted) == [sequences[n][at - 1 :][:size].upper().decode() for n, at, size in wanted]
    assert read_bases(path, facts, [("a", 200_000, 2), ("a", 0, 1), ("z", 1, 1)]) == [None] * 3


def test_a_reference_s_bases_are_right_by_the_facts_of_any_scan(write, monkeypatch):
    sequence = bytes(random.Random(0).choices(b"ACGT", k=1000)) * 5000
    path = write(making.fasta([(b"a", b"", sequence)], 60))
    (facts,) = {scan([path], "Reference", jobs=jobs).facts for jobs in (1, 4, 4, 4)}
    monkeypatch.setattr(pump, "PIECE", 300_001)
    wanted = [("a", at, 30) for at in (1, 400_000, 3_000_000)]
    for each in (facts, scan([path], "Reference").facts):
        assert read_bases(path, each, wanted) == [sequence[at - 1 :][:30].decode() for _, at, _ in wanted]


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("/data/a.bam", "sample-is-absolute-path"),
        ("aln/a", "sample-is-relative-path"),
        ("a.BAM", "sample-is-file-name"),
        ("K03455.1", None),
    ],
)
def test_a_sample_named_after_a_file_is_noted_once(scanned, name, code):
    header = b"".join(b"@RG\tID:%d\tSM:%b\n" % (n, name.encode()) for n in range(3))
    expected = (Note(code, name),) if code else ()
    assert scanned("Alignment", alignments(header=header)).notes == expected
    assert scanned("Variants", making.vcf([]).replace(b"s2", name.encode())).notes == expected


def test_a_scan_has_the_bytes_hash_and_survives_json(scanned):
    data = making.bgzf(making.vcf([[b"1", b"7", b".", b"A", b"C", b".", b".", b"."]], [b"##contig=<ID=1,length=9>"]))
    result = scanned("Variants", data)
    assert result.raw == (blake3(data).hexdigest(),)
    assert Scan.from_json(json.loads(json.dumps(result.to_json()))) == result


BOTH = b"c\t1\t2\t3\t4\t.\t+\t.\tx\n"


@pytest.mark.parametrize(
    ("content", "name", "suffix"),
    [
        (alignments(), "x.vcf", ".bam"),
        (making.bgzf(making.vcf([])), "x.bcf", ".vcf.gz"),
        (making.vcf([]), "x.vcf.gz", ".vcf"),
        (b"@HD\tVN:1.6\n", "x.fq", ".sam"),
        (b"r\t4\t*\t0\t0\t*\t*\t0\t0\tA\tI\n", "x", ".sam"),
        (making.members(b"@r\nA\n+\nI\n"), "x.sam", ".fastq.gz"),
        (b"\n>a\nAC\n", "x.bed", ".fa"),
        (b"track x\nc 1 2\n", "x.gff", ".bed"),
        (b'c\ts\tgene\t1\t2\t.\t+\t.\tgene_id "a";\n', "x.bed", ".gtf"),
        (b"chr1\t100\t200\t1\t0\t*\t100\t200\t0\t1\t100\t0\n", "x", ".bed"),
        (BOTH, "x.BED", ".bed"),
        (BOTH, "x.gff3", ".gff3"),
        (b"hello\n", "x.bam", ""),
    ],
)
def test_the_content_tells_the_format_and_the_name_only_bed_from_gff(write, content, name, suffix):
    assert sniff(write(content, name)).suffix == suffix


def test_a_peek_refuses_another_kind_by_name(write):
    with pytest.raises(InputError, match=r"cannot read .*x.bam as Alignment: it holds Variants \(VCF\), not BAM"):
        peek([write(making.vcf([]), "x.bam")], "Alignment")
