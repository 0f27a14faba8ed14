import gzip
import json
import shutil
from pathlib import Path

import pytest
from blake3 import blake3
from hypothesis import example, given
from hypothesis import strategies as st

import ligase as lg
from ligase.writeup import bundle, tsv
from tests.run.test_real_reads import PIPELINE

BUNDLES = Path(__file__).with_name("bundles")


def verdicts(verification):
    return {(each.step, each.label): each.verdict for each in verification.results}


@pytest.mark.parametrize("version", range(1, bundle.VERSION + 1))
def test_a_bundle_of_every_version_still_verifies(project, version):
    shutil.copytree(BUNDLES / "data", project.folder, dirs_exist_ok=True)
    shutil.copy(BUNDLES / f"{version}/files/pipeline.py", project.folder)
    verification = project.load().methods().verify(BUNDLES / str(version))
    assert verification.ok and len(verification.results) == 3 and not verification.inputs


@given(st.lists(st.tuples(st.text(), st.text("=+-@\"\\\t\r\n nt1'")), max_size=4))
@example([("=1+1", "-5"), ("caf\udce9", "\\=")])
def test_any_text_reads_back_and_none_is_a_formula(rows):
    data = tsv.dump(["a", "b"], rows)
    assert tsv.load(data, ["a", "b"]) == rows
    cells = data.replace(b"\n", b"\t").split(b"\t")
    assert all(cell[1:].isdigit() for cell in cells if cell.startswith((b"=", b"+", b"-", b"@", b'"', b" ")))


def reseal(folder, name, text):
    old = blake3((folder / name).read_bytes()).hexdigest()
    (folder / name).write_text(text)
    (folder / "MANIFEST").write_text((folder / "MANIFEST").read_text().replace(old, blake3(text.encode()).hexdigest()))


def list_outside(folder):
    (folder.parent / "secret").write_text("x")
    with open(folder / "MANIFEST", "a") as manifest:
        manifest.write(f"{blake3(b'x').hexdigest()}  ../secret\n")


def link_outside(folder, name):
    (folder / name).symlink_to((folder / name).rename(folder.parent / name))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda at: (at / "results.tsv").write_text("step\n"), "results.tsv has changed"),
        (lambda at: (at / "tools.tsv").unlink(), "tools.tsv is missing"),
        (lambda at: (at / "claims.tsv").write_text(""), "claims.tsv is not in the MANIFEST"),
        (lambda at: (at / "MANIFEST").unlink(), "no MANIFEST"),
        (lambda at: (at / "MANIFEST").write_bytes(b"\xff\0"), "line 1"),
        (list_outside, "outside the folder"),
        (lambda at: link_outside(at, "notes.tsv"), "notes.tsv is a link"),
        (lambda at: link_outside(at, "files"), "files/pipeline.py is missing"),
        (lambda at: reseal(at, "VERSION", "ligase-bundle 99\n"), "Upgrade Ligase"),
        (lambda at: reseal(at, "results.tsv", "step\n"), "no column `label`"),
        (shutil.rmtree, "there is no bundle"),
    ],
)
def test_a_bundle_that_is_not_as_written_is_refused(tmp_path, damage, words):
    folder = shutil.copytree(BUNDLES / "1", tmp_path / "bundle")
    (folder / ".DS_Store").write_text("")
    assert bundle.read(folder).tables["results"]
    damage(folder)
    with pytest.raises(lg.InputError, match=words):
        bundle.read(folder)


def test_a_bundle_carries_code_and_no_data_and_replaces_only_itself(project):
    project.write("tool.sh", "cat $1\n")
    project.write("private.txt", "patient names\n")
    methods = project.shell("sh tool.sh private.txt > {out}").load().methods(cache="elsewhere")
    assert methods.bundle("b") == methods.bundle("b") and not (project / ".ligase/provenance.sqlite").exists()
    assert sorted(path.name for path in (project / "b/files").iterdir()) == ["pipeline.py", "tool.sh"]
    assert not (project / "b/claims.tsv").exists()
    project.write("b/mine.txt", "mine")
    with pytest.raises(lg.UsageError, match=r"mine\.txt"):
        methods.bundle("b")
    assert (project / "b/results.tsv").exists()


def test_an_input_changed_since_the_run_is_not_stated_as_its_input(project):
    methods = project.shell("cat {x} > {out}").load().methods()
    project.write("x.txt", "other")
    with pytest.raises(lg.InputError, match=r"x\.txt has changed"):
        methods.bundle("b")


def test_a_cohort_that_shrinks_to_one_and_a_moved_parameter_are_told_apart(project):
    project.cohort().load().methods().bundle("b")
    for sample in "bc":
        (project / f"reads/{sample}.fastq").unlink()
    verification = project.load(tail="!").methods().verify("b")
    found = verdicts(verification)
    assert [found["bases", "a"], found["bases", "b"], found["lower", "a"]] == ["identical", "missing", "differs"]
    assert "parameter `tail`: '' in the bundle, ! here" in str(verification)


def test_a_list_in_another_order_is_named_as_the_cause(project):
    project.cohort().load().methods().bundle("b")
    project.edit("pipeline.py", "gather(parts)]", "gather(parts[::-1])]")
    last = project.load().methods().verify("b").results[-1]
    assert (last.verdict, last.moved) == ("differs", ("input `parts` has the same files in another order",))


@pytest.mark.parametrize(
    "flags", [("--html", "pipeline.py"), ("--bibtex", "my.bib"), ("--bundle", "."), ("--crate", ".")]
)
def test_no_option_overwrites_the_users_own_files(project, ligase, flags):
    project.shell("cat {x} > {out}").write("my.bib", "@book{mine}")
    done = ligase("methods", *flags, cwd=project.folder)
    assert done.returncode == 2 and "lg.step" in (project / "pipeline.py").read_text()
    assert (project / "my.bib").read_text() == "@book{mine}"


def test_a_reviewer_gets_each_of_the_four_verdicts_on_real_reads(project, tmp_path, data, needs, ligase):
    needs("minimap2", "samtools", "bcftools")
    source = data / "pipelines/sars-cov-2"
    project.write("ref.fa", (source / "reference/NC_045512.2.fasta").read_text())
    for mate in "12":
        [path] = source.glob(f"reads/pos_MT007544*_R{mate}.fastq.gz")
        project.write(f"s_{mate}.fq", "".join(gzip.decompress(path.read_bytes()).decode().splitlines(True)[:8000]))
    project.write("samples.csv", "sample,fastq_1,fastq_2\ns,s_1.fq,s_2.fq\n")
    theirs = shutil.copytree(project.pipeline(PIPELINE).folder, tmp_path / "theirs")
    project.load().methods().bundle(tmp_path / "bundle")

    def verify(*flags):
        done = ligase("methods", "--verify", "../bundle", "--json", *flags, cwd=theirs)
        said = json.loads(done.stdout)
        return done.returncode, [each["verdict"] for each in said["results"]], said

    assert verify()[:2] == (0, ["identical"] * 3)
    status, found, said = verify("--set", "threads=1")
    assert (status, found) == (0, ["reproduced", "identical", "identical"])
    assert said["results"][0]["moved"] == ["parameter `threads`: 2 in the bundle, 1 here"]

    (theirs / "pipeline.py").write_text((project / "pipeline.py").read_text().replace(", tally(calls)", ""))
    assert verify()[:2] == (1, ["identical", "identical", "missing"])

    name, bases, rest = (theirs / "s_1.fq").read_text().split("\n", 2)
    (theirs / "s_1.fq").write_text(f"{name}\n{'C' if bases[0] == 'A' else 'A'}{bases[1:]}\n{rest}")
    status, found, said = verify()
    assert (status, found[0]) == (1, "differs")
    assert "s_1.fq" in said["results"][0]["moved"][0] and "s_1.fq" in said["inputs"][0]
    assert "ref.fa" not in json.dumps(said) and "s_2.fq" not in json.dumps(said)


@pytest.mark.parametrize(("flag", "name"), [("--html", "index.html"), ("--bibtex", "refs.bib")])
def test_a_file_is_replaced_only_if_it_is_as_ligase_wrote_it(project, ligase, flag, name):
    project.shell("cat {x} > {out}")
    for _ in range(2):
        assert ligase("methods", flag, name, cwd=project.folder).returncode == 0
    ours = (project / name).read_text()
    for text in ("mine", ours + "@book{mine}\n", ours.replace("Ligase", "Mine", 1)):
        project.write(name, text)
        done = ligase("methods", flag, name, cwd=project.folder)
        assert done.returncode == 2 and "would overwrite" in done.stderr and (project / name).read_text() == text


def test_a_folder_with_a_manifest_is_replaced_only_by_its_own_sort(project):
    methods = project.shell("cat {x} > {out}").load().methods()
    project.write("data/reads", "x")
    project.write("data/MANIFEST", f"{blake3(b'x').hexdigest()}  reads\n")
    digest, _ = methods.bundle("b"), methods.crate("c")
    for write, name in [(methods.bundle, "data"), (methods.crate, "data"), (methods.crate, "b"), (methods.bundle, "c")]:
        with pytest.raises(lg.UsageError, match="Name a new folder"):
            write(name)
    assert (project / "data/reads").read_text() == "x" and methods.verify("b").bundle == digest
    methods.crate("c")
    with pytest.raises(lg.InputError, match="is an RO-Crate, not a bundle"):
        methods.verify("c")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--verify", ""), "empty name"),
        (("--bundle", "b", "--html", "b/page.html"), "a place of its own"),
        (("--verify", "b", "--crate", "b/crate"), "a place of its own"),
    ],
)
def test_options_that_would_skip_or_spoil_a_verification_are_refused(project, ligase, flags, words):
    done = ligase("methods", *flags, cwd=project.shell("cat {x} > {out}").folder)
    assert done.returncode == 2 and words in done.stderr and not (project / "b").exists()


def test_a_bundle_has_each_steps_source_and_a_row_for_each_call_that_a_claim_rests_on(project):
    project.cohort().edit("pipeline.py", "gather(parts)])", "gather(parts)], claims=[lg.Claim('It', 'lower')])")
    methods = project.load().methods()
    methods.bundle("b")
    for step, source in tsv.load((project / "b/commands.tsv").read_bytes(), ["step", "source"]):
        assert f"def {step}(" in (project / "b" / source).read_text()
    rows = tsv.load((project / "b/claims.tsv").read_bytes(), ["claim", "verdict", "label", "canonical"])
    assert rows == [("It", "bound", run.label, run.canonical) for run in methods.report.steps if run.step == "lower"]


def test_a_note_of_low_depth_excuses_no_difference(project):
    project.python("out.write_text(x.path.read_text()); return [('hiv-low-depth', 'some codons')]")
    project.load().methods().bundle("b")
    project.write("x.txt", "other\n")
    verification = project.load().methods().verify("b")
    assert (verification.ok, verification.results[0].verdict) == (False, "differs")
    assert "some codons" not in str(verification)
