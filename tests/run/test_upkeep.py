import os

from tests.projects import names, soon


def stored(project):
    return sorted(path.read_text() for path in (project / ".ligase").glob("objects/*/*"))


def test_gc_deletes_what_nothing_reaches_and_no_provenance(project):
    project.cohort().run(params={"tail": "!"})
    project.run()
    before = stored(project)
    assert project.json("store", "status")["unreached"]["objects"] == 4
    assert project.json("store", "gc", "--dry-run")["deleted"]["objects"] == 4
    assert stored(project) == before
    project.json("store", "gc")
    assert stored(project) == [text for text in before if "!" not in text]
    assert len(project.sql("select * from produced")) == 11
    assert project.run().ran == []


def test_gc_keeps_what_the_file_says_now_and_what_last_ran_and_other_pipelines(project):
    project.shell("cat {x} > {out}")
    (project / "pipeline.py").rename(project / "other.py")
    project.load("other.py").run()
    project.cohort().run()
    project.run(params={"tail": "!"})
    assert project.json("store", "gc")["names"] == []
    (project / "other.py").unlink()
    assert project.json("store", "gc")["deleted"] == {"objects": 1, "bytes": len("input\n")}


def test_gc_of_intermediates_reruns_nothing(project):
    project.cohort().run()
    project.json("store", "gc", "--intermediates")
    assert stored(project) == ["aaaa\n", "aaaa\ncccc\ngggg\n", "cccc\n", "gggg\n"]
    (project / "reads/a.fastq").touch()
    assert project.run().ran == []


def test_gc_to_a_size_gives_up_outputs_last(project):
    project.cohort().run()
    assert project.json("store", "gc", "--max-size", "36")["kept"] == {"objects": 5, "bytes": 35}
    assert project.run().ran == []
    project.json("store", "gc", "--max-size", "0")
    assert (stored(project), len(project.results())) == ([], 4)


def test_gc_spares_what_a_running_pipeline_uses(project, tmp_path):
    project.cohort().run(params={"tail": "!"})
    wait = f"mkdir {tmp_path}/$(echo started); until [ -d {tmp_path}/$(echo go) ]; do sleep 0.02; done; cat {{parts}}"
    project.edit("pipeline.py", "cat {parts}", wait)
    running = project.start("run")
    soon((tmp_path / "started").exists)
    done = project.json("store", "gc", "--max-size", "0")
    assert (done["deleted"]["objects"], done["in_use"]) == (4, 6)
    (tmp_path / "go").mkdir()
    assert running.wait(30) == 0
    assert project.result("gather") == "aaaa\ncccc\ngggg\n"


def test_verify_finds_and_drops_a_damaged_object(project):
    output = project.cohort().run().steps[-1].output
    assert project.start("store", "verify").wait(60) == 0
    os.chmod(output, 0o644), output.write_text("rot")
    process = project.start("store", "verify")
    assert output.name in process.communicate(timeout=60)[0]
    assert (process.returncode, output.exists(), names(project.run().ran)) == (1, False, ["gather"])


def test_store_commands_make_no_cache_where_there_is_none(project):
    assert "there is no cache" in project.start("store", "status").communicate(timeout=60)[1]
    assert os.listdir() == []


def test_a_cache_among_other_files_deletes_none_of_them(project):
    mine = [project.write(f"work/{name}", "mine") for name in ("logs/job.log", "tmp/run-1/data", "objects/ab/abc.rds")]
    project.cohort().run(cache="work")
    for command in ("gc", "verify"):
        assert project.start("store", command, "--cache", "work").wait(60) == 0
    assert [path.read_text() for path in mine] == ["mine"] * 3
