"""Whole pipelines, through the real command."""

import re
import shutil
import subprocess
import sys

import pytest

import ligase as lg
from ligase.fetch import journal
from ligase.writeup import sealed
from tests.fetch.archives import fasta
from tests.fetch.test_pinned import MUTANT, SEQUENCE, digest_of

PIPELINE = """
    @lg.step
    def join(reads: Reads, ref: Reference) -> File:
        return lg.sh("(zcat {{reads}} | wc -l; grep -c . {{ref}}) > {{out}}")

    @lg.step
    def name(first: lg.Json, part: File, genes: list[str]) -> File:
        def write(out):
            out.write_text(f"{{first.value['genes']}} {{genes}} {{part.path.read_text()}}")
        return lg.write(write)

    ref = lg.remote("ncbi:K03455.1", Reference, digest={pin!r}, organism="HIV-1")
    reads = lg.remote("sra:SRR1000001", Reads, organism="HIV-1")
    pages = []
    while not pages or pages[-1].value["more"]:
        pages.append(lg.query({url!r}, {{"page": len(pages)}}, secrets={{"key": os.environ.get("LAB_KEY")}}))
    pipe = lg.Pipeline([name(pages[0], join(reads, ref), [gene for page in pages for gene in page.value["genes"]])])
"""


def page(seen):
    number = int(seen.params["page"])
    return {"genes": [["PR", "RT", "IN"][number]], "more": number < 2, "took": seen.at}


@pytest.fixture
def command(archive, project, ligase):
    archive.run("SRR1000001", "", "_1", "_2")
    archive.sequences["K03455.1"] = fasta(sequence=SEQUENCE)
    project.pipeline(PIPELINE.format(pin=digest_of(project, SEQUENCE), url=archive.serve("/genes", page)))

    def command(*words, status=0, cwd=project.folder):
        done = ligase(*words, cwd=cwd)
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return command


def test_it_runs_then_checks_and_runs_with_the_servers_stopped(archive, project, command):
    first = command("run")
    assert re.search(r"pinned +ncbi:K03455.1\nrecorded sra:SRR1000001, \S+/genes \(3 requests\)\n", first)
    assert first.count("field `took`") == 1 and "without a mate" in first
    assert project.result("name") == "['PR'] ['PR', 'RT', 'IN'] 320\n11\n"
    archive.stop()
    assert "ok: 2 steps" in command("check")
    again = command("run", "--remote=replay")
    assert "replayed sra:SRR1000001, " in again and "2 from cache" in again
    assert "2 ran" in command("run", "--force")
    outcomes = [(each["kind"], each["outcome"]) for each in project.json("run")["remote"]]
    assert outcomes == [("Reference", "pinned"), ("Reads", "replayed"), *[("query", "replayed")] * 3]
    script = "import pipeline, sys; pipeline.pipe.run(); print(*{'urllib3', 'rich', 'ssl'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout == b"\n"


def test_a_bundles_queries_replay_in_a_new_folder(archive, web, project, command, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "the-authors-own-key")
    methods = " ".join(command("methods", "--bundle", tmp_path / "bundle").split())
    monkeypatch.delenv("LAB_KEY")
    day = r"on \d+ [A-Z][a-z]+ \d{4}\."
    assert re.search(rf"K03455\.1 \(canonical \w{{12}}\) was retrieved from NCBI {day}", methods)
    assert re.search(rf"from the European Nucleotide Archive {day} Reads without a mate were left out", methods)
    assert re.search(rf"3 responses were retrieved from {archive.host} \(/genes\) {day} They are included", methods)
    held = {str(path.relative_to(tmp_path / "bundle")): path for path in tmp_path.glob("bundle/**/*.*")}
    assert sum(name.startswith("responses/") for name in held) == 3
    assert not any(SEQUENCE[:60] in path.read_text() or "own-key" in path.read_text() for path in held.values())
    assert re.search(f"ncbi:K03455.1\tReference\t.*{digest_of(project, SEQUENCE)}", held["remote.tsv"].read_text())
    assert "sra:SRR1000001 (mate 2)" in held["inputs.tsv"].read_text()

    reviewer = shutil.copytree(tmp_path / "bundle/files", tmp_path / "reviewer")
    web.mirror(reviewer)
    archive.serve("/genes", {"genes": ["GAG"], "more": False})
    asked = len(archive.asked("/genes"))
    verified = command("methods", "--verify", tmp_path / "bundle", cwd=reviewer)
    assert "2 identical" in verified and "3 responses replayed" in verified
    assert len(archive.asked("/genes")) == asked
    assert "has not been recorded" in command("check", "--remote=replay", cwd=reviewer, status=2)
    live = command("methods", "--verify", tmp_path / "bundle", "--remote=refresh", cwd=reviewer, status=1)
    assert "1 identical, 1 differs" in live and "the answer here is not the bundle's" in live
    archive.stop()
    assert "2 identical" in command("methods", "--verify", tmp_path / "bundle", cwd=reviewer)


def test_a_query_that_the_bundle_lacks_is_never_asked(archive, project, command):
    project.load().methods().bundle("bundle")
    lg.replay("bundle")
    with pytest.raises(lg.InputError, match="the bundle bundle has no reply to this request"):
        lg.query(f"{archive.url}/genes", {"page": 0, "species": 2})
    assert len(archive.asked("/genes")) == 3


@pytest.mark.parametrize("fault", ["reply", "outside", "date", "notes"])
def test_a_resealed_bundle_whose_replies_do_not_add_up_is_refused(project, command, fault):
    project.load().methods().bundle("bundle")
    files = {name: (project / "bundle" / name).read_bytes() for name in sealed.check(project / "bundle")[1]}
    reply = next(name for name in files if name.startswith("responses/"))
    edits = {"outside": (reply[10:-5], "../../own"), "date": ("\t20", "\tx0"), "notes": ('[["', '[[["')}
    if fault == "reply":
        files[reply] = b"{}\n"
    else:
        files["remote.tsv"] = files["remote.tsv"].decode().replace(*edits[fault]).encode()
    sealed.write(project / "edited", files, "bundle")
    with pytest.raises(lg.InputError, match="damaged or has been edited"):
        lg.replay("edited")


def test_a_rewrapped_fasta_passes_with_a_note_and_a_changed_base_fails_before_any_step(archive, project, command):
    project.run()
    archive.sequences["K03455.1"] = fasta(sequence=SEQUENCE, width=60)
    rewrapped = command("run", "--remote=refresh")
    assert "ncbi:K03455.1 has other bytes than when it was last fetched, and the same meaning" in rewrapped
    assert "2 from cache" in rewrapped
    archive.sequences["K03455.1"] = fasta(sequence=MUTANT)
    refusal = command("run", "--cache", "cold", status=2)
    assert digest_of(project, SEQUENCE) in refusal and digest_of(project, MUTANT) in refusal
    assert re.search(r"at pipeline.py:\d+", refusal) and not (project / "cold/objects").exists()


def test_an_audit_gives_remote_inputs_apart_from_its_verdict(project, command):
    lg.remote("sra:SRR1000001", lg.Reads)
    journal.declared()
    audit = project.load().audit("name")
    assert audit.verdict == "deterministic"
    assert [each.verdict for each in audit.remote] == ["replayed", "pinned", "live"]
    assert re.search(r"do not bear on the verdict:\npinned +ncbi:.*\nreplayed +sra:.*\nlive +http", str(audit))
    assert [each["verdict"] for each in project.json("audit", "join")["remote"]] == ["pinned", "replayed"]


def test_the_methods_name_no_download_that_no_step_took(archive, project, command):
    archive.run("SRR1000002", "")
    project.edit("pipeline.py", "pages = []", 'pages, spare = [], lg.remote("sra:SRR1000002", Reads)')
    methods = project.load().methods()
    assert "SRR1000001" in str(methods) and "SRR1000002" not in str(methods)


def test_a_notebooks_bundle_has_no_reply_that_was_only_looked_at(archive, project, capsys):
    for name in ("private", "taken", "steering"):
        archive.serve(f"/{name}", [name])
    project.shell("cat {x} > {out}").edit("pipeline.py", "x: File", "x: lg.Json")
    project.edit("pipeline.py", 'lg.Pipeline([work(lg.file("x.txt"))])', "None")
    project.load()
    cell = f"""if True:
        lg.query("{archive.url}/private").value
        lg.query("{archive.serve("/private-twin", ["taken"])}").value
        lg.query("{archive.url}/steering", publish=True).value
        pipe = lg.Pipeline([work(lg.query("{archive.url}/taken"))])
    """
    exec(compile(cell, "<cell 2>", "exec"), names := {"lg": lg, "work": sys.modules["pipeline"].work})
    names["pipe"].methods().bundle("bundle")
    assert {path.read_text() for path in project.folder.glob("bundle/responses/*")} == {'["taken"]\n', '["steering"]\n'}
    assert not any("private" in path.read_text() for path in project.folder.glob("bundle/**/*.*"))
    assert f"leaves out what no step takes: {archive.url}/private and" in capsys.readouterr().err


def test_a_query_that_was_taken_out_of_a_file_is_not_in_its_next_bundle(archive, project):
    """As when a notebook runs the file again."""
    line = f"lg.query({archive.serve('/private', [1])!r})\n"
    project.shell("cat {x} > {out}").edit("pipeline.py", "pipe =", f"{line}pipe =")
    project.load().methods().bundle("first")
    project.edit("pipeline.py", line, "")
    project.load().methods().bundle("second")
    assert (project / "first/responses").exists() and not (project / "second/responses").exists()
