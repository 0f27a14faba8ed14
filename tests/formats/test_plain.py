"""What the SAM and BCF kernels accept, they must read as htslib does; and what htslib loses must move the layout."""

import gzip
import os
import random
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import ligase as lg
from ligase._fast.records import Batch
from ligase.formats import decoding, plain, scan
from ligase.formats.reading import Options
from ligase.formats.scanning import examine
from tests.formats import encoded, making
from tests.formats.encoded import CHAR, END, FLOAT, SAM_HEADER, bcf_header, bcf_record, both_ways, vector
from tests.formats.fuzz import corrupted

THOROUGH = os.environ.get("HYPOTHESIS_PROFILE") == "thorough"
COUNT, SEED = (100_000, random.randrange(10**9)) if THOROUGH else (3000, 0)
LINE = b"r\t0\tc\t1\t60\t2M\t*\t0\t0\tAC\tII\tXX:i:1\n"
LEFT_TO_HTSLIB = {
    *(f"MM-{name}.sam" for name in ("chebi", "double", "explicit", "multi", "orient")),  # it sets the unmapped flag
    "aux.pass-i.sam",  # an integer of a hundred digits
    "seq.warn.sam",  # lower-case bases
}


def extra_layout(path, kind=None):
    """Which fields a file's layout has that its BAM's or VCF's would not."""
    result = examine([path], kind, Options(jobs=2))
    assert not result.fault
    return [label for label, _ in result.layout if label in ("numbers", "bytes")]


def assert_read_alike(path, kind, count):
    ours, theirs = both_ways(path, kind, jobs=2)
    assert "bytes" not in extra_layout(path, kind), f"seed {SEED}"
    assert ours._replace(layout="") == theirs._replace(layout=""), f"seed {SEED}"
    assert ours.records == count


def accepted(batch, draw, dice):
    """Sound records, which must all be plain, and then the odd and the damaged ones that are."""
    sound = [draw(0) for _ in range(COUNT)]
    assert [record for record in sound if not encoded.is_plain(batch, record)] == []
    others = [draw(0.03) for _ in range(COUNT)] + [corrupted(record, dice) for record in sound * 2]
    kept = [record for record in others if encoded.is_plain(batch, record) and batch.places == 1]
    assert 0.1 < len(kept) / len(others) < 0.6
    return sound + kept


def test_every_sam_line_that_the_kernel_accepts_is_the_record_that_htslib_makes(write):
    dice = random.Random(SEED)
    lines = accepted(encoded.batch("sam"), lambda oddness: encoded.sam_line(dice, oddness), dice)
    lines = [line for line in lines if line.endswith(b"\n")]
    assert_read_alike(write(SAM_HEADER + b"".join(lines)), "Alignment", len(lines))


@pytest.mark.parametrize(("samples", "version"), [(0, b"4.1"), (2, b"4.3"), (3, b"4.4")])
def test_every_bcf_record_that_the_kernel_accepts_is_the_line_that_htslib_prints(write, samples, version):
    dice, batch = random.Random(SEED), encoded.batch("bcf", samples, version == b"4.4")
    records = accepted(batch, lambda oddness: encoded.random_bcf_record(dice, samples, oddness), dice)
    assert_read_alike(write(making.bgzf(bcf_header(samples, version) + b"".join(records))), "Variants", len(records))


def test_a_float_prints_to_six_digits_and_is_rounded_if_those_are_another_s():
    dice, batch = random.Random(SEED), encoded.batch("bcf", 0)
    for _ in range(10 * COUNT):
        packed = struct.pack("<f", encoded.real(dice))
        (value,) = struct.unpack("<f", packed)
        if value == value:
            assert encoded.is_plain(batch, bcf_record(info=[(5, vector(FLOAT, [value]))], samples=0))
            assert batch.message(0).endswith(b"\tAF=%g" % value)
            assert batch.unprinted == (struct.pack("<f", float(f"{value:g}")) != packed)


@pytest.mark.parametrize("operations", [65_535, 65_536])
def test_a_cigar_at_the_limit_of_a_bam_s_field(write, operations):
    line = b"r\t0\tc\t1\t60\t%b\t*\t0\t0\t%b\t*\tNM:i:1\n" % (b"1M" * operations, b"A" * operations)
    assert_read_alike(write(SAM_HEADER + line + LINE), "Alignment", 2)


def left_to_htslib(paths):
    """Those that are canonical and not plain, having seen that htslib alone gives each plain one the same scan."""

    def examined(paths):
        with ThreadPoolExecutor(2) as pool:
            return dict(zip(paths, pool.map(lambda path: examine([path], None, Options()), paths), strict=True))

    ours = {path: result for path, result in examined(paths).items() if not result.fault}
    left = {path for path, result in ours.items() if "bytes" in dict(result.layout)}
    assert len(ours) - len(left) > 20
    with encoded.kernels_off():
        for path, theirs in examined(ours.keys() - left).items():
            assert ours[path].scan._replace(layout="") == theirs.scan._replace(layout=""), path
            assert [field for field in ours[path].layout if field[0] != "numbers"] == theirs.layout[:-1], path
    return left


def test_public_sams_are_read_alike_and_the_ordinary_ones_are_plain(data):
    left = left_to_htslib(list((data / "formats/sam").rglob("*.sam")))
    assert {path.name for path in left if "valid" in path.parts} == LEFT_TO_HTSLIB


def test_the_bcfs_of_public_vcfs_are_read_alike_and_are_plain(data, needs, tmp_path):
    needs("bcftools")
    vcfs = sorted(path for path in (data / "formats/vcf/valid").rglob("*.vcf*") if path.suffix in (".vcf", ".gz"))
    bcfs = {tmp_path / f"{number}-{vcf.name}.bcf": vcf for number, vcf in enumerate(vcfs)}
    commands = {bcf: ["bcftools", "view", "-Ob", "-o", bcf, vcf] for bcf, vcf in bcfs.items()}
    made = [bcf for bcf, command in commands.items() if not subprocess.run(command, capture_output=True).returncode]
    assert {path.name for path in left_to_htslib(made)} == set()


@pytest.mark.parametrize(
    "changed",
    [LINE.replace(b":1", b":1.9"), LINE.replace(b"AC", b"ac"), LINE.replace(b"XX:i:1", b"XX:i;1")],
    ids=["after a tag's value", "lower-case bases", "punctuation"],
)
def test_sam_text_that_htslib_drops_is_in_the_layout(write, changed):
    first, second = (write(SAM_HEADER + LINE + line) for line in (LINE, changed))
    difference = lg.diff(first, second)
    assert difference.verdict == "same meaning"
    assert difference.layout == ("perhaps something that htslib drops or rewrites as it decodes",)


def test_two_sams_that_each_lose_something_have_two_layouts(write):
    first, second = (scan([write(SAM_HEADER + LINE.replace(b":1", tail))], "Alignment") for tail in (b":1.1", b":1.9"))
    assert first.canonical == second.canonical
    assert first.layout != second.layout


@pytest.mark.parametrize(
    "record",
    [
        lambda value: bcf_record(value),
        lambda value: bcf_record(info=[(5, vector(FLOAT, [1, value]))]),
        lambda value: bcf_record(fields=[(5, encoded.described(FLOAT, 1) + encoded.items(FLOAT, [1, value]))]),
    ],
    ids=["QUAL", "INFO", "FORMAT"],
)
def test_bcf_floats_that_print_alike_have_two_layouts(write, record):
    paths = [write(bcf_header() + record(value)) for value in (30, 29.99998, 29.99999)]
    scans = [scan([path], "Variants") for path in paths]
    assert (len({each.canonical for each in scans}), len({each.layout for each in scans})) == (1, 3)
    assert lg.diff(*paths[:2]).layout == ("a BCF's stored spans, or its floats past the six digits that it prints",)


def test_a_span_that_a_bcf_s_text_does_not_imply_is_in_the_layout(write):
    def layouts(header, info, *spans):
        paths = [write(header + bcf_record(info=info, place=(0, 9, span))) for span in spans]
        return [dict(examine([path], None, Options()).layout).get("numbers") for path in paths]

    implied, *others = layouts(bcf_header(), [], 1, 2, 500)
    assert implied is None
    assert len({None, *others}) == 3
    implied, of_ref = layouts(bcf_header(edit=(b"ID=DP,", b"ID=END,")), [(3, vector(1, [19]))], 10, 1)
    assert implied is None
    assert of_ref


@pytest.mark.parametrize(
    "edit",
    [
        (b"ID=DP,", b"ID=DP,ID=XX,"),
        (b"##INFO=<ID=S,", b"##fileformat=VCFv4.4\n##INFO=<ID=S,"),
        (b"ID=c,", b"ID=c,idx=5,"),
    ],
    ids=["second ID", "second version", "second number"],
)
def test_a_header_that_htslib_reads_by_a_second_value_is_left_to_it(write, edit):
    assert extra_layout(write(bcf_header(edit=edit) + bcf_record(place=(1, 9, 1)))) == ["bytes"]


def test_a_bcf_whose_floats_survive_printing_has_the_layout_of_its_vcf(write):
    data = bcf_header() + bcf_record(30.1, [(5, vector(FLOAT, [0.333333, 1e-30]))])
    printed = write(decoding.decoded_opening(data, "bcf"))
    assert scan([write(data)], "Variants").layout == scan([printed], "Variants").layout


def test_floats_are_folded_alike_however_the_file_is_cut(write):
    data = bcf_header() + b"".join(bcf_record(30 + (n == 99_999) * 2e-6) for n in range(100_000))
    scans = [scan([write(pack(data))], "Variants", jobs=jobs) for pack, jobs in [(bytes, 1), (making.bgzf, 3)]]
    assert scans[0].layout == scans[1].layout
    assert extra_layout(write(data)) == ["numbers"]


@pytest.mark.parametrize(
    "data",
    [
        bcf_header() + bcf_record(info=[(3, vector(1, [1, END, 2]))]),
        bcf_header() + bcf_record(info=[(6, vector(CHAR, b"a\0b"))]),
        bcf_header() + bcf_record(info=[(6, vector(CHAR, b"a;DP=1"))]),
        bcf_header().replace(b"##FORMAT=<ID=S,", b"##INFO=<ID=S,  ") + bcf_record(),
    ],
    ids=["after a vector's end", "after a NUL", "a separator in a string", "a repeated definition"],
)
def test_what_a_bcf_holds_and_does_not_print_is_in_the_layout(write, data):
    assert extra_layout(write(data)) == ["bytes"]


def test_a_late_oddity_starts_the_pass_again(write):
    lines = [LINE.replace(b"r\t", b"r%d\t" % n) for n in range(150_000)]
    first = write(SAM_HEADER + b"".join(lines) + LINE.replace(b"AC", b"ac"))
    second = write(SAM_HEADER + b"".join(lines[1:]) + LINE.replace(b"AC", b"gg"))
    difference, read = lg.diff(first, second, jobs=2), []
    assert (difference.records, difference.only_in_a, difference.only_in_b) == ((150_001, 150_000), 2, 1)
    assert (difference.examples[0].a, difference.examples[0].b) == ({"SEQ": "AC"}, {"SEQ": "GG"})
    lg.hash(first, progress=read.append)
    assert sum(read) == first.stat().st_size


@pytest.mark.parametrize(
    "pack",
    [
        *making.PACKINGS.values(),
        lambda data: making.bgzf(data).removesuffix(making.EOF_BLOCK),
        lambda data: making.bgzf(data[:100]) + making.bgzf(data[100:]),
        lambda data: gzip.compress(data) + b"more",
        lambda data: gzip.compress(data)[:-3],
        lambda data: gzip.compress(data) + bytes(512),
        lambda data: gzip.compress(data[:100]) + bytes(9) + gzip.compress(data[100:]),
    ],
    ids=[*making.PACKINGS, "no last block", "joined", "followed by text", "cut short", "padded", "padded within"],
)
def test_compression_that_htslib_objects_to_still_falls_back(write, pack):
    ours, theirs = both_ways(write(pack(SAM_HEADER + LINE * 9000)), "Alignment")
    assert (ours.form, ours.canonical) == (theirs.form, theirs.canonical)


@pytest.mark.parametrize("last", [LINE, LINE.replace(b"AC", b"ac")], ids=["plain", "not plain"])
def test_a_sam_of_bgzf_and_then_gzip_keeps_all_its_records(write, last):
    start = SAM_HEADER + LINE * 9000
    joined = write(making.bgzf(start) + gzip.compress(last) + making.EOF_BLOCK)
    assert lg.hash(joined, jobs=2).canonical == lg.hash(write(start + last)).canonical


def test_a_kernel_that_disagrees_with_the_installed_htslib_is_not_used(write, monkeypatch):
    path = write(SAM_HEADER + LINE)
    monkeypatch.setattr(
        plain, "decoded_opening", lambda data, format: decoding.decoded_opening(data.replace(b"AC", b"GG"), format)
    )
    assert extra_layout(path) == ["bytes"]


def test_a_decoder_needs_a_header():
    with pytest.raises(ValueError, match="no kernel reads sam"):
        Batch("sam")
