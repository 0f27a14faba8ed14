import os
import subprocess

import pytest

from ligase.run.command import grammar
from ligase.run.command.script import REPORT_VARIABLE, compose, failure


@pytest.fixture
def strictly(tmp_path):
    """Runs a command as a step's script, and returns what it printed and what failed."""

    def strictly(command):
        folder, report = tmp_path / "strict", tmp_path / "report"
        folder.mkdir()
        (tmp_path / "script").write_text(compose(grammar.read(command)))
        done = subprocess.run(
            ["bash", tmp_path / "script"],
            cwd=folder,
            env={**os.environ, REPORT_VARIABLE: str(report)},
            stdin=subprocess.DEVNULL,
            capture_output=True,  # the pipes stay open until the last process has ended
            text=True,
            timeout=20,
        )
        return done.stdout, failure(report, done.returncode, command)

    return strictly


@pytest.mark.parametrize(
    "command",
    [
        "BAD",
        "BAD; echo on",
        "BAD | cat",
        "echo a | BAD | cat",
        "echo a | cat | BAD",
        "BAD |& cat",
        "set +o pipefail; true | BAD",
        "set -o pipefail; BAD | cat",
        "echo $(BAD)",
        'echo "x $(BAD) y"',
        "echo `BAD`",
        "echo $(echo $(BAD; echo a))",
        "echo $(BAD | cat)",
        "export A=$(BAD)",
        "f() { local a=$(BAD); }; f",
        "cat <(BAD)",
        "diff <(true) <(BAD | cat)",
        "while read a; do :; done < <(BAD)",
        "echo a | tee >(cat; sleep 0.1; BAD)",
        "BAD && echo a; echo on",
        "true && BAD && echo a\necho on",
        "false || true && BAD && echo a; echo on",
        "echo $(BAD) && true",
        "{ BAD; echo a; } && true; echo on",
        "(BAD && true); echo on",
        "for a in 1 2; do BAD && echo a; done; echo on",
        "for a in $(BAD); do :; done",
        "if true; then BAD && echo a; fi; echo on",
        "case a in a) BAD && echo a;; esac; echo on",
        "f() { BAD && echo a; echo b; }; f",
        "BAD & wait",
        "true && BAD && true & wait",
        "cat <<END\n$(BAD)\nEND",
        "cat <<< $(BAD)",
        "echo ${UNSET:-$(BAD)}",
        "echo $(( $(BAD) + 1 ))",
        "a=( $(BAD) )",
        "echo $(BAD); exit 0",
        "trap 'echo tidy' EXIT; echo $(BAD)",
        "trap 'echo sorry >&2' ERR; cat <(BAD)",
        "trap - ERR; echo $(BAD)",
        "for a in 1 2; do BAD; done | cat",
    ],
)
def test_a_failure_anywhere_fails_the_step_and_is_named(strictly, command):
    _, failed = strictly(command.replace("BAD", "sh -c 'exit 7'"))
    assert failed.splitlines()[0] == "`sh -c 'exit 7'` exited with status 7"


@pytest.mark.parametrize(
    "command",
    [
        "echo $(exit 3)",
        "cat <(exit 3)",
        "exit 3",
        "echo $(false || exit 3)",
        "echo $(echo $NOT_SET_ANYWHERE)",
        "echo $NOT_SET_ANYWHERE",
        "echo $(< missing)",
        "cat <(kill -9 $BASHPID)",
        "echo a > no/such/folder",
        "echo 1 | (exit 3) | cat",
        "exit 3 | cat",
    ],
)
def test_a_shell_that_ends_badly_with_no_failed_program_fails_the_step(strictly, command):
    assert strictly(command)[1]


def test_nothing_more_is_run_after_a_failed_substitution(strictly):
    assert "later" not in strictly("echo $(false); sleep 0.05; echo later")[0]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("yes | head -1", "`yes` was killed by SIGPIPE (status 141). What follows it in the pipe stopped reading"),
        ("yes | sh -c 'exit 2'", "`sh -c 'exit 2'` exited with status 2"),
        ("sh -c 'kill -9 $$'", "`sh -c 'kill -9 $$'` was killed by SIGKILL (status 137). That is how the system"),
        ("no-such-program a", "`no-such-program a` exited with status 127. That is the status of a program that is"),
        ("echo a | grep b | cat", "`grep b` exited with status 1. grep fails when nothing matches"),
        ("[ -e a ] && echo a; true", "`[ -e a ]` exited with status 1. A false test fails the step"),
        ("sh -c 'kill -9 $$' | cat", "`sh -c 'kill -9 $$'` was killed by SIGKILL (status 137). That is how the system"),
    ],
)
def test_the_report_gives_the_cause_and_not_its_effects(strictly, command, said):
    failed = strictly(command)[1]
    assert failed.startswith(said)
    assert "\n" not in failed


@pytest.mark.parametrize(
    "command",
    [
        "false || echo b",
        "true && false || echo c",
        "false && echo a || echo b",
        "{ false && echo a; } || echo $?",
        "(sh -c 'exit 4' && echo a && echo b) || echo $?",
        "f() { false && echo a; }; if f; then echo yes; else echo no; fi",
        "if true && false; then echo a; elif true && true; then echo b; fi",
        "if yes | grep -q y; then echo found; fi",
        "yes | grep -q y && echo found || echo absent",
        "yes | cat | grep -q y || echo absent",
        "has() { yes | grep -q y; }; if has; then echo found; fi",
        'big=$(seq 200000); if echo "$big" | grep -q 1; then echo found; fi',
        "if while :; do echo y; done | grep -q y; then echo found; fi",
        'f() { echo a | cat && echo b; }; bash -c "$(declare -f f); f"',
        "set +e; trap 'echo $?' ERR; sh -c 'exit 4'; trap - ERR; false; echo a",
        "if echo a | grep b | cat >/dev/null && false; then :; fi; echo on",
        "i=0; while [ $i -lt 2 ] && true; do i=$((i + 1)); echo $i; done",
        "until true && true; do :; done; echo a",
        "! false; ! true | false; echo a",
        "a=$(false) || echo caught; echo $(false || echo b)",
        "if a=$(false); then :; else echo b; fi",
        "set +e; false; echo $?; false | true; echo ${PIPESTATUS[0]}; false && echo a; a=$(false); set -e; echo b",
        "[[ a == a && ( b == c || -n x ) ]] && echo a",
        "[[ ab =~ ^(a|b)+$ ]] && echo a",
        "(( 1 && 2 )) && echo $(( (1 && 0) | 4 )) $[1+2]",
        "echo 'a && b | c' \"d && $(echo 'e )')\" f\\&\\&g # h && 'i",
        "echo a &&\n  # a remark\n  echo b \\\n  && echo c |\n  cat",
        "cat <<END | tr a b && echo c\na && $(echo a) 'x\nEND\necho d",
        "cat <<'A' <<-B\n$(x\nA\n\tb | c\n\tB",
        "echo $(cat <<E\na)\nE\n)",
        "case ab in (x|y) echo 1;; a*) echo 2 | cat;& z) echo 3\n;; esac",
        "echo $(case a in a) echo b;; esac)",
        "for ((i = 0; i < 2; i++)); do echo $i | cat; done | sort -r",
        "for a in do done\ndo echo $a; done",
        "function f { echo $1 | cat; }; g()\n{ f a && f b; }; g",
        "a=(1 '2 3'\n4); echo ${#a[@]} ${a[1]// /|} | cat",
        "declare -A m=([k]=v); m[j]=w; echo ${m[k]}${m[j]}",
        'echo a > f; echo $(<f) $(< f) $() `echo b | cat` "`echo c`"',
        "echo `echo \\`echo a\\``",
        "echo a 2>&1 >f | cat; cat f &>g; cat <g >&2 2>/dev/null; exec 3>h; echo b >&3; cat h",
        "sleep 5 & kill $!; wait $! || echo $?",
        "echo a > f && cat f & wait; echo b",
        "set +o pipefail; yes | cat | head -1; false | true",
        "f() { echo $1 && echo b | cat; }; export -f f; echo a | xargs bash -c 'f $0'",
        "echo `if true; then echo a; fi`",
        "\n  cat /dev/null - <<E # a remark\na\nE\n",
        "A=1 printenv A",
        "eval 'echo a; echo b'",
        "basename a/b;",
        "time -p echo a | cat",
        "cd / && pwd && A=1 && echo $A",
        "((echo a; echo b) | cat); echo $((echo c) | cat)",
        "echo $'a\\'b' | cat; echo {a,b}} {; echo a#b | cat",
        "echo $(echo a # remark )\n)",
        "echo a | { read x; echo $x; } | (cat) | while read y; do echo $y; done",
        "echo $(echo a &\nwait) $(echo b;)",
        "paste <(echo a) <(echo b | cat)|cat",
    ],
)
def test_a_command_that_handles_its_failures_does_what_plain_bash_does(strictly, tmp_path, command):
    plain = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert strictly(command) == (plain.stdout, None)


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo 'a", "quote is never closed"),
        ("echo $(a", r"`\$\(` has no `\)`"),
        ("if a; then b", "`if` has no `fi`"),
        ("a | | b", "a command is missing"),
        ("a &&", "a command is missing"),
        ("a )", "out of place"),
        ("cat <<E\n  a\n  E", "no line that holds `E` alone"),
        ("a >", "nothing after it"),
    ],
)
def test_a_command_that_is_not_whole_is_refused(command, said):
    with pytest.raises(grammar.ShellSyntaxError, match=said):
        grammar.read(command)
