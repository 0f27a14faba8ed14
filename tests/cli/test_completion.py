import shlex
import subprocess

import pytest


@pytest.fixture
def script(ligase, tmp_path):
    (tmp_path / "reads.bam").touch()

    def script(shell):
        done = ligase("completion", shell)
        assert (done.returncode, done.stderr) == (0, "")
        (tmp_path / "script").write_text(done.stdout)

    return script


OFFERS = {"sto": "store", "store ve": "verify", "run --fo": "--force", "hash rea": "reads.bam"}


def test_bash_completes_commands_options_and_files(script, tmp_path):
    script("bash")
    for typed, offer in OFFERS.items():
        words = typed.split()
        ask = f"COMP_WORDS=(ligase {shlex.join(words)}); COMP_CWORD={len(words)}; _shtab_ligase"
        command = ["bash", "-c", f'. ./script; {ask}; echo "${{COMPREPLY[@]}}"']
        assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split() == [offer]


def test_fish_completes_them_too(script, tmp_path, needs):
    needs("fish")
    script("fish")
    for typed, offer in OFFERS.items():
        command = ["fish", "--no-config", "-c", f"source script; complete -C 'ligase {typed}'"]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split()[0] == offer


@pytest.mark.parametrize("shell", ["zsh", "tcsh"])
def test_the_script_is_one_that_its_shell_can_parse(script, tmp_path, needs, shell):
    needs(shell)
    script(shell)
    done = subprocess.run([shell, "-f", "-n", "script"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_another_shell_is_refused(ligase):
    done = ligase("completion", "ksh")
    assert done.returncode == 2
    assert "bash" in done.stderr


@pytest.mark.parametrize(("shell", "rule"), [("zsh", '"*:The two files'), ("tcsh", "'p/*/f/'")])
def test_the_rule_for_files_covers_more_than_the_first(ligase, shell, rule):
    assert rule in ligase("completion", shell).stdout
