"""Whole runs of a real pipeline that is edited between them: never a stale result, and never a needless rerun."""

import gzip
import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

SEEDS = range(int(os.environ.get("LIGASE_EDIT_SEEDS", "1")))

PIPELINE = '''
import os
from pathlib import Path

import ligase as lg
from lab import scoring

BONUS = 10


@lg.step(tool=("minimap2", "samtools"), cite="first citation")
def align(reads: lg.Reads, ref: lg.Reference) -> lg.Alignment:
    """Align one sample."""
    return lg.sh(r"minimap2 -ax sr -R '@RG\\tID:a\\tSM:{reads.sample}' {ref} {reads} | samtools sort -o {out}")


@lg.step(tool="bcftools")
def call(aln: lg.Alignment, ref: lg.Reference, min_qual: int = 1) -> lg.Variants:
    return lg.sh("bcftools mpileup -f {ref} {aln} | bcftools call -mv | bcftools view -i 'QUAL>={min_qual}' -o {out}")


@lg.step
def glance(aln: lg.Alignment, known: lg.Variants, ref: lg.Reference, targets: lg.Intervals) -> lg.File:
    return lg.sh("""
        samtools view {aln} | sed -n 1,2p > {out}
        samtools view -H {aln} | grep ^@RG >> {out}
        bcftools view -H {known} >> {out}
        grep -v '>' {ref} | tr -cd acgt | wc -c >> {out}
        cat {targets} >> {out}
    """)


@lg.step(tool="declared")
def label(reads: lg.Reads) -> lg.File:
    return lg.sh("(echo {reads.meta.dose} $SITE; declared; undeclared; bash scripts/label.sh; head {reads}) > {out}")


def count(path):
    """How many records."""
    import pysam

    return sum(1 for _ in pysam.VariantFile(str(path)))  # a remark


@lg.step
def tally(calls: list[lg.Variants]) -> lg.Table:
    def write(out):
        rows = [(c.sample, c.meta["batch"], count(c.path), scoring.score(BONUS), os.environ["UNIT"]) for c in calls]
        out.write_text(Path("header.txt").read_text() + "".join("\\t".join(map(str, row)) + "\\n" for row in rows))

    return lg.write(write)


ref = lg.reference("ref.fa", organism="virus")
cohort = lg.sample_sheet("samples.csv", organism="virus")
calls = [call(align(reads, ref), ref) for reads in cohort]
given = lg.alignment(next(Path().glob("given.*am")), organism="virus")
seen = glance(given, lg.variants(next(Path().glob("known.vcf*"))), ref, lg.intervals("targets.bed"))
pipe = lg.Pipeline([*calls, tally(calls), seen, *cohort.map(label)])
'''
GENOME = "".join(random.Random(0).choices("ACGT", k=600))
READS = [f"g{n}\t0\tv\t{n + 1}\t60\t20M\t*\t0\t0\t{GENOME[n : n + 20]}\t*\tRG:Z:a\n" for n in range(3)]
TARGETS = ["v\t10\t20\n", "v\t30\t40\n"]


def fastq(sample, mutated):
    genome = GENOME[:mutated] + {"A": "C"}.get(GENOME[mutated], "A") + GENOME[mutated + 1 :]
    return "".join(f"@{sample}.{at}\n{genome[at : at + 100]}\n+\n{'I' * 100}\n" for at in range(0, 500, 10))


FILES = {
    "pipeline.py": PIPELINE,
    "lab/__init__.py": "",
    "lab/scoring.py": "WEIGHT = 2\n\ndef score(n):\n    return n * WEIGHT + 1\n",
    "scripts/label.sh": 'echo script-a; source "$(dirname "$0")/common.sh"\n',
    "scripts/common.sh": "OUT=results/\necho common-a\n",
    "header.txt": "sample\tbatch\tcalls\tscore\tunit\n",
    "samples.csv": "sample,fastq_1,dose,batch\ns1,s1.fq,low,b1\ns2,s2.fq,mid,b2\n",
    "s1.fq": fastq("s1", 200),
    "s2.fq": fastq("s2", 300),
    "ref.fa": f">v\n{GENOME}\n",
    "targets.bed": "".join(TARGETS),
    "given.sam": "@HD\tVN:1.6\tSO:unsorted\n@SQ\tSN:v\tLN:600\n@RG\tID:a\tSM:g\tLB:lib1\n" + "".join(READS),
    "known.vcf": "##fileformat=VCFv4.2\n##fileDate=20200101\n##contig=<ID=v,length=600>\n"
    f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nv\t1\trs1\t{GENOME[0]}\tN\t.\t.\t.\n",
    "../bin/declared": "#!/bin/sh\necho declared 1.0\n",
    "../bin/undeclared": "#!/bin/sh\necho undeclared-a\n",
}

# Each swaps one text for another in a file or a variable, and changes some result.
EDITS = {
    "a command": ("pipeline.py", "sed -n 1,2p > {out}", "sed -n 1,3p > {out}"),
    "a step's code": ("pipeline.py", "map(str, row)", "map(repr, row)"),
    "a helper": (
        "pipeline.py",
        "sum(1 for _ in pysam.VariantFile(str(path)))",
        "5 + len(list(pysam.VariantFile(path)))",
    ),
    "a constant": ("pipeline.py", "BONUS = 10", "BONUS = 20"),
    "a parameter": ("pipeline.py", "min_qual: int = 1", "min_qual: int = 999"),
    "a module's function": ("lab/scoring.py", "+ 1", "+ 2"),
    "a module's constant": ("lab/scoring.py", "WEIGHT = 2", "WEIGHT = 3"),
    "a script": ("scripts/label.sh", "script-a", "script-b"),
    "a script's script": ("scripts/common.sh", "common-a", "common-b"),
    "a file that code reads": ("header.txt", "calls", "count"),
    "a column in a command": ("samples.csv", "low", "top"),
    "a column in Python": ("samples.csv", "b2", "b3"),
    "a declared tool": ("../bin/declared", "1.0", "1.1"),
    "an undeclared tool": ("../bin/undeclared", "undeclared-a", "undeclared-b"),
    "a command's variable": ("$SITE", "north", "south"),
    "Python's variable": ("$UNIT", "mg", "ug"),
    "reads": ("s1.fq", "@s1.0\n", "@s1.x\n"),
    "a variant": ("known.vcf", "rs1", "rs2"),
    "the order of alignments": ("given.sam", READS[0] + READS[1], READS[1] + READS[0]),
    "the order of intervals": ("targets.bed", "".join(TARGETS), "".join(TARGETS[::-1])),
    "masking": ("ref.fa", GENOME[50:90], GENOME[50:90].lower()),
    "a read group": ("given.sam", "LB:lib1", "LB:lib2"),
}


class Lab:
    def __init__(self, folder, ligase):
        self.folder, self.ligase = folder / "project", ligase
        self.variables = os.environ | {"SITE": "north", "UNIT": "mg", "PATH": f"{folder}/bin:{os.environ['PATH']}"}
        for name, text in FILES.items():
            path = self.folder.joinpath(name).resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755)

    def swap(self, where, one, other):
        """Makes an edit or takes it back. The file keeps its mtime, and under most edits its size."""
        if where.startswith("$"):
            self.variables[where[1:]] = other if self.variables[where[1:]] == one else one
            return
        path = self.folder / where
        text, status = path.read_text(), path.stat()
        assert one in text or other in text
        path.write_text(text.replace(one, other) if one in text else text.replace(other, one))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def run(self, *options):
        """Every step's output, and the steps that ran."""
        done = self.ligase("run", "--json", "--jobs", "2", *options, cwd=self.folder, env=self.variables)
        assert done.returncode == 0, done.stderr
        steps = json.loads(done.stdout)["steps"]
        outputs = {(step["step"], step["sample"]): _content(step) for step in steps}
        return outputs, {step["step"] for step in steps if step["outcome"] == "ran"}

    def shell(self, command):
        subprocess.run(command, shell=True, cwd=self.folder, check=True)


def _content(step):
    # The records themselves, so that this does not rest on the digests that it is testing.
    viewer = {"align": "samtools", "call": "bcftools"}.get(step["step"])
    if viewer is None:
        return Path(step["output"]).read_bytes()
    return subprocess.check_output([viewer, "view", *["-H"] * (viewer == "bcftools"), step["output"]])


@pytest.fixture
def lab(tmp_path, ligase, needs):
    needs("minimap2", "samtools", "bcftools")
    return Lab(tmp_path, ligase)


@pytest.mark.parametrize("seed", SEEDS)
def test_after_any_edit_a_warm_cache_gives_what_an_empty_one_does(lab, tmp_path, seed):
    chance = random.Random(seed)
    edits = [*EDITS, *chance.choices(list(EDITS), k=4)]  # one that comes twice is taken back
    chance.shuffle(edits)
    before, _ = lab.run()
    for number, edit in enumerate(edits):
        lab.swap(*EDITS[edit])
        warm, ran = lab.run()
        cold, _ = lab.run("--cache", tmp_path / f"cache{number}", "--results", tmp_path / f"results{number}")
        assert warm == cold, f"stale after {edits[: number + 1]}"
        assert cold != before, f"editing {edit} changed no result, and so tested nothing"
        assert len(ran) < 5 or edit == "masking", f"everything reran after editing {edit}"
        before = cold


def test_edits_that_leave_the_meaning_alone_rerun_nothing(lab):
    def move():
        lab.folder = lab.folder.rename(lab.folder.with_name("moved here"))

    def copy():
        lab.folder = Path(shutil.copytree(lab.folder, lab.folder.with_name("copy"), copy_function=shutil.copy))

    def compress():
        (lab.folder / "known.vcf.gz").write_bytes(gzip.compress((lab.folder / "known.vcf").read_bytes()))
        (lab.folder / "known.vcf").unlink()

    harmless = {
        "a comment": lambda: lab.swap("pipeline.py", "# a remark", "# another\n\n"),
        "a module's comment": lambda: lab.swap("lab/scoring.py", "WEIGHT = 2", "# Chosen by eye.\nWEIGHT = 2"),
        "a step's docstring": lambda: lab.swap("pipeline.py", "Align one sample.", "Map the reads."),
        "a helper's docstring": lambda: lab.swap("pipeline.py", '"""How many records."""', ""),
        "cite=": lambda: lab.swap("pipeline.py", 'cite="first citation"', 'cite="second", memory="10M", retries=2'),
        "touch": lambda: lab.shell("touch * scripts/* lab/* ../bin/*"),
        "another variable": lambda: lab.variables.update(EDITOR="ed"),
        "moving": move,
        "copying": copy,
        "SAM to BAM": lambda: lab.shell("samtools view --no-PG -b given.sam > given.bam && rm given.sam"),
        "recompressing": lambda: lab.shell("samtools view --no-PG -u given.bam > x && mv x given.bam"),
        "a new @PG": lambda: lab.shell("samtools view -b given.bam > x && mv x given.bam"),
        "a VCF's date": lambda: lab.swap("known.vcf", "20200101", "20240229"),
        "gzipping a VCF": compress,
        "rewrapping": lambda: lab.shell("fold -w 60 ref.fa > x && mv x ref.fa"),
        "renaming a file": lambda: lab.shell("mv s1.fq first.fq && sed -i s/s1.fq/first.fq/ samples.csv"),
    }
    outputs, ran = lab.run()
    assert ran == {"align", "call", "glance", "label", "tally"}
    for edit, make in harmless.items():
        make()
        assert lab.run() == (outputs, set()), edit


def test_keys_are_the_same_under_any_hash_seed(lab):
    lab.swap("pipeline.py", "BONUS = 10", "WORDS = {'a', 'b', 'c', frozenset('def')}\nBONUS = 10")
    lab.swap("pipeline.py", "score(BONUS)", "score(len(WORDS))")
    for seed in "123":
        lab.variables["PYTHONHASHSEED"] = seed
        assert bool(lab.run()[1]) == (seed == "1")
