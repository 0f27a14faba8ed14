import contextlib
import errno
import os
import sqlite3
import subprocess
import sys
import tarfile

import pytest

from ligase.run.execute import guard, shield
from tests.projects import soon

LARGE = 100 << 20
READ_DATABASE = """
    import contextlib, sqlite3
    def read(path):
        with contextlib.closing(sqlite3.connect(path)) as database:
            return database.execute("select * from t").fetchall()
"""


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


@pytest.fixture(params=["mounts", "landlock", "copies"])
def protection(request, project, monkeypatch):
    """A system with no leases and this one protection, for Python steps, whose workers are forked from here."""

    def forbidden(paths):
        raise PermissionError(errno.EPERM, "forbidden")

    if request.param != "copies":
        trial = f"from ligase.run.execute import shield; shield.{request.param}([{str(project.folder)!r}])"
        if subprocess.run([sys.executable, "-c", trial], capture_output=True).returncode:
            pytest.skip(f"this system does not allow {request.param}")
    for name in {"mounts", "landlock"} - {request.param}:
        monkeypatch.setattr(shield, name, forbidden)
    monkeypatch.setattr(guard, "_MOST_LEASES", 0)
    monkeypatch.setattr(guard, "_ROOM", 0)
    return request.param


@pytest.mark.parametrize("damage", ["x.path.write_text('other')", "os.truncate(x.path, 1)"])
def test_a_large_file_that_can_have_no_lease_is_left_alone(project, protection, damage):
    project.python(f"{damage}; out.touch()")
    os.truncate(project / "x.txt", LARGE)
    before = (project / "x.txt").stat()
    assert "it changed its input x.txt. Yours is as it was" in project.error()
    assert (project / "x.txt").stat().st_ctime_ns == before.st_ctime_ns


def test_it_is_copied_only_where_it_cannot_be_shielded(project, protection):
    project.python("out.write_text(f'{x.path.is_symlink()} {x.path.read_text()}')").run()
    assert project.result() == f"{protection != 'copies'} input\n"


def test_a_step_may_still_open_it_for_writing_and_write_beside_it(project, protection):
    project.python("Path(PROJECT, 'note').write_text('n'); out.write_text(x.path.open('r+').read())")
    project.edit("pipeline.py", "PROJECT", "os.path.dirname(__file__)")
    assert project.run().ok
    assert (project.result(), (project / "note").read_text()) == ("input\n", "n")


@pytest.mark.parametrize("said", ["starter-suid has no setuid bit", "mount failed: Operation not permitted"])
def test_a_step_that_needs_a_setuid_program_starts_again_with_no_shield(project, protection, said):
    project.python(f"x.path.is_symlink() and (print({said!r}), os.sys.exit(1)); out.write_text(x.path.read_text())")
    assert project.run().ok and project.result() == "input\n"


def test_what_a_folder_links_to_is_left_alone(project, protection):
    project.python("(x.path / 'link').write_text('other'); out.touch()")
    project.edit("pipeline.py", "lg.file('x.txt')", "lg.directory('db')")
    project.edit("pipeline.py", "x: File", "x: lg.Directory")
    (project / "db").mkdir()
    (project / "db/link").symlink_to("../x.txt")
    assert "it changed its input" in project.error()
    assert (project / "x.txt").read_text() == "input\n"


def test_a_command_cannot_change_a_large_file_that_can_have_no_lease(project):
    project.shell("echo other > {x}; echo > {out}")
    with open(project / "x.txt", "a") as file:  # none is granted while it is open for writing
        file.truncate(LARGE)
        assert "it changed its input" in project.error()
    assert (project / "x.txt").stat().st_size == LARGE


def test_nor_the_last_of_more_files_than_can_be_leased(project):
    for number in range(guard._MOST_LEASES + 20):
        last = project.write(f"parts/{number:04}", f"{number}\n")
    project.pipeline("""
        @lg.step
        def work(parts: list[File]) -> File:
            return lg.sh("echo > $(tail -n 1 {parts.list}); echo > {out}")
        pipe = lg.Pipeline([work([lg.file(path) for path in sorted(Path("parts").iterdir())])])
    """)
    assert "it changed its input" in project.error()
    assert last.read_text() == f"{number}\n"


@pytest.mark.parametrize("name", ["mounts", "landlock"])
def test_a_shield_needs_no_privilege(project, needs, name):
    needs("setpriv")
    path = project.write("x.txt", "input\n")
    code = f"from ligase.run.execute import shield; shield.{name}([{str(path)!r}]); print('up'); open('x.txt', 'w')"
    # Without CAP_SYS_ADMIN, root needs a user namespace as anyone does.
    ordinary = ["setpriv", "--bounding-set=-sys_admin"] if os.geteuid() == 0 else []
    done = subprocess.run([*ordinary, sys.executable, "-c", code], capture_output=True, text=True)
    if not done.stdout:
        pytest.skip(f"this system does not allow {name}: {done.stderr}")
    assert (done.returncode, path.read_text()) == (1, "input\n")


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


def with_folder(project):
    project.write("db/file", "kept")
    project.edit("pipeline.py", "x: File", "x: lg.Directory")
    project.edit("pipeline.py", "lg.file(", "lg.directory(")
    project.edit("pipeline.py", "x.txt", "db")
    return project


def test_a_step_may_keep_a_lock_in_a_small_folder_and_say_nothing_of_it(project):
    project.shell("touch {x}lock 2> /dev/null && rm {x}lock && find {x} -type f | wc -l > {out}")
    (with_folder(project) / "db/link").symlink_to("../x.txt")
    assert project.run().ok
    assert project.result() == "2\n"


def test_a_database_with_a_write_ahead_log_opens_in_a_large_folder(project, protection):
    project.python("out.write_text(str(read(x.path / 'db')))", above=READ_DATABASE)
    with contextlib.closing(sqlite3.connect(with_folder(project) / "db/db")) as database:
        database.executescript("pragma journal_mode = wal; create table t as select 7")
    assert project.run().ok
    assert project.result() == "[(7,)]"


@pytest.mark.parametrize("command", ["rm $(realpath {x})", "mv $(realpath {x}) .", "sed -i s/i/I/ $(realpath {x})"])
def test_a_file_that_a_step_loses_through_its_real_path_is_rescued(project, command):
    error = project.shell(command + "; echo > {out}").error()
    [kept] = (project / ".ligase/rescued").glob("*/x.txt")
    assert f"x.txt is kept as {kept.relative_to(project.folder)}" in error
    assert kept.read_text() == "input\n"


def test_a_file_that_is_replaced_by_its_equal_is_no_loss(project):
    assert project.shell("sed -i s/z/Z/ $(realpath {x}); echo > {out}").run().ok
    assert not list((project / ".ligase/rescued").iterdir())


def test_tools_that_would_see_the_link_see_the_file(project):
    project.shell("(tar c {x} | tar xO; wc -c < {x}; stat -c %s {x}; du -b {x} | cut -f1) > {out}").run()
    assert project.result() == "input\n6\n6\n6\n"
    project.python("with tarfile.open(out, 'w') as tar: tar.add(x.path)", above="import tarfile").run()
    with tarfile.open(project / "results/work") as archive:
        assert [member.size for member in archive] == [6]
