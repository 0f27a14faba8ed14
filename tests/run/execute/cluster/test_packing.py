"""Workers that share nothing with the run but the store give what a local run gives."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from ligase import settings
from tests.projects import HEADER


def digests(report):
    assert report.ok, [failure.error for failure in report.failures]
    return {(step.step, step.label): (step.key, step.canonical) for step in report.steps}


def as_here(project, cluster, tmp_path):
    """Run on the cluster, then here with another cache and store, and see that keys and digests agree."""
    there = project.run(None, executor=cluster.client)
    results = project.results()
    project.edit("ligase.toml", "/store", "/other-store")
    settings.configure()
    here = project.run(cache=tmp_path / "cache", results=tmp_path / "results")
    assert digests(there) == digests(here)
    assert len(there.ran) == len(here.ran) == len(here.steps)
    return results


@pytest.fixture(autouse=True)
def _forget_helpers():
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("helpers", "lab", "late")]:
        del sys.modules[name]


def test_files_that_a_command_names_go_with_it(project, cluster, tmp_path, monkeypatch):
    project.write("scripts/count.py", "import lib, sys\nprint(lib.WORD, len(open(sys.argv[1]).read()))\n")
    project.write("scripts/lib.py", "WORD = 'bytes'\n")
    project.write("run.sh", "#!/bin/sh\necho ran\n").chmod(0o755)
    project.write("db/deep/one", "1\n")
    project.write("big.txt", "x" * 3_000_000)
    project.write("../above.txt", "above\n")
    project.write("whole.txt", "whole\n")
    monkeypatch.setenv("GREETING", "hello")
    parts = f"{sys.executable} scripts/count.py big.txt; ./run.sh; cat db/deep/* ../above.txt {project / 'whole.txt'}"
    project.shell(f"({parts} {{x}}; echo $GREETING ${{{{ONLY_THERE-unset}}}}) > {{out}}")
    assert as_here(project, cluster, tmp_path) == {"work": "bytes 3000000\nran\n1\nabove\nwhole\ninput\nhello unset\n"}


def test_lanes_indexes_folders_and_crams(project, cluster, tmp_path, needs):
    needs("minimap2", "samtools")
    bases = "".join("ACGT"[hash((n, 7)) >> 8 & 3] for n in range(2000))
    project.write("ref.fa", f">c\n{bases}\n")
    for lane, at in (("a", 100), ("b", 900)):
        project.write(f"{lane}.fastq", f"@{lane}\n{bases[at : at + 150]}\n+\n{'I' * 150}\n")
    project.write("samples.csv", "sample,fastq_1\ns,a.fastq\ns,b.fastq\n")
    project.write("notes/one", "note\n")
    project.pipeline("""
        @lg.step(tool=("minimap2", "samtools"))
        def align(reads: Reads, ref: Annotated[Reference, lg.Indexed]) -> Alignment:
            return lg.sh("minimap2 -ax sr {ref} {reads} | samtools sort --reference {ref} -o {out}", suffix="cram")

        @lg.step(tool="samtools")
        def count(aln: Annotated[Alignment, lg.Indexed], notes: lg.Directory) -> lg.Directory:
            return lg.sh("samtools view {aln} c:1-2000 | cut -f 1,4 > {out}/places; cp {notes}one {out}")

        @lg.step
        def show(folder: lg.Directory) -> File:
            return lg.sh("cat {folder}* > {out}")

        [reads] = lg.sample_sheet("samples.csv", organism="x")
        pipe = lg.Pipeline([show(count(align(reads, lg.reference("ref.fa", organism="x")), lg.directory("notes")))])
    """)
    assert list(as_here(project, cluster, tmp_path).values()) == ["note\na\t101\nb\t901\n"]


def test_python_goes_as_it_is_in_memory(project, cluster, tmp_path):
    project.write("lab/__init__.py", "")
    project.write("lab/units.py", "SCALE = 1\ndef scaled(n):\n    return n * SCALE\n")
    project.write("late.py", "WORD = 'late'\n")
    project.write("table.txt", "table")
    project.write(
        "helpers.py",
        "import functools, threading\nLOCK = threading.Lock()\nSEEN = []\nUNUSED = (n for n in 'ab')\n"
        "@functools.cache\ndef fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
        "@functools.singledispatch\ndef told(x):\n    return x\n"
        "@told.register\ndef _(x: list):\n    return [*map(told, x)][::-1]\n"
        "def square(n):\n    with LOCK:\n        return n * n\n",
    )
    project.pipeline("""
        import dataclasses, enum, multiprocessing, xml.dom.minidom
        import helpers
        import numpy
        from lab import units
        units.SCALE = 10
        HERE = Path(__file__).parent

        class Mode(enum.Enum):
            FAST = 1

        @dataclasses.dataclass(frozen=True)
        class Options:
            mode: Mode

        @lg.step
        def work(options: Options, name: Path) -> File:
            def write(out):
                import late
                from helpers import fib
                with multiprocessing.Pool(1) as pool:
                    squares = helpers.told(pool.map(helpers.square, [3, 2]))
                xml.dom.minidom.Document()
                same = isinstance(options, Options) and options.mode is Mode.FAST
                texts = [(HERE / "table.txt").read_text(), name.read_text()]
                out.write_text(f"{fib(10)} {squares} {units.scaled(numpy.int8(2))} {late.WORD} {same} {texts}")
                print("said")
            return lg.write(write)

        pipe = lg.Pipeline([work(Options(Mode.FAST), HERE / "table.txt")])
    """)
    assert as_here(project, cluster, tmp_path) == {"work": "55 [4, 9] 20 late True ['table', 'table']"}
    assert [log.read_text() for log in (project / ".ligase/logs").iterdir()] == ["said\n"]


PRESETS = """
    import csv, decimal, time
    import matplotlib, numpy, pandas
    os.environ["TZ"] = "JST-9"
    time.tzset()
    csv.field_size_limit(1 << 30)
    decimal.getcontext().prec = 3
    matplotlib.use("svg")
    matplotlib.rcParams["font.size"] = 7
    numpy.random.seed(1)
    numpy.set_printoptions(precision=2)
    pandas.set_option("display.float_format", lambda number: f"{number:.1f}")

    @lg.step
    def work() -> File:
        def write(out):
            told = [time.localtime(0).tm_hour, csv.field_size_limit(), decimal.Decimal(1) / 3, numpy.random.rand(1)]
            told.append(pandas.Series([1 / 3]).to_string())
            out.write_text(" ".join(map(str, [*told, matplotlib.get_backend(), matplotlib.rcParams["font.size"]])))
        return lg.write(write)

    pipe = lg.Pipeline([work()])
"""


def test_what_the_pipeline_sets_in_packages_holds_on_a_worker(project, cluster):
    if not all(map(find_spec, ["matplotlib", "pandas"])):
        pytest.skip("it needs matplotlib and pandas")
    project.pipeline(PRESETS).start("run", "--dask", cluster.address).communicate(timeout=100)
    assert project.result().split() == ["9", "1073741824", "0.333", "[0.42]", "0", "0.3", "svg", "7.0"]


def test_large_inputs_cross_the_store_unreadable_and_do_not_stay(project, cluster, tmp_path):
    project.write("x.txt", "patient\n" * 200_000)
    project.write("db/file", "patient\n")
    project.pipeline(f"""
        @lg.step
        def work(x: File, db: lg.Directory) -> File:
            def write(out):
                store = os.path.join(*{(tmp_path / "store").parts})
                stored = [path.read_bytes() for path in Path(store, "transit").iterdir()]
                word = (db.path / "file").read_bytes()
                seen = [x.path.read_bytes().count(word), len(stored), sum(word in each for each in stored)]
                out.write_text(f"{{seen}} {{db.path.is_symlink()}}")
            return lg.write(write)
        pipe = lg.Pipeline([work(lg.file("x.txt"), lg.directory("db"))])
    """)
    assert project.run(None, executor=cluster.client).ok
    assert project.result() == "[200000, 2, 0] False"
    assert not list((tmp_path / "store/transit").iterdir())
    assert not any(b"patient" in path.read_bytes() for path in (tmp_path / "store").rglob("*") if path.is_file())


def test_a_failure_shows_the_users_line_and_what_was_printed(project, cluster):
    [failure] = project.python("print('before')\n1 / 0").run(None, executor=cluster.client).failures
    assert "it raised ZeroDivisionError" in failure.error
    [log] = (project / ".ligase/logs").iterdir()
    assert log.read_text().startswith("before\n")
    assert "1 / 0" in log.read_text()


CELL = f"""{HEADER}
WORD = "typed"
def shout():
    return WORD.upper()

@lg.step
def work() -> File:
    def write(out):
        out.write_text(shout())
    return lg.write(write)

WORD = "retyped"
assert lg.Pipeline([work()]).run(executor=ADDRESS).ok
"""


@pytest.mark.parametrize("how", ["script", "notebook"])
def test_from_a_script_and_from_a_notebook(project, cluster, how):
    text = CELL.replace("ADDRESS", repr(cluster.address))
    cell = f"import linecache; t = {text!r}; linecache.cache['<cell>'] = (1, None, t.splitlines(True), '<cell>'); "
    cell += "exec(compile(t, '<cell>', 'exec'))"
    command = [project.write("main.py", text)] if how == "script" else ["-c", cell]
    subprocess.run([sys.executable, *command], check=True, timeout=100)
    assert project.result() == "RETYPED"


def test_intermediates_stay_away_from_the_run_and_small_files_from_the_store(project, cluster, tmp_path):
    project.write("x.txt", "a private input\n")
    project.pipeline("""
        TOKEN = "hun" + "ter2"
        @lg.step
        def grow(x: File) -> File:
            def write(out):
                out.write_bytes(bytes(len(TOKEN) * 500_000))
            return lg.write(write)

        @lg.step
        def size(x: File) -> File:
            return lg.sh("wc -c < {x} > {out}")
        pipe = lg.Pipeline([size(grow(lg.file("x.txt")))])
    """)
    left = set(cluster.folder.glob("*/*/*/ligase/run-*"))
    assert project.run(None, executor=cluster.client).ok
    assert project.result("size") == "3500000\n"
    assert [path.read_text() for path in (project / ".ligase/objects").glob("*/*")] == ["3500000\n"]
    stored = b"".join(path.read_bytes() for path in (tmp_path / "store").rglob("*") if path.is_file())
    assert len(stored) > 3_500_000
    assert b"hunter2" not in stored
    assert b"private" not in stored
    assert set(cluster.folder.glob("*/*/*/ligase/run-*")) <= left


@pytest.mark.parametrize("harm", [os.remove, lambda path: path.write_text("wrong")], ids=["gone", "damaged"])
def test_an_intermediate_that_the_store_has_lost_is_made_again(project, cluster, tmp_path, harm):
    project.cohort()
    assert project.run(None, executor=cluster.client).ok
    [stored] = [path for path in (tmp_path / "store").rglob("*") if path.is_file() and path.read_bytes() == b"CCCC\n"]
    stored.chmod(0o644)
    harm(stored)
    assert project.run(None, {"tail": "!"}, executor=cluster.client).ok
    assert project.result("gather") == "aaaa\n!cccc\n!gggg\n!"


def test_what_was_made_here_is_sent_when_a_worker_needs_it(project, cluster, tmp_path):
    assert project.cohort().run().ok
    shutil.rmtree(tmp_path / "store")
    (tmp_path / "store").mkdir()
    report = project.run(None, {"tail": "!"}, executor=cluster.client)
    assert (len(report.cached), project.result("gather")) == (3, "aaaa\n!cccc\n!gggg\n!")
