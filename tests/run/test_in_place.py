"""What a loop changes in place between calls: refused if calls on both sides read it, and right otherwise."""

import contextlib
import io
import itertools
import os
import random
import sqlite3
import sys
import time
import weakref
from textwrap import indent

import numpy
import pysam
import pytest

import ligase as lg
from ligase.run import in_place
from tests.projects import project  # noqa: F401

SHELL = 'return lg.sh(f"echo {{{}}} > {{{{out}}}}")'
PYTHON = "def write(out):\n        print({}, file=open(out, 'w'))\n    return lg.write(write)"
BOX = "class Box:\n  def __init__(self, **parts): vars(self).update(parts)\n"
FRAME = "import pandas\nT = pandas.DataFrame({'q': 7, 'other': 0}, index=[*'abc', *map(str, range(3000))])"
ROWS = "import pandas\nT = pandas.DataFrame({'s': [*'abc'], 'q': 7})"
WRAPPED = "def wrap(g):\n  return lambda *args, **keywords: g(*args, **keywords)\n@wrap\n"
CHILD = "class B:\n  def f(self): return len(self.L)\nclass C(B):\n  def f(self): return super().f()\nc = C(); c.L = []"


def swept(project, before, body, loop, recipe=SHELL):  # noqa: F811
    """A step that prints `body`. It is called for three samples, each time after `loop`, and is given `P`."""
    source = f"""
import collections, dataclasses, functools, logging, types, numpy
{BOX}
P = None
{before}
@lg.step
def tag(r: Reads, i: int, p: object) -> File:
    {recipe.format(body)}
outputs = []
for n, reads in enumerate(lg.samples("reads/*.fastq")):
    s = reads.sample
{indent(loop, "    ")}
    outputs.append(tag(reads, n, P))
pipe = lg.Pipeline(outputs)
"""
    return project.reads(a="A", b="C", c="G").pipeline(source)


WRONG = [
    ("L = []", "','.join(L)", "L.append(s)", "L"),
    ("L = [0]", "L[0]", "L[0] = n", "L"),
    ("L = []", "L[-1]", "L.append(s)", "L"),
    ("L = []", "bool(L and 1)", "n == 1 and L.append(s)", "L"),
    ("L = collections.deque()", "len(L)", "L.append(s)", "L"),
    ("B = bytearray(999)", "B[700]", "B[700] = n + 1", "B"),
    ("S = set()", "len(S)", "S.add(s)", "S"),
    ("S = set()", "'b' in S", "S.add(s)", "S"),
    ("D = {}", "sorted(D)", "D[s] = n", "D"),
    ("D = {}", "D[r.sample] / sum(D.values())", "D[s] = n + 1", "D"),
    ("D = {}", "D.get('q', 0)", "if n: D['q'] = 1", "D"),
    ("D, K = {}, 'q'", "D[K]", "D[K] = n", "D"),
    ("D, K = {}, 'Q'", "D[K.lower() + '_min']", "D['q_min'] = n", "D"),
    ("D = {}\ndef option(k): return D.get(k)", "option('q')", "if n: D['q'] = 1", "D"),
    ("D = {}", "D[os.path.basename('x/q')]", "D['q'] = n", "D"),
    ("D = {}", "[D[k] for k in ('q',)]", "D['q'] = n", "D"),
    ("D = {'x': {'f': []}}", "len(D['x']['f'])", "D['x']['f'].append(s)", "D"),
    ("D, row = {}, {}", "D[r.sample]['q']", "row['q'] = n; D[s] = row", "D"),
    ("L = []\ndef f(x=L): return len(x)", "f()", "L.append(s)", "list"),
    ("class C:\n  L = []\n  def f(self): return len(self.L)\nc = C()", "c.f()", "C.L.append(s)", "c"),
    ("class C:\n  def f(self): return self._q\nc = C()", "c.f()", "c._q = n", "c"),
    ("@dataclasses.dataclass\nclass C:\n  q: int = 0\nc = C()", "len(repr(c))", "c.q = 10**n", "c"),
    ("class C:\n  def f(self): return len(L)\nP, L = C(), []", "p.f()", "L.append(s)", "list"),
    ("P = Box()\ndef f(p):\n  p.q = int(p.q)\n  return p.q", "f(p)", "P.q = n", "p"),
    (FRAME, "T.index[0]", "T.index = T.index[::-1]", "T"),
    ("D = {k: {} for k in 'abc'}", "D[r.sample]['q']", "for row in D.values(): row['q'] = n", "D"),
    (FRAME, "T.loc[r.sample, 'q']", "T['q'] = n", "T"),
    (ROWS, "T[T.s == r.sample].q.item()", "T['q'] = n", "T"),
    (ROWS, "len(T[T.q > 1])", "T.loc[n + 3] = [s, 2]", "T"),
    (ROWS, "T.iloc[-1, 1]", "T.loc[n + 3] = [s, n]", "T"),
    (ROWS + ".set_index(['s', 'q']).assign(x=0)", "T.loc['a', 7].x", "T['x'] = n", "T"),
    ("D = {}\nget = D.get", "get('q')", "D['q'] = n", "get"),
    ("", "len(outputs)", "", "outputs"),
    ("A = numpy.zeros(5000)", "A.sum()", "A[4999] = n", "A"),
    ("A = numpy.zeros((9, 999))", "A[3, 4]", "A[3] = n", "A"),
    (FRAME, "T['q'].sum()", "T.loc[s, 'q'] = n", "T"),
    (FRAME, "T.loc['a', 'q']", "T['q'] = n", "T"),
    (FRAME, "len(T)", "T.loc[s * 2] = 1", "T"),
    ("P = Box(flags=[])", "len(p.flags)", "P.flags.append(s)", "p"),
    ("P = Box(call=Box(q=0))", "p.call.q", "P.call.q = n", "p"),
    ("L = []", "len(p.flags)", "L.append(s); P = Box(flags=L)", "p"),
    ("L = []\nP = lambda: len(L)", "p()", "L.append(s)", "L"),
    ("P = types.SimpleNamespace(a=numpy.zeros(5000))", "p.a.sum()", "P.a[0] = n", "p"),
    ("P = numpy.zeros(5000)", "p.sum()", "P[4999] = n", "p"),
    (FRAME + "\nP = T", "p.q.sum()", "T['q'] = n", "p"),
]
# Only a body is called. In a Python step's function these cannot be worked out.
WRONG_IN_A_BODY = [
    ("L = []\nf = functools.partial(len, L)", "f()", "L.append(s)", "f"),
    ("L = []\nexec('def f(): return len(L)')", "f()", "L.append(s)", "L"),
    ("class C:\n  __slots__ = ['q']\n  def __str__(self): return str(self.q)\nc = C()", "c", "c.q = n", "c"),
    (WRAPPED + "def f(t): return len(t)\nD = {}", "f(D)", "D[s] = n", "D"),
    (CHILD, "c.f()", "c.L.append(s)", "c"),
    ("P = Box(call=Box(q=0))", "'{p.call.q}'", "P.call.q = n", "p"),
]


@pytest.mark.parametrize(
    ("before", "body", "loop", "name", "recipe"),
    [(*case, SHELL) for case in WRONG + WRONG_IN_A_BODY] + [(*case, PYTHON) for case in WRONG],
)
def test_what_calls_on_both_sides_of_a_change_read_is_refused(project, before, body, loop, name, recipe):  # noqa: F811
    with pytest.raises(lg.StepDefinitionError, match=rf"step `tag` .*(`|one ){name}\b.* between them\. .*copy"):
        swept(project, before, body, loop, recipe).load().check()


MEMO = "M = {}\ndef f(k):\n  if k not in M: M[k] = 'abc'.index(k)\n  return M[k]"
HONEST = [
    ("D = {}", "D[r.sample]", "D[s] = n"),
    ("D = {}", "D.get(r.sample, 9)", "D[s] = n; D[s + 'x'] = 9"),
    ("D = dict.fromkeys('abc', 9)", "D[r.sample]", "D[s] = n"),
    ("D = dict.fromkeys('ABC', 9)\ndef f(t, k): return t[k.upper()]", "f(D, r.sample)", "D[s.upper()] = n"),
    ("D = dict.fromkeys('abc')", "D[os.path.basename(r.sample)]", "D[s] = n"),
    ("D = {k: {'q': 9} for k in 'abc'}", "D[r.sample]['q']", "D[s]['q'] = n; D['a']['last'] = s"),
    ("D = collections.defaultdict(list)", "sum(D[r.sample])", "D[s].append(n)"),
    ("D = {}", "D[r.sample, 'q']", "D[s, 'q'] = n"),
    ("L = []", "L[i]", "L.append(n)"),
    ("L = []", "L.index(r.sample) if r.sample in L else 9", "L.append(s)"),
    ("A = numpy.zeros(5000, int)", "A[i]", "A[n] = n"),
    ("A = numpy.zeros((2, 5000), int)", "A[:, i].max()", "A[:, n] = n"),
    (FRAME, "T.loc[r.sample, 'q']", "T.loc[s, 'q'] = n; T['other'] = n"),
    (FRAME, "T['q'].max() - 7 + i", "T['other'] = n"),
    (FRAME, "T.q.iloc[i]", "T.iloc[n, 0] = n"),
    ("import pandas\nT = pandas.DataFrame(columns=['s', 'q'])", "T[T.s == r.sample].q.item()", "T.loc[n] = [s, n]"),
    ("class C:\n  t = {}\n  def f(self, k): return self.t[k]\nc = C()", "c.f(r.sample)", "c.t[s] = n; c.last = s"),
    ("P = Box(t={}, log=[])", "p.t[r.sample]", "P.t[s] = n; P.log.append(s)"),
    ("B = Box(q=0, made=[])", "vars(B)['q'] + i", "B.made += outputs[-1:]"),
    (ROWS, "T.loc[T.s == r.sample, 'q'].item()", "T.loc[T.s == s, 'q'] = n"),
    ("D = dict.fromkeys('abc', 9)", "D[r.sample] + len(D) - 3 if r.sample in D.keys() else 9", "D[s] = n"),
    (WRAPPED + "def f(t, k): return t[k]\nD = dict.fromkeys('abc', 9)", "f(D, k=r.sample)", "D[s] = n"),
    ("D = {'a': None, 'c': 2}", "D[r.sample]", "if n: D['abc'[n - 1]] = n - 1"),
    ("class C:\n  t = functools.cached_property(lambda self: 0)\nc = C()", "c.t + i", "n and c.t"),
    (MEMO, "f(r.sample)", "f('abc'[n - 1])"),
    (MEMO, "f('b') - 1 + i", "n and f(s)"),
    ("N = {'n': 0}\ndef f(x):\n  N['n'] += 1\n  return x", "f(i)", "f(0)"),
    ("L = []\ndef f(x):\n  L.append(x)\n  return x", "f(i)", "f(0); L.append(s)"),
    ("log = logging.getLogger('loop')", "log.debug('x') or i", "log.setLevel(20 + n); log.debug(s)"),
    ("L = []", "len(L) - 1 + i", "n or L.append(s)"),
    ("L = [1]", "len(L) - 1 + i", "L.append(s); L.pop()"),
    ("D = {}", "len(D['x']) - 1 + i", "D['x'] = numpy.array([numpy.nan])"),
    ("L = []", "len(p) - 1", "L.append(s); P = L"),
    ("B = Box(t=[])", "len(p[0].t) - 1", "B.t.append(s); P = [B]"),
    ("D = {'q': 0}", "int('{q}'.format(**D)) + i", "D[s] = n"),
    ("D = {}", "logging.debug('%s', len(D)) or dict(D)[r.sample]", "D[s] = n"),
    ("L = []", "next(x['n'] for x in L if x['s'] == r.sample)", "L.append({'s': s, 'n': n})"),
    ("L = []", "numpy.array(L)[i]", "L.append(n)"),
    ("L = []", "len(L) if i > 9 else i", "L.append(s)"),
    ("import configparser\nC = configparser.ConfigParser()", "C.getint(r.sample, 'q')", "C[s] = {'q': n}"),
    (ROWS, "T.set_index('s').q[r.sample] - 7 + i", "T[s] = n"),
    ("D = {}", "D.get(r.sample, 2)", "if n: D['abc'[n - 1]] = n - 1"),
    ("D = {}\ndef f(k): return D.setdefault(k, len(D))", "f(r.sample) - 3", "f(s * 2)"),
    ("class C:\n  def __init__(self): self.n = n", "p.n", "P = C()"),
    ("class C:\n  def __eq__(self, other): raise SystemExit\nL = [0, 0]", "L[0] + i", "L[1] = C()"),
    ("A = numpy.broadcast_to(numpy.arange(9), (10**11, 9))", "A[0, i]", ""),
]


@pytest.mark.parametrize(("before", "body", "loop"), HONEST)
def test_a_change_that_no_earlier_call_reads_gives_each_call_its_own_value(project, before, body, loop):  # noqa: F811
    assert swept(project, before, body, loop, PYTHON).load().errors() == []
    pipe = swept(project, before, body, loop).load()
    assert pipe.errors() == []
    assert [node.recipe.template.split()[1] for node in pipe.graph.nodes] == ["0", "1", "2"]


def test_the_command_line_refuses_a_list_that_grows_and_runs_a_table_that_is_filled(project):  # noqa: F811
    refused = swept(project, "L = []", "len(L)", "L.append(s)", PYTHON).start("run")
    assert "read `L`, which was changed in place" in refused.communicate(timeout=100)[1]
    assert (refused.returncode, project.results()) == (2, {})
    swept(project, "D = {}", "D[r.sample]", "D[s] = n", PYTHON).json("run")
    assert project.results() == {"tag/a": "0\n", "tag/b": "1\n", "tag/c": "2\n"}


def test_a_change_between_two_steps_is_refused_and_one_after_all_calls_is_read():
    flags = ["-a"]

    @lg.step
    def one() -> lg.File:
        return lg.sh(f"echo {len(flags)} > {{out}}")

    @lg.step
    def two() -> lg.File:
        return lg.sh(f"echo {flags} > {{out}}")

    first = one()
    flags.append("-b")
    with pytest.raises(lg.StepDefinitionError, match=r"steps `one` and `two` .*`flags`, which was changed"):
        lg.Pipeline([first, two()]).check()
    pipe = lg.Pipeline([one(), two()])
    flags.append("-c")
    pipe.check()
    assert lg.handle(first).node.recipe.template == "echo 3 > {out}"


def sweep(read, change, calls=3):
    @lg.step
    def work(n: int) -> lg.File:
        return lg.sh(f"echo {read(n)} > {{out}}")

    return lg.Pipeline([(change(n), work(n))[1] for n in range(calls)])


def test_trying_a_body_leaves_no_trace(tmp_path, capfd):
    table, numbers = {}, itertools.count()
    log, kept = tmp_path / "log", tmp_path / "kept"

    def read(n):
        print(n, next(numbers), flush=True)
        if len(table) < 3:
            with contextlib.suppress(OSError):
                kept.unlink()
        with contextlib.closing(pysam.BGZFile(f"{log}{len(table)}", "wb")), log.open("a") as file:
            file.write("x")
        return table[n]

    kept.touch()
    assert sweep(read, lambda n: table.update({n: n})).errors() == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "log", "log3"]
    assert (log.read_text(), capfd.readouterr().out) == ("xxx", "0 0\n1 1\n2 2\n")


@pytest.mark.parametrize("draw", [itertools.cycle("ab").__next__, time.time_ns, lambda: random.choice("ab")])
def test_a_body_that_differs_of_itself_proves_nothing(draw):
    table = {}
    assert sweep(lambda n: (table[n], draw()), lambda n: table.update({n: n}), 20).errors() == []


@pytest.mark.parametrize("mishap", [lambda: os._exit(1), sys.exit, lambda: time.sleep(99)])
def test_a_trial_that_dies_or_hangs_stops_no_pipeline(monkeypatch, mishap):
    monkeypatch.setattr(in_place, "_SECONDS", 0.2)
    table, ours = {}, os.getpid()
    assert sweep(lambda n: table[n] if os.getpid() == ours else mishap(), lambda n: table.update({n: n})).errors() == []


def test_a_body_that_holds_a_connection_is_not_tried(tmp_path):
    table = {}
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as db:
        db.execute("create table t(a)").execute("insert into t values (0)")

        def read(n):
            db.commit()
            return table[n]

        assert sweep(read, lambda n: table.update({n: n})).errors() == []
        assert db.execute("select * from t").fetchall() == [(0,)]


@pytest.mark.parametrize("make", [lambda: numpy.zeros(10**7), io.StringIO])
def test_copies_keep_no_large_value_and_no_file_alive(make):
    config, made = {"q": 1}, []

    def change(_):
        config["scratch"] = make()
        made.append(weakref.ref(config["scratch"]))

    pipe = sweep(lambda _: config.get("q"), change)
    assert (pipe.errors(), [each() is None for each in made]) == ([], [True, True, False])


def test_a_masked_array_is_left_as_its_key_would_find_it():
    array = numpy.ma.masked_array([1, 2], [0, 1])
    sweep(lambda _: array[0], lambda _: None)
    assert vars(array)["_fill_value"] is None


def test_a_large_table_is_looked_at_seldom_and_may_change_after_the_last_call():
    table = dict.fromkeys(range(-20_000, 0), 1)
    pipe = sweep(lambda n: table[n] + table[int("-1")], lambda n: table.update({n: n}), 500)
    assert 2 <= sum(len(node.seen.snapshots) for node in pipe.graph.nodes) < 10
    table[-1] = 3
    assert lg.Pipeline(pipe.graph.outputs).errors() == []
    with pytest.raises(lg.StepDefinitionError, match="changed in place"):
        sweep(lambda _: table.get(-1), lambda n: table.update({-1: n}), 500).check()


def test_a_setting_beside_a_large_table_is_looked_at_for_every_call():
    config = {"genes": list(range(90_000)), "flags": []}
    with pytest.raises(lg.StepDefinitionError, match="changed in place"):
        sweep(lambda _: config.get("FLAGS".lower()), lambda n: config.update(flags=["-x"] * (n == 37)), 50).check()
