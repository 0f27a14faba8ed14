import contextlib
import sqlite3
import tarfile

import pytest

from ligase.run.execute import guard
from tests.projects import soon

LARGE = 2 * guard._ROOM


@pytest.mark.parametrize("size", [6, LARGE])
@pytest.mark.parametrize(
    "command",
    ["head {x} > {x}", "echo more >> {x}", "truncate -s 1 {x}", "timeout 9 sh -c 'printf X 1<> $0' {x}"],
)
def test_a_command_that_writes_to_its_input_fails_and_leaves_the_file_alone(project, command, size):
    project.shell(command + "; echo > {out}")
    with open(project / "x.txt", "r+") as file:
        file.truncate(size)
    before = (project / "x.txt").stat()
    assert "it changed its input x.txt. Yours is as it was" in project.error()
    after = (project / "x.txt").stat()
    assert (after.st_size, after.st_ctime_ns) == (size, before.st_ctime_ns)
    assert not list((project / ".ligase").glob("objects/*/*"))


def test_so_does_a_python_step(project):
    assert "it changed its input" in project.python("x.path.write_text('other\\n'); out.touch()").error()
    assert (project / "x.txt").read_text() == "input\n"


def test_a_file_that_can_have_no_lease_is_copied(project):
    project.shell("echo other > {x}; echo > {out}")
    with open(project / "x.txt", "a"):  # none is granted while it is open for writing
        assert "it changed its input" in project.error()
    assert (project / "x.txt").read_text() == "input\n"


def test_a_large_file_that_a_command_names_is_guarded_too(project):
    project.write("big.txt", "x" * 2_000_000)
    assert "big.txt" in project.shell("wc -c big.txt > {out}; truncate -s 0 big.txt").error()
    assert (project / "big.txt").stat().st_size == 2_000_000


def test_a_database_may_be_opened_for_writing_and_only_read(project):
    query = "out.write_text(str(sqlite3.connect(x.path).execute('select * from t').fetchall()))"
    project.python(f"print('once')\n{query}", above="import sqlite3")
    (project / "x.txt").unlink()
    with contextlib.closing(sqlite3.connect(project / "x.txt")) as database:
        database.execute("create table t as select 7")
    assert project.run().ok
    assert project.result() == "[(7,)]"
    assert [log.read_text() for log in (project / ".ligase/logs").iterdir()] == ["once\n"]


def test_the_user_may_edit_an_input_while_a_step_runs(project, tmp_path):
    project.shell(
        f"touch {tmp_path}/$(echo began); until [ -e {tmp_path}/$(echo go) ]; do sleep .01; done; echo >{{out}}"
    )
    run = project.start("run")
    soon((tmp_path / "began").exists)
    project.write("x.txt", "edited\n")
    (tmp_path / "go").touch()
    assert "its input x.txt" in run.communicate(timeout=30)[1]
    assert (run.returncode, (project / "x.txt").read_text()) == (1, "edited\n")


@pytest.mark.parametrize("command", ["rm -r {x}", "mv {x}/deep/file .", "sed -i s/k/K/ {x}/deep/file", "touch {x}/new"])
def test_a_folder_is_left_alone(project, command):
    project.write("db/deep/file", "kept")
    (project / "db/deep/loop").symlink_to("..")
    project.shell("cat {x}/deep/loop/deep/file > {out}; " + command)
    project.edit("pipeline.py", 'lg.file("x.txt")', 'lg.directory("db")')
    project.edit("pipeline.py", "x: File", "x: lg.Directory")
    project.run()
    assert (project / "db/deep/file").read_text() == "kept"
    assert [path.name for path in (project / "db").iterdir()] == ["deep"]


def test_tools_that_would_see_the_link_see_the_file(project):
    project.shell("(tar c {x} | tar xO; wc -c < {x}; stat -c %s {x}; du -b {x} | cut -f1) > {out}").run()
    assert project.result() == "input\n6\n6\n6\n"
    project.python("with tarfile.open(out, 'w') as tar: tar.add(x.path)", above="import tarfile").run()
    with tarfile.open(project / "results/work") as archive:
        assert [member.size for member in archive] == [6]
