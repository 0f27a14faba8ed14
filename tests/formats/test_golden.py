"""Digests are cited in papers. If one of these moves, so must RULES_VERSION, with an entry in MIGRATING.md."""

import csv
import struct
from pathlib import Path

import pytest

from ligase.formats import RULES_VERSION, scan
from tests._fast.test_lanes import lanes  # noqa: F401  (each test runs at every width, SIMD dispatch off included)
from tests.formats import making
from tests.formats.making import Read

SAM = (
    b"@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:c\tLN:9\tAS:x\n@RG\tID:a\tSM:s\tLB:l\n@PG\tID:p\n"
    b"r1\t99\tc\t1\t60\t2M1S\t=\t5\t7\tACG\tIJK\tXS:i:-300\tNM:i:1\tZF:f:0.25\tZB:B:c,-1,2\tRG:Z:a\n"
    b"r2\t4\t*\t0\t0\t*\t*\t0\t0\t*\t*\n"
)
VCF = (
    b'##fileformat=VCFv4.2\n##fileDate=1\n##contig=<ID=c,length=9>\n##INFO=<ID=DP,Number=1,Type=Integer,Description="d">\n'
    b"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts\n"
    b"c\t2\t.\tA\tC,G\t30.25\tq;low\tDP=3;DB\tGT\t1/2\nc\t1\trs1\tA\t.\t30\t.\t.\tGT\t0/0\n"
)
FILES = {
    "sam": ("Alignment", [SAM]),
    "bam": (
        "Alignment",
        [
            making.bgzf(
                making.bam(
                    [
                        Read(tags=(b"NMi" + struct.pack("<i", 3),), bin=7),
                        Read(b"x" * 200, bases=b"\1" * 999, qualities=bytes(999)),
                    ]
                )
            )
        ],
    ),
    "vcf": ("Variants", [VCF]),
    "fastq": ("Reads", [b"@a x\nAC\n+\nIJ\n@b\nG\n+b\nK\n"]),
    "pair": ("Reads", [b"@a/1\nAC\n+\nIJ\n", b"@a/2\nGTT\n+\nKKK\n"]),
    "fasta": ("Reference", [b">a first\nACgt\nN\n>b\nTT\n"]),
    "bed": ("Intervals", [b"track x\nc\t3\t4\tb\nc\t1\t2\ta\n"]),
    "gff": ("Intervals", [b"##gff-version 3\nc\t.\tgene\t1\t9\t.\t+\t.\tID=a\n##FASTA\n>c\nAC\n"]),
    "table": ("Table", [b"a\tb\r\n1\t2\r\n"]),
    "report": ("ResistanceReport", [b"drug\tlevel\nAZT\t1\nABC\t3\n"]),
    "file": ("File", [b"anything"]),
    "fallback": ("Intervals", [b"c\t1\n"]),
}
with Path(__file__).with_name("golden.tsv").open() as table:
    GOLDEN = {row["case"]: row for row in csv.DictReader(table, delimiter="\t")}


@pytest.mark.parametrize("case", FILES)
def test_a_digest_is_what_it_has_always_been(write, case):
    kind, contents = FILES[case]
    result = scan([write(content) for content in contents], kind)
    assert GOLDEN[case] == {
        "case": case,
        "rules": str(RULES_VERSION),
        "canonical": result.canonical,
        "layout": result.layout,
    }
