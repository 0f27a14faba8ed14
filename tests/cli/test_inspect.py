import json
import os

import ligase as lg
from tests.check.files import HG19, bam, project, text, vcf  # noqa: F401


def test_each_dimension_has_its_basis_or_the_reason_that_it_is_unknown(ligase):
    bam("a.bam", HG19, "chr1 9", "chr1 1", sample="s1")
    lines = [" ".join(line.split()) for line in ligase("inspect", "a.bam").stdout.splitlines()]
    assert lines[0] == "a.bam: Alignment (BAM)"
    assert {
        "organism unknown it was not declared",
        "build hg19 its contigs' lengths",
        "samples s1 its read groups",
        "sort_order unsorted the header says coordinate, but record 2 is out of order",
    } <= set(lines)
    assert os.listdir() == ["a.bam"]


def test_a_missing_file_does_not_hide_the_others(ligase):
    done = ligase("inspect", "--json", "gone", vcf("a.vcf", "1 5"), text("a.csv", "a,b\n"))
    calls, table = json.loads(done.stdout)
    assert (done.returncode, "gone" in done.stderr, table["kind"]) == (2, True, "EntitySet")
    assert calls["dimensions"]["reference"] == {"value": "1", "basis": "the records"}


def test_a_loaded_dataset_shows_what_was_declared():
    found = lg.inspect(lg.variants(vcf("a.vcf", "1 5"), build="b37"))
    assert (found["build"], found["samples"]) == (("b37", "declared"), (None, "it names no sample"))


def test_every_real_file_is_described_or_refused_with_a_message(data):
    paths = [path for kind in ("bam", "bed", "gff", "gtf", "fasta") for path in data.glob(f"formats/{kind}/*/*/*")]
    assert len(paths) > 100
    for path in paths:
        try:
            assert str(lg.inspect(path)).startswith(f"{path}: ")
        except lg.InputError as error:
            assert path.name in str(error)
            assert "/valid/" not in str(path)
