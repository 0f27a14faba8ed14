"""Whole runs in which samples, files and the project's own folder have names that a shell would act on."""

import csv
import json
import random
from pathlib import Path

NAMES = [
    "two words",
    "it's",
    'say "so"',
    "$(touch made)",
    "`touch made`",
    "a; touch made",
    "-n",
    "--help",
    "left/right",
    "left_right",
    "../up",
    "Müller é 样",
    "*",
    "{out}",
]
PIPELINE = r'''
from pathlib import Path
import ligase as lg

@lg.step(tool=("minimap2", "samtools"))
def align(reads: lg.Reads, ref: lg.Reference) -> lg.Alignment:
    return lg.sh(r"minimap2 -ax sr -R '@RG\tID:a\tSM:{reads.sample}' {ref} {reads} | samtools sort -o {out}")

@lg.step
def show(aln: lg.Alignment, note: Path) -> lg.File:
    return lg.sh(r"""
        printf '%s\n' {aln.sample} '{aln.sample}' "{aln.sample}" "$(printf %s {aln.meta.remark})" > {out}
        samtools view -H {aln} | sed -n 's/^@RG.*SM://p' >> {out}
        samtools view -c -F 4 "{aln}" >> {out}
        cat {note} >> {out}
        test ! -e made
    """)

@lg.step
def gather(shown: list[lg.File]) -> lg.File:
    return lg.sh(r"printf '%s\n' {shown.sample} > {out}; cat {shown} | cmp - <(xargs cat < {shown.list})")

@lg.step
def in_python(alns: list[lg.Alignment]) -> lg.File:
    def write(out):
        out.write_text("".join(f"{aln.sample}\n" for aln in alns if aln.path.is_file()))
    return lg.write(write)

ref = lg.reference("-the ref's $(file).fa", organism="virus")
alns = [align(reads, ref) for reads in lg.sample_sheet("samples.csv", organism="virus")]
shown = [show(aln, Path("-a $(note)'s.txt")) for aln in alns]
pipe = lg.Pipeline([*shown, gather(shown), in_python(alns)])
'''


def test_samples_and_paths_stay_text(tmp_path, ligase, needs):
    needs("minimap2", "samtools")
    project = tmp_path / '-my $(touch made) "é" project\'s'
    project.mkdir()
    genome = "".join(random.Random(0).choices("ACGT", k=400))
    (project / "-the ref's $(file).fa").write_text(f">v\n{genome}\n")
    (project / "-a $(note)'s.txt").write_text("noted\n")
    (project / "pipeline.py").write_text(PIPELINE)
    with open(project / "samples.csv", "w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["sample", "fastq_1", "remark"])
        for number, name in enumerate(NAMES):
            reads = f"{name.replace('/', ' ')}{number}.fq"
            (project / reads).write_text(f"@r\n{genome[number : number + 100]}\n+\n{'I' * 100}\n")
            sheet.writerow([name, reads, name])

    done = ligase("run", "--json", project / "pipeline.py")
    assert done.returncode == 0, done.stderr
    steps = [step for step in json.loads(done.stdout)["steps"] if step["step"] != "align"]
    outputs = {(step["step"], step["sample"]): Path(step["output"]).read_text().splitlines() for step in steps}
    expected = {("show", name): [*[name] * 5, "1", "noted"] for name in NAMES}
    assert outputs == expected | {("gather", None): NAMES, ("in_python", None): NAMES}
    published = [path.read_text().splitlines() for path in (project / "results/show").iterdir()]
    assert sorted(published) == sorted(expected.values())
    assert not list(tmp_path.rglob("made"))
    assert "show (-n) is up to date" in ligase("why", "show", "--sample=-n", cwd=project).stdout
