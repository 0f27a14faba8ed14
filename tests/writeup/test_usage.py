import sys

import pytest


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("which perl > {out}", False),
        ('echo "uses $(which perl)" | cut -c1-4 > {out}', False),
        ("command -v perl > /dev/null; sort {x} > {out}", False),
        ("which perl >&2; perl -e 'print 1' > {out}", True),
        ("$(which perl) -e 'print 1' > {out}", True),
        ("echo perl -v | sh > {out}", True),
        ("echo perl -v > s; chmod +x s; awk '{{system($0)}}' s > {out}", True),
        ("(echo perl -v) | awk '{{system($0)}}' > {out}", True),
        ("awk -v p=$(which perl) 'BEGIN {{system(p \" -v\")}}' > {out}", True),
        ("which perl; awk -v p=perl 'BEGIN {{system(p \" -v\")}}' > {out}", True),
    ],
)
def test_a_versioned_program_is_left_out_only_where_it_cannot_have_run(project, needs, command, named):
    needs("perl", "which")
    methods = project.shell(command).load().methods()
    [call] = methods.account.calls.values()
    assert "perl" in dict(call.made.tools)
    assert ("perl" in methods.groups[0].tools) == named


def program(project, monkeypatch, name, text="#!/bin/sh\necho hello\n"):
    project.write(f"bin/{name}", text).chmod(0o755)
    monkeypatch.setenv("PATH", str(project / "bin"), prepend=":")


@pytest.mark.parametrize(
    ("command", "named"),
    [("sh run.sh as > {out}", False), ("time echo such as this > {out}", False), ("as > {out}", True)],
)
def test_a_word_of_english_is_a_program_only_where_it_is_run(project, monkeypatch, command, named):
    program(project, monkeypatch, "as")
    project.write("run.sh", "echo saved as text\n")
    methods = project.shell(command).load().methods()
    assert ("as" in methods.groups[0].tools) == named


def test_a_scripts_messages_name_no_programs_and_its_commands_do(project, monkeypatch, needs):
    needs("perl")
    for name in ("open", "view", "make", "helper"):
        program(project, monkeypatch, name)
    project.write("run.pl", 'system("cd .; make all | nice view; echo go helper") and die "could not open it";\n')
    [call] = project.shell("perl run.pl > {out}").load().methods().account.calls.values()
    assert dict(call.made.tools).keys() & {"open", "view", "make", "helper"} == {"view", "make", "helper"}


def test_a_package_that_only_another_requires_is_recorded_and_not_named(project):
    methods = project.python("out.write_text(jinja2.__name__)", above="import jinja2").load().methods()
    [call] = methods.account.calls.values()
    assert "markupsafe" in dict(call.made.tools)
    assert list(methods.groups[0].tools) == ["jinja2"]
    both = project.python("out.write_text(jinja2.__name__ + ms.__name__)", above="import jinja2, markupsafe as ms")
    assert list(both.load().methods().groups[0].tools) == ["jinja2", "markupsafe"]


def test_what_starts_an_installed_program_is_recorded_and_not_named(project, monkeypatch, tmp_path):
    prefix = tmp_path / "prefix"
    site = prefix / "lib/python3/site-packages"
    for name, text in {
        site / "pkg_resources.py": "",
        site / "pkg_resources-1.0.dist-info/METADATA": "Name: pkg_resources\nVersion: 1.0\n",
        prefix / "bin/trimmer": f"#!{sys.executable}\nimport pkg_resources\n",
    }.items():
        name.parent.mkdir(parents=True, exist_ok=True)
        name.write_text(text)
        name.chmod(0o755)
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=":")
    monkeypatch.setenv("PYTHONPATH", str(site))
    methods = project.shell("trimmer > {out}").load().methods()
    [call] = methods.account.calls.values()
    assert [name for name, _ in call.made.tools if "resources" in name]
    assert not [name for name in methods.groups[0].tools if "resources" in name]
