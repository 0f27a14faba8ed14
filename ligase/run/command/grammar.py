"""Reads a bash command far enough to know its `Syntax`.

This is no validator: bash has the last word. It follows the grammar of the bash manual, section 3.2.
"""

from __future__ import annotations

import re
from functools import lru_cache

from ligase.run.command.syntax import SLOT, UNKNOWN, Command, Quoting, Span, Syntax, Word

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*")
_ORDINARY = re.compile(r"[^ \t\n|&;()<>\\'\"$`\0]+")
_QUOTED = re.compile(r"[^\\'\"$`\0]+")
# Most of any command: a word of plain characters and placeholders, that starts no redirection or comment.
_PLAIN_ARGUMENT = re.compile(r"[ \t]+([^ \t\n|&;()<>\\'\"$`#]+)(?=[ \t\n|&;)]|\Z)")
_RESERVED = re.compile(
    r"(?:[{}!]|\[\[|\]\]|if|then|elif|else|fi|for|select|while|until|do|done|case|esac|in|function|time(?: +-p)?)"
    r"(?=[ \t\n|&;()<>`]|\Z)"
)
_REDIRECT = re.compile(r"\d*(<<<|<<-|<<|&>>|&>|>>|>\||>&|<&|<>|>(?!\()|<(?!\())")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(?:\[[^]]*\])?\+?=")
_FUNCTION_PARENS = re.compile(r"\([ \t]*\)")
_CASE_END = re.compile(r";;&?|;&")
_NUMERIC_TESTS = frozenset(["-eq", "-ne", "-lt", "-le", "-gt", "-ge"])
_CLOSERS = frozenset(["}", "then", "elif", "else", "fi", "do", "done", "esac"])


class ShellSyntaxError(ValueError):
    """The text is not a whole command."""


@lru_cache(maxsize=256)
def read(text: str) -> Syntax:
    reader = _Reader(text)
    reader.commands()
    if reader.at < len(text):
        raise ShellSyntaxError(f"`{text[reader.at :].split()[0].replace(SLOT, '...')}` is out of place")
    return reader.found


class _Reader:
    """Recursive descent. Each method starts at `at`, and leaves it just after what it has read."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.found = Syntax(text)
        self.numbers = {match.start(): number for number, match in enumerate(re.finditer(SLOT, text))}
        self.pending: list[tuple[Command, str, bool, bool]] = []  # here-documents that start on the next line
        self.in_backquotes = False

    def sees(self, *starts: str) -> bool:
        return self.text.startswith(starts, self.at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def reserved(self) -> str:
        match = _RESERVED.match(self.text, self.at)
        return match[0] if match else ""

    def close(self, opener: str, closer: str) -> None:
        if not self.sees(closer):
            raise ShellSyntaxError(f"`{opener}` has no `{closer}`")
        self.at += len(closer)

    def mark(self, start: int, end: int, quoting: Quoting) -> None:
        while (start := self.text.find(SLOT, start, end)) >= 0:
            self.found.quoting[self.numbers[start]] = quoting
            start += 1

    def line_end(self) -> int:
        end = self.text.find("\n", self.at)
        return len(self.text) if end < 0 else end

    def skip(self, *, lines: bool = False) -> None:
        while True:
            self.take(_BLANKS)
            if self.sees("#"):
                self.mark(self.at, self.line_end(), "comment")
                self.at = self.line_end()
            if not (lines and self.sees("\n")):
                return
            self.at += 1
            pending, self.pending = self.pending, []
            for document in pending:
                self.document(*document)

    def ends(self) -> bool:
        return self.at >= len(self.text) or self.sees(")", ";;", ";&") or (self.in_backquotes and self.sees("`"))

    # Lists and commands

    def commands(self) -> None:
        self.skip(lines=True)
        while not self.ends() and self.reserved() not in _CLOSERS:
            span = self.and_or()
            if self.sees("&"):
                self.found.background.append(span)
            if self.sees("&", ";") and not self.ends():
                self.at += 1
            self.skip(lines=True)

    def and_or(self) -> Span:
        start, end = self.at, self.pipeline()
        ands: list[int] = []
        while self.sees("&&", "||"):
            ands = [*ands, self.at] if self.sees("&&") else []
            self.at += 2
            self.skip(lines=True)
            end = self.pipeline()
        self.found.ands += ands
        return Span(start, end)

    def pipeline(self) -> int:
        while self.reserved().startswith(("!", "time")):
            self.take(_RESERVED)
            self.skip()
        command = Command()
        span, simple = self.command(command)
        while self.sees("|") and not self.sees("||"):
            self.found.feeders.append(span)
            self.at += 2 if self.sees("|&") else 1
            self.skip(lines=True)
            command = Command(fed_by=command)
            span, simple = self.command(command)
        if command.fed_by and simple:
            self.found.drains.append(span)
        return span.end

    def command(self, command: Command) -> tuple[Span, bool]:
        """Read one command and the blanks after it. Returns where it lies, and whether it is a simple one."""
        start = self.at
        self.found.commands.append(command)
        simple = not self.compound(command)
        end = self.at
        while True:
            while simple and command.words and (plain := self.take(_PLAIN_ARGUMENT)):
                command.words.append(self.plain(plain[1], plain.start(1)))
                end = self.at
            self.skip()
            if redirect := self.take(_REDIRECT):
                self.redirection(command, redirect[1])
            elif simple and len(command.words) == 1 and self.take(_FUNCTION_PARENS):
                command.words.clear()
                self.skip(lines=True)
                return Span(start, self.command(Command())[0].end), False
            elif simple and (word := self.word()):
                is_assignment = not command.words and _ASSIGNMENT.match(word.text)
                (command.assignments if is_assignment else command.words).append(word)
            elif end == start:
                raise ShellSyntaxError(f"a command is missing before `{self.text[self.at : self.at + 2] or 'its end'}`")
            else:
                return Span(start, end), simple
            end = self.at

    def compound(self, command: Command) -> bool:
        if self.sees("((") and self.arithmetic():
            return True
        opener = "(" if self.sees("(") else self.reserved()
        if opener not in ("(", "{", "if", "while", "until", "for", "select", "case", "[[", "function"):
            return False
        self.at += len(opener)
        self.skip()
        match opener:
            case "(" | "{":
                self.commands()
                self.close(opener, ")" if opener == "(" else "}")
            case "if":
                self.commands()
                while (part := self.reserved()) in ("then", "elif", "else"):
                    self.at += len(part)
                    self.commands()
                self.close("if", "fi")
            case "case":
                self.case()
            case "[[":
                self.test(command)
            case "function":
                self.word()
                self.skip()
                self.take(_FUNCTION_PARENS)
                self.skip(lines=True)
                self.compound(command)
            case _:
                self.loop(opener, command)
        return True

    def loop(self, opener: str, command: Command) -> None:
        if opener in ("while", "until"):
            self.commands()
        else:
            if not (self.sees("((") and self.arithmetic()):
                self.word()
                self.skip(lines=True)
                if self.reserved() == "in":
                    command.words += [Word("for", ()), *self.words()[1:]]
            self.skip()
            self.at += self.sees(";")
            self.skip(lines=True)
        if not (self.sees("{") and self.compound(command)):
            self.close(opener, "do")
            self.commands()
            self.close("do", "done")

    def case(self) -> None:
        self.word()
        self.skip(lines=True)
        self.close("case", "in")
        self.skip(lines=True)
        while self.at < len(self.text) and self.reserved() != "esac":
            self.at += self.sees("(")
            while self.words() and self.sees("|"):
                self.at += 1
            self.close("case", ")")
            self.commands()
            self.take(_CASE_END)
            self.skip(lines=True)
        self.close("case", "esac")

    def test(self, command: Command) -> None:
        words = command.words
        words.append(Word("[[", ()))
        while self.at < len(self.text) and self.reserved() != "]]":
            if word := self.word():
                words.append(word)
            else:
                self.at += 1  # an operator, which means here nothing that it means elsewhere
            self.skip(lines=True)
        self.close("[[", "]]")
        for left, operator, right in zip(words, words[1:], words[2:], strict=False):
            if operator.text in _NUMERIC_TESTS:  # bash evaluates these operands, quoted or not
                self.found.quoting.update(dict.fromkeys(left.slots + right.slots, "arithmetic"))

    def redirection(self, command: Command, operator: str) -> None:
        self.skip()
        start, word = self.at, self.word()
        if word is None:
            raise ShellSyntaxError(f"`{operator}` has nothing after it")
        if operator in ("<<", "<<-"):
            self.mark(start, self.at, "heredoc")
            self.found.delimiters.add(word.text)
            self.pending.append((command, word.text, operator == "<<-", word.text == self.text[start : self.at]))
        else:
            {"<<<": command.documents, "<": command.reads}.get(operator, command.writes).append(word)

    def document(self, command: Command, delimiter: str, tabs: bool, expands: bool) -> None:
        start = self.at
        last = re.compile(rf"^\t{'*' if tabs else '{0}'}{re.escape(delimiter)}$", re.MULTILINE).search(self.text, start)
        if last is None:
            raise ShellSyntaxError(f"the here-document has no line that holds `{delimiter}` alone, with no indent")
        while expands and self.at < last.start():
            self.piece([], [], "heredoc")
        self.mark(start, last.end(), "heredoc")
        slots = tuple(number for place, number in self.numbers.items() if start <= place < last.start())
        command.documents.append(Word(self.text[start : last.start()], slots))
        self.at = last.end()

    # Words

    def words(self, *, lines: bool = False) -> list[Word]:
        words = []
        self.skip(lines=lines)
        while word := self.word():
            words.append(word)
            self.skip(lines=lines)
        return words

    def plain(self, text: str, start: int) -> Word:
        if SLOT not in text:
            return Word(text, ())
        self.mark(start, start + len(text), "bare")
        first = self.numbers[start + text.index(SLOT)]
        return Word(text, tuple(range(first, first + text.count(SLOT))))

    def word(self) -> Word | None:
        start = self.at
        text: list[str] = []
        slots: list[int] = []
        while not self.ends():
            if ordinary := self.take(_ORDINARY):
                text.append(ordinary[0])
            elif self.sees("<(", ">("):
                self.substitution(2, ")")
                text.append(UNKNOWN)
            elif self.sees("(") and self.at > start and self.text[self.at - 1] in "=?*+@!":  # an array, or a pattern
                self.at += 1
                while (items := self.words(lines=True)) or self.sees("|"):
                    self.found.commands.append(Command([Word("for", ()), *items]))
                    self.at += self.sees("|")
                self.close("(", ")")
            elif self.sees("'", "$'"):
                self.quoted("'", "ansi" if self.sees("$") else "single", text, slots)
            elif self.sees('"'):
                self.quoted('"', "double", text, slots)
            elif self.text[self.at] in "\\$`" + SLOT:
                self.piece(text, slots, "bare")
            else:
                break
        return Word("".join(text), tuple(slots)) if self.at > start else None

    def quoted(self, quote: str, quoting: Quoting, text: list[str], slots: list[int]) -> None:
        self.at += 2 if quoting == "ansi" else 1
        while self.at < len(self.text) and not self.sees(quote):
            if run := self.take(_QUOTED):
                text.append(run[0])
            else:
                self.piece(text, slots, quoting)
        if self.at >= len(self.text):
            raise ShellSyntaxError(f"a {quote} quote is never closed")
        self.at += 1

    def piece(self, text: list[str], slots: list[int], quoting: Quoting) -> None:
        """Read one character, escape, placeholder or expansion."""
        start, expands = self.at, quoting not in ("single", "ansi")
        if (expands and self.sees("$" + SLOT)) or (quoting != "single" and self.sees("\\" + SLOT)):
            self.at += 1
            self.piece(text, slots, "expansion")
        elif self.sees(SLOT):
            self.at += 1
            self.found.quoting[self.numbers[start]] = quoting
            slots.append(self.numbers[start])
            text.append(SLOT)
        elif quoting != "single" and self.sees("\\"):
            self.at += 2
            text.append(self.text[start + 1 : self.at].strip("\n"))
        elif expands and self.sees("$(", "`", "$["):
            if self.sees("`"):
                self.substitution(1, "`")
            elif not (self.sees("$((", "$[") and self.arithmetic()):
                self.substitution(2, ")")
            text.append(UNKNOWN)
        elif expands and self.sees("${"):
            self.expansion(quoting)
            text.append(self.text[start : self.at].replace(SLOT, UNKNOWN))
        else:
            self.at += 2 if expands and self.sees("$$") else 1
            text.append(self.text[start : self.at])

    def expansion(self, quoting: Quoting) -> None:
        start = self.at
        self.at += 2
        while self.at < len(self.text) and not self.sees("}"):
            if self.sees('"') or (self.sees("'") and quoting == "bare"):
                self.quoted(self.text[self.at], "double" if self.sees('"') else "single", [], [])
            else:
                self.piece([], [], quoting)
        self.close("${", "}")
        self.mark(start, self.at, "expansion")

    def substitution(self, opener: int, closer: str) -> None:
        self.at += opener
        start, outer = self.at, (self.in_backquotes, self.pending)
        self.in_backquotes, self.pending = self.in_backquotes or closer == "`", []
        self.commands()
        self.found.substitutions.append(Span(start, self.at))
        if closer == "`":  # bash strips a layer of backslashes from what is inside, and ends it at any backquote
            self.mark(start, self.at, "expansion")
        self.close(self.text[start - opener : start], closer)
        self.in_backquotes, self.pending = outer

    def arithmetic(self) -> bool:
        """Read `((...))`, `$((...))` or `$[...]`. Reads nothing if the parentheses prove to open two subshells."""
        opener, closer = "[]" if self.sees("$[") else "()"
        start = self.text.index(opener, self.at) + (2 if opener == "(" else 1)
        end, depth = start, 1
        while end < len(self.text) and depth:
            depth += (self.text[end] == opener) - (self.text[end] == closer)
            end += 1
        if depth or (opener == "(" and not self.text.startswith(")", end)):
            return False
        self.at = start
        while self.at < end - 1:
            self.piece([], [], "arithmetic")
        self.at = end + (opener == "(")
        return True
