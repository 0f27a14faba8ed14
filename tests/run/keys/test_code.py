import linecache
import shutil
import sys

import pytest

import ligase as lg
from ligase.errors import StepDefinitionError

# What stands above the step, what the step computes, an edit, and what is then said to have moved.
REACHED = [
    ("def count(): return 1", "count()", "1", "helper `count` changed"),
    ("def inner(): return 1\ndef outer(): return inner()", "outer()", "1", "helper `inner` changed"),
    ("def down(n): return down(n - 1) if n > 0 else 1", "down(3)", "else 1", "helper `down` changed"),
    ("def count(n=1): return n", "count()", "=1", "helper `count` changed"),
    ("def count(*, n=1): return n", "count()", "=1", "helper `count` changed"),
    ("class D(dict):\n    __getattr__ = dict.__getitem__\nC = D(q=1)", "C.q", "=1", "value `C` changed"),
    ("LIMIT = 1", "LIMIT", "1", "value `LIMIT` 1 to 2"),
    ("NAME = 'a1'", "NAME", "a1", "value `NAME` changed"),
    ("TABLE = {'a': [0, {1}]}", "[x for x in TABLE]", "{1}", "value `TABLE` changed"),
    ("BASE = 1\nLIMIT = BASE * 10", "LIMIT", "= 1", "value `LIMIT` 10 to 20"),
    ("RULES = {'a': lambda: 0, 'b': lambda: 1}", "RULES['b']()", ": 1", "helper `<lambda>` changed"),
    ("def make(n):\n    return lambda: n\nget = make(1)", "get()", "(1)", "value `n` 1 to 2"),
    ("TABLE = {n: (str(n), [n * 1]) for n in range(999)}", "len(TABLE)", "* 1", "value `TABLE` changed"),
    ("ROWS = [1] * 999\nROWS.append(ROWS)", "len(ROWS)", "[1]", "value `ROWS` changed"),
    (
        "class Model(type):\n    def __new__(cls, name, bases, body):\n"
        "        return super().__new__(cls, name, bases, {'__model_fields__': body.pop('n'), **body})\n"
        "class A(metaclass=Model):\n    n: int = 1",
        "A()",
        "= 1",
        "class `A` changed",
    ),
    ("import re\nWORD = re.compile('a1')", "WORD.match('')", "a1", "value `WORD` changed"),
    ("from functools import partial\nget = partial(max, 1)", "get(0)", ", 1", "value `get` changed"),
    ("import functools\n@functools.cache\ndef count(): return 1", "count()", "n 1", "helper `count` changed"),
    ("import contextlib\n@contextlib.contextmanager\ndef held(): yield 1", "held()", "d 1", "helper `held` changed"),
    (
        "import functools\n@functools.singledispatch\ndef show(x): return 0\n@show.register\ndef _(x: int): return 1",
        "show(5)",
        "n 1",
        "helper `_` changed",
    ),
    (
        "import functools\ndef loud(f):\n    @functools.wraps(f)\n    def shout(): return f() + 1\n    return shout\n"
        "@loud\ndef count(): return 0",
        "count()",
        "+ 1",
        "helper `shout` changed",
    ),
    ("class Rule:\n    def get(self): return 1", "Rule().get()", "1", "helper `Rule.get` changed"),
    ("class Rule:\n    LIMIT = 1", "Rule.LIMIT", "1", "class `Rule` changed"),
    ("class Rule:\n    def __len__(self): return 1", "len(Rule())", "1", "helper `Rule.__len__` changed"),
    ("class A:\n    @property\n    def n(self): return 1\nclass B(A): pass", "B().n", "1", "helper `A.n` changed"),
    ("class A:\n    @staticmethod\n    def n(): return 1", "A.n()", "1", "helper `A.n` changed"),
    ("class A:\n    def n(self): return 1\nget = A().n", "get()", "1", "helper `A.n` changed"),
    ("class A: pass\nrule = A()\nrule.me = rule\nrule.n = 1", "rule.n", "= 1", "value `rule` changed"),
    ("class A:\n    __slots__ = ('n',)\nrule = A()\nrule.n = 1", "rule.n", "= 1", "value `rule` changed"),
    ("from dataclasses import *\n@dataclass\nclass A:\n    n: int = 1", "A()", "= 1", "class `A` changed"),
    ("from typing import NamedTuple\nclass A(NamedTuple):\n    n: int = 1", "A()", "= 1", "class `A` changed"),
    ("import enum\nclass A(enum.Enum):\n    X = 1", "A.X.value", "= 1", "class `A` changed"),
    ("import enum\nA = enum.Enum('A', {'X': 1})", "A.X.value", ": 1", "class `A` changed"),
    ("import collections\nN = collections.defaultdict(int, a=1)", "N", "=1", "value `N` changed"),
    ("import types\nN = types.SimpleNamespace(a=1)", "N.a", "=1", "value `N` changed"),
    ("import numpy\nN = numpy.arange(9) + 1", "N.sum()", "+ 1", "value `N` changed"),
    ("import random\nN = random.Random(1)", "N.random()", "(1)", "value `N` changed"),
    ("def count(): return 1", "globals()['count']()", "1", "helper `count` changed"),
    ("exec('def count(): return 1')", "count()", "1", "helper `count` changed"),
    ("exec('def count(): return dict(a1=0)')", "count()", "1", "helper `count` changed"),
    ("def count():\n    'Said 1.'", "count.__doc__", "1", "value `count.__doc__` changed"),
]


@pytest.mark.parametrize(("above", "expression", "old", "said"), REACHED, ids=[case[1] + case[2] for case in REACHED])
def test_a_change_to_what_a_step_reaches_moves_its_key_and_is_named(project, above, expression, old, said):
    project.python(expression, above)
    assert project.after(lambda: None) == []
    assert project.after_edit("pipeline.py", old, old.replace("1", "2")) == [said]


@pytest.mark.parametrize(
    ("old", "new"), [("1", "1.0"), ("1", "True"), ("[1]", "(1,)"), ("'a'", "b'a'"), ("0.0", "-0.0")]
)
def test_values_that_python_calls_equal_but_prints_apart_are_told_apart(project, old, new):
    project.python("N", f"N = {old}")
    assert project.after_edit("pipeline.py", f"N = {old}", f"N = {new}")
    project.python(f"[{old}]")
    assert project.after_edit("pipeline.py", f"[{old}]", f"[{new}]") == ["the step's code changed"]


PIPELINE = '''
    import logging, os, sys, threading
    from random import choice
    log, lock = logging.getLogger(__name__), threading.Lock()
    UNUSED = 1
    WORDS = {"one", "two", "three"}

    def unused():
        return 1

    def count(n: int) -> int:
        """Counts."""
        with lock:
            log.info(choice("ab"), sys.stderr, os.sep)
        return n + len(WORDS)  # a remark

    @lg.step(cite="A", memory="1G", retries=1, timeout=5)
    def work(threads: lg.Cores = 2) -> lg.File:
        """Works."""
        def write(out):
            """Writes."""
            out.write_text(f"{count(1)}")
        return lg.write(write)

    made = work()
'''


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a remark", "another"),
        ("Counts.", "Counts\n    on two lines."),
        ('    """Works."""\n', ""),
        ("Writes.", "Says."),
        ("n + len(WORDS)", "(\n        n\n        + len( WORDS ,)\n    )"),
        ('"ab"', "'a' 'b'"),
        ("n: int) -> int", "n: float)"),
        ("UNUSED = 1", "\n\n\nUNUSED = 2"),
        ("return 1", "return 2"),
        ('"one", "two", "three"', '"three", "one", "two"'),
        ('cite="A", memory="1G", retries=1, timeout=5', 'cite="B", memory="2G"'),
        ("Cores = 2", "Cores = 8"),
        ("work(", "labour("),
        ("made = work()", "made = work.named('again')()"),
    ],
)
def test_an_edit_that_cannot_change_the_result_leaves_the_key(project, old, new):
    project.pipeline(PIPELINE)
    assert project.after_edit("pipeline.py", old, new) == []


HELPERS = "LIMIT = 1\ndef count(): return LIMIT + 10\ndef other(): return 30\n"


@pytest.mark.parametrize(
    ("above", "expression", "precise"),
    [
        ("from lab.helpers import count", "count()", True),
        ("import lab.helpers", "lab.helpers.count()", True),
        ("from lab import helpers as h", "h.count()", True),
        ("import lab.helpers\ndef get():\n    from lab.helpers import count\n    return count()", "get()", True),
        ("import lab.helpers as _\ndef get():\n    import lab.helpers\n    return lab.helpers.count()", "get()", False),
        (
            "import lab.helpers as _\ndef get():\n    from lab import helpers\n    return helpers.count()",
            "get()",
            False,
        ),
        ("from lab import helpers", "getattr(helpers, 'co' + 'unt')()", False),
        ("def get():\n    from lab.helpers import count\n    return count()", "get()", False),
        ("import lab\ndef get():\n    import lab.helpers\n    return lab.helpers.count()", "get()", False),
        ("def get():\n    import lab.relay\n    return lab.relay.count()", "get()", False),
        ("import importlib", "importlib.import_module('lab.helpers').count()", False),
    ],
)
def test_an_imported_module_is_followed_however_it_is_imported(project, above, expression, precise):
    project.write("lab/__init__.py", "")
    project.write("lab/helpers.py", HELPERS)
    project.write("lab/relay.py", "from .helpers import count")
    project.python(expression, above)
    assert project.after_edit("lab/helpers.py", "+ 10", "+ 20")
    assert project.after_edit("lab/helpers.py", "LIMIT = 1", "LIMIT = 2")
    assert project.after_edit("lab/helpers.py", "LIMIT = 2", "'Doc.'\nLIMIT = 2  # a remark") == []
    assert bool(project.after_edit("lab/helpers.py", "30", "40")) is not precise


def test_a_setting_that_the_pipeline_puts_into_a_module_is_keyed(project):
    project.write("helpers.py", HELPERS)
    project.python("helpers.count()", "import helpers\nhelpers.LIMIT = 5")
    assert project.after_edit("pipeline.py", "= 5", "= 6") == ["value `LIMIT` 5 to 6"]


def test_a_moved_project_keeps_keys_that_hold_its_own_path(project):
    project.write("data/a.txt", "a")
    project.python("(HERE / 'data' / 'a.txt').read_text(), TEXT", "HERE = Path(__file__).parent\nTEXT = __file__")
    old = project.task()
    project.folder = project.folder.rename(project.folder.with_name("elsewhere"))
    assert project.task().key == old.key


def test_a_command_reruns_for_a_value_only_when_its_text_moves(project):
    project.pipeline(
        """
        GROUPS = {"s1": "a"}
        @lg.step
        def work() -> lg.File:
            return lg.sh("echo " + GROUPS["s1"] + " > {out}")
        made = work()
        """
    )
    assert project.after_edit("pipeline.py", '"a"}', '"a", "s2": "b"}') == []
    assert project.after_edit("pipeline.py", '"a"', '"c"') == [
        "value `GROUPS['s1']` changed",
        "the command changed: `a` to `c`",
    ]


@pytest.mark.parametrize(
    ("above", "what"),
    [
        ("import sqlite3\nheld = {'db': sqlite3.connect(':memory:')}", "a sqlite3.Connection"),
        ("held = (n for n in [1])", "a generator"),
    ],
)
def test_a_value_that_no_key_could_cover_is_refused_by_name(project, above, what):
    project.python("held", above)
    with pytest.raises(StepDefinitionError, match=f"step `work` .*reaches `held`, which is or holds {what}"):
        project.task()


def test_a_setting_cannot_be_read_while_a_step_runs(project):
    project.python("lg.param('depth', 1)")
    with pytest.raises(StepDefinitionError, match=r"calls lg\.param as it runs"):
        project.task()


def test_a_function_passed_as_a_parameter_is_followed(project):
    project.pipeline(
        """
        def score(): return 1
        @lg.step
        def work(how: object) -> lg.File:
            return lg.write(lambda out: out.write_text(str(how())))
        made = work(score)
        """
    )
    assert project.after_edit("pipeline.py", "return 1", "return 2") == ["helper `score` of `how` changed"]


STEP = "@lg.step\ndef work() -> lg.File:\n    return lg.write(lambda out: out.write_text(count()))\n"


def test_the_code_that_will_run_is_keyed_and_not_a_file_edited_since(project):
    def load(text):
        namespace = {"lg": lg, "__name__": "__main__"}
        exec(compile(text, str(project.write("script.py", text)), "exec"), namespace)
        return namespace["work"]()

    first, second = (f"def count(): return '{n}'\n{STEP}" for n in (1, 2))
    stale = load(first)
    fresh = load(second)
    assert project.prepare(stale).key != project.prepare(fresh).key


def test_cells_of_a_notebook_are_keyed_as_a_script_is(project, monkeypatch):
    def run(namespace, number, cell):
        name = f"<cell {number}>"
        monkeypatch.setitem(linecache.cache, name, (len(cell), None, cell.splitlines(keepends=True), name))
        exec(compile(cell, name, "exec"), namespace)

    helper = "def count(): return '1'\n"
    project.pipeline(f"{helper}{STEP}made = work()")
    from_script = project.task()
    notebook = {"lg": lg, "__name__": "__main__"}
    run(notebook, 1, helper)
    run(notebook, 2, STEP)
    assert project.prepare(notebook["work"]()).key == from_script.key
    run(notebook, 3, helper.replace("1", "2"))
    assert project.moved(from_script, project.prepare(notebook["work"]())) == ["helper `count` changed"]


def test_a_long_chain_of_helpers_is_followed_to_its_end(project):
    chain = "".join(f"def f{n}(): return f{n + 1}()\n" for n in range(1200))
    project.python("f0", chain + "def f1200(): return 'a'")
    assert project.after_edit("pipeline.py", "'a'", "'b'") == ["helper `f1200` changed"]


@pytest.fixture
def install(project, monkeypatch):
    site = project.folder.parent / "lib" / "site-packages"
    site.mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [*sys.path, str(site)])

    def install(name, version, module, requires=""):
        for old in site.glob(f"{name}-*"):
            shutil.rmtree(old)
        project.write(site / f"{module}.py", "def get(): return 1")
        project.write(site / f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n{requires}")
        project.write(site / f"{name}-{version}.dist-info/RECORD", f"{module}.py,,\n")

    return install


@pytest.mark.parametrize(
    "above", ["from seqs import get", "import seqs\ndef get(): return seqs.get()", "def get():\n    import seqs"]
)
def test_installed_packages_and_what_they_require_are_keyed_by_version(project, install, above):
    requires = "Requires-Dist: Base.Lib>=1\nRequires-Dist: other; extra == 'docs'\n"
    install("seq_kit", "1.0", "seqs", requires)
    install("base_lib", "3", "base")
    install("other", "1", "other")
    project.python("get()", above)
    assert project.after(lambda: install("seq_kit", "1.1", "seqs", requires)) == ["package `seq-kit` 1.0 to 1.1"]
    assert project.after(lambda: install("base_lib", "4", "base")) == ["package `base-lib` 3 to 4"]
    assert project.after(lambda: install("other", "2", "other")) == []


def test_a_step_that_computes_with_the_engine_is_keyed_on_its_build(project):
    project.python("1")
    assert "engine" not in project.task().ingredients
    project.python("lg.hash(out)")
    assert project.task().ingredients["engine"] == lg.build()


def test_code_has_one_digest_under_every_python(project):
    project.pipeline(PIPELINE)
    ingredients = project.task().ingredients
    # If these must change, KEY_VERSION must change with them.
    assert [ingredients[name][:16] for name in ("code", "helper:count")] == ["015a6f748b16b393", "60d6b144471108d8"]


def test_only_the_entries_of_a_dictionary_that_a_step_takes_count(project):
    project.python("CONFIG['call']['qual']", "CONFIG = {'call': {'qual': 20, 'depth': 5}, 'title': 'a'}")
    assert project.after_edit("pipeline.py", "5}, 'title': 'a'", "6}, 'title': 'b'") == []
    assert project.after_edit("pipeline.py", "20", "30") == ["value `CONFIG['call']['qual']` 20 to 30"]


@pytest.mark.parametrize(
    "expression",
    [
        "A['a' if len('x') else 'b']",
        "A['b' if not len('x') else 'a']",
        "A[str('a') or 'b']",
        "(A if len('x') else B)['a']",
        "(A or B)['a']",
        "A['b'] + sum(A.values())",
    ],
)
def test_an_entry_that_is_chosen_as_the_step_runs_counts(project, expression):
    project.python(expression, "A = {'a': 20, 'b': 1}; B = {'a': 2}")
    assert project.after_edit("pipeline.py", "20", "30")


def test_a_class_that_is_found_through_its_base_counts(project):
    classes = "class Rule: pass\nclass Middle(Rule): pass\nclass Deep(Middle): least = 20"
    project.python("Rule.__subclasses__()[0].__subclasses__()[0].least", classes)
    assert project.after_edit("pipeline.py", "20", "30") == ["class `Deep` changed"]


def test_the_field_of_a_parameter_that_moved_is_named(project):
    project.write("options.py", "import dataclasses\n@dataclasses.dataclass\nclass Options:\n    qual: int")
    project.shell("echo {o.qual} > {out}", "o: object", "__import__('options').Options(20)")
    assert project.after_edit("pipeline.py", "20", "30") == ["`{o.qual}` '20' to '30'"]
