"""What a command or a script mentions: the words that may prove to be files, programs, variables or packages.

Nothing here looks at the disk. A part of a path that is known only at run time becomes `*`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Literal

from ligase.run.command.syntax import SLOT, UNKNOWN, Command, Syntax, Word
from ligase.tools import PROBES

Role = Literal["program", "argument", "subcommand", "module", "written"]

_BASICS_TEXT = """
    [ [[ alias awk basename bash bc break bunzip2 bzcat bzip2 cat cd chmod cksum cmp column comm command continue cp
    csplit cut date dd declare df diff dir dirname du echo egrep env eval exec exit expand export expr false fgrep
    file find fmt fold for getopts grep groups gunzip gzip head hostname id install join kill let link ln local ls
    md5sum mkdir mkfifo mktemp more mv nice nl nohup nproc od paste pr printenv printf ps pwd read readlink realpath
    return rev rm rmdir sed seq set sh sha1sum sha256sum shift sleep sort source split stat stdbuf sum sync tac tail
    tar tee test time timeout touch tr trap true truncate type ulimit umask uname unexpand uniq unlink unset wait wc
    which xargs yes zcat zgrep
"""
BASICS = frozenset(_BASICS_TEXT.split())
"""Programs whose behaviour a standard or long habit fixes. They are keyed only when a step declares them."""

_ENGLISH_TEXT = """
    animate as at batch chat clear compare composite compose convert display done edit free from host identify import
    info last less locate logger look mail make man open print prove reset script see select size stream strings strip
    top tree users view w wall watch whatis who write
"""
ENGLISH = frozenset(_ENGLISH_TEXT.split())
"""Words that are programs on many machines. In a script's strings they are far more often a part of a message."""

UNKEYED_VARIABLES = {"PWD": "."} | dict.fromkeys(["TMPDIR", "LC_ALL", "OLDPWD", "SHLVL", "_", "RANDOM", "PATH"], "*")
"""With what each is in a path. The engine or bash sets all but PATH, which counts by the programs found on it."""

_LAUNCHERS = BASICS | {"parallel", "mpirun", "mpiexec", "srun", "taskset", "numactl", "xvfb-run"}
_STARTERS = _LAUNCHERS | {"do", "elif", "else", "if", "run", "sudo", "then", "until", "while"}
_ONLY_WRITE = frozenset(["touch", "tee", "rm", "rmdir", "mkdir", "mkfifo", "mktemp", "truncate", "flock"])
_WRITE_LAST = frozenset(["cp", "mv", "ln", "rsync"])
_O_IS_NO_OUTPUT = frozenset(["grep", "egrep", "zgrep", "unzip", "tar", "[", "test", "od", "rg"])
_CONTAINERS = frozenset(["singularity", "apptainer", "docker", "podman"])  # a folder that they mount is only a way in
_NAMES_OUTPUT = re.compile(r"-o|--?(out(put)?|log)([-_]?(file|dir|prefix))?|\S*(tmp|temp|scratch)[-_]?(dir)?", re.I)
_NAMES_SCRATCH = re.compile(r"(?:^|_)(TMP|TEMP|SCRATCH|WORK|OUT|OUTPUT|LOG|CACHE)(_?(DIR|FILE))?$")
_SEARCH_PATH = re.compile(r"\w*PATH|PERL5LIB|R_LIBS\w*")
_SETS_OUTPUT = re.compile(r"(?i)\W*\w*(out(put)?|log|te?mp|scratch|cache)[-_]?(file|dir|path)?\W*[:=]")
_LONGEST_WORD = 4096
_EXPANSION = re.compile(r"\$\{(\w+)(?::?[-=]([^}]*)|[^}]*)\}|\$(\w+)")
TOKEN = re.compile(r"""[^\s"'`=,;:@|&<>(){}]+""")
_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\\n])*)\1""")
_VARIABLE = re.compile(
    r"""(?:(?:ENVIRON|\$?ENV|environ|environ\.get|getenv)\s*[\[({]\s*\\?["']?|\$\{?[#!]?|\bprintenv\s+|\benv\.)(\w+)"""
)
_PERL_MODULE = re.compile(r"\b(?:use|require)\s+([A-Za-z][\w:]*)")
_PERL_OWN_FOLDER = re.compile(r"\A\$\{?(?:FindBin::)?(?:Real)?Bin\b\}?")
_R_PACKAGE = re.compile(r"""\b(?:library|require|requireNamespace)\(\s*["']?([\w.]+)|\b([A-Za-z][\w.]*):::?\w""")


@dataclass
class Mentions:
    paths: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    """Paths that are written to, which are therefore no inputs."""
    programs: set[str] = field(default_factory=set)
    interpreters: frozenset[str] = frozenset()
    """Programs that are keyed already, any of which may be what runs a script that is mentioned here."""
    variables: set[str] = field(default_factory=set)
    """A name that ends in `*` stands for all that begin so."""
    modules: set[str] = field(default_factory=set)
    """What Python code imports."""
    r_packages: set[str] = field(default_factory=set)
    python: list[str] = field(default_factory=list)
    """Python code that is written out in a command."""

    def word(self, text: str, role: Role, variables: Mapping[str, str]) -> None:
        text = expanded(text, variables).replace(UNKNOWN, "*").replace(SLOT, "*")
        if role == "written":
            self.written.add(text)
            return
        self.paths.add(text)
        if role == "module":
            self.modules.update([text, f"{text}.__main__"])
        elif role != "subcommand":
            self.text(text)

    def text(self, text: str, *, maybe_prose: bool = False) -> None:
        """Note the parts of a word that may be an option with its value, or a whole command in quotes."""
        previous, end = "", 0
        for match in TOKEN.finditer(text):
            token = match[0]
            is_written = text[max(0, match.start() - 2) : match.start()].rstrip().endswith(">")
            (self.written if is_written or _NAMES_OUTPUT.fullmatch(previous) else self.paths).add(token)
            in_sentence = maybe_prose and token in ENGLISH and _goes_on(previous, text[end : match.start()])
            if token not in BASICS and (previous not in PROBES or token in PROBES) and not in_sentence:
                self.programs.add(token)
            previous, end = token, match.end()

    def code(self, text: str) -> None:
        """Note what any language's code says of variables and R packages."""
        self.variables.update(_VARIABLE.findall(text))
        self.r_packages.update(first or second for first, second in _R_PACKAGE.findall(text))

    def script(self, text: str) -> None:
        """Note what a script in a language that is not parsed here has in its strings."""
        self.code(text)
        starts_programs = re.search(r"\b(system2?|exec|run|pipe|qx)\b|`", text)
        self.paths.update(f"{module.replace('::', '/')}.pm" for module in _PERL_MODULE.findall(text))
        for _, string in _STRING.findall(text):
            self.paths.add(_PERL_OWN_FOLDER.sub("*", string))
            if starts_programs:
                self.text(string, maybe_prose=True)

    def settings(self, text: str) -> None:
        """Note the paths in a file of settings, or in a list of files."""
        for line in text.splitlines():
            if not _SETS_OUTPUT.match(line):
                self.paths.update(token for token in re.findall(r"[\w./~+-]+", line) if "/" in token)

    def shell(self, syntax: Syntax, variables: Mapping[str, str]) -> list[tuple[Word, Role]]:
        """Note a command's fixed words, and return those that hold placeholders."""
        self.code(syntax.text)
        open_words = []
        assigned: dict[str, Word] = {}
        for command in syntax.commands:
            self._python_in(command)
            for written, role in _roles(command):
                word = _substituted(written, assigned)
                name, equals, value = word.text.partition("=")
                if equals and name.isidentifier() and (written in command.assignments or _declares(command)):
                    assigned[name] = Word(value, word.slots)
                    if _SEARCH_PATH.fullmatch(name):
                        self.paths.update(f"{folder}/" for folder in value.split(":") if folder.isidentifier())
                if word.slots:
                    open_words.append((word, role))
                else:
                    self.word(word.text, role, variables)
        return open_words

    def _python_in(self, command: Command) -> None:
        texts = [word.text for word in command.words]
        for at, text in enumerate(texts):
            if "py" in text and is_python(text):
                self.python += [value for option, value in pairwise(texts[at + 1 :]) if option == "-c"]
                self.python += [document.text for document in command.documents]


def _goes_on(previous: str, between: str) -> bool:
    """Whether the next word continues a sentence, and cannot start a command."""
    return previous.isalpha() and previous not in _STARTERS and not between.strip(" ,:")


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """The text with each variable's value in its place, as far as that is known."""

    def value(match: re.Match[str]) -> str:
        name = match[1] or match[3]
        if match.end() == len(text) and _NAMES_SCRATCH.search(name):
            return "*"
        return UNKEYED_VARIABLES.get(name) or variables.get(name) or match[2] or "*"

    return _EXPANSION.sub(value, text) if "$" in text else text


def _substituted(word: Word, assigned: Mapping[str, Word]) -> Word:
    """A word, with what the command itself has last assigned to its variables."""
    if "$" not in word.text or not assigned:
        return word
    text, slots, done = "", [], 0
    own = iter(word.slots)
    for match in _EXPANSION.finditer(word.text):
        value = assigned.get(match[1] or match[3])
        if value and len(text) + len(value.text) < _LONGEST_WORD:
            before = word.text[done : match.start()]
            slots += [*islice(own, before.count(SLOT)), *value.slots]
            for _ in range(match[0].count(SLOT)):
                next(own)
            text, done = text + before + value.text, match.end()
    return Word(text + word.text[done:], (*slots, *own))


def _declares(command: Command) -> bool:
    return bool(command.words) and command.words[0].text in ("export", "local", "declare", "readonly", "env")


def is_python(program: str) -> bool:
    return re.fullmatch(r"(python|pypy)[\d.]*", program.rpartition("/")[2]) is not None


def _ends_in_destination(command: Command) -> bool:
    texts = [word.text for word in command.words[1:]]
    return "-t" not in texts and sum(not text.startswith("-") for text in texts) > 1


def _roles(command: Command) -> Iterator[tuple[Word, Role]]:
    yield from ((word, "written") for word in command.writes)
    yield from ((word, "argument") for word in (*command.assignments, *command.reads, *command.documents))
    if not command.words:
        return
    program = command.words[0].text
    yield command.words[0], "program"
    for at, word in enumerate(command.words[1:], 1):
        previous = command.words[at - 1].text
        if (
            program in _ONLY_WRITE
            or (program in _WRITE_LAST and word is command.words[-1] and _ends_in_destination(command))
            or (previous.startswith("-") and _NAMES_OUTPUT.fullmatch(previous) and program not in _O_IS_NO_OUTPUT)
            or (program in _CONTAINERS and previous in ("-B", "--bind", "-v", "--volume", "--mount", "-w"))
            or (previous == "-T" and "sort" in (program, command.words[1].text))
        ):
            yield word, "written"
        elif previous == "-m" and any(is_python(earlier.text) for earlier in command.words[:at]):
            yield word, "module"
        elif word.text not in PROBES and (previous in PROBES or (at == 1 and program not in _LAUNCHERS)):
            yield word, "subcommand" if word.text.replace("-", "").isalnum() else "argument"
        else:
            yield word, "argument"
