"""The manual's examples do what they say. Most are fragments, and are given the project that the tutorial ends with."""

import runpy
import shutil
from textwrap import dedent

import pytest

from ligase.demo import PROGRAMS, simulation
from tests.manual import ROOT, Block, blocks, carry_out, follow


def python(text):
    return Block("python", "", dedent(text))


def typed(*commands):
    return Block("console", "", "".join(f"$ {command}\n" for command in commands))


def saved(name, text):
    return Block("", name, dedent(text).lstrip("\n"))


def runs(outputs):
    return python(f"assert (report := lg.Pipeline([{outputs}]).run()).ok, report")


NAMES = python("from pipeline import *; from typing import NamedTuple; aln = align(cohort['s1'], ref)")
COVERAGE = """
    @lg.step(tool="samtools")
    def coverage(aln: lg.Alignment) -> lg.Table:
        return lg.sh("samtools coverage {aln} > {out}")

    outputs = [calls, tally(calls), coverage(aln)]
"""
CLAIMS_HOLD = """
    import subprocess
    as_claimed = subprocess.check_output(["minimap2", "--version"]).startswith(b"2.24")
    verdicts = [claim.verdict for claim in pipe.methods().claims]
    assert verdicts == ["bound", "bound" if as_claimed else "contradicted", "verified", "bound"], verdicts
"""
TWO_VCFS = r"""
    header = "##fileformat=VCFv4.2\n##contig=<ID=chr1>\n" + "".join(
        f'##{line},Number=1,Type={kind},Description="">\n'
        for line, kind in [("INFO=<ID=DP", "Integer"), ("FORMAT=<ID=GT", "String")]
    ) + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ts1\ts2\n"
    for name, last in {"before.vcf": "31\tGT\t0/1\t0/0", "after.vcf": "28\tGT\t0/1\t0/1"}.items():
        records = [f"chr1\t{at}\t.\tA\tC\t50\tPASS\tDP=30\tGT\t0/1\t0/1\n" for at in range(1, 212)]
        with open(name, "w") as file:
            file.writelines([header, *records, f"chr1\t1042\t.\tA\tC\t50\tPASS\tDP={last}\n"])
"""
TO_HASH = typed(
    "cp reads/s1_* . && minimap2 -ax sr ref.fa s1_R?.fastq.gz | samtools sort -o s1.bam",
    "samtools view -T ref.fa -o s1.cram s1.bam",
    "bcftools view -Oz -o before.vcf.gz before.vcf && bcftools view -Ob -o after.bcf before.vcf",
)
TWO_BUILDS = [
    saved(
        "pipeline.py",
        """
        import ligase as lg

        @lg.step
        def genotype(sites: lg.Variants, aln: lg.Alignment) -> lg.Variants:
            return lg.sh("false {sites} {aln} {out}")

        pipe = lg.Pipeline([genotype(lg.variants("sites.vcf"), lg.alignment(f"hg19/s{n}.bam")) for n in "123"])
        """,
    ),
    saved(
        "sites.vcf",
        "##fileformat=VCFv4.2\n##contig=<ID=chr1,length=248956422>\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n",
    ),
    saved("hg19/template.sam", "@SQ\tSN:chr1\tLN:249250621\n@RG\tID:1\tSM:NAME\n"),
    saved(
        "b37.sam",
        "@HD\tVN:1.6\tSO:coordinate\n@SQ\tSN:20\tLN:63025520\n@SQ\tSN:21\tLN:48129895\n@RG\tID:1\tSM:NA12878\n"
        "r\t65\t20\t1\t60\t1M\t=\t1\t0\tA\tI\n",
    ),
    typed(
        "for s in s1 s2 s3; do sed s/NAME/$s/ hg19/template.sam | samtools view -o hg19/$s.bam; done",
        "samtools view -o s1.bam b37.sam",
    ),
]

PAGES = {
    "audit": ([], []),
    "bundles": ([], []),
    "caching": ([saved("ligase.toml", "[params]\nmin_qual = 30\n")], []),
    "checking": (TWO_BUILDS, []),
    "formats": ([], [typed("ligase run", "ligase log call | grep -q 'QUAL>=30'", "test -d ../lab")]),
    "hashing": ([python(TWO_VCFS), TO_HASH, python("import ligase as lg")], [python("assert pair.records")]),
    "hiv": (
        [
            NAMES,
            python("reference = lg.reference(lg.hivdb.HXB2, organism='HIV-1')"),
            python("alignment = align(cohort['s1'], reference); variants = call(alignment, reference, 20)"),
        ],
        [runs("report"), python("assert 'K103N' in report.steps[-1].output.read_text()")],
    ),
    "inputs": (
        [
            NAMES,
            saved("targets.bed", "pol\t0\t1000\npol\t1000\t3000\n"),
            python("call, concat = lg.steps.bcftools_call, lg.steps.bcftools_concat"),
        ],
        [runs("calls")],
    ),
    "methods": ([NAMES, python(COVERAGE)], [python(CLAIMS_HOLD)]),
    "running": ([NAMES], [runs("calls")]),
    "shell": (
        [
            python("import ligase as lg"),
            saved("envs/jq.yaml", "channels: [conda-forge, nodefaults]\ndependencies: [jq=1.8.1]\n"),
            saved("report.json", '{"summary": {"reads": 7}}'),
        ],
        [runs("summary(lg.json('report.json'))"), python(r"assert report.ran[0].output.read_text() == 'reads\t7\n'")],
    ),
    "steps": ([NAMES], [python("assert pipe.run().ok"), runs("sizes(calls), trim(cohort['s1'])")]),
    "store": ([], []),
    "translating": ([NAMES], []),
}
"""What comes before each page, and after it."""
NEEDS = {"shell": ["micromamba"], "steps": ["fastp"], "store": ["sqlite3"]}


@pytest.fixture(scope="module")
def project(tmp_path_factory, needs):
    needs(*PROGRAMS)
    folder = tmp_path_factory.mktemp("manual")
    for name, content in simulation.files().items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name.replace(simulation.POL_ONLY, "ref.fa")).write_bytes(content.partition(b"\ns3,")[0])
    written = [block for block in blocks("docs/tutorial.md") if block.title]
    carry_out([*written, typed("ligase run")], folder)
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_a_page(page, project, tmp_path, needs, request):
    needs(*NEEDS.get(page, []))
    if page == "shell":
        request.getfixturevalue("conda_forge")
    assert follow(f"docs/{page}.md", shutil.copytree(project, tmp_path / "project"), *PAGES[page])


def test_the_tutorial(tmp_path, needs):
    needs(*PROGRAMS)
    assert follow("docs/tutorial.md", tmp_path)


def test_every_page_with_an_example_is_run_by_some_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    with_examples = [page for page in ROOT.glob("docs/*.md") if any(block.is_followed for block in blocks(page))]
    assert [page.name for page in with_examples if page.stem not in PAGES and f'"docs/{page.name}"' not in tests] == []


def test_the_references_are_those_of_the_code():
    for page, write in runpy.run_path(str(ROOT / "scripts/references.py"))["PAGES"].items():
        assert page.read_text() == write(), "run `make docs`"
