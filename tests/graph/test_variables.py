import copy
import re
from functools import cached_property

import numpy
import pytest

import ligase as lg
from tests.projects import project  # noqa: F401

LOOP = """
    @lg.step
    def tag(r: Reads) -> File:
        {body}

    outputs = []
    for reads in lg.samples("reads/*.fastq"):
        name, same = reads.sample, ["x"]
        outputs.append(tag(reads))
    pipe = lg.Pipeline(outputs)
"""


@pytest.mark.parametrize(
    ("body", "variable"),
    [
        ('return lg.sh(f"echo {reads.sample} > {{out}}")', "reads.sample"),
        ("return lg.write(lambda out: out.write_text(name) and None)", "name"),
    ],
)
def test_a_body_that_reads_a_loops_variable_is_refused(project, body, variable):  # noqa: F811
    pipe = project.reads(a="A", b="C").pipeline(LOOP.format(body=body)).load()
    with pytest.raises(lg.StepDefinitionError, match=f"`tag` reads the variable `{variable}`.*as a parameter"):
        pipe.run()


def test_a_variable_that_is_set_again_to_the_same_value_is_steady(project):  # noqa: F811
    project.reads(a="A", b="C").pipeline(LOOP.format(body='return lg.sh(f"echo {same[0]} {{r.sample}} > {{out}}")'))
    assert project.run().ok
    assert project.results() == {"tag/a": "x a\n", "tag/b": "x b\n"}


def test_steps_defined_in_a_loop_share_its_variable_and_those_from_a_function_do_not():
    def made(quality):
        @lg.step
        def keep() -> lg.File:
            return lg.sh(f"echo {quality} > {{out}}")

        return keep()

    lg.Pipeline([made(10), made(20)]).check()
    outputs = []
    for quality in (10, 20):

        @lg.step
        def keep() -> lg.File:
            return lg.sh(f"echo {quality} > {{out}}")  # noqa: B023

        outputs.append(keep())
    with pytest.raises(lg.StepDefinitionError, match=r"`quality`, which was 10 .* and 20 "):
        lg.Pipeline(outputs).check()


def swept(project, before, body, loop):  # noqa: F811
    """A step whose command prints `body`, called for two samples after the statement `loop`."""
    source = f"""
import functools, types, numpy
conf = types.ModuleType("conf")
exec("NAME = None\\ndef name(): return NAME", vars(conf))
{before}
@lg.step
def tag(r: Reads) -> File:
    return lg.sh(f"echo {{{body}}} > {{{{out}}}}")
outputs = []
for reads in lg.samples("reads/*.fastq"):
    {loop}
    outputs.append(tag(reads))
pipe = lg.Pipeline(outputs)
"""
    return project.reads(a="A", b="C").pipeline(source).load()


@pytest.mark.parametrize(
    ("before", "body", "loop", "variable"),
    [
        ("def inner(): return name\ndef label(): return inner()", "label()", "name = reads.sample", "name"),
        ("def f(x): return x + name\nlabel = functools.partial(f, '')", "label()", "name = reads.sample", "name"),
        ("@functools.cache\ndef label(): return name", "label()", "name = reads.sample", "name"),
        ("class Tags:\n  def label(self): return name\ntags = Tags()", "tags.label()", "name = reads.sample", "name"),
        ("", "label()", "name = reads.sample; label = lambda: name", "name"),
        ("", "conf.name()", "conf.NAME = reads.sample", "NAME"),
        ("", "conf.NAME", "conf.NAME = reads.sample", "conf.NAME"),
        ("config = {'x': {}}", "config['x']['id']", "config['x']['id'] = reads.sample", "config['x']['id']"),
        ("c = {'x': {}}", "c['x'].get('id', '')", "c['x']['id'] = reads.sample", "c['x']['id']"),
        ("args = types.SimpleNamespace()", "args.name", "args.name = reads.sample", "args.name"),
        ("", "pick(1, 2)", "pick = min if reads.sample == 'a' else max", "pick"),
    ],
)
def test_a_loops_value_is_followed_through_helpers_and_settings(project, before, body, loop, variable):  # noqa: F811
    with pytest.raises(lg.StepDefinitionError, match=re.escape(f"`tag` reads the variable `{variable}`")):
        swept(project, before, body, loop).check()


@pytest.mark.parametrize(
    ("before", "body", "loop"),
    [
        ("depth = {}", "depth[r.sample]", "depth[reads.sample] = len(depth)"),
        ("config = {'depth': 3}", "config['depth']", "config = {**config, 'last': reads.sample}"),
        (
            "T = None\ndef table():\n  global T\n  T = T or [1]\n  return T[0]",
            "table()",
            "reads.sample == 'b' and table()",
        ),
        ("config = {'depth': 3}", "config.get('depth')", "config['last'] = reads.sample"),
        ("", "weights.sum()", "weights = numpy.array([1.0, numpy.nan])"),
        ("class Plain:\n  def depth(self): return 3", "plain.depth()", "plain = Plain()"),
        ("def label(name): return name", "label(r.sample)", "name = reads.sample"),
        ("def unused(): return name", "r.sample", "name = reads.sample; unused()"),
    ],
)
def test_what_a_loop_does_beside_a_body_is_not_refused(project, before, body, loop):  # noqa: F811
    assert swept(project, before, body, loop).errors() == []


def test_a_sweep_whose_calls_differ_only_by_a_variable_is_refused_unless_each_is_run_in_turn(project):  # noqa: F811
    @lg.step
    def keep() -> lg.File:
        return lg.sh(f"echo {quality} > {{out}}")

    outputs = []
    for quality in (10, 20):
        outputs.append(keep())
        assert lg.Pipeline(outputs[-1]).run().path(outputs[-1]).read_text() == f"{quality}\n"
    for quality in (10, 20, 10):  # noqa: B007
        outputs.append(keep())
    with pytest.raises(lg.StepDefinitionError, match=r"`quality`, which was 10 .* and 20 "):
        lg.Pipeline(outputs).check()


class Settings:
    quality = 0


@lg.step
def given(value: object) -> lg.File:
    return lg.sh("true > {out}")


@pytest.mark.parametrize(
    ("make", "change", "named"),
    [
        (Settings, lambda held, n: setattr(held, "quality", n), "value.quality"),
        (Settings, lambda held, n: setattr(held, "flags", ["-q", n]), "value.flags"),
        (lambda: numpy.zeros(3), lambda held, n: held.fill(n), "value"),
        (
            lambda: pytest.importorskip("pandas").DataFrame({"s": ["a"]}),
            lambda held, n: held.__setitem__("q", n),
            "value",
        ),
    ],
)
def test_an_object_that_a_loop_changes_between_calls_is_refused_and_its_copies_are_not(make, change, named):
    held, shared, copied, listed = make(), [], [], []
    for quality in (10, 20, 30):
        change(held, quality)
        shared.append(given(held))
        copied.append(given(copy.deepcopy(held)))
        listed.append(given([held]))
    with pytest.raises(lg.StepDefinitionError, match=f"`{named}` changed between them"):
        lg.Pipeline(shared).check()
    for outputs in (copied, listed, [*copied[1:], given(held), given(held)]):
        pipe = lg.Pipeline(outputs)
        assert (pipe.errors(), len(pipe.graph.nodes)) == ([], 3)


def test_arrays_that_are_each_made_for_one_call_are_not_taken_for_one():
    outputs = [given([numpy.full(5000, n)]) for n in range(20)]
    assert [lg.handle(each).node.params["value"][0][0] for each in outputs] == list(range(20))


def test_a_large_array_in_a_list_is_copied_as_it_is_at_each_call():
    array, outputs = numpy.zeros(5000), []
    for n in range(3):
        array[-1] = n
        outputs.append(given([array]))
    assert [lg.handle(each).node.params["value"][0][-1] for each in outputs] == [0, 1, 2]


def test_a_cached_property_that_is_first_used_between_calls_is_no_change():
    class Genome:
        size = cached_property(lambda _: 7)

    genome = Genome()

    @lg.step
    def sized(n: int) -> lg.File:
        return lg.sh(f"echo {genome.size} > {{out}}")

    assert lg.Pipeline([sized(0), sized(genome.size)]).errors() == []
