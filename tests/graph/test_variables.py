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
        ('return lg.sh(f"echo {reads.sample} > {{out}}")', "reads"),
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
