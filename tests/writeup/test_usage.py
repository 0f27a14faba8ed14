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
