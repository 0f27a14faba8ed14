"""Runs the examples of a page of the manual, in order, in one folder.

| block | what is done with it |
| --- | --- |
| ```python title="NAME", or any other language with a title | saved as that file |
| ```python | run, after the page's earlier ones, in one interpreter |
| ```console | each `$ ` line is run in bash. What it prints must be what follows it, where `...` stands for anything |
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


def blocks(page):
    return [Block(*found) for found in _BLOCK.findall((ROOT / page).read_text())]


def follow(page, folder, prelude=()):
    """Do what the page shows, after the blocks of `prelude`. Returns how many of the page's own blocks were used."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    own = [block for block in blocks(page) if block.title or block.language in ("python", "console")]
    python = None
    with ExitStack() as stack:
        for number, block in enumerate([*prelude, *own]):
            if block.title:
                (folder / block.title).parent.mkdir(parents=True, exist_ok=True)
                (folder / block.title).write_text(block.text)
            elif block.language == "python":
                python = python or stack.enter_context(_interpreter(folder, environment))
                _execute(python, f"<{page}, block {number - len(prelude) + 1}>", block.text)
            else:
                for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.text, re.MULTILINE):
                    folder = _type(command, shown, folder, environment)
    return len(own)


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
