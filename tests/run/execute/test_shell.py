import os

import pytest

from tests.projects import names


def test_a_step_has_a_private_folder_with_stable_names(project):
    project.write("secret.txt", "")
    project.shell('(echo {x} {out} $LC_ALL; ls -A; ls -A "$TMPDIR"; cat; touch junk "$TMPDIR/junk") > {out}')
    for _ in range(2):
        assert project.run(force=True).ok
        assert project.result() == "x/x.txt out/output C.UTF-8\nout\nx\n"
    assert os.listdir(project / ".ligase/tmp") == []


def test_one_step_leaves_nothing_for_the_next(project, tmp_path):
    (tmp_path / "precious").mkdir(), (tmp_path / "precious/file").touch()
    report = project.pipeline(f"""
        @lg.step
        def work(mess: str) -> File:
            return lg.sh('(ls -A . out "$TMPDIR" | wc -w) > {{out}}; eval {{mess}}')
        messes = ["mkdir -p a/b out/c; chmod 0 a/b a", 'rmdir "$TMPDIR"; ln -s {tmp_path}"/pre"cious "$TMPDIR"', ":"]
        pipe = lg.Pipeline(map(work, messes))
    """).run(1)
    assert len({step.output.read_text() for step in report.ran}) == 1
    assert (len(report.ran), os.listdir(tmp_path / "precious")) == (3, ["file"])


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("ls /nowhere | cat > {out}", "`ls /nowhere` exited with status 2"),
        ("echo {out} > other", "did not write its output, out/output"),
        ("echo > {out}.gz", "It wrote out/output.gz"),
        ("ln -s ../{x} {out}", "is a link"),
        ("echo > f; ln f {out}", "is a link"),
        ("mv {x} {out}", "is a link"),
        ("mkfifo {out}", "a pipe or a device"),
        ("mkdir {out}", "lg.Directory"),
        ("cat $(echo notes).txt > {out}", "add uses='notes.txt'"),
    ],
)
def test_a_step_that_goes_wrong_says_how_and_stores_nothing(project, command, said):
    project.write("notes.txt", "")
    assert said in project.shell(command).error()
    assert not list((project / ".ligase").glob("objects/*/*"))


def test_a_step_that_changes_a_stored_input_does_not_spoil_the_cache(project):
    project.cohort().edit("pipeline.py", '"(tr', '"chmod u+w {text}; echo >> {text}; (tr')
    assert "was changed while it ran" in project.run().failures[0].error
    assert names(project.cohort().run().ran)[:3] == ["bases:a", "bases:b", "bases:c"]
    assert project.result("gather") == "aaaa\ncccc\ngggg\n"


def test_a_script_that_is_edited_while_its_step_runs_fails_it(project):
    script = project.write("tool.sh", "echo one\n")
    project.shell(f"sh tool.sh > {{out}}; echo 'echo two' > {script.parent}/$(echo tool).sh")
    assert "tool.sh has changed" in project.error()


def test_a_step_ends_when_its_background_jobs_have(project):
    project.shell("(sleep 0.2; echo late > {out}) & timeout 9 sh -c 'sleep 0.4; echo later >> {out}' &").run()
    assert project.result() == "late\nlater\n"


def test_a_daemon_neither_holds_a_step_up_nor_outlives_it(project):
    project.shell(
        "setsid -f sh -c 'echo $$ > pid; exec sleep 100'; until [ -s pid ]; do :; done; cat pid > {out}"
    ).run()
    with pytest.raises(ProcessLookupError):
        os.kill(int(project.result()), 0)


def test_a_timeout_ends_even_a_step_that_ignores_it(project):
    failure = project.shell("trap '' TERM; echo $$; sleep 100 > {out}", "timeout=0.3").run().failures[0]
    assert "timeout of 0.3 s" in failure.error
    with pytest.raises(ProcessLookupError):
        os.killpg(int(failure.log.read_text()), 0)


def test_a_broken_pipe_ends_a_writer_as_in_any_shell(project):
    project.shell("set +o pipefail; set +e; yes | head -n 1 > {out}")
    assert project.run().ok
    assert project.load().logs("work")[0].log is None


def test_several_outputs_a_pair_and_a_folder(project):
    project.reads(a="ACGT").pipeline("""
        class Made(NamedTuple):
            reads: Reads
            notes: lg.Directory

        @lg.step
        def split(reads: Reads) -> Made:
            return lg.sh("cp {reads} {out.reads.r1}; tr A T < {reads} > {out.reads.r2};"
                         "cd {out.notes}; [ -z $(ls -A) ]; mkdir in; echo hi > in/a; ln -s in/a b")

        @lg.step
        def use(reads: Reads, notes: lg.Directory) -> File:
            return lg.sh("(echo {reads}; cat {notes}/b) > {out}")

        made = split(lg.reads("reads/a.fastq"))
        pipe = lg.Pipeline([made, use(*made)])
    """)
    assert project.run().ok
    found = project.results()
    assert sorted(found) == ["split.notes/b", "split.notes/in/a", "split.reads_1.fastq", "split.reads_2.fastq", "use"]
    assert found["use"] == "reads/a_1.fastq reads/a_2.fastq\nhi\n"
    assert project.run().ran == []


def test_tools_look_inside_a_folder_that_is_an_input(project):
    project.write("db/deep/file", "kept")
    project.shell("(find {x} -type f; cp -r {x} copy; find copy -type f; cat {x}/deep/file) > {out}")
    project.edit("pipeline.py", 'lg.file("x.txt")', 'lg.directory("db")')
    project.edit("pipeline.py", "x: File", "x: lg.Directory")
    project.run()
    assert project.result() == "x/x/deep/file\ncopy/deep/file\nkept"


def test_a_folder_may_not_link_outside_itself(project):
    assert "is a link" in project.shell("ln -s ../../{x} {out}/x", returns="lg.Directory").error()


def test_a_stored_suffix_follows_what_the_file_is(project):
    project.shell(r"printf '@r\nA\n+\nI\n' | gzip > {out}", returns="Reads").run()
    assert (project / "results/work.fastq.gz").is_file()


def test_time_and_peak_memory_are_the_steps_own(project):
    ballast = bytearray(b"x") * 300_000_000
    project.shell("sleep 0.1; head -c 60000000 /dev/zero | tail -c 60000000 | wc -c > {out}").run()
    [log] = project.load().logs("work")
    assert 60e6 < log.peak_bytes < 150e6 < len(ballast)
    assert log.seconds > 0.1


def test_a_failure_shows_nothing_that_a_terminal_would_obey(project):
    project.shell(r"printf '\033[31mred\033[0m \033c\016\007text\n'; false > {out}")
    assert "printed  red ctext\n" in project.start("run").communicate(timeout=30)[1]
