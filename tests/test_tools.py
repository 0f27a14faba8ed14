import re
import shutil
import sys

import pytest

from ligase import tools
from ligase.tools import ANY_PROGRAM, PROBES, ToolError, version_of
from ligase.writeup.citations import Bibliography


@pytest.fixture
def printing(tmp_path):
    def printing(text, status=0):
        path = tmp_path / "tool"
        path.write_text(f"#!/bin/sh\ncat >&2 <<'END'\n{text}\nEND\nexit {status}\n")
        path.chmod(0o755)
        return str(path)

    return printing


@pytest.mark.parametrize(
    "name", ["samtools", "bcftools", "minimap2", "bedtools", "bgzip", "tabix", "perl", "bwa", "fastp", "seqtk"]
)
def test_a_real_tool_gives_its_version(name, needs):
    needs(name)
    version = version_of(shutil.which(name), PROBES[name])
    assert re.fullmatch(r"\d+\.\d+\S*", version.number)
    assert version.detail.startswith("htslib 1.") == (name in ("samtools", "bcftools"))


def test_python_gives_its_version():
    assert version_of(sys.executable, PROBES["python"]).number == sys.version.split()[0]


@pytest.mark.parametrize(
    ("name", "text", "status", "number"),
    [
        ("featureCounts", "\nfeatureCounts v2.0.3\n", 0, "2.0.3"),
        ("hisat2", "/usr/bin/hisat2-align-s version 2.2.1\n64-bit", 0, "2.2.1"),
        ("hisat2-build", "hisat2-build version 2.2.1\n64-bit", 0, "2.2.1"),
        ("kallisto", "kallisto, version 0.48.0", 0, "0.48.0"),
        ("salmon", "salmon 1.10.1", 0, "1.10.1"),
        (
            "bwa",
            "\nProgram: bwa (alignment via Burrows-Wheeler transformation)\nVersion: 0.7.17-r1188",
            1,
            "0.7.17-r1188",
        ),
        ("seqtk", "\nUsage:   seqtk <command> <arguments>\nVersion: 1.3-r106", 1, "1.3-r106"),
        ("fastp", "fastp 0.23.2", 0, "0.23.2"),
        ("freebayes", "version:  v1.3.6", 0, "1.3.6"),
        ("bowtie2", "/usr/bin/bowtie2-align-s version 2.5.0\n64-bit", 0, "2.5.0"),
        ("java", 'openjdk version "17.0.15" 2025-04-15', 0, "17.0.15"),
    ],
)
def test_each_probe_reads_what_its_tool_prints(printing, name, text, status, number):
    assert version_of(printing(text, status), PROBES[name]).number == number


@pytest.mark.parametrize(
    ("text", "number"),
    [("kraken2 version 2.1.3\nCopyright 2013", "2.1.3"), ("iqtree2 v2.2.0-beta", "2.2.0-beta"), ("tool 7", "7")],
)
def test_any_other_tool_is_read_for_its_first_version_number(printing, text, number):
    assert version_of(printing(text), ANY_PROGRAM).number == number


@pytest.mark.parametrize(
    ("probe", "text", "status"),
    [
        (PROBES["bwa"], "[main] unrecognized command '--version'", 1),
        (PROBES["samtools"], "samtools 1.16.1", 2),
        (ANY_PROGRAM, "Usage: tool [-q 0.5] FILE", 0),
        (ANY_PROGRAM, "", 0),
    ],
)
def test_a_non_answer_is_never_taken_for_a_version(printing, probe, text, status):
    with pytest.raises(ToolError, match=f"gave no version: .* status {status}"):
        version_of(printing(text, status), probe)


def test_a_probe_that_hangs_is_given_up(tmp_path, monkeypatch):
    monkeypatch.setattr(tools, "PROBE_SECONDS", 0.05)
    with pytest.raises(ToolError, match="gave no answer"):
        tools.ask(["sleep", "10"], None)


def test_a_library_has_one_version(monkeypatch):
    monkeypatch.setattr(tools, "_registered", {})
    tools.register_library("kit", "1.0")
    tools.register_library("kit", "1.0")
    with pytest.raises(ToolError, match=r"as version 1\.0, and then as 2\.0"):
        tools.register_library("kit", "2.0")
    with pytest.raises(ToolError, match="with no version"):
        tools.register_library("other", " ")
    assert (tools.registered("kit"), tools.registered("other")) == ("1.0", None)


@pytest.mark.parametrize(
    ("command", "years"),
    [
        ("bwa mem {ref} {reads}", ["2013"]),
        ("bwa index {ref}", ["2013"]),
        ("bwa aln {ref} {reads} | bwa samse {ref} - {reads}", ["2009"]),
        ("/opt/bwa bwasw {ref} {reads}; bwa mem {ref} {reads}", ["2010", "2013"]),
        (None, ["2013"]),
    ],
)
def test_bwa_is_cited_for_the_algorithm_that_ran(command, years):
    bibliography = Bibliography([])
    assert [bibliography.works[number - 1].year for number in bibliography.of_use("bwa", command)] == years
