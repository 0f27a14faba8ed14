"""The README's pipeline runs, and its refusal is the one that Ligase prints."""

import json
import re

import pytest

from ligase.demo import PROGRAMS, simulation
from ligase.hivdb import HXB2
from tests import manual
from tests.manual import ROOT

BLOCKS = manual.blocks("README.md")
PIPELINE = next(block.text for block in BLOCKS if block.language == "python")


@pytest.fixture
def folder(tmp_path):
    for name, content in simulation.files().items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.partition(b"water,")[0] if name == "samples.csv" else content)
    (tmp_path / "ref.fa").write_bytes(HXB2.read_bytes())
    return tmp_path


def test_a_change_of_threads_reruns_the_aligner_alone(ligase, folder, needs):
    needs(*PROGRAMS)

    def ran(source):
        (folder / "pipeline.py").write_text(source)
        return {
            step["step"] for step in json.loads(ligase("run", "--json").stdout)["steps"] if step["outcome"] == "ran"
        }

    assert ran(PIPELINE) == {"align", "call"}
    assert (folder / "results/call/s1.vcf.gz").exists()
    assert ran(PIPELINE.replace("threads: int = 2", "threads: int = 1")) == {"align"}


def test_the_refusal(ligase, folder):
    sequence = (folder / "ref.fa").read_text().partition("\n")[2]
    (folder / "ref.fa").write_text(f">NC_045512.2\n{sequence}")
    (folder / "ucsc.fa").write_text(f">NC_045512v2\n{sequence}")
    mistaken = PIPELINE.replace("ref), ref)", 'ref), lg.reference("ucsc.fa", organism="SARS-CoV-2"))')
    (folder / "pipeline.py").write_text(mistaken)
    done = ligase("run")
    assert (done.returncode, done.stderr) == (1, next(text for *_, text in BLOCKS if text.startswith("error: ")))


def test_every_link_in_the_docs_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            assert (linked := page.parent / target if target else page).exists(), page
            if anchor:
                assert anchor in map(manual.anchor, re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)), page
