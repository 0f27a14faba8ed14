"""Fills a template's placeholders so that each value reaches its program as the text that it is.

Each value is escaped for the quoting that its placeholder stands in. Where no escaping would keep it text (in a
here-document, in arithmetic, in a string that another interpreter will read), a value that needs any is refused.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile

from ligase.errors import StepDefinitionError
from ligase.graph.template import Placeholder
from ligase.run.command import grammar, script
from ligase.run.command.syntax import SLOT, Command, Quoting, Word

Words = Sequence[str]
"""What a placeholder stands for: a word a mate or an item, and none for what is absent."""

_PLAIN = re.compile(r"[\w@%+:./-]+")
_INERT = r"[\w@%+:./,=-]*"
_KEYWORDS_TEXT = """
    case coproc do done elif else esac fi for function if in select then time until while
"""
_KEYWORDS = frozenset(_KEYWORDS_TEXT.split())
_OPTION = re.compile(r"-.*|pipefail")
_ENDS_IN_NAME = re.compile(r"(\$\w+|~)\Z")
_SHELLS = frozenset(["bash", "sh", "dash", "zsh", "ksh"])
_EVALUATE = {"eval": "shell", "trap": "shell", "parallel": "shell", "let": "arithmetic"}
"""Commands whose arguments a shell reads again."""
_PREFIXES = frozenset(["command", "builtin", "exec", "env", "nice", "nohup"])
_TAKES_CODE = re.compile(r"[gmn]?awk|python[\d.]*|perl|ruby|Rscript|R|julia|node|jq|sqlite3")

# Where a value cannot be escaped: what it may be, and what the place is called.
_LIMITS: dict[str, tuple[re.Pattern[str], str]] = {
    "heredoc": (re.compile(_INERT), "a here-document"),
    "expansion": (re.compile(_INERT), "backquotes or `${...}`, or after `$` or a backslash"),
    "arithmetic": (re.compile(r"[+-]?\d+"), "shell arithmetic"),
    "shell": (re.compile(_INERT), "text that a second shell will read"),
    "'": (re.compile(r"[^'\\\n]*"), "a string in another program's code"),
    '"': (re.compile(r'[^"\\\n]*'), "a string in another program's code"),
    "interpolated": (re.compile(r'[^"\\\n$@#]*'), "a string in another program's code"),
}


def _single(word: str) -> str:
    return word.replace("'", "'\\''")


ESCAPES: dict[Quoting, Callable[[str], str]] = {
    "single": _single,
    "double": lambda word: re.sub(r'[\\"$`]', r"\\\g<0>", word),
    "ansi": lambda word: re.sub(r"[\\']", r"\\\g<0>", word),
    "comment": lambda word: word.replace("\n", " "),
}


class Template:
    """A command's template, read once."""

    def __init__(self, parts: Sequence[str | Placeholder]) -> None:
        self.slots = [part for part in parts if isinstance(part, Placeholder)]
        self.text = "".join(part if isinstance(part, str) else SLOT for part in parts)
        self._literals = self.text.split(SLOT)
        if len(self._literals) != len(self.slots) + 1:
            raise StepDefinitionError("the command holds a NUL character. For a backslash and a 0, use a raw string.")
        try:
            self.syntax = grammar.read(self.text)
        except grammar.ShellSyntaxError as fault:
            raise StepDefinitionError(f"bash cannot read the command: {fault}.") from None
        limits = [(slot, quoting) for slot, quoting in self.syntax.quoting.items() if quoting in _LIMITS]
        self._limits = [*limits, *(limit for command in self.syntax.commands for limit in _read_again(command))]

    def check(self, values: Sequence[Words]) -> None:
        """Refuse values, one for each placeholder in turn, that would not stay text."""
        for slot, place in self._limits:
            allowed, name = _LIMITS[place]
            for word in values[slot]:
                if not allowed.fullmatch(word) or (place == "heredoc" and word in self.syntax.delimiters):
                    raise StepDefinitionError(
                        f"`{self.slots[slot]}` stands in {name}, where its value {word!r} would be read as code. "
                        f"Pass it as an argument, or in a variable: `export VALUE={self.slots[slot]}`."
                    )

    def command(self, values: Sequence[Words]) -> str:
        """The command as its author would have typed it."""
        return self._fill(self._literals, values)

    def script(self, values: Sequence[Words]) -> str:
        return self._fill(self._guarded, values)

    @cached_property
    def _guarded(self) -> list[str]:
        return script.compose(self.syntax).split(SLOT)

    def _fill(self, literals: Sequence[str], values: Sequence[Words]) -> str:
        pieces = [literals[0]]
        for slot, words in enumerate(values):
            pieces += [self._escaped(slot, words), literals[slot + 1]]
        return "".join(pieces)

    def _escaped(self, slot: int, words: Words) -> str:
        quoting = self.syntax.quoting[slot]
        # Unquoted, a value would lengthen the variable's name before it, or be the descriptor of a redirection.
        joins = _ENDS_IN_NAME.search(self._literals[slot]) is not None
        if quoting == "bare":
            safe = not joins and not self._literals[slot + 1].startswith(("<", ">", "="))
            return " ".join(
                w if safe and _PLAIN.fullmatch(w) and w not in _KEYWORDS else f"'{_single(w)}'" for w in words
            )
        return ('""' if joins and quoting == "double" else "") + ESCAPES.get(quoting, str)(" ".join(words))


def _read_again(command: Command) -> list[tuple[int, str]]:
    """The placeholders inside code that this command hands to an interpreter, each with the limit that it is under."""
    limits: list[tuple[int, str]] = []
    names = [word.text.rpartition("/")[2] for word in command.words]
    for at, name in enumerate(names):
        rest = command.words[at + 1 :]
        leads = _PREFIXES.issuperset(names[:at])
        # With no script named, an interpreter's code is its standard input.
        operands = [word.text for word in rest if word.text in ("-", "-s") or not _OPTION.fullmatch(word.text)]
        piped = _standard_input(command) if leads and operands[:1] in ([], ["-"], ["-s"]) else []
        if name in _EVALUATE and leads:
            code = list(takewhile(lambda word: not word.text.startswith(":::"), rest))
            limits += _as_code(code, _EVALUATE[name])
        elif name in _SHELLS:
            flag = next((n for n, word in enumerate(rest) if re.fullmatch(r"-[a-z]*c", word.text)), len(rest))
            limits += _as_code(rest[flag + 1 : flag + 2] or piped, "shell")
        elif _TAKES_CODE.fullmatch(name):
            interpolates = name in ("perl", "ruby", "julia")
            limits += [limit for word in (*rest, *piped) for limit in _in_strings(word, interpolates)]
    return limits


def _standard_input(command: Command) -> list[Word]:
    """The words that are written out in the command, and that it is given to read."""
    feeder = command.fed_by
    if feeder is None:
        return command.documents
    echoes = feeder.words and feeder.words[0].text in ("echo", "printf")
    return [*command.documents, *(feeder.words[1:] if echoes else _standard_input(feeder))]


def _as_code(words: list[Word], place: str) -> list[tuple[int, str]]:
    """A placeholder that is the whole of the code is meant as code."""
    whole = [word.text for word in words] == [SLOT]
    return [] if whole else [(slot, place) for word in words for slot in word.slots]


def _in_strings(word: Word, interpolates: bool) -> list[tuple[int, str]]:
    limits = []
    for string in re.finditer(r"""(["'])(?:\\.|(?!\1)[^\\])*\1""", word.text, re.DOTALL):
        first = word.text.count(SLOT, 0, string.start())
        place = "interpolated" if interpolates and string[1] == '"' else string[1]
        limits += [(slot, place) for slot in word.slots[first : first + string[0].count(SLOT)]]
    return limits
