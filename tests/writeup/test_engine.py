"""How a write-up cites Ligase itself."""

import ligase as lg
from ligase.writeup import tsv


def test_the_engine_is_cited_once_by_its_build_with_no_doi_and_is_never_uncited(project):
    methods = project.shell("cat {x} > {out}", "tool='ligase'").load().methods()
    [work] = methods.citations
    assert (work.key, work.note, work.doi, methods.uncited) == ("ligase", f"Version {lg.build()}", "", [])
    assert methods.text.count(work.title.partition(" ")[0]) == 1 == methods.bibtex().count("@")


def test_another_project_of_a_like_name_and_two_wordings_of_one_work_each_keep_their_entry(project):
    cited = ("Ligase-seq: a protocol", "A. Author. DNA ligase kinetics. 2001", "Author A (2001) DNA ligase kinetics")
    methods = project.shell("cat {x} > {out}", f"cite={cited!r}").load().methods()
    assert list(map(str, methods.citations[1:])) == list(cited)


def test_each_build_that_did_some_of_the_work_has_a_row_in_the_bundle_and_is_in_the_citation(project):
    project.cohort().run()
    project.sql("update produced set engine = '0.0.9' where step = 'gather'")
    methods = project.load().methods()
    methods.bundle("b")
    rows = tsv.load((project / "b/environment.tsv").read_bytes(), ["name", "value"])
    assert [value for name, value in rows if name == "engine"] == ["0.0.9", lg.build()]
    assert methods.citations[0].note == f"Versions 0.0.9 and {lg.build()}"
