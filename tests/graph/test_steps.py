"""What `@step` accepts and refuses, and what calling a step records."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import cloudpickle
import pytest

import ligase as lg
from ligase import Alignment, File, Reads, Reference
from ligase.graph import calls
from tests.check.files import align, fasta, fastq, gather, text


def define(signature, **options):
    namespace = dict(globals())
    exec(f"def tested{signature}: ...", namespace)
    return lg.step(**options)(namespace["tested"])


@pytest.mark.parametrize(
    ("signature", "message"),
    [
        ("(reads) -> File", "`reads` has no annotation"),
        ("(reads: Reads)", "no return annotation"),
        ("(reads: Reads) -> str", "an output is one of"),
        ("(reads: Reads) -> list[File]", "NamedTuple"),
        ("(reads: Reads) -> File | None", "an output is one of"),
        ("(*reads: Reads) -> File", "take a list"),
        ("(out: int) -> File", "would hide {out}"),
        ("(reads: dict[str, Reads]) -> File", "the graph cannot follow"),
        ("(reads: 'Raeds') -> File", "'Raeds' is not defined"),
        ("(reads: Annotated[Reads, lg.Indexed]) -> File", "have an index"),
        ("(reads: Annotated[Reads, lg.AnyOrder, lg.Exact]) -> File", "both AnyOrder and Exact"),
        ("(reads: Annotated[Reads, lg.Gives(pairing='paired')]) -> File", "use Requires"),
        ("(reads: Annotated[Reads, lg.Requires(sort_order='coordinate')]) -> File", "Reads has no sort_order"),
        ("(aln: Annotated[Alignment, lg.Requires(sort_ordr='coordinate')]) -> File", "Did you mean `sort_order`"),
        ("(aln: Annotated[Alignment, lg.Requires(sort_order='position')]) -> File", 'takes "coordinate" or'),
        ("(aln: Annotated[Alignment, lg.Unrelated('sample')]) -> File", "Did you mean `samples`"),
        ("(n: Annotated[int, lg.Exact]) -> File", "not a kind of data"),
        ("() -> Annotated[Alignment, lg.Indexed]", "belongs on the input"),
        ("(a: lg.Cores, b: lg.Cores) -> File", "only one of a, b"),
    ],
)
def test_a_signature_that_cannot_be_checked_is_refused_at_decoration(signature, message):
    with pytest.raises(lg.StepDefinitionError) as refused:
        define(signature)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stochastic": True}, "must name the parameter"),
        ({"seed": "seed"}, "both or neither"),
        ({"stochastic": True, "seed": "sead"}, "names none of its parameters"),
        ({"stochastic": True, "seed": "rate"}, "must be typed int"),
        ({"stochastic": True, "seed": "reads"}, "names an input"),
        ({"memory": "lots"}, "memory= takes"),
        ({"timeout": "2 fortnights"}, "timeout= takes"),
        ({"retries": -1}, "retries= takes"),
        ({"conversion": "magic"}, "rename_contigs"),
        ({"tools": "bwa"}, "no option tools="),
    ],
)
def test_options_that_cannot_be_meant_are_refused_at_decoration(options, message):
    with pytest.raises(lg.StepDefinitionError, match=message):
        define("(reads: Reads, rate: float, seed: int) -> File", **options)


def test_options_are_read_into_plain_values():
    step = define(
        "(seed: int) -> File", tool="bwa", uses=Path("a.R"), memory="2G", timeout="1.5m", stochastic=True, seed="seed"
    )
    assert (step.tools, step.uses, step.memory, step.timeout, step.stochastic) == (
        ("bwa",),
        ("a.R",),
        2 << 30,
        90,
        True,
    )


def test_markers_count_on_a_list_or_on_its_items():
    step = define(
        "(a: Annotated[list[Alignment | None], lg.Indexed()], b: list[Annotated[Reads, lg.Exact]] | None) -> File"
    )
    a, b = step.inputs.values()
    assert (a.many, a.optional, a.optional_items, a.indexed) == (True, False, True, True)
    assert (b.many, b.optional, b.optional_items, b.exact) == (True, True, False, True)


def test_annotations_written_as_strings_may_use_local_names():
    Sorted = Annotated[Alignment, lg.Requires(sort_order="coordinate")]

    @lg.step(tool="samtools")
    def count(aln: "Sorted") -> "lg.Table": ...

    assert count.inputs["aln"].requires == {"sort_order": "coordinate"}


@lg.step
def echo(value: object = 1) -> File:
    return lg.sh("echo {value} > {out}")


@dataclass
class Settings:
    depth: int


def test_identical_calls_are_one_node_and_values_that_print_differently_are_not():
    assert lg.handle(echo()).node is lg.handle(echo(value=1)).node
    assert echo(Settings(1)) is echo(Settings(1))
    assert echo.named("again")() is echo.named("again")() is not echo()
    values = [1, 1.0, True, "1", [1], (1,), 0.0, -0.0, {"a": 1}, Settings(1), Settings(2)]
    assert len({echo(value) for value in values}) == len(values)


def test_a_file_loaded_twice_in_one_way_is_one_input():
    assert gather([lg.reference(fasta(a=5))]) is gather([lg.reference("ref.fa")])
    assert gather([lg.reference("ref.fa")]) is not gather([lg.reference("ref.fa", organism="HIV-1")])


def test_a_list_that_changes_after_a_call_does_not_change_the_call():
    values = [1]
    output = echo(values)
    values.append(2)
    assert lg.handle(output).node.params == {"value": [1]}


def test_a_wrong_call_says_what_to_do():
    ref, reads = lg.reference(fasta(a=5)), lg.reads(fastq("a.fq"))
    for wrong, message in (
        (lambda: align(reads, "ref.fa"), "Load it first: lg.reference('ref.fa')"),
        (lambda: align([reads], ref), "once for each item"),
        (lambda: align(reads), "missing a required argument: 'ref'"),
        (lambda: gather(ref), "takes a list"),
        (lambda: gather({ref}), "a set's order"),
        (lambda: echo([ref]), "must be annotated with a kind"),
        (lambda: align(reads, ref).path, "not written until the pipeline runs"),
    ):
        with pytest.raises(lg.UsageError) as refused:
            wrong()
        assert message in str(refused.value)


def recipe_of(body, returns=File):
    @lg.step
    def tested(reads: Reads, ref: Reference) -> returns:
        return body(reads)

    output = tested(lg.reads(fastq("a.fq"), organism="HCV"), lg.reference(fasta(a=5), organism="HCV"))
    return lg.handle(output[0] if isinstance(output, tuple) else output)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda reads: lg.sh("cat {refrence} > {out}"), "names no parameter"),
        (lambda reads: lg.sh("echo ${HOME} > {out}"), "double it: `{{HOME}}`"),
        (lambda reads: lg.sh("awk '{print $1}' > {out}"), "double it: `{{print $1}}`"),
        (lambda reads: lg.sh("echo } > {out}"), "double it: `}}`"),
        (lambda reads: lg.sh("cat {ref.r1} > {out}"), "`ref` has .path"),
        (lambda reads: lg.sh("cat {ref} > {out.r1}"), "only Reads have parts"),
        (lambda reads: lg.sh("cat {ref}"), "never names `{out}`"),
        (lambda reads: lg.sh(f"cat {reads} > {{out}}"), "not an f-string"),
        (lambda reads: lg.sh("cat > {out}", suffix="../x"), "suffix= takes"),
        (lambda reads: "cat {ref} > {out}", "Return lg.sh"),
        (lambda reads: echo(), "calls another step"),
    ],
)
def test_a_recipe_that_cannot_be_carried_out_is_refused_when_checked(body, message):
    output = recipe_of(body)
    with pytest.raises(lg.StepDefinitionError) as refused:
        lg.Pipeline(output).check()
    assert message in str(refused.value)
    assert str(refused.value).startswith("step `tested` (test_steps.py:")


def test_doubled_braces_become_single():
    parts = recipe_of(lambda reads: lg.sh("awk '{{print}}' {{{ref}}} > {out}")).node.recipe.parts
    assert list(map(str, parts)) == ["awk '{print}' {", "{ref}", "} > ", "{out}"]


def test_the_body_is_called_once_a_check_and_not_while_the_graph_is_built():
    seen = []
    output = recipe_of(lambda reads: seen.append((reads.sample, reads.paired)) or lg.sh("true {out}"))
    pipe = lg.Pipeline(output)
    assert seen == []
    pipe.check()
    assert seen == [("a", False)]


class Split(NamedTuple):
    reads: Reads
    report: File


def test_output_reads_are_a_pair_if_the_recipe_uses_r2():
    def pair(out):
        out.r1.touch(), out.r2.touch()

    assert recipe_of(lambda reads: lg.sh("true {out.r1} {out.r2}"), Reads).paired
    assert recipe_of(lambda reads: lg.sh("true {out.reads.r2} {out.report}"), Split).paired
    assert recipe_of(lambda reads: lg.write(pair), Reads).paired
    assert not recipe_of(lambda reads: lg.sh("true {out}"), Reads).paired
    assert not recipe_of(lambda reads: lg.write(lambda out: reads.paired and out.r2.touch()), Reads).paired


def test_each_of_several_outputs_may_have_its_suffix():
    node = recipe_of(lambda reads: lg.sh("true {out.reads} {out.report}", suffix={"report": "html"}), Split).node
    assert [output.suffix for output in node.outputs] == [".fastq", ".html"]


def test_a_python_steps_call_is_sent_without_its_graph_and_bound_to_staged_files(tmp_path):
    @lg.step
    def names(items: list[Reads | None], ref: Reference, cores: lg.Cores = 8) -> File:
        return lg.write(lambda out: out.write_text(repr(([x and x.r1.name for x in items], ref.contigs, cores))))

    reads = lg.reads(fastq("a.fq"))
    node = lg.handle(names([reads, reads], lg.reference(fasta(a=5)))).node
    staged = {"items": [None, (Path("s.fq"),)], "ref": (Path("ref.fa"),)}
    cloudpickle.loads(cloudpickle.dumps(calls.prepare(node, staged, {"": (tmp_path / "out",)}, 2))).run()
    assert Path("out").read_text() == "([None, 's.fq'], ('a',), 2)"


def test_mypy_rejects_a_mis_wired_pipeline_and_nothing_else(tmp_path):
    source = """
from typing import Annotated
import ligase as lg

@lg.step(tool="minimap2")
def align(reads: lg.Reads, ref: lg.Reference, threads: lg.Cores = 2) -> lg.Alignment:
    return lg.sh("true {out}")

@lg.step
def call(aln: Annotated[lg.Alignment, lg.Requires(sort_order="coordinate")], ref: lg.Reference) -> lg.Variants:
    return lg.write(lambda out: None)

ref, reads = lg.reference("a.fa"), lg.reads("a.fq")
calls = lg.rename_contigs(call(align.named("first")(reads, ref, threads=4), ref), to="UCSC")
lg.samples("*.fq").map(align, ref).map(call, ref)
call(align(reads, ref), calls)  # wrong
align(reads, ref, threads="4")  # wrong
call(reads, ref)  # wrong
lg.samples("*.fq").map(call, ref)  # wrong
"""
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", text("wired.py", source)]
    found = subprocess.run(command, env={"MYPYPATH": str(Path(lg.__file__).parents[1])}, capture_output=True, text=True)
    rejected = {int(line.split(":")[1]) for line in found.stdout.splitlines() if ": error:" in line}
    assert rejected == {n for n, line in enumerate(source.splitlines(), 1) if line.endswith("wrong")}, found.stdout


def test_a_timeout_may_be_as_good_as_none():
    @lg.step(timeout=1e9)
    def work() -> lg.File:
        return lg.sh("true > {out}")

    assert work.timeout == 1e9
