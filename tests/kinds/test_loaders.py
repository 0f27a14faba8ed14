import gzip
import os
from pathlib import Path

import pytest

import ligase as lg
from ligase.kinds import scans
from tests.check.files import HG19, bam, bed, fasta, fastq, gather, gff, notes, project, text, vcf  # noqa: F401

GENOMIC = {
    lg.reference: "Reference",
    lg.reads: "Reads",
    lg.alignment: "Alignment",
    lg.variants: "Variants",
    lg.intervals: "Intervals",
}


@pytest.mark.parametrize("load", [*GENOMIC, lg.table, lg.json, lg.file, lg.sample_sheet])
def test_what_is_not_a_file_is_named_with_its_cause(load):
    os.mkdir("folder"), os.mkfifo("pipe"), os.symlink("gone", "link")
    for path, cause in {
        "absent": "no such file",
        "folder": "is a folder",
        "pipe": "a pipe",
        "link": "a link to gone",
    }.items():
        with pytest.raises(lg.InputError, match=f"{path}: .*{cause}"):
            load(path)


@pytest.mark.parametrize("content", [b"", gzip.compress(b"", mtime=0)])
def test_an_empty_file_is_refused_unless_its_format_has_no_header(content):
    Path("empty").write_bytes(content)
    for load in (lg.reference, lg.alignment, lg.variants, lg.table, lg.sample_sheet):
        with pytest.raises(lg.InputError, match=r"empty.*it is empty"):
            load("empty")
    assert notes(gather([lg.intervals("empty")])) == ["empty is empty, and is taken as a file with no records"]
    assert lg.reads("empty").sample == "empty"


def test_a_file_of_another_kind_is_refused_whatever_it_is_called():
    files = fasta("0", a=5), fastq("1"), bam("2", HG19), vcf("3"), bed("4", "1 0 5")
    for load, kind in GENOMIC.items():
        for path, holds in zip(files, GENOMIC.values(), strict=True):
            if holds == kind:
                assert load(path).kind == kind
            else:
                with pytest.raises(lg.InputError, match=f"{path} as {kind}: it holds {holds}"):
                    load(path)


def test_a_bed_that_goes_wrong_far_down_is_refused_with_its_line():
    with pytest.raises(lg.InputError, match="line 20,001"):
        lg.intervals(bed("a.bed", *["chr1 0 5"] * 20_000, "chr1 five 6"))


def test_a_format_that_the_lines_refute_is_refused():
    with pytest.raises(lg.InputError, match="its lines are GFF"):
        lg.intervals(gff("a.txt", "1 1 5"), format="bed")


def test_json_must_parse():
    with pytest.raises(lg.InputError, match=r"a\.json as Json: .*line 2"):
        lg.json(text("a.json", '{"a":\n}'))


def test_a_reference_is_scanned_once_and_remembered(ligase):
    fasta(chr1=50)
    text(
        "pipeline.py",
        "import ligase as lg\nlg.reference('ref.fa')\nprint('read', lg.kinds.scans.counts['hashed'])",
    )
    assert ["read 1" in ligase("check").stderr for _ in range(2)] == [True, False]


def test_no_bam_or_fastq_is_read_through_to_load_it():
    before = scans.counts["hashed"]
    lg.reads(fastq("a.fq", *map(str, range(9000)))), lg.alignment(bam("a.bam", HG19, *["chr1 5"] * 9000))
    assert scans.counts["hashed"] == before


def test_a_table_reaches_steps_as_clean_tsv_and_a_title_is_noted():
    table = lg.table(text("a.csv", "\ufeffMy results\r\n\r\ngene;score\r\nTP53;1,5\r\n"))
    assert table.path.read_text() == "gene\tscore\nTP53\t1.5\n"
    assert notes(gather([table])) == notes(gather([lg.table("a.csv")])) != []


def test_a_damaged_clean_copy_is_made_again():
    clean = lg.table(text("a.csv", "a,b\n1,2\n")).path
    clean.chmod(0o644), clean.write_text("other")
    assert lg.table("a.csv").path.read_text() == "a\tb\n1\t2\n"


class TestSplit:
    def test_parts_cover_about_as_many_bases_and_hold_every_record_once(self):
        rows = [f"chr{n // 10} {n * 100} {n * 100 + 50}" for n in range(30)]
        parts = lg.intervals(bed("a.bed", "#chrom start end", *rows)).split(3)
        lines = [part.path.read_text().replace("\t", " ").splitlines() for part in parts]
        assert lines == [["#chrom start end", *rows[n : n + 10]] for n in (0, 10, 20)]

    def test_records_that_overlap_stay_together_and_no_part_is_empty(self):
        parts = lg.intervals(gff("a.gff3", "1 1 100", "1 200 210", "1 50 60")).split(5)
        assert [part.path.read_text().count("gene") for part in parts] == [2, 1]
        assert {part.path.suffix for part in parts} == {".gff3"}

    def test_one_large_record_does_not_take_the_others_parts(self):
        assert len(lg.intervals(bed("a.bed", "1 0 1", "1 2 3", "1 4 5", "2 0 9000")).split(4)) == 4
