import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ligase.errors import StepDefinitionError
from ligase.graph.template import parse
from ligase.run.command.render import Template

TEXT = st.text(" \t\n'\"\\$`(){}[]*?!#~;&|<>=,-%aé0", max_size=12)


def printed(template, *words):
    read = Template(parse(template))
    values = [words] * len(read.slots)
    read.check(values)
    return subprocess.run(
        ["bash", "-s"], input=read.script(values).encode(), capture_output=True, check=True
    ).stdout.decode()


PLACES = {
    "{x}": "X",
    "a{x}b": "aXb",
    "'a {x} b'": "a X b",
    '"a {x} b"': "a X b",
    "$'a\\t{x}'": "a\tX",
    "$A{x}": "vX",
    '"$A{x}"': "vX",
    '"$(printf %s. {x} "{x}" \'{x}\')"': "X.X.X.",
    '"$(cat <(printf %s. {x}))"': "X.",
    "{{p,{x}q}}": "p>Xq",
    '"$B"': "X",
}


@given(TEXT)
@example("$(echo no)")
@example("")
@example("done")
def test_a_value_stays_text_wherever_it_stands(value):
    template = "A=v B={x} # {x}\n" + "\n".join(f"printf '%s>' {place}" for place in PLACES)
    assert printed(template, value) == "".join(text.replace("X", value) + ">" for text in PLACES.values())


def test_a_list_is_one_word_an_item_and_nothing_is_no_word():
    assert printed("printf '[%s]' {x} '{x}'", "a b", "c") == "[a b][c][a b c]"
    assert printed("printf '[%s]' a {x} b") == "[a][b]"


def test_a_number_before_a_redirection_is_no_descriptor():
    assert printed("echo {x}>&1", "2") == "2\n"


def test_plain_values_are_shown_as_a_person_would_type_them():
    template = Template(parse("samtools view -q {q} {aln} | grep {word}"))
    assert template.command([["20"], ["aln/s1.bam"], ["a b"]]) == "samtools view -q 20 aln/s1.bam | grep 'a b'"


@pytest.mark.parametrize(
    ("template", "harmless", "gives", "harmful"),
    [
        ("cat <<E\n{x}\nE", "a,b=é", "a,b=é", "$(echo a)"),
        ("cat <<'E'\n{x}\nE", "a", "a", "E"),
        ("echo `echo {x}`", "a", "a", "a`b"),
        ("echo ${{NOT_SET:-{x}}}", "a", "a", "a}b"),
        ("echo $(({x} + 1))", "-3", "-2", "a"),
        ("if [[ {x} -gt 1 ]]; then echo big; fi", "2", "big", "a[0]"),
        ("bash -c 'echo {x}'", "a", "a", "a; echo b"),
        ('echo | xargs sh -ec "echo {x}"', "a", "a", "a b"),
        ("eval echo {x}", "a", "a", "$HOME"),
        ("command eval echo {x}", "a", "a", "$HOME"),
        ("trap 'echo {x}' EXIT", "a", "a", "$HOME"),
        ("let a={x}; echo $a", "2", "2", "a[0]"),
        ("bash <<< 'echo {x}'", "a", "a", "$HOME"),
        ("echo 'echo {x}' | cat | bash -euo pipefail", "a", "a", "$HOME"),
        ("perl -l - <<< 'print \"{x}\"'", "a b", "a b", "@a"),
        ("awk 'BEGIN {{ print \"{x}\" }}'", "it's $a", "it's $a", 'a" "b'),
        ("perl -le 'print \"{x}\"'", "a b", "a b", "@a"),
    ],
)
def test_where_a_value_cannot_be_escaped_one_that_needs_it_is_refused(template, harmless, gives, harmful):
    assert printed(template, harmless) == gives + "\n"
    with pytest.raises(StepDefinitionError, match=r"`\{x\}` stands in .* would be read as code"):
        printed(template, harmful)


def test_a_value_that_is_the_whole_of_a_program_is_meant_as_one():
    assert printed("bash -c {x}", "echo a; echo b") == "a\nb\n"
    assert printed("echo a b | awk {x}", '{ print $2 "!" }') == "b!\n"


def test_a_value_that_an_interpreter_reads_as_data_may_hold_anything():
    assert printed("bash -c cat <<< 'a {x}'", "$(b)") == "a $(b)\n"
    assert printed("echo '\"{x}\"' | perl -pe 1", '@"') == '"@""\n'


def test_numbers_can_make_a_range_or_an_awk_column():
    assert printed("echo {{1..{x}}} | awk '{{print ${x}, NF}}'", "3") == "3 3\n"
