import shutil

import pytest

import ligase as lg
from ligase.store import provenance
from ligase.store.errors import StoreError


def test_a_record_says_how_a_result_was_made_in_plain_tables(project):
    report = project.cohort().run(params={"tail": "it's"})
    made, step = report.steps[:2]
    [(record, template, command, engine, source)] = project.sql(
        "select record, template, command, engine, text from produced join sources on source = digest "
        f"where key = '{step.key}' and output = '{step.canonical}'"
    )
    assert template == "(tr A-Z a-z < {text}; printf %s {tail}) > {out}"
    assert command.startswith("(tr A-Z a-z < text/a;") and engine == lg.build() and "def lower(" in source
    assert project.sql(f"select name, value from produced_parameters where record = {record}") == [("tail", "it's")]
    inputs = project.sql(f"select parameter, made_by, content, canonical from produced_inputs where record = {record}")
    assert inputs == [("text", made.key, made.output.name, made.canonical)]
    assert ("reads/a.fastq",) in project.sql("select origin from produced_inputs")


def test_a_script_that_a_step_names_is_recorded(project):
    project.write("tool.sh", "echo one\n")
    project.shell("sh tool.sh > {out}").run()
    assert project.sql("select origin, length(content) from produced_inputs where parameter = ''") == [("tool.sh", 64)]


def test_records_outlive_the_cache_and_are_never_replaced(project):
    project.cohort().run()
    before = project.sql("select * from produced")
    shutil.rmtree(project / ".ligase/objects")
    for path in (project / ".ligase").glob("cache.sqlite*"):
        path.unlink()
    assert len(project.run().ran) == 7
    assert project.sql("select * from produced") == before


def test_a_forced_rerun_that_differs_adds_a_record(project):
    project.shell("date +%s%N > {out}").run()
    project.run(force=True)
    assert project.sql("select count(distinct key), count(distinct output) from produced") == [(1, 2)]


@pytest.mark.parametrize("fault", ["newer", "damaged"])
def test_a_database_that_cannot_be_understood_is_refused_untouched(project, fault):
    project.cohort().run()
    path = project / ".ligase/provenance.sqlite"
    project.sql(f"pragma user_version = {provenance.VERSION + 1}") if fault == "newer" else path.write_text("x" * 999)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=fault):
        project.run(force=True)
    assert path.read_bytes() == before


def test_a_step_that_cannot_be_recorded_fails_and_is_not_cached(project):
    project.shell("cat {x} > {out}").run()
    project.sql("create trigger no before insert on produced_outputs begin select raise(abort, 'no room'); end")
    assert "could not be recorded" in project.shell("tac {x} > {out}").error()
    project.sql("drop trigger no")
    assert len(project.run().ran) == 1
    assert project.sql("select count(*) from produced") == [(2,)]


def test_a_name_that_is_not_text_is_recorded(project):
    project.write("caf\udce9.txt", "x")
    project.shell("cat {x} > {out}").edit("pipeline.py", "x.txt", "caf\\udce9.txt")
    assert project.run().ok
    assert project.sql("select origin from produced_inputs") == [("caf\\udce9.txt",)]


def test_a_record_holds_no_citation_and_not_which_samples_its_call_is_about(project):
    """Both can be changed with no rerun, so a write-up takes them from the pipeline."""
    project.cohort().edit("pipeline.py", "@lg.step\ndef bases", "WORK = 'A Paper'\n@lg.step(cite=WORK)\ndef bases")
    assert "A Paper" in project.load().methods().text
    assert b"A Paper" not in (project / ".ligase/provenance.sqlite").read_bytes()
    assert not {"sample", "label"} & {name for (name,) in project.sql("select name from pragma_table_info('produced')")}
