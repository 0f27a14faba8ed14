"""Reads Python source for keys: a digest of what it does, and the paths, programs and variables that it mentions."""

from __future__ import annotations

import ast
import os
import warnings
from collections.abc import Callable
from pathlib import PurePath

from ligase.run.keys.memory import digest
from ligase.run.keys.mentions import Mentions

Lookup = Callable[[str], object]
"""The value of a name that the code does not bind itself, or `None`."""

_UNREAD_FIELDS = frozenset(["ctx", "kind", "type_comment", "returns", "annotation", "type_ignores"])
_STARTS_PROGRAMS = frozenset(["subprocess", "system", "popen", "pexpect", "plumbum"])
_READS_VARIABLES = frozenset(["environ", "environb", "getenv", "expandvars"])
_WRITES = frozenset(["write_text", "write_bytes", "touch", "mkdir", "makedirs", "unlink", "remove", "rmtree"])
_SAME_PATH = frozenset(
    ["str", "fspath", "resolve", "absolute", "abspath", "realpath", "expanduser", "expandvars", "as_posix"]
)
_JOINS = frozenset(["Path", "PurePath", "PosixPath", "joinpath", "join"])


def parse(source: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python has given them once already
            return ast.parse(source)
    except (SyntaxError, ValueError):
        return None


def meaning(tree: object) -> str:
    """A digest that comments, docstrings, annotations, layout and the version of Python leave alone."""
    return digest(_plain(tree))


def _plain(node: object) -> object:
    if isinstance(node, list):
        return [_plain(item) for item in node if not _is_remark(item)]
    if isinstance(node, ast.Constant):
        return repr(node.value) if node.value is ... else node.value
    if not isinstance(node, ast.AST):
        return node
    # Empty fields are left out, because new versions of Python add them; and some leave empty text in an f-string.
    fields = [(name, value) for name, value in ast.iter_fields(node) if name not in _UNREAD_FIELDS]
    if isinstance(node, ast.JoinedStr):
        fields = [("values", [part for part in node.values if getattr(part, "value", None) != ""])]
    return type(node).__name__, [(name, _plain(value)) for name, value in fields if value is not None and value != []]


def _is_remark(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def note_module(tree: ast.Module, file: str, mentions: Mentions) -> None:
    """Note what a whole file mentions, its imports too."""
    constants: dict[str, object] = {"__file__": file}
    finder = _Finder(constants.get, mentions)
    for statement in tree.body:
        if isinstance(statement, ast.Assign) and isinstance(name := statement.targets[0], ast.Name):
            constants[name.id] = finder.path(statement.value)
            if constants[name.id] not in (None, "*"):
                finder.defined.add(statement)  # it counts where it is used, which may be only as a folder to join to
    finder.note(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            mentions.modules.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            mentions.modules.update(base + alias.name for alias in node.names)
    # Another module may import a constant that this one never uses.
    mentions.paths.update(value for value in constants.values() if isinstance(value, str) and "." in value[-6:])
    mentions.paths.discard(file)


def note_function(tree: ast.AST, lookup: Lookup, mentions: Mentions) -> set[str]:
    """Note what a function mentions. Returns the names that it uses only as places to write to."""
    finder = _Finder(lookup, mentions)
    finder.note(tree)
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return {name.id for name in uses} - {name.id for name in uses if name not in finder.targets}


def note_strings(strings: set[str], names: set[str], mentions: Mentions) -> None:
    """Note the variables and programs among strings, if the code that holds them uses `names` that take such."""
    if not names.isdisjoint(_READS_VARIABLES):
        mentions.variables.update(text + "*" * text.endswith("_") for text in strings if text.isidentifier())
    if not names.isdisjoint(_STARTS_PROGRAMS) or "expandvars" in names:
        for text in strings:
            mentions.text(text, maybe_prose=True)
            mentions.code(text)
    if "import_module" in names:
        mentions.modules.update(text for text in strings if text.replace(".", "_").isidentifier())


class _Finder(ast.NodeVisitor):
    """Finds the longest expressions that spell a path, so that `DATA / "a.txt"` names one file and not a folder."""

    def __init__(self, lookup: Lookup, mentions: Mentions) -> None:
        self.lookup = lookup
        self.mentions = mentions
        self.defined: set[ast.AST] = set()
        self.targets: set[ast.AST] = set()

    def note(self, tree: ast.AST) -> None:
        self.visit(tree)
        nodes = list(ast.walk(tree))
        remarks = {node.value for node in nodes if isinstance(node, ast.Expr)}
        values = [node.value for node in nodes if isinstance(node, ast.Constant) and node not in remarks]
        names = {getattr(node, field, "") for node in nodes for field in ("attr", "id", "module")}
        note_strings({value for value in values if isinstance(value, str)}, names, self.mentions)

    def visit(self, node: ast.AST) -> None:
        if _is_remark(node) or node in self.defined:
            return
        if isinstance(node, ast.Call) and (target := _written(node)) is not None:
            self.mentions.written.add(self.path(target) or "")
            self.targets.add(_root(target))
        text = self.path(node) if isinstance(node, ast.expr) else None
        if text is not None:
            # A bare word is too often no folder's name, but one that has been made a Path is meant as one.
            self.mentions.paths.add(f"./{text}" if isinstance(node, ast.Call) and text.isidentifier() else text)
        if text is None or text.startswith("*"):
            self.generic_visit(node)
        elif "*" in text or " " in text:
            for part in ast.walk(node):
                if isinstance(part, ast.FormattedValue):
                    self.visit(part.value)

    def path(self, node: ast.expr) -> str | None:
        match node:
            case ast.Constant(value=str() as text):
                return text
            case ast.Name(id=name, ctx=ast.Load()):
                value = self.lookup(name)
                if isinstance(value, PurePath):
                    return os.path.join(".", value)
                return value if isinstance(value, str) else None
            case ast.JoinedStr(values=parts):
                return self._joined("".join, [getattr(p, "value", p) if hasattr(p, "conversion") else p for p in parts])
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._joined("".join, [left, right])
            case ast.BinOp(left=left, op=ast.Div(), right=right):
                return self._joined(_join, [left, right])
            case ast.Subscript(value=ast.Attribute(attr="environ") | ast.Name(id="environ"), slice=key):
                return self._called("getenv", [key])
            case ast.Call(func=ast.Attribute(value=ast.Attribute(attr="environ") | ast.Name(id="environ")), args=keys):
                return self._called("getenv", keys)
            case ast.Attribute(value=inner, attr="parent"):
                return _parent(self.path(inner), 1)
            case ast.Subscript(value=ast.Attribute(value=inner, attr="parents"), slice=ast.Constant(value=int() as n)):
                return _parent(self.path(inner), n + 1)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name) as function, args=arguments):
                owner = getattr(function, "value", None)
                if name == "join" and isinstance(owner, ast.Constant):
                    return None
                return self._called(name, [owner, *arguments] if owner and self.path(owner) is not None else arguments)
        return None

    def _called(self, name: str, arguments: list[ast.expr]) -> str | None:
        if not arguments:
            return {"home": "~", "cwd": ".", "getcwd": "."}.get(name)
        if name == "getenv" and (variable := self.path(arguments[0]) or "").isidentifier():
            return f"${{{variable}:-{self.path(arguments[1]) or '' if arguments[1:] else ''}}}"
        if name in _JOINS or (name == "glob" and len(arguments) == 2):
            return self._joined(_join, arguments)
        if name == "with_name" and (folder := _parent(self.path(arguments[0]), 1)):
            return _join([folder, self.path(arguments[-1]) or "*"])
        if name == "dirname":
            return _parent(self.path(arguments[0]), 1)
        if name in ("listdir", "scandir", "walk") and (folder := self.path(arguments[0])):
            return folder + "/"
        return self.path(arguments[0]) if name in _SAME_PATH else None

    def _joined(self, join: Callable[[list[str]], str], parts: list[ast.expr]) -> str | None:
        texts = [self.path(part) for part in parts]
        return join(["*" if text is None else text for text in texts]) if any(texts) else None


def _join(parts: list[str]) -> str:
    return os.path.join(*parts)


def _parent(path: str | None, levels: int) -> str | None:
    return None if path is None else os.path.normpath(path + "/.." * levels)


def _root(path: ast.expr) -> ast.expr:
    """What a path's expression starts from: `folder`, in `Path(folder) / name`."""
    match path:
        case ast.BinOp(left=inner) | ast.Call(args=[inner, *_]):
            return _root(inner)
    return path


def _written(call: ast.Call) -> ast.expr | None:
    """The path that a call writes to, if it is one of the usual ways to write."""
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
    owner: ast.expr | None = getattr(call.func, "value", None)
    is_function = owner is None or getattr(owner, "id", "") in ("os", "shutil", "io", "gzip")
    values = [*call.args[is_function:], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
    modes = [value for value in values if isinstance(value, ast.Constant) and _is_writing_mode(value.value)]
    if name in _WRITES or (name == "open" and modes):
        return (call.args[0] if call.args else None) if is_function else owner
    return None


def _is_writing_mode(value: object) -> bool:
    return isinstance(value, str) and value.strip("bt+") in ("w", "a", "x")
