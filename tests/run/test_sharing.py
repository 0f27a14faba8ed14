"""Runs that meet through a shared store."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ligase as lg
from ligase import settings
from ligase.cli.main import main
from ligase.fetch import secrets
from ligase.run import step_rows
from ligase.run.records import digest_of
from ligase.store.shared import Shared, backends, rows, tier
from tests import manual
from tests.projects import Project, names, soon

FROZEN = Path(__file__).with_name("stores")
RESULTS = {"lower/a": "aaaa\n", "lower/b": "cccc\n", "lower/c": "gggg\n", "gather": "aaaa\ncccc\ngggg\n"}
VARIANTS = """
    @lg.step(tool=("minimap2", "samtools"))
    def align(reads: Reads, ref: Reference) -> Alignment:
        return lg.sh(r"minimap2 -a -R '@RG\\tID:x\\tSM:{reads.sample}' {ref} {reads} | samtools sort -o {out}")

    @lg.step(tool="samtools")
    def count(aln: Annotated[Alignment, lg.Indexed], script: Path, flag: int) -> lg.Table:
        return lg.sh("samtools view -c -F {flag} {aln} chr | bash {script} > {out}")

    @lg.step
    def total(tables: list[lg.Table]) -> File:
        def write(out):
            out.write_text(str(sum(int(table.path.read_text().split()[1]) for table in tables)))
        return lg.write(write)

    ref, script = lg.reference("ref.fa", organism="test"), Path(__file__).with_name("head.sh")
    cohort = lg.samples("reads/*.fastq", organism="test")
    counts = [count(align(reads, ref), script, lg.param("flag", 4)) for reads in cohort]
    pipe = lg.Pipeline([total(counts)], claims=CLAIMS)
"""


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def colleague(project, monkeypatch):
    """Makes a copy of the project somewhere else, with no cache and no results, and goes there."""

    def copy(name="elsewhere/their copy"):
        folder = project.folder.parent / name
        shutil.copytree(project.folder, folder, ignore=shutil.ignore_patterns(".ligase", "results"))
        monkeypatch.chdir(folder)
        return Project(folder)

    return copy


def held(project):
    return {path.name for path in (project / ".ligase/objects").glob("*/*")}


def step_of(report, name, label=None):
    return next(step for step in report.steps if (step.step, step.label) == (name, label))


def object_of(store, step):
    [path] = store.glob(f"objects/*/*/{step.objects[''][0]}")
    return path


def row_of(store, step):
    """Its file and what that holds."""
    found = ((path, json.loads(path.read_bytes().splitlines()[0])) for path in store.glob("rows/1/steps/*/*"))
    return next((path, row) for path, row in found if row["key"].endswith(step.key))


def spoil(path, data):
    path.unlink()
    path.write_bytes(data)


def test_a_second_user_runs_nothing_fetches_only_the_outputs_and_gets_the_same_methods(
    project, colleague, bucket, needs, monkeypatch
):
    import random

    needs("minimap2", "samtools")
    genome = "".join(random.Random(1).choices("ACGT", k=900))
    project.write("ref.fa", f">chr\n{genome}\n")
    project.write("head.sh", "echo mapped; cat\n")
    project.write("ligase.toml", f'[store]\nurl = "{bucket}/lab"\n')
    claim = 'lg.Claim("one read mapped", step="count", at=lg.cell("mapped", 0), value=1, tolerance=0)'
    project.reads(a=genome[:300], b=genome[400:800]).pipeline(VARIANTS.replace("CLAIMS", f"[{claim}]"))
    first = project.run()
    assert (len(first.ran), first.store.published, first.store.warnings) == (5, 5, [])
    methods = project.load().methods()

    theirs = colleague()
    for name in ("HOME", "USER", "TMPDIR"):
        monkeypatch.setenv(name, str(theirs.folder.parent))
    assert {step.outcome for step in theirs.load().plan().steps} == {"cached"} and not held(theirs)
    report = theirs.run()
    assert (report.ran, report.store.hits, theirs.results()) == ([], 5, {"total": "2"})
    assert held(theirs) == set(step_of(report, "total").objects[""])
    assert str(theirs.load().methods()) == str(methods) and "verified" in str(methods)
    assert theirs.run().store.reads == 0

    report = theirs.run(params={"flag": 256})
    assert names(report.ran) == ["count:a", "count:b"]
    assert sorted(name[64:] for name in held(theirs) if ".ba" in name) == [".bai", ".bai", ".bam", ".bam"]
    assert report.store.sent[0] == 2  # the indexes came from the store too


def test_a_folder_is_a_store_and_a_warm_run_loads_no_cloud_package(project, store):
    project.cohort().run(store=store)
    code = f"import sys, pipeline; pipeline.pipe.run(store={str(store)!r}, cache='other'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "ligase.run.exchange" in loaded and not {"obstore", "boto3", "dask"} & set(loaded)


def test_a_colleague_fetches_only_the_inputs_of_the_steps_that_must_run(project, colleague, store):
    project.cohort().run(store=store)
    theirs = colleague()
    theirs.edit("pipeline.py", "[*parts, gather(parts)]", "[gather(parts)]")
    theirs.edit("pipeline.py", "cat {parts}", "tac {parts}")
    report = theirs.run(store=store)
    assert (names(report.ran), report.store.fetched) == (["gather"], (3, 15))
    assert theirs.sql("SELECT count(*) FROM produced") == [(7,)]
    assert step_of(report, "bases", "a").output is None
    assert step_of(report, "bases", "a").fetch()[0].read_text() == "AAAA\n"


@pytest.mark.parametrize("fate", ["corrupt", "deleted"])
def test_a_lost_object_is_made_again_and_mended_for_the_next_user(project, colleague, store, fate):
    first = project.cohort().run(store=store)
    paths = [object_of(store, step_of(first, name, "b")) for name in ("lower", "bases")]
    for path in paths:
        spoil(path, b"TTTT\n") if fate == "corrupt" else path.unlink()
    theirs = colleague()
    report = theirs.run(store=store)
    assert (names(report.ran), theirs.results()) == (["bases:b", "lower:b"], RESULTS)
    told = [f"the object {path} does not match its hash, and was not used" for path in paths if fate == "corrupt"]
    assert report.notes == told
    third = colleague("third")
    assert (third.run(store=store).ran, third.sql("SELECT count(*) FROM produced")) == ([], [(7,)])


def test_a_row_whose_object_is_lost_gives_way_to_a_result_that_differs(project, colleague, store):
    object_of(store, project.shell("date +%N > {out}").run(store=store).steps[0]).unlink()
    second = colleague()
    assert second.run(store=store).ran
    third = colleague("third")
    assert (third.run(store=store).ran, third.result()) == ([], second.result())


def test_a_row_filed_under_the_wrong_key_is_reported_and_its_step_run(project, colleague, store):
    first = project.cohort().run(store=store)
    (right, _), (wrong, _) = (row_of(store, step_of(first, "lower", label)) for label in "ab")
    spoil(wrong, right.read_bytes())
    theirs = colleague()
    report = theirs.run(store=store)
    assert (names(report.ran), theirs.results()) == (["lower:b"], RESULTS)
    assert report.notes == [f"the row {wrong} is filed under the wrong key, and was not used"]
    assert colleague("third").run(store=store).notes == []


def test_what_a_row_says_is_never_a_path(project, colleague, store):
    [step] = project.shell("cat {x} > {out}").run(store=store).steps
    path, row = row_of(store, step)
    [name], text = step.objects[""], json.dumps(row["value"])
    edits = [
        (f'"objects": ["{name}"]', f'"objects": ["{name}/../../../../x.txt"]'),
        (f'"objects": ["{name}"]', '"objects": ["/etc/hostname"]'),
        (f'"objects": ["{name}"]', f'"objects": ["{"0" * 64}"]'),
        ('"outputs": {"":', '"outputs": {"../x":'),
        (row["value"]["making"]["record"]["produced"]["source"], "../x"),
        ('"cores": 1', '"cores": null'),
        ('"notes": []', '"notes": [{"code": "unheard-of", "value": ""}]'),
        (text, "[]"),
    ]
    for number, (old, new) in enumerate(edits):
        assert old in text
        spoil(path, rows.seal("steps", row["key"], json.loads(text.replace(old, new))))
        theirs = colleague(f"copy{number}")
        report = theirs.run(store=store)
        assert (report.notes, theirs.result()) == ([f"the row {path} is malformed, and was not used"], "input\n")
    spoil(path, rows.seal("steps", row["key"], json.loads(text.replace('"log": null', '"log": "../../x.txt"'))))
    theirs = colleague()
    assert theirs.run(store=store).cached and theirs.load().logs("work")[0].log is None


def test_a_store_that_goes_down_mid_run_is_reported_and_push_makes_up_for_it(project, colleague, minio, bucket, capsys):
    go = project.folder.parent / "go"
    project.cohort().edit(
        "pipeline.py", "(tr A-Z", f"until [ -e $(dirname {go}.none)/go ]; do sleep 0.02; done; (tr A-Z"
    )

    class Saboteur:
        def event(self, *_):
            pass

        def status(self, status):
            if status.done == 3 and minio.process:
                minio.stop()
                go.touch()

    report = project.run(3, store=bucket, progress=Saboteur())
    assert report.ok and project.results() == RESULTS
    assert (report.store.published, report.store.unpublished) == (3, 4) and report.store.missed
    [note] = report.notes
    assert note.startswith(f"the shared store {bucket} could not be reached: connection re")
    assert note.endswith("4 steps were not published: send them later with `ligase store push`")
    assert main(["store", "push", "--store", bucket]) == 1 and "could not be reached" in capsys.readouterr().err

    minio.start()
    assert main(["store", "push", "--store", bucket, "--json"]) == 0
    pushed = json.loads(capsys.readouterr().out)
    assert (pushed["published"], pushed["present"], pushed["sent"]["objects"]) == (4, 3, 4)
    methods = str(project.load().methods())
    theirs = colleague()
    assert (theirs.run(store=bucket).ran, str(theirs.load().methods())) == ([], methods)


def test_an_unreachable_store_is_asked_once_and_its_misses_are_counted(project, tmp_path):
    report = project.cohort().run(store=tmp_path / "unmounted/store")
    assert (project.results(), report.store.reads, report.store.writes) == (RESULTS, 1, 0)
    assert (report.store.missed, report.store.unpublished) == (7, 7)
    assert f"there is no folder {tmp_path}/unmounted" in report.notes[0]


def test_a_store_that_takes_nothing_still_gives_hits(project, colleague, store):
    project.cohort().run(store=store)
    shutil.rmtree(store / "objects")
    (store / "objects").touch()  # permissions would not stop root
    theirs = colleague()
    report = theirs.run(store=store, until="bases")
    assert (len(report.cached), report.notes) == (3, [])
    report = theirs.run(store=store, until="bases", force=True)
    assert report.ok and report.store.unpublished == 3 and f"{store} cannot be written to" in report.notes[0]


def test_an_audit_fetches_its_inputs_and_does_not_make_them_again(project, colleague, store):
    project.cohort().run(store=store)
    theirs = colleague()
    lg.configure(store=store)
    assert len(theirs.load().audit("lower").calls) == 3
    assert theirs.sql("SELECT count(*) FROM run_steps") == [(0,)]


def test_what_was_made_during_an_outage_is_published_when_the_store_is_back(project, tmp_path, monkeypatch):
    monkeypatch.setattr(tier, "RETRY_SECONDS", 0)
    store = tmp_path / "mount/store"
    mounting = f"mkdir {store.parent}; until [ $(find {store.parent} -path '*/steps/*' -type f | wc -l) -ge 6 ]"
    project.cohort().edit("pipeline.py", "cat {parts}", f"{mounting}; do sleep 0.05; done; cat {{parts}}")
    report = project.run(store=store)
    assert (report.store.published, report.store.unpublished) == (7, 0)


def test_the_loser_of_a_race_adopts_the_published_result_and_only_its_report_says_so(project, tmp_path, store):
    project.write("x.txt", "input\n")
    project.pipeline(f"""
        @lg.step
        def work(x: File) -> File:
            return lg.sh("if mkdir {tmp_path}/first; then until [ -e {tmp_path}/go ]; do sleep 0.02; done; fi;"
                         "date +%N > {{out}}")

        @lg.step
        def copy(x: File) -> File:
            return lg.sh("cat {{x}} > {{out}}")

        made = work(lg.file("x.txt"))
        pipe = lg.Pipeline([made, copy(made)])
    """)
    loser = project.start("run", "--store", store, "--cache", "slow", "--results", "slow-results", "--json")
    soon((tmp_path / "first").exists)
    winner = project.run(store=store)
    (tmp_path / "go").touch()
    report = json.loads(loser.communicate(timeout=60)[0])
    assert [(step["canonical"], step["notes"]) for step in report["steps"]] == [(s.canonical, []) for s in winner.steps]
    assert (project / "slow-results/work").read_text() == project.result("copy")
    [divergence], [note] = report["store"]["divergences"], report["notes"]
    assert divergence["published"] == winner.steps[0].canonical != divergence["ours"]
    assert note.startswith(f"`work` diverged: it gave {divergence['ours'][:12]} here")
    assert project.run(store=store, cache="slow", results="slow-results").notes == []


def test_a_forced_step_keeps_its_own_result_and_the_store_keeps_the_first(project, colleague, store):
    project.shell("date +%N > {out}").run(store=store)
    first = project.result()
    [divergence] = project.run(store=store, force=True).store.divergences
    assert project.result() != first and not divergence.adopted
    theirs = colleague()
    theirs.run(store=store)
    assert theirs.result() == first


def test_a_reference_that_is_fetched_late_is_still_checked_against(project, colleague, store):
    project.write("ref.fa", ">chr\n" + "A" * 100 + "\n")
    records = "".join(f"chr\t{place}\t.\tC\tT\t.\t.\t.\n" for place in range(1, 40))
    project.write("calls.vcf", "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n" + records)
    project.pipeline("""
        @lg.step
        def polish(ref: Reference) -> Reference:
            return lg.sh("cat {ref} > {out}")

        @lg.step
        def apply(calls: Variants, ref: Reference) -> File:
            return lg.sh("cat {calls} {ref} > {out}")

        pipe = lg.Pipeline([apply(lg.variants("calls.vcf"), polish(lg.reference("ref.fa", organism="test")))])
    """)
    refusal = project.error(store=store)
    assert "REF" in refusal and colleague().error(store=store) == refusal


def test_no_credential_reaches_a_row(project, store, monkeypatch):
    monkeypatch.setenv("LAB_TOKEN", "from-the-environment")
    monkeypatch.setattr(secrets, "_known", {"typed-for-a-query": "api_key"})
    project.shell(': "$LAB_TOKEN" https://me:in-a-url@127.0.0.1/x typed-for-a-query; cat {x} > {out}').run(store=store)
    [text] = [path.read_text() for path in store.glob("rows/1/steps/*/*")]
    assert "LAB_TOKEN" in text and not any(each in text for each in ("from-the-env", "in-a-url", "typed-for"))


def test_a_credential_that_python_puts_into_a_command_does_not_reach_a_row(project, colleague, store, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "from-the-environment")
    monkeypatch.setenv("SORT_KEY", "coordinate")
    project.write("x.txt", "input\n")
    project.pipeline("""
        KEY = os.environ["NCBI_API_KEY"]

        @lg.step
        def work(x: File, db_password: str, order: str) -> File:
            return lg.sh(": {db_password} {order} " + KEY + "; cat {x} > {out}")

        pipe = lg.Pipeline([work(lg.file("x.txt"), "from-a-" + "parameter", "coordinate")])
    """).run(store=store)
    [text] = [path.read_text() for path in store.glob("rows/1/steps/*/*")]
    assert ": {db_password} coordinate {NCBI_API_KEY};" in text and "from-" not in text
    assert colleague().run(store=store).ran == []


def test_push_keeps_out_the_credentials_that_only_the_run_knew_of(project, store, monkeypatch):
    project.pipeline("""
        @lg.step
        def work(key: str, db_password: str, login: dict, fastq_pass: str) -> File:
            return lg.sh(': {key} {db_password} "{db_password}" {fastq_pass} from-a-query; echo > {out}')

        login = {"user": "me", "password": "from-a-" + "dictionary"}
        pipe = lg.Pipeline([work(os.environ["NCBI_API_KEY"], "from-a-'$\\\\parameter", login, "run7/fastq_pass")])
    """)
    with monkeypatch.context() as patch:
        patch.setenv("NCBI_API_KEY", "from-the-environment")
        patch.setattr(secrets, "_known", {"from-a-query": "api_key"})
        assert project.run().ok
        page = project.load().methods().html()
        assert main(["store", "gc"]) == 0
    assert main(["store", "push", "--store", str(store)]) == 0
    [text] = [path.read_text() for path in store.glob("rows/1/steps/*/*")]
    for told in (text, page):
        assert "{NCBI_API_KEY}" in told and "run7/fastq_pass" in told and "from-" not in told


@pytest.mark.parametrize(("kind", "inside"), [("File", ""), ("lg.Directory", "/tool")])
def test_a_program_can_be_run_although_it_was_first_stored_without_chmod(project, colleague, store, kind, inside):
    project.pipeline(f"""
        @lg.step
        def build() -> {kind}:
            return lg.sh("(echo '#!/bin/sh'; echo echo ran; seq -f '#%g' 50000) > {{out}}{inside}; :")

        @lg.step
        def work(built: {kind}, n: int) -> File:
            return lg.sh("./{{built}}{inside} {{n}} > {{out}}")

        pipe = lg.Pipeline([work(build(), lg.param("n", 1))])
    """)
    assert not project.run(store=store).ok
    project.edit("pipeline.py", "; :", f"; chmod +x {{out}}{inside}")
    assert project.run(store=store).ok
    theirs = colleague()
    assert (names(theirs.run(store=store, params={"n": 2}).ran), theirs.result()) == (["work"], "ran\n")


def test_a_step_that_printed_elsewhere_is_not_said_to_have_been_silent(project, colleague, store):
    project.shell("echo careful >&2; cat {x} > {out}").run(store=store)
    assert [log.log_elsewhere for log in project.load().logs("work")] == [False]
    theirs = colleague()
    theirs.run(store=store)
    assert [(log.log, log.log_elsewhere) for log in theirs.load().logs("work")] == [(None, True)]


def test_status_shows_the_store_and_which_backends_there_are(project, store, capsys, monkeypatch):
    project.cohort().run(store=store)
    assert main(["store", "status", "--store", str(store)]) == 0
    assert "7 steps and indexes, 7 objects (45 B)" in capsys.readouterr().out
    monkeypatch.setattr(backends, "has_buckets", lambda: False)
    assert main(["store", "status", "--store", "s3://lab", "--cache", "none", "--json"]) == 1
    told = json.loads(capsys.readouterr().out)["shared"]
    assert told["backends"] == {"folder": True, "s3": False, "gs": False, "az": False}
    assert "the `remote-store` extra" in told["trouble"]


def test_push_sends_what_ran_before_there_was_a_store_and_skips_what_is_gone(project, colleague, store, capsys):
    step_of(project.cohort().run(), "bases", "a").output.unlink()
    assert main(["store", "push"]) == 2 and "no shared store" in capsys.readouterr().err
    assert main(["store", "push", "--store", str(store)]) == 0
    assert "note: 1 could not be sent" in (out := capsys.readouterr().out) and "Published 6 steps" in out
    settings.set_flags()
    assert names(colleague().run(store=store).ran) == ["bases:a"]


def test_a_credential_in_the_settings_is_refused_by_name(project):
    project.cohort().write("ligase.toml", '[store]\nurl = "s3://lab"\nsecret_access_key = "hunter22"\n')
    with pytest.raises(lg.LigaseError, match="`secret_access_key`") as caught:
        project.run()
    assert "hunter22" not in str(caught.value)


def test_a_store_of_format_1_is_still_read(tmp_path):
    from ligase.kinds.scans import byte_hash
    from ligase.store.objects import Objects

    store, local = Shared(str(shutil.copytree(FROZEN / "1", tmp_path / "store"))), Objects(tmp_path, byte_hash)
    kinds = {"calls": "Variants", "folder": "Directory"}
    place = (FROZEN / "1/KEY").read_text().strip()
    entry, making = store.row("steps", place, step_rows.decoder(place.partition("/")[2], kinds))
    assert entry.outputs["calls"][0].facts.contigs[0][:2] == ("chr", 100)
    assert (making.record.produced.step, making.record.produced.output) == ("call", digest_of(entry))
    assert making.record.parameters == (("depth", "3"),) and "def call(" in making.source
    assert all(store.fetch(name, local, str(tmp_path)) for name in entry.objects)
    assert os.listdir(local.path(entry.objects[1])) == ["inner"] and not store.faults
    assert store.row("leases", f"{place.partition('/')[2]}/0")["holder"] == "one"


def test_the_manual_s_example(tmp_path):
    assert manual.follow("docs/shared-store.md", tmp_path)
