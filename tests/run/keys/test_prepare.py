import pytest

from ligase.errors import StepDefinitionError

LOADED = "lg.Alignment((Path('a.bam'),), 's1', {'dose': '1'})"
SAM = {"form": "sam", "packing": "none", "suffix": ".sam", "raw": "other"}
CHANGES = {
    "content": ({"canonical": "other"}, "its content changed"),
    "order": ({"layout": "other", "raw": "other"}, "same records, new order or layout"),
    "encoding": (SAM, "same records, bam+bgzf to sam"),
    "bytes": ({"raw": "other"}, "same records, other bytes"),
}


@pytest.mark.parametrize(
    ("annotation", "command", "reruns"),
    [
        ("lg.Alignment", "samtools view {aln} | grep a", "content order"),
        ("lg.Alignment", "samtools view < {aln}; bcftools mpileup {aln}", "content order"),
        ("lg.Alignment", "samtools view {aln}; grep a {aln}", "content order encoding"),
        ("lg.Alignment", "cat {aln} | samtools view", "content order encoding"),
        ("lg.Alignment", "samtools cat {aln}", "content order encoding"),
        ("Annotated[lg.Alignment, lg.Indexed]", "samtools view {aln} chr1", "content order encoding"),
        ("Annotated[lg.Alignment, lg.AnyOrder]", "samtools view -c {aln}", "content"),
        ("Annotated[lg.Alignment, lg.Exact]", "samtools view -H {aln}", "content order encoding bytes"),
    ],
)
def test_a_key_holds_as_much_of_an_input_as_the_step_can_tell(project, annotation, command, reruns):
    project.shell(command + " > {out}", f"aln: {annotation}", LOADED)
    old = project.task(aln=project.given())
    for name, (change, said) in CHANGES.items():
        new = project.task(aln=project.given(**change))
        assert project.moved(old, new) == ([f"input `aln`: {said}"] if name in reruns else [])
        if old.key == new.key:
            assert old.script == new.script


def test_a_cram_is_keyed_apart_and_with_its_reference(project):
    project.shell("samtools view {aln} > {out}", "aln: lg.Alignment", LOADED)
    references = [project.given("fasta", "none", ".fa", canonical=digest).scans[0] for digest in "ab"]
    crams = [project.given("cram", "none", ".cram", reference=reference) for reference in references]
    assert len({project.task(aln=aln).key for aln in (project.given(), *crams)}) == 3


def test_a_command_is_keyed_on_the_columns_that_it_names_and_python_on_all(project):
    def moved(**meta):
        metas = ({"dose": "1", "site": "a"}, {"dose": "1", "site": "a"} | meta)
        return project.moved(*(project.task(aln=project.given(meta=each)) for each in metas))

    project.shell("echo {aln.meta.dose} > {out}", "aln: lg.Alignment", LOADED)
    assert moved(dose="2") == ["`{aln.meta.dose}` '1' to '2'"]
    assert moved(site="b") == []
    project.edit("pipeline.py", "lg.sh('echo {aln.meta.dose} > {out}')", "lg.write(print)")
    assert moved(site="b") == ["input `aln`: its sample, sheet columns or dimensions changed"]


def test_parameters_are_keyed_and_cores_are_capped_and_not_keyed(project):
    project.shell("prog -t {n} -q {min_qual} > {out}", "n: lg.Cores, min_qual: int = 20", "8")
    assert project.after_edit("pipeline.py", "= 20", "= 30") == ["`min_qual` 20 to 30"]
    assert project.after_edit("pipeline.py", "work(8)", "work(6)") == []
    capped = project.task(jobs=2)
    assert (capped.command, capped.key) == ("prog -t 2 -q 30 > out/output", project.task().key)


def test_the_command_and_the_output_are_keyed(project):
    project.shell("prog -a > {out}")
    assert project.after_edit("pipeline.py", "-a", "-b") == ["the command changed: `-a` to `-b`"]
    assert project.after_edit("pipeline.py", "lg.File", "lg.Table") == [
        "the output File (out/output) to Table (out/output.tsv)"
    ]


@pytest.mark.parametrize(
    ("sample", "name"),
    [
        ("s1", "s1"),
        ("a b/c", "a_b_c"),
        ("-x", "_x"),
        ("..", "_."),
        ("$(é)'", "__é__"),
        (None, "aln"),
        ("n" * 300, "n" * 50),
    ],
)
def test_a_staged_name_comes_from_the_sample_and_needs_no_quoting(project, sample, name):
    project.shell("cat {aln} > {out}", "aln: lg.Alignment", LOADED)
    assert project.task(aln=project.given(sample=sample)).command == f"cat aln/{name}.bam > out/output"


def test_a_list_is_staged_by_place_and_its_changes_are_named_by_item(project):
    project.shell("cat {alns} {alns.list} > {out}", "alns: list[lg.Alignment | None]", f"[{LOADED}]")
    a, b, c = (project.given(sample=name, canonical=name) for name in "abc")
    task = project.task(alns=(a, None, b))
    assert task.command == "cat alns/0/a.bam alns/2/b.bam alns/list.txt > out/output"
    assert task.lists == {"alns/list.txt": "alns/0/a.bam\nalns/2/b.bam\n"}
    assert [staged.item for staged in task.staging] == [0, 2]

    def moved(*items):
        return project.moved(project.task(alns=(a, b)), project.task(alns=items))

    assert moved(b, a) == ["input `alns`: same items, new order"]
    assert moved(c, a, b) == ["input `alns` (c.bam): added"]
    assert moved(a, None) == ["input `alns` (b.bam): removed"]
    assert moved(a, project.given(sample="b")) == ["input `alns` (b.bam): its content changed"]


def test_a_value_or_a_command_that_cannot_be_run_is_refused_with_its_step(project):
    project.shell("cat > {out} <<E\n{name}\nE", "name: str", "'a $b'")
    with pytest.raises(StepDefinitionError, match=r"step `work` \(pipeline.py:\d+\): `\{name\}` stands in a here-doc"):
        project.task()
    project.shell("echo 'a > {out}")
    with pytest.raises(StepDefinitionError, match=r"step `work` .*bash cannot read the command: a ' quote is never"):
        project.task()


@pytest.mark.parametrize(("value", "said"), [("3", "no attribute 'depth'"), ("{'depth': 1}", "of its own")])
def test_an_attribute_that_a_parameter_lacks_is_the_steps_fault(project, value, said):
    project.shell("echo {p.depth} > {out}", "p: object", value)
    with pytest.raises(StepDefinitionError, match=said):
        project.task()
