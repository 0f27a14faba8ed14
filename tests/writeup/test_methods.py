import pytest

import ligase as lg
from ligase.writeup import citations, wording

STEP = """
    @lg.step({options})
    def work(reads: Reads{more}) -> File:
        return lg.sh({command!r})
    cohort = list(lg.samples("reads/*.fastq", organism="HIV-1"))
    pipe = lg.Pipeline([{calls} for n, reads in enumerate(cohort)])
"""


def methods_of(project, command="cat {reads} > {out}", options="", more="", calls="work(reads)", samples="ab"):
    project.reads(**dict.fromkeys(samples, "ACGT"))
    return project.pipeline(STEP.format(options=options, more=more, command=command, calls=calls)).load().methods(2)


def flat(methods):
    return " ".join(str(methods).split())


def test_calls_run_alike_share_a_sentence_and_a_cached_run_says_the_same(project):
    first, second = (project.cohort().load(tail="x").methods(2) for _ in range(2))
    assert (
        "`lower` ran on the same 3 samples, taking the output of `bases`, "
        "as `(tr A-Z a-z < {text}; printf %s {tail}) > {out}`, with tail = x."
    ) in flat(first)
    assert "`bases` ran on 3 samples (a, b and c), as" in flat(first)
    assert f"Ligase {lg.build()} [1]" in flat(first) and first.accounted_for
    assert not second.report.ran and second.text == first.text
    assert max(map(len, first.text.splitlines())) <= 76


def test_calls_run_differently_get_a_sentence_each_until_there_are_too_many(project):
    options = {"more": ", depth: int", "calls": "work(reads, n)"}
    assert [group.parameters for group in methods_of(project, **options).groups] == [{"depth": "0"}, {"depth": "1"}]
    [group] = methods_of(project, samples="abcdefgh", **options).groups
    assert "depth = one of 8 values (0, 1, 2 and 5 more)" in group.sentence


def test_a_parameter_that_repeats_the_sample_is_dropped_and_the_seed_comes_last(project):
    more, options = ", name: str, seed: int = 5, share: float = 0.1", "stochastic=True, seed='seed'"
    [group] = methods_of(project, options=options, more=more, calls="work(reads, reads.sample)").groups
    assert group.sentence.endswith("with share = 0.1, seeded with seed = 5.") and "name =" not in group.sentence


@pytest.mark.parametrize(
    ("fasta", "pin"),
    [
        (">K03455.1 x\nACGT\n", "(K03455.1, 4 bp, MD5 f1f8f4bf413b16ad135722aa4591043e, canonical"),
        (">chr1\nACGT\n", "(4 bp, MD5 f1f8f4bf413b16ad135722aa4591043e, canonical"),
        (">K03455.1\nACGT\n>b\nAC\n", "(6 bp in 2 sequences, canonical"),
    ],
)
def test_a_reference_is_pinned_by_what_it_has(project, fasta, pin):
    digest = lg.hash(project.write("ref.fa", fasta)).canonical[:12]
    methods = methods_of(
        project, more=", ref: Reference", calls="work(reads, lg.reference('ref.fa', organism='HIV-1'))"
    )
    assert f"against the HIV-1 reference {pin} {digest})" in flat(methods)


def test_a_reference_that_a_step_made_has_its_organism_as_that_was_spelt(project):
    project.write("ref.fa", ">a\nACGT\n")
    pipe = project.pipeline("""
        @lg.step
        def again(ref: Reference) -> Reference:
            return lg.sh("(cat {ref}; echo A) > {out}")
        pipe = lg.Pipeline(again.named("second")(again(lg.reference("ref.fa", organism="HIV-1"))))
    """).load()
    assert flat(pipe.methods()).count("against the HIV-1 reference") == 2


def test_the_files_that_a_step_reads_are_named_in_one_order(project):
    names = [project.write(f"{letter}.sh", "true\n").name for letter in "abcdef"]
    text = flat(project.shell(f"cat {' '.join(reversed(names))} > {{out}}").load().methods())
    assert sorted(names, key=lambda name: text.index(f"{name} (BLAKE3")) == names


def test_a_script_of_several_lines_is_printed_as_written(project):
    assert (
        "below.\n\n    cat {reads} > t\n    cat t > {out}" in methods_of(project, "cat {reads} > t\ncat t > {out}").text
    )


def test_a_cached_result_with_no_record_is_a_gap_that_its_remedy_closes(project, ligase):
    project.shell("cat {x} > {out}").run()
    (project / ".ligase/provenance.sqlite").unlink()
    done = ligase("methods", "--html", "p.html", "--bundle", "b", "--crate", "c", cwd=project.folder)
    assert done.returncode == 1 and "`ligase run --force=work`" in " ".join(done.stdout.split())
    assert "error" not in done.stderr
    project.run(force="work")
    assert project.load().methods().accounted_for


def test_every_engine_and_platform_is_named(project):
    project.cohort().run()
    project.sql("update produced set engine = '0.0.9', platform = 'darwin-arm64' where step = 'gather'")
    methods = project.load().methods()
    assert f"Ligase 0.0.9 and {lg.build()} [1] on darwin-arm64 and linux-" in flat(methods)
    methods.bundle("b")
    assert (project / "b/environment.tsv").read_text().count("platform\t") == 2


def test_a_failure_is_refused_unless_a_step_went_on_without_it(project):
    project.cohort().edit("pipeline.py", "sed -n 2p {reads}", "sed -n 2p {reads} | grep -v C")
    with pytest.raises(lg.LigaseError, match="no write-up, because `bases` for b failed"):
        project.load().methods()
    project.edit("pipeline.py", "list[File]", "list[File | None]")
    text = flat(project.load().methods())
    assert "2 samples (a and c)" in text and "`bases` for b failed" in text and "`gather` went on without b." in text


def test_a_tool_is_cited_from_the_table_or_its_step_or_else_named(project, needs):
    needs("samtools", "bcftools", "perl")
    tools = "tool=('samtools', 'bcftools', 'perl')"
    methods = methods_of(project, options=tools)
    assert [work.key for work in methods.citations] == ["ligase", "danecek2021samtools"]
    assert methods.uncited == ["perl"] and methods.accounted_for and "No reference is recorded for perl" in methods.text
    by_hand = (f"Me. {citations.engine([]).title.upper()} (0.0.1)", "https://doi.org/10.1093/gigascience/giab008.")
    methods = methods_of(project, options=f"{tools}, cite={(*by_hand, 'Perl & co {100%')!r}")
    assert not methods.report.ran and not methods.uncited
    assert [work.key for work in methods.citations] == ["ligase", "danecek2021samtools", "cited3"]
    assert r"note = {Perl \& co \textbraceleft{}100\%}" in methods.bibtex()
    assert methods.bibtex().count("{") == methods.bibtex().count("}")


@pytest.mark.parametrize("version", ["1.24", "samtools 1.24\nUsing htslib", "1.24 (htslib 1.23)"])
def test_a_tool_is_named_once_with_the_first_line_of_its_version(version):
    assert wording.tool("samtools", version) == "samtools 1.24"


def test_a_note_reaches_the_methods_and_the_bundle(project):
    methods = project.python("out.write_text('x')\nreturn [('not-lifted', '3 were lost')]").load().methods()
    methods.bundle("b")
    assert methods.notes == ["`work`: 3 were lost."] and "3 were lost" in (project / "b/notes.tsv").read_text()


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo {keep} tally", []),
        ("[ -n {keep} ] && tally", ["tally"]),
        ("echo {keep} | xargs -n1 tally", ["tally"]),
        ("{keep}", ["peak"]),
    ],
)
def test_a_program_that_is_only_an_argument_is_not_said_to_be_used(project, monkeypatch, tmp_path, command, named):
    for name in ("peak", "tally"):
        (tmp_path / name).write_text("#!/bin/sh\necho counted\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    methods = methods_of(project, command + " > {out}; cat {reads} >> {out}", more=", keep: str = 'peak'", samples="a")
    assert list(methods.groups[0].tools) == methods.uncited == named
    assert ("peak (version" in methods.html()) == ("peak" in named)


def test_a_seed_is_stated_even_where_it_repeats_the_sample(project):
    more, options = ", name: str, seed: int = 5", "stochastic=True, seed='seed'"
    [group] = methods_of(project, options=options, more=more, calls="work(reads, reads.sample)", samples="5").groups
    assert group.parameters == {"seed": "5"}


def test_a_sample_named_after_a_file_is_noted_again_on_a_warm_run_and_in_the_methods(project):
    project.shell(r"printf '@RG\tID:a\tSM:old/a.bam\n' > {out}", returns="Alignment")
    for outcome in ("ran", "cached", "cached"):  # the last is answered from a receipt
        [step] = project.run().steps
        assert (step.outcome, step.notes) == (outcome, (("sample-is-relative-path", "old/a.bam"),))
    assert "'old/a.bam' is a path" in flat(project.load().methods())
