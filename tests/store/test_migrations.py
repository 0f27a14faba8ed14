"""`databases/` holds a provenance.sqlite as each version wrote it. Add one with each migration, and change none."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import ligase as lg
from ligase.store.provenance import VERSION, Provenance


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        tables = db.execute("select name, sql from sqlite_schema").fetchall()
        rows = {
            name: db.execute(f"select * from {name}").fetchall() for name, sql in tables if "E TABLE" in (sql or "")
        }
        return set(tables), rows


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_database_of_every_version_opens_whole(tmp_path, version):
    path = shutil.copy(Path(__file__).with_name("databases") / f"{version}.sqlite", tmp_path / "provenance.sqlite")
    _, before = contents(path)
    with closing(Provenance(tmp_path)) as provenance:
        records = provenance.find([row[1] for row in before["produced"]]).values()
    assert sorted(made.produced.step for made in records) == ["bases", "bases", "gather"]
    assert {made.parameters for made in records} == {(("mark", "=1+1\tx"),), ()}
    assert {pin.accession for made in records for pin in made.references} == {"K03455.1"}
    (tmp_path / "new").mkdir()
    Provenance(tmp_path / "new").close()
    schema, after = contents(path)
    assert schema == contents(tmp_path / "new/provenance.sqlite")[0]
    assert {table: after[table] for table in before} == before


def test_every_run_is_logged_and_the_log_cannot_be_changed(project):
    project.cohort().run()
    project.run()
    project.shell("false > {out}").run()
    with pytest.raises(lg.LigaseError):
        project.shell("true > {out}", "tool='no-such-tool'").run()
    assert project.sql("select pipeline, outcome, steps, ran, cached, failed from runs") == [
        ("pipeline.py", "ok", 7, 7, 0, 0),
        ("pipeline.py", "ok", 7, 0, 7, 0),
        ("pipeline.py", "failed", 1, 0, 0, 1),
        ("pipeline.py", "refused", 1, None, None, None),
    ]
    assert project.sql("select run, count(*) from run_steps join produced using (key, output) group by run") == [(1, 7)]
    for statement in ("delete from runs", "update runs set jobs = 9", "delete from run_steps"):
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            project.sql(statement)


def test_every_record_survives_gc_and_the_loss_of_the_cache(project, ligase):
    project.cohort().run(params={"tail": "old"})
    project.run()
    path = project / ".ligase/provenance.sqlite"
    before, objects = contents(path), len(list(project.folder.glob(".ligase/objects/*/*")))
    assert ligase("store", "gc", cwd=project.folder).returncode == 0
    assert len(list(project.folder.glob(".ligase/objects/*/*"))) < objects
    assert contents(path) == before
    shutil.rmtree(project / ".ligase/objects")
    for cache in project.folder.glob(".ligase/cache.sqlite*"):
        cache.unlink()
    assert ligase("store", "gc", cwd=project.folder).returncode == 0
    assert contents(path) == before and len(before[1]["produced"]) == 11
