"""A project on disk whose pipeline is keyed in this process, as a fresh run would key it, with nothing run."""

import importlib
import linecache
import sys
from textwrap import dedent

import pytest

from ligase.formats.facts import Encoding, Facts, Scan
from ligase.run.keys import Given, Preparer, explain

HEADER = "from pathlib import Path\nfrom typing import Annotated\nimport ligase as lg\n"


class Memory(dict):
    recall = dict.get
    remember = dict.__setitem__


def given(form="bam", packing="bgzf", suffix=".bam", *, canonical="c", layout="l", raw="r", sample="s1", **others):
    kind = {"bam": "Alignment", "sam": "Alignment", "cram": "Alignment", "vcf": "Variants", "fasta": "Reference"}[form]
    scan = Scan(kind, (Encoding(form, packing, kind, suffix),), (raw,), "canonical", canonical, layout, 1, (), Facts())
    return Given((scan,), suffix, sample, **others)


class Project:
    given = staticmethod(given)

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.memory = Memory()
        self.monkeypatch = monkeypatch

    def write(self, name, text, *, executable=False):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"))
        if executable:
            path.chmod(0o755)
        return path

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def pipeline(self, text):
        """The text must bind `made` to what a step's call returns."""
        self.write("pipeline.py", HEADER + dedent(text))

    def shell(self, command, parameters="", arguments="", options=""):
        body = f"    return lg.sh({command!r})\nmade = work({arguments})\n"
        self.pipeline(f"@lg.step({options})\ndef work({parameters}) -> lg.File:\n{body}")

    def python(self, expression, above=""):
        body = f"    return lg.write(lambda out: out.write_text(str({expression})))\nmade = work()\n"
        self.pipeline(f"{dedent(above)}\n@lg.step\ndef work() -> lg.File:\n{body}")

    def task(self, jobs=None, **inputs):
        before = set(sys.modules)
        with self.monkeypatch.context() as patch:
            patch.chdir(self.folder)
            patch.setattr(sys, "dont_write_bytecode", True)
            patch.setattr(sys, "path", [str(self.folder), *sys.path])
            importlib.invalidate_caches()
            linecache.clearcache()
            try:
                module = importlib.import_module("pipeline")
                return self.prepare(module.made, jobs, **inputs)
            finally:
                for name in set(sys.modules) - before:
                    places = str([getattr(sys.modules[name], key, "") for key in ("__file__", "__spec__")])
                    if str(self.folder.parent) in places:
                        del sys.modules[name]

    def prepare(self, made, jobs=None, **inputs):
        return Preparer(self.folder, self.folder / ".ligase", self.memory, jobs).prepare(made.node, inputs)

    def after(self, change):
        """What is said to have moved once `change` has been called: nothing, exactly when the key is the same."""
        old = self.task()
        change()
        return moved(old, self.task())

    def after_edit(self, name, old, new):
        return self.after(lambda: self.edit(name, old, new))

    moved = staticmethod(lambda old, new: moved(old, new))


def moved(old, new):
    if old.key == new.key:
        return []
    reasons = explain(old.ingredients, new.ingredients)
    assert reasons
    return reasons


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    return Project(tmp_path / "project", monkeypatch)
