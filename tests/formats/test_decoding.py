import os
import random
import socket
import subprocess

import pysam
import pysam.samtools
import pytest

import ligase as lg
from ligase.formats import peek, scan
from ligase.formats.faidx import index_fits
from tests.formats import making

GENOME = bytes(random.Random(0).choices(b"ACGT", k=1000))
HEADER = b"@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:c\tLN:1000\n"


def sam(count=3):
    line = b"r%d\t0\tc\t%d\t60\t20M\t*\t0\t0\t%b\t" + b"I" * 20 + b"\tNM:i:0\tMD:Z:20\tXB:B:s,-1,2\n"
    starts = (n * 900 // count for n in range(count))
    return HEADER + b"".join(line % (n, at + 1, GENOME[at : at + 20]) for n, at in enumerate(starts))


@pytest.fixture
def cram(write, tmp_path):
    """A CRAM whose reference is no longer where its header says."""

    def cram(text):
        reference = write(making.fasta([(b"c", b"", GENOME)]), "gone.fa")
        options = "-C", "-T", str(reference), "-o", str(tmp_path / "x.cram")
        pysam.samtools.view(*options, str(write(text)), catch_stdout=False)
        os.remove(f"{reference}.fai")
        return tmp_path / "x.cram", reference.rename(tmp_path / "ref.fa")

    return cram


def test_sam_gzipped_sam_and_cram_have_one_digest_and_one_layout(write, cram, tmp_path):
    path, reference = cram(sam(20_000))
    before = set(os.listdir(tmp_path))
    decoded = scan([path], "Alignment", reference=reference, jobs=2, spill=tmp_path)
    assert set(os.listdir(tmp_path)) == before, "no index is left beside the reference, and no folder behind"
    for data in (sam(20_000), making.members(sam(20_000), 10**5)):
        result = scan([write(data)], "Alignment")
        assert (result.canonical, result.layout, result.records) == (decoded.canonical, decoded.layout, 20_000)


def test_a_cigar_too_long_for_a_bam_s_field(write, tmp_path):
    text = HEADER + b"r\t0\tc\t1\t60\t%b\t*\t0\t0\t%b\t*\n" % (b"1M1I" * 40_000, b"A" * 80_000)
    pysam.samtools.view("-b", "-o", str(tmp_path / "x.bam"), str(write(text)), catch_stdout=False)
    assert lg.diff(write(text), tmp_path / "x.bam").verdict == "same meaning"
    assert not lg.diff(write(text.replace(b"1M1I\t", b"1I1M\t")), tmp_path / "x.bam").same


def test_a_cram_without_its_reference_says_so(write, cram):
    path, _ = cram(sam())
    assert "decoding it needs the reference" in lg.hash(path).notes[0].value
    other = write(making.fasta([(b"c", b"", GENOME[::-1])]), "other.fa")
    assert "other.fa is not the reference" in lg.hash(path, reference=other).notes[0].value


def test_a_stale_index_is_not_used(write, cram):
    path, reference = cram(sam())
    pysam.faidx(str(reference))
    assert index_fits(reference)
    expected = lg.hash(path, reference=reference)
    for width in (59, 61, 62, 1000):
        reference.write_bytes(making.fasta([(b"c", b"", GENOME)], width))
        assert not index_fits(reference)
    assert (lg.hash(path, reference=reference), expected.form) == (expected, "canonical")


def test_no_server_is_asked_for_a_reference(write, cram, monkeypatch, needs):
    needs("samtools")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        path, _ = cram(sam())
        with pysam.AlignmentFile(path, check_sq=False) as file:
            checksum = file.header["SQ"][0]["M5"]
        header = write(HEADER[:-1] + f"\tM5:{checksum}\tUR:{url}/ref.fa\n".encode())
        subprocess.run(["samtools", "reheader", "-i", header, path], check=True)
        monkeypatch.setenv("REF_PATH", f"{url}/%s")
        assert lg.hash(path).form == "bytes"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_htslib_repairs_or_refuses_is_not_parsed(write):
    repaired = lg.hash(write(sam() + b"r\t0\tnowhere\t1\t60\t1M\t*\t0\t0\tA\tI\n"))
    assert repaired.form == "bytes"
    assert 'unrecognized reference name "nowhere"' in repaired.notes[0].value
    refused = lg.hash(write(sam(20_000) + b"r\t0\tc\t1\t60\t2M\t*\t0\t0\tA\tI\n"), jobs=2)
    assert refused.notes[0].value.startswith("line 20,003: htslib says: CIGAR and query sequence")


def test_a_peek_stops_the_decoder_early(write):
    facts = peek([write(sam(100_000))], "Alignment")
    assert (facts.complete, facts.declared_order, facts.contigs[0].name) == (False, "coordinate", "c")
