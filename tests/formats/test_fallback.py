"""What will not parse hashes as its bytes, with a note that says where and why."""

import gzip
import struct
import threading

import pytest

import ligase as lg
from ligase._fast import pump
from ligase.errors import Cancelled
from ligase.formats import scan
from ligase.notes import Note
from tests.formats import making, model
from tests.formats.making import Read, bgzf

SOUND = making.bam(making.many_reads(2000))
HEADER = making.bam([])
ROW = [b"1", b"7", b".", b"A", b"C", b".", b".", b"."]
FASTQ = making.fastq([(b"r%d" % n, b"", b"ACGT", b"IIII") for n in range(9000)])


def damaged(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


CASES = {
    "text before its first `>` line": ("Reference", b"ACGT\n>a\nAC\n"),
    "line 2: there is a `>` inside a sequence": ("Reference", b">a\nAC>b\nGT\n"),
    "line 3: a sequence holds a byte that is not a printable character": ("Reference", b">a\nAC\nG\0T\n"),
    "line 1: it starts with a byte-order mark": ("Intervals", b"\xef\xbb\xbfc\t1\t2\n"),
    "line 1: its lines end in CR alone": ("Alignment", b"@CO\tx\r@SQ\tSN:c\tLN:9\r"),
    "line 2: its lines end in CR alone": ("Intervals", b"c\t1\t2\n#chrom\rc\t1\t2\r"),
    "line 3: its lines end in CR alone": ("Reference", b">a\nAC\n>b\rAC\r"),
    "line 2: it has fewer than 3 columns": ("Intervals", b"c\t1\t2\nc\t1\n"),
    "line 3: columns 2 and 3 are not both whole numbers": ("Intervals", b"chr\tstart\tend\nc\t1\t2\nc\t1e6\t2\n"),
    "line 2: it has fewer than 8 tab-separated columns": ("Intervals", b"##gff-version 3\nc . gene 1 2 . + . a\n"),
    "line 4: it has fewer than 8 tab-separated columns": (
        "Variants",
        making.vcf([ROW, ROW[:7]]).replace(b"s2", b"a.bam"),
    ),
    "line 3: POS is not a whole number": ("Variants", making.vcf([[b"1", b"x", *ROW[2:]]])),
    "its header has no `#CHROM` line": ("Variants", b"##fileformat=VCFv4.2\n"),
    "it is empty": ("Variants", b""),
    "it holds Reads (FASTQ), not BAM": ("Alignment", FASTQ),
    "line 36,003: the file ends inside a read": ("Reads", FASTQ + b"@r\nAC\n+\n"),
    "the gzip data ends early": ("Reads", gzip.compress(FASTQ)[:-4]),
    "the gzip data is damaged": ("Reads", damaged(gzip.compress(FASTQ), -6)),
    "record 2,000: the file ends inside it": ("Alignment", bgzf(SOUND[:-3])),
    "the file ends inside the compressed block at byte": ("Alignment", bgzf(SOUND)[:-100]),
    "is damaged": ("Alignment", damaged(bgzf(SOUND), -34)),
    "it lacks the end-of-file block": ("Alignment", bgzf(SOUND)[:-28]),
    "record 1: it lies on a contig that the header does not list": ("Alignment", bgzf(making.bam([Read(contig=2)]))),
    "record 1: a tag is cut short, or of no known type": ("Alignment", bgzf(making.bam([Read(tags=(b"XXq1",))]))),
    "record 1: its size is over the limit of 512 MiB": (
        "Alignment",
        bgzf(HEADER + struct.pack("<I", 2**31) + bytes(99)),
    ),
    "its header is over the limit of 512 MiB": ("Alignment", bgzf(b"BAM\1" + struct.pack("<I", 2**31))),
    "header is over the limit": ("Alignment", bgzf(b"BAM\1" + struct.pack("<II", 0, 2**31))),
}


@pytest.mark.parametrize("why", CASES)
@pytest.mark.parametrize("jobs", [1, 3])
def test_a_fault_is_named_and_the_bytes_are_hashed(write, why, jobs):
    kind, data = CASES[why]
    result = scan([write(data)], kind, jobs=jobs)
    assert (result.form, result.canonical, result.records) == ("bytes", model.as_bytes(kind, data), None)
    ((code, value),) = result.notes
    assert code == "bytes-fallback"
    assert why in value


def test_hash_falls_back_to_the_same_digest_as_a_scan(write):
    data = bgzf(SOUND[:-3])
    assert lg.hash(write(data)).canonical == model.as_bytes("Alignment", data)


def test_the_first_fault_in_the_file_is_the_one_reported(write):
    path = write(bgzf(b"c\t1\t2\n" * 300_000 + b"c\tx\t2\n" + b"c\t1\t2\nbad\n" * 300_000)[:-40])
    for jobs in (1, 2, 8):
        assert lg.hash(path, jobs=jobs).notes[0].value.startswith("line 300,001: ")


def test_a_fault_in_a_pair_names_the_mate(write):
    result = scan([write(FASTQ), write(FASTQ + b"oops\n")], "Reads", jobs=2)
    assert result.notes[0].value == "mate 2, line 36,001: a read should start here, with `@`"


def test_a_line_past_the_limit_is_given_up_on(write, monkeypatch):
    monkeypatch.setattr(pump, "SIZE_LIMIT", 3 << 20)
    result = lg.hash(write(b"c\t1\t2\nc\t1\t2\t" + b"x" * (9 << 20) + b"\n"))
    assert result.notes[0].value.startswith("line 2: its size is over the limit")


def test_the_header_s_facts_outlive_a_fault_in_the_records(write):
    facts = scan([write(bgzf(SOUND[:-3]))], "Alignment").facts
    assert (facts.complete, [contig.name for contig in facts.contigs]) == (False, ["chr1", "chr2"])


def test_a_vcf_without_its_last_block_is_noted(scanned):
    assert scanned("Variants", bgzf(making.vcf([ROW]))[:-28]).notes == (Note("no-eof-block", "VCF"),)


def test_a_scan_can_be_cancelled(write):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        scan([write(bgzf(SOUND))], "Alignment", jobs=2, cancel=cancel)
