import os
import shutil
import sys

import pytest

from ligase import tools
from ligase.errors import InputError, StepDefinitionError
from ligase.kinds.scans import scan_of
from ligase.run.keys import surroundings
from ligase.run.keys.programs import Programs
from ligase.tools import ToolError


def staged(task):
    return {file.name for file in task.files}


@pytest.mark.parametrize(
    "command",
    [
        "cat conf/a.txt",
        "cat ./conf/a.txt",
        "cat < 'conf/a.txt'",
        "prog --rules=conf/a.txt",
        "prog first,conf/a.txt @conf/b",
        "bash -c 'cat conf/a.txt | sort'",
        "echo $(cat conf/a.txt)",
        "for f in conf/*.txt; do cat $f; done",
        'cat "conf/$name.txt"',
        "D=conf/; cat $D/a.txt",
        "export D=conf; E=$D/a; cat ${{E}}.txt",
        "PERL5LIB=conf prog",
        "prog --index conf/a",
        "cat <<END | sh\ncat conf/a.txt\nEND",
    ],
)
def test_a_file_that_the_command_names_is_keyed_and_staged(project, command):
    project.write("conf/a.txt", "1")
    project.shell(f"exec > {{out}}; {command}")
    assert staged(project.task()) == {"conf/a.txt"}
    assert project.after_edit("conf/a.txt", "1", "2")[0] in ("file `conf/a.txt` changed", "folder `conf` changed")
    assert project.after((project.folder / "conf/a.txt").touch) == []


@pytest.mark.parametrize(
    "command",
    [
        "echo a > a.txt; cat a.txt",
        "prog -o a.txt",
        "prog --output=a.txt",
        "mkdir conf",
        "mkdir -p conf; prog --prefix conf/b; cat conf/*.txt ./conf/b.txt",
        "prog conf",
        "cat *.txt",
        "ls .",
    ],
)
def test_a_word_that_only_happens_to_be_a_name_in_the_project_is_no_input(project, command):
    project.write("a.txt", "1")
    project.write("conf/b.txt", "1")
    project.shell(f"{command} > {{out}}")
    assert staged(project.task()) == set()


@pytest.mark.parametrize("spelling", ["{0}/db/a.fa", "$PLACE/db/a.fa", "${{{{PLACE}}}}/db", "{0}/db/a", "~/db/a.fa"])
def test_a_file_outside_the_project_is_keyed_where_it_lies_with_its_indexes(project, tmp_path, monkeypatch, spelling):
    monkeypatch.setenv("PLACE", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    project.write("../db/a.fa", "1")
    project.write("../db/a.fa.idx", "1")
    project.shell(f"prog {spelling.format(tmp_path)} > {{out}}")
    assert staged(project.task()) == {None}
    assert project.after_edit("../db/a.fa", "1", "2")
    assert project.after_edit("../db/a.fa.idx", "1", "2")


def test_a_log_that_a_step_appends_to_is_no_input(project, tmp_path):
    log = project.write("../notes/log", "1")
    project.shell(f"echo a >> {log}; sort -T {log.parent} /dev/null | tee -a {log} > {{out}}")
    assert project.after_edit(log, "1", "2") == []
    project.python("open(LOG, 'a').write('a')", f"LOG = Path({str(log)!r})")
    assert project.after_edit(log, "2", "3") == []
    project.shell("echo a >> {log}; touch {out}", "log: Path", repr(str(log)))
    assert project.after_edit(log, "3", "4") == []


def test_a_file_above_the_project_is_staged_inside_the_folder(project):
    project.write("../scripts/a.awk", "1")
    project.shell("awk -f ../scripts/a.awk > {out}")
    task = project.task()
    assert staged(task) == {"_up/scripts/a.awk"}
    assert "awk -f _up/scripts/a.awk" in task.script


@pytest.mark.parametrize(
    ("annotation", "value"), [("str", "'a b.txt'"), ("Path", "'a b.txt'"), ("list", "[Path('a b.txt')]")]
)
def test_a_file_that_a_parameter_names_is_keyed(project, annotation, value):
    project.write("a b.txt", "1")
    project.shell("cat {rules} > {out}", f"rules: {annotation}", value)
    assert project.after_edit("a b.txt", "1", "2") == ["file `a b.txt` changed"]


def test_a_path_into_the_project_reaches_the_step_relative(project):
    project.write("-a.txt", "1")
    project.shell("cat {rules} > {out}", "rules: Path", "Path(__file__).parent / '-a.txt'")
    task = project.task()
    assert (task.command, staged(task)) == ("cat ./-a.txt > out/output", {"-a.txt"})


def test_a_path_or_a_use_that_names_nothing_is_refused(project):
    project.shell("cat {rules} > {out}", "rules: Path", "'gone.txt'")
    with pytest.raises(
        InputError, match=r"step `work` \(pipeline.py:\d+\): `rules` is 'gone.txt', which names no file"
    ):
        project.task()
    project.shell("touch {out}", options="uses='gone/*.txt'")
    with pytest.raises(InputError, match=r"uses='gone/\*.txt' names no file or folder"):
        project.task()


def test_uses_takes_folders_and_patterns_and_ignores_litter(project):
    project.write("lib/a/b.txt", "1")
    project.write("x.cfg", "1")
    project.shell("touch {out}", options="uses=['lib', '*.cfg']")
    assert staged(project.task()) == {"lib/a/b.txt", "x.cfg"}
    assert project.after(lambda: project.write("lib/__pycache__/b.pyc", "")) == []
    assert project.after(lambda: project.write("lib/c.txt", "")) == ["folder `lib` changed"]
    assert project.after(lambda: project.write("y.cfg", "")) == ["file `y.cfg` is new"]


def test_a_vast_folder_is_refused_unless_it_is_declared(project, monkeypatch):
    monkeypatch.setattr(surroundings, "MOST_FILES", 2)
    for name in "abc":
        project.write(f"db/{name}", "")
    project.shell("prog db/ > {out}")
    with pytest.raises(InputError, match="holds over 2 files"):
        project.task()
    project.shell("prog db/ > {out}", options="uses='db'")
    assert len(project.task().files) == 3


@pytest.mark.parametrize(
    ("above", "expression"),
    [
        ("", "open('data/a.txt').read()"),
        ("NAME = 'data/a.txt'", "open(NAME).read()"),
        ("FILES = {'a': Path('data/a.txt')}", "FILES['a'].read_text()"),
        ("DATA = Path(__file__).parent / 'data'", "(DATA / 'a.txt').read_text()"),
        ("", "(Path(__file__).resolve().parent / 'data' / 'a.txt').read_text()"),
        ("import os", "open(os.path.join(os.path.dirname(__file__), 'data', 'a.txt')).read()"),
        ("DATA = 'data'", "open(f'{DATA}/{out.stem}.txt').read()"),
        ("", "open(Path.cwd() / 'data' / 'a.txt')"),
        ("from glob import glob", "glob('data/*.txt')"),
        ("", "list(Path('data').glob('*.txt'))"),
        ("import subprocess", "subprocess.run('cat data/a.txt', shell=True)"),
        ("def read(name='data/a.txt'): return open(name).read()", "read()"),
    ],
)
def test_a_file_that_python_code_names_is_keyed_and_its_neighbour_is_not(project, above, expression):
    project.write("data/a.txt", "1")
    project.write("data/b.bin", "1")
    project.python(expression, above)
    assert str(project.folder / "data/a.txt") in project.task().covered
    assert project.after_edit("data/a.txt", "1", "2") == ["file `data/a.txt` changed"]
    assert project.after_edit("data/b.bin", "1", "2") == []


@pytest.mark.parametrize("expression", ["os.listdir('data')", "list(Path('data').iterdir())"])
def test_a_folder_that_python_code_lists_is_keyed(project, expression):
    project.write("data/a.txt", "1")
    project.python(expression, "import os")
    assert project.after(lambda: project.write("data/b.txt", "")) == ["folder `data` changed"]


def test_a_file_that_code_only_asks_after_moves_the_key_by_appearing(project):
    project.python("Path('extra.txt').exists()")
    assert project.after(lambda: project.write("extra.txt", "")) == ["file `extra.txt` is new"]


@pytest.mark.parametrize(
    ("name", "script", "other"),
    [
        ("bin/a.sh", 'source "$(dirname "$0")/lib.sh"; echo $DEPTH', "bin/lib.sh"),
        ("bin/a.R", "source('bin/lib.R'); Sys.getenv('DEPTH')", "bin/lib.R"),
        ("bin/a.pl", 'require "bin/lib.pl"; print $ENV{DEPTH}', "bin/lib.pl"),
        ("bin/a.py", "import os, lib\nos.environ['DEPTH']", "bin/lib.py"),
        ("bin/a.py", "import os\nfrom pkg.lib import x\nos.getenv('DEPTH')", "bin/pkg/lib.py"),
        (
            "bin/a.py",
            "from os import *\nHERE = path.dirname(__file__)\nopen(HERE + '/t.tsv'), getenv('DEPTH')",
            "bin/t.tsv",
        ),
    ],
)
def test_a_script_is_read_for_the_files_and_variables_that_it_names(project, monkeypatch, name, script, other):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    project.write(name, script)
    project.write(other, "x=1")
    project.shell(f"./{name} > {{out}}")
    assert staged(project.task()) == {name, other}
    assert project.after_edit(other, "1", "2")
    assert project.after(lambda: monkeypatch.setenv("DEPTH", "3")) == ["the variable `DEPTH` is now set"]


@pytest.mark.parametrize(
    "command", ["python a.py", "python -m a", "python -c 'import a'", "python <<END\nimport a\nEND\n:"]
)
def test_python_that_a_command_starts_is_keyed_on_its_modules_and_packages(project, monkeypatch, command):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    project.write("a.py", "import json, blake3")
    project.shell(f"{command} > {{out}}")
    task = project.task()
    assert staged(task) == {"a.py"}
    assert task.ingredients["package:blake3"] == sys.modules["blake3"].__version__


@pytest.mark.parametrize(
    "use",
    ["echo $DEPTH", 'echo "${{DEPTH:-1}}"', "bash -c 'echo $DEPTH'", "printenv DEPTH", "awk 'ENVIRON[\"DEPTH\"]'"],
)
def test_a_variable_that_the_command_names_is_keyed_and_its_value_is_not_kept(project, monkeypatch, use):
    monkeypatch.setenv("DEPTH", "first-secret")
    project.shell(f"{use} $TMPDIR $PWD > {{out}}")
    assert "secret" not in str(project.task().ingredients)
    assert project.after(lambda: monkeypatch.setenv("DEPTH", "2")) == ["the variable `DEPTH` changed"]
    assert project.after(lambda: monkeypatch.delenv("DEPTH")) == ["the variable `DEPTH` is no longer set"]
    assert project.after(lambda: [monkeypatch.setenv(name, "/x") for name in ("OTHER", "TMPDIR", "PWD")]) == []


@pytest.mark.parametrize(
    ("above", "expression"),
    [
        ("import os", "os.environ['LAB_DEPTH']"),
        ("from os import environ", "environ.get('LAB_DEPTH')"),
        ("from os import getenv as get", "get('LAB_DEPTH')"),
        ("import os\nNAME = 'LAB_DEPTH'", "os.getenv(NAME)"),
        ("import os\ndef setting(name): return os.environ[name]", "setting('LAB_DEPTH')"),
        ("import os", "os.getenv(f'LAB_{out.name}')"),
    ],
)
def test_a_variable_that_python_code_names_is_keyed(project, monkeypatch, above, expression):
    monkeypatch.setenv("LAB_DEPTH", "1")
    project.python(expression, above)
    assert project.after(lambda: monkeypatch.setenv("LAB_DEPTH", "2")) == ["the variable `LAB_DEPTH` changed"]
    assert project.after(lambda: monkeypatch.setenv("OTHER", "2")) == []


@pytest.fixture
def program(project, monkeypatch):
    folder = project.folder.parent / "tools" / "bin"
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return lambda name, body: project.write(folder / name, f"#!/bin/sh\n{body}\n", executable=True)


@pytest.mark.parametrize("command", ["tally", "cat a | tally", "xargs tally", "parallel 'tally a'", "echo $(tally)"])
def test_a_program_that_is_not_declared_is_keyed_by_content_and_never_run(project, program, command):
    ran = project.folder / "ran"
    path = program("tally", f"touch {ran} # 1")
    project.shell(f"{command} > {{out}}")
    assert project.after_edit(path, "# 1", "# 2") == ["tool `tally` changed"]
    assert not ran.exists()


def test_a_program_that_a_program_or_python_code_starts_is_keyed(project, program):
    inner = program("inner", "echo 1")
    program("tally", "inner")
    project.python("subprocess.run(['tally'])", "import subprocess")
    assert project.after_edit(inner, "1", "2") == ["tool `inner` changed"]


def test_subcommands_and_basics_are_not_taken_for_tools(project, program, needs):
    needs("samtools")
    program("view", "")
    program("tally", "")
    project.shell("samtools view a | tally view | sort | awk 1 | bash -c 'samtools view' > {out}")
    assert set(project.task().found_tools) == {"samtools", "tally"}


def test_a_declared_tool_is_keyed_by_its_version_and_its_content(project, program):
    path = program("tally", "echo 'tally, version 1.2.0'; : a")
    project.shell("tally > {out}", options="tool='tally'")
    assert project.task().tools == {"tally": "1.2.0"}
    assert project.after_edit(path, "1.2.0", "1.3.0") == ["tool `tally` 1.2.0 to 1.3.0"]
    assert project.after_edit(path, ": a", ": b") == ["tool `tally` changed"]


def test_a_declared_tool_with_no_version_is_keyed_by_content_and_not_by_its_usage(project, program):
    path = program("tally", "echo 'usage: tally 1.0'; exit 2; : a")
    project.shell("tally > {out}", options="tool='tally'")
    assert project.task().tools["tally"].startswith("unknown version, content ")
    assert project.after_edit(path, ": a", ": b") == ["tool `tally` changed"]


def test_a_known_tool_that_is_broken_or_missing_is_refused(project, program):
    program("bwa", "echo 'cannot open libz.so.1'; exit 127")
    project.shell("bwa > {out}", options="tool='bwa'")
    with pytest.raises(ToolError, match=r"gave no version: it printed 'cannot open libz\.so\.1'"):
        project.task()
    project.shell("touch {out}", options="tool='no-such-tool'")
    with pytest.raises(ToolError, match=r"step `work` .*`no-such-tool` is not on PATH"):
        project.task()


def test_a_wrapper_is_asked_afresh_since_what_it_starts_may_have_changed(project, program):
    program("tally", f'cd {project.folder}; cat "ver""sion"$1$2 2>/dev/null || cat v?rsion')
    project.write("version", "1.0")
    project.shell("tally > {out}", options="tool='tally'")
    assert "tool `tally` 1.0 to 2.0" in project.after_edit("version", "1", "2")


def test_a_probe_is_remembered_until_the_program_is_replaced(project, program, needs, monkeypatch):
    needs("minimap2")
    path = program("minimap2", "")
    shutil.copy(shutil.which("minimap2", path=os.environ["PATH"].partition(":")[2]), path)
    project.shell("minimap2 > {out}", options="tool='minimap2'")
    asked, ask = [], tools.ask
    monkeypatch.setattr(tools, "ask", lambda *call: asked.append(call) or ask(*call))
    first = project.task()
    asked.clear()
    assert (project.task().key, asked) == (first.key, [])
    path.touch()
    assert project.task().key == first.key
    assert asked
    assert first.moved() == str(path)


def test_a_library_is_never_run_and_gives_the_version_that_is_installed(project, program):
    import pysam

    program("pysam", f"touch {project.folder}/ran; echo 9.9")
    project.shell("touch {out}", options="tool='pysam'")
    assert project.task().tools == {"pysam": pysam.__version__}
    assert not (project.folder / "ran").exists()


def test_a_script_edited_after_it_was_keyed_is_noticed(project):
    script = project.write("a.awk", "1")
    project.shell("awk -f a.awk > {out}")
    task = project.task()
    assert task.moved() is None
    script.write_text("22")
    assert task.moved() == str(script)


def test_scripts_that_name_one_another_are_each_keyed_on_all_that_any_names(project):
    project.write("a.sh", "sh b.sh; cat c.txt; sh d.sh")
    project.write("b.sh", "sh a.sh")
    project.write("d.sh", "sh b.sh")
    project.write("c.txt", "")
    around = surroundings.Surroundings(str(project.folder), str(project.folder / ".ligase"), Programs(project.memory))
    project.monkeypatch.chdir(project.folder)
    for name in ("a.sh", "b.sh", "d.sh"):
        assert set(around.named(name).ingredients) == {"file:a.sh", "file:b.sh", "file:c.txt", "file:d.sh"}


@pytest.mark.parametrize("command", ["unzip -o {db}", "ln -s {db}", "cp -t x {db}", "cat {db} > x/{db.name}"])
def test_a_path_that_is_read_is_not_taken_for_one_that_is_written(project, command):
    project.write("a.db", "1")
    project.shell(command + "; touch {out}", "db: Path", "'a.db'")
    assert project.after_edit("a.db", "1", "2") == ["file `a.db` changed"]


def test_a_path_that_python_reads_is_keyed_though_its_name_is_also_written_to(project):
    project.write("a.db", "1")
    project.pipeline(
        """
        def save(db, text): db.write_text(text)
        @lg.step
        def work(db: Path) -> lg.Directory:
            return lg.write(lambda out: [(out / db.name).touch(), save(out / "copy", db.read_text())])
        made = work("a.db")
        """
    )
    assert project.after_edit("a.db", "1", "2") == ["file `a.db` changed"]


def test_a_folder_that_a_wrapper_or_a_mount_names_is_no_input(project, program):
    home = project.write("../kit/home/a", "1").parent
    program("tally", f"export KIT_HOME={home}")
    project.shell(f"PATH=$PATH:x tally; apptainer exec -B {home} a.sif > {{out}}")
    assert project.after_edit(home / "a", "1", "2") == []


def test_a_named_file_may_take_the_place_of_an_input_only_if_it_is_that_input(project):
    other = project.write("aln/s1.bam", "1")
    project.shell("cmp {aln} aln/s1.bam > {out}", "aln: lg.Alignment", "lg.Alignment((Path('a.bam'),), 's1')")
    with pytest.raises(StepDefinitionError, match=r"names the project's aln/s1\.bam, but .* the place of `\{aln\}`"):
        project.task(aln=project.given())
    project.monkeypatch.chdir(project.folder)
    assert project.task(aln=project.given(raw=scan_of([other], "File").raw[0])).key


def test_a_path_is_followed_through_parameters_variables_and_files_of_settings(project, tmp_path, monkeypatch):
    db = project.write("../db/a.fa", "1")
    log = project.write("../db/log", "1")
    monkeypatch.setenv("GENES", str(db))
    monkeypatch.setenv("PLACE", str(db.parent))
    monkeypatch.setenv("LAB_SCRATCH", str(db.parent))
    project.write("c.yml", f"genes: {db}\nlog_file: {log}\nroot: {db.parent}\n")
    for make in (
        lambda: project.shell("N={name}; cat $PLACE/$N.fa > {out}", "name: str", "'a'"),
        lambda: project.shell("prog --config c.yml --spill $LAB_SCRATCH > {out}"),
        lambda: project.python("open(os.environ['GENES'])", "import os"),
        lambda: project.python("open(get('GENES'))", "import os\ndef get(name): return os.environ[name]"),
        lambda: project.python("Path(os.environ.get('PLACE', '/x')) / 'a.fa'", "import os"),
    ):
        make()
        assert project.after(lambda: db.write_text(db.read_text() + "1"))
        assert project.after(lambda: log.write_text(log.read_text() + "1")) == []


def test_the_projects_own_folder_is_not_a_way_round_the_key(project):
    project.write("d/a.txt", "1")
    project.shell("cat {root}/d/a.txt > {out}", "root: Path", "Path(__file__).parent")
    task = project.task()
    assert (task.command, staged(task)) == ("cat ./d/a.txt > out/output", {"d/a.txt"})
    project.edit("pipeline.py", "{root}/d/a.txt", "{root}")
    with pytest.raises(StepDefinitionError, match="`root` is the whole project"):
        project.task()
    project.shell(f"cd {project.folder} && make > {{out}}")
    with pytest.raises(StepDefinitionError, match="changes to the project's folder"):
        project.task()


@pytest.mark.parametrize(("search", "module"), [("$FindBin::Bin/lib", "bin/lib/My/M.pm"), ("$RealBin", "bin/My/M.pm")])
def test_the_modules_that_a_perl_script_finds_beside_itself_count(project, search, module):
    project.write("bin/x.pl", f'use FindBin qw($RealBin); use lib "{search}"; use My::M;')
    project.write(module, "1;")
    project.shell("perl bin/x.pl > {out}")
    assert staged(project.task()) == {"bin/x.pl", module}
    assert project.after_edit(module, "1", "2")
