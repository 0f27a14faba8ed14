"""Every public file in `formats/`: other people's tools wrote them, and htslib's conformance sets are among them."""

from concurrent.futures import ThreadPoolExecutor

import pysam.bcftools
import pysam.samtools
import pytest

import ligase as lg
from ligase.formats.encoding import KIND_OF

NO_CIGAR = "htslib says: mapped query must have a CIGAR; treated as unmapped"
# Legal SAM, but htslib rewrites these records' flags as it reads them: two different files would decode alike.
FALL_BACK = {
    "sam/valid/hts-specs/cigar.pass2.sam": NO_CIGAR,
    "sam/valid/hts-specs/cigar.warn2.sam": NO_CIGAR,
    "sam/valid/hts-specs/flag.warn.sam": NO_CIGAR,
    "sam/valid/hts-specs/pnext.warn.sam": "htslib says: mapped mate cannot have zero coordinate; treated as unmapped",
}


@pytest.fixture(scope="module")
def formats(data):
    return data / "formats"


@pytest.fixture(scope="module")
def hashed(formats):
    def hashed(paths, kind=None):
        reference = formats / "cram/reference/ce.fa"
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda path: lg.hash(path, kind, jobs=1, reference=reference), paths))

    return hashed


def files(formats, format, *classes):
    beside = (".fai", ".crai", ".sam") if format == "cram" else (".fai",)
    found = (path for name in classes for path in (formats / format / name).rglob("*"))
    return sorted(path for path in found if path.is_file() and path.suffix not in beside)


@pytest.mark.parametrize("format", ["bam", "sam", "cram", "vcf", "bcf", "fastq", "fasta", "bed", "gff", "gtf"])
def test_every_valid_file_is_canonical_or_falls_back_for_a_known_reason(formats, hashed, format):
    paths = files(formats, format, "valid", "lenient")
    assert paths
    results = {str(path.relative_to(formats)): result for path, result in zip(paths, hashed(paths), strict=True)}
    assert {result.kind for result in results.values()} == {KIND_OF[format]}
    fallen = {name: result.notes[0].value for name, result in results.items() if result.form == "bytes"}
    assert fallen == {name: why for name, why in FALL_BACK.items() if name.startswith(f"{format}/")}


@pytest.mark.parametrize("format", ["bam", "sam", "cram", "vcf", "fastq", "bed"])
def test_every_invalid_file_is_hashed_whole_or_says_why_not(formats, hashed, format):
    results = hashed(files(formats, format, "invalid"))
    assert any(result.form == "bytes" for result in results)
    for result in results:
        assert (result.form == "bytes") == any(note.code == "bytes-fallback" for note in result.notes), result.path
        assert result.form == "bytes" or format not in ("bam", "cram", "bed")


def sam_of(bam):
    """The SAM that htslib prints, but with every digit of each float, where htslib stops at six."""
    with pysam.AlignmentFile(bam, check_sq=False) as file:
        yield pysam.samtools.view("-H", str(bam))
        for read in file.fetch(until_eof=True):
            columns = read.to_string().split("\t")
            for at, (name, value) in enumerate(read.get_tags(), 11):
                if columns[at].startswith(f"{name}:f:"):
                    columns[at] = f"{name}:f:{value!r}"
                elif columns[at].startswith(f"{name}:B:f"):
                    columns[at] = ",".join([f"{name}:B:f", *map(repr, value)])
            yield "\t".join(columns) + "\n"


def test_each_bam_equals_its_sam(formats, hashed, tmp_path):
    bams = files(formats, "bam", "valid")
    sams = [tmp_path / f"{number}.sam" for number in range(len(bams))]
    for bam, sam in zip(bams, sams, strict=True):
        sam.write_text("".join(sam_of(bam)))
    differing = [a.path for a, b in zip(hashed(bams), hashed(sams), strict=True) if a.canonical != b.canonical]
    # One of its reads has a negative mate position, which SAM has no way to write.
    assert differing == [str(formats / "bam/valid/htslib/small.bam")]


def test_a_sam_that_has_lost_a_float_s_last_digits_is_another_file(formats, tmp_path):
    bam = formats / "bam/valid/pbbam/23.ccs.bam"
    pysam.samtools.view("-h", "-o", str(tmp_path / "rounded.sam"), str(bam), catch_stdout=False)
    change = lg.diff(bam, tmp_path / "rounded.sam").examples[0]
    assert (change.a, change.b) == ({"rq": "f:0.998253167"}, {"rq": "f:0.998252988"})


def test_each_bcf_equals_the_vcf_that_it_prints(formats, hashed, tmp_path):
    for bcf in files(formats, "bcf", "valid"):
        pysam.bcftools.view("-o", str(tmp_path / "printed.vcf"), str(bcf), catch_stdout=False)
        assert lg.diff(bcf, tmp_path / "printed.vcf").verdict == "same meaning"


def test_the_three_encodings_of_one_set_of_reads_agree(formats, hashed):
    results = hashed(formats.rglob("level-*"))
    assert len(results) == 3
    assert len({(result.form, result.canonical) for result in results}) == 1
