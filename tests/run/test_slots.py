"""What takes one of a run's cores, and what does not."""

import threading

from ligase.run import resolver
from ligase.run.request import Worker
from tests.projects import names

LARGE = 300_000  # a smaller input is hashed on the scheduler's own thread


def test_a_node_that_waits_for_its_twin_holds_no_core(project, tmp_path):
    project.write("1.txt", "same"), project.write("2.txt", "same")
    flag = f"$(dirname {tmp_path}/none)/flag"
    report = project.pipeline(f"""
        @lg.step(timeout=30)
        def twin(x: File) -> File:
            return lg.sh("until [ -e {flag} ]; do sleep 0.02; done; cat {{x}} > {{out}}")
        @lg.step
        def last() -> File:
            return lg.sh("touch {flag} {{out}}")
        pipe = lg.Pipeline([twin(lg.file("1.txt")), twin(lg.file("2.txt")), last()])
    """).run(2)
    assert (names(report.ran), names(report.cached)) == (["last", "twin:1.txt"], ["twin:2.txt"])


def test_hashing_and_steps_share_one_core_in_turn(project, tmp_path, monkeypatch):
    """Each takes a folder that only one can make, so any overlap fails."""
    busy, real, reads = tmp_path / "busy", resolver.read, []

    def read(dataset, cores, cancel=None):
        busy.mkdir()
        reads.append((cores, threading.current_thread() is threading.main_thread()))
        seen = real(dataset, cores, cancel)
        busy.rmdir()
        return seen

    monkeypatch.setattr(resolver, "read", read)
    for number in range(3):
        project.write(f"{number}.txt", str(number) * LARGE)
    report = project.pipeline(f"""
        @lg.step
        def work(x: File) -> File:
            return lg.sh("cd $(dirname {tmp_path}/none); mkdir busy; sleep 0.05; rmdir busy; cd -; cat {{x}} > {{out}}")
        pipe = lg.Pipeline([work(lg.file(f"{{n}}.txt")) for n in range(3)])
    """).run(1)
    assert (len(report.ran), reads) == (3, [(1, False)] * 3)


def test_a_lease_is_as_long_as_the_help_says(ligase):
    assert f"(default: {Worker('a').lease / 60:g}m)" in " ".join(ligase("run", "--help").stdout.split())
