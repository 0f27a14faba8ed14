"""Runs the examples of a page of the manual, in order, in one folder.

| block | what is done with it |
| --- | --- |
| ```python title="NAME", or any other language with a title | saved as that file |
| ```python | run, after the page's earlier ones, in one interpreter |
| one that starts with `$ ` | each such line is run in bash, and must print what follows it. `...` stands for anything |
| the same, with no output shown at all | each must succeed |
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]

_BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
_PROGRESS = re.compile(r"^\[\d+:\d\d\] .*\n", re.MULTILINE)  # on a terminal, a live display takes its place
_VARYING = re.compile(
    r"""\b\d+(\.\d+)?\s(s|ms|[KMG]iB|[kMG]B)\b | \b[0-9a-f]{12,}\b | \d{4}-\d\d-\d\d(\s\d\d:\d\d:\d\d)? | linux-\w+
    | (?<=Ligase|ersion)\s+\d\S*\w | (?<=\w)\s+\d+\.\d+[\w.+-]*(?=\s+\[\d) | (?<=Python)\s+3[.\d]*\d""",
    re.VERBOSE,
)
_INTERPRETER = """
import json, linecache, sys
answers, sys.stdout = sys.stdout, sys.stderr
for line in sys.stdin:
    name, text = json.loads(line)
    linecache.cache[name] = (len(text), None, text.splitlines(True), name)  # as a notebook does for its cells
    exec(compile(text, name, "exec"))
    print("done", file=answers, flush=True)
"""


class Block(NamedTuple):
    language: str
    title: str
    text: str

    @property
    def is_followed(self):
        return bool(self.title) or self.language == "python" or self.text.startswith("$ ")


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall((ROOT / page).read_text())]


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def follow(page, folder, prelude=(), sequel=()):
    """Do what the page shows, between the blocks of `prelude` and `sequel`. Returns how many of its own were used."""
    own = [block for block in blocks(page) if block.is_followed]
    carry_out([*prelude, *own, *sequel], folder)
    return len(own)


def carry_out(examples, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    python = None
    with ExitStack() as stack:
        for number, block in enumerate(examples, 1):
            if block.title:
                (folder / block.title).parent.mkdir(parents=True, exist_ok=True)
                (folder / block.title).write_text(block.text)
            elif block.language == "python":
                python = python or stack.enter_context(_interpreter(folder, environment))
                _execute(python, f"<block {number}>", block.text)
            else:
                typed = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE)
                unshown = "" if any(shown for _, shown in typed) else "..."
                for command, shown in typed:
                    folder = _type(command, shown or unshown, folder, environment)


def _interpreter(folder, environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", _INTERPRETER], cwd=folder, env=environment, text=True, **pipes)


def _execute(python, name, text):
    print(json.dumps([name, text]), file=python.stdin, flush=True)
    assert python.stdout.readline() == "done\n", f"{name} failed"


def _type(command, shown, folder, environment):
    """Run one command, and return the folder that it leaves the reader in."""
    script = f'{{ {command}\n}} 2>&1; echo "$? $PWD" >&2'
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    status, _, after = done.stderr.rstrip("\n").partition(" ")
    printed = _PROGRESS.sub("", done.stdout)
    steady = (_VARYING.sub(" * ", text) for text in (shown, printed))
    assert OutputChecker().check_output(*steady, ELLIPSIS | NORMALIZE_WHITESPACE), f"$ {command}\n{printed}"
    assert status == "0" or shown.strip() not in ("", "..."), f"$ {command}\nexited with {status}\n{printed}"
    return Path(after)
