import gzip
import random

import pysam
from hypothesis import given
from hypothesis import strategies as st

from ligase.dimensions.renaming import Renaming
from ligase.dimensions.values import Genome
from ligase.formats import bgzf, lines, rename

WORDS = ["chr1", "track", "browser", "tracks", "#", "5", "chromStart", "END", "stop", "a=start", "\xa0", "\x1c", ""]
LINE = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(["\t", " ", "\x0b", ""])), max_size=4)


@given(st.lists(LINE, max_size=8), st.integers(1, 60))
def test_sections_part_the_records_from_the_remarks(monkeypatch, write, spelt, size):
    monkeypatch.setattr(lines, "_PASSAGE", size)
    text = ["".join(word + space for word, space in line) for line in spelt]
    found = []
    for records, remark in lines.sections(write("".join(f"{line}\n" for line in text).encode())):
        found += [(line, False) for line in records] + [(remark, True)] * (remark is not None)
    assert found == [(line, lines.is_remark(line)) for line in text]


@given(st.text("ab\r\n\x0c\udcff\xe9", max_size=30), st.integers(1, 9))
def test_lines_are_the_same_wherever_passages_end(monkeypatch, write, text, size):
    monkeypatch.setattr(lines, "_PASSAGE", size)
    expected = [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")] if text else []
    assert list(lines.read(write(text.encode(errors="surrogateescape")))) == expected


def test_htslib_reads_the_blocks_even_of_data_that_does_not_compress(write):
    parts = [random.Random(0).randbytes(size) for size in (0, 5, 200_000, 0xFF00)]
    with pysam.BGZFile(str(write(b"".join(bgzf.packed(parts))))) as file:
        assert file.read() == b"".join(parts)


VARIANT = st.tuples(st.sampled_from(["1", "1", "1", "11", "2", "gone", "kept"]), st.sampled_from(["C", "C", "C[2:5["]))


@given(st.lists(VARIANT | st.none(), max_size=12), st.integers(1, 200), st.booleans())
def test_variants_are_renamed_alike_wherever_passages_end(monkeypatch, write, tmp_path, variants, size, ordered):
    monkeypatch.setattr(lines, "_PASSAGE", size)
    names, order = {"1": "2", "2": "1", "11": "chr11"}, ["kept", "chr11", "1", "2"]
    target = Genome(tuple((name, 9, None) for name in order), True) if ordered else None
    record = "{}\t{}\t.\tA\t{}\t.\t.\t.".format
    text = "\n".join(["#CHROM", *(record(each[0], n, each[1]) if each else "" for n, each in enumerate(variants))])
    lost = rename.variants(write(text.encode()), tmp_path / "out", Renaming(names, frozenset(["gone"]), target))

    numbered = [(n, *each) for n, each in enumerate(variants) if each]
    kept = [(names.get(name, name), n, alt.replace("2:", "1:")) for n, name, alt in numbered if name != "gone"]
    kept.sort(key=lambda row: order.index(row[0]) * ordered)
    written = gzip.decompress((tmp_path / "out").read_bytes()).decode().partition("#CHROM\n")[2]
    assert written == "".join(record(*row) + "\n" for row in kept)
    assert lost.total() == lost["gone"] == len(numbered) - len(kept)


@given(st.lists(st.sampled_from([">1 a>b", ">2", ">gone", ">11", "ACGT", "A>1", ""]), max_size=9), st.integers(1, 30))
def test_sequences_are_renamed_alike_wherever_passages_end(monkeypatch, write, tmp_path, text, size):
    monkeypatch.setattr(lines, "_PASSAGE", size)
    source = write("".join(f"{line}\n" for line in text).encode())
    rename.reference(source, tmp_path / "out", Renaming({"1": "2", "2": "1"}, frozenset(["gone"])))
    expected, keep = [], True
    for line in text:
        keep = line != ">gone" if line.startswith(">") else keep
        expected += [{">1 a>b": ">2 a>b", ">2": ">1"}.get(line, line)] * keep
    assert (tmp_path / "out").read_text().splitlines() == expected
