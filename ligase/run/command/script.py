"""The bash script that runs a command, such that any failure fails the step and says which part it was.

`set -euo pipefail` misses a failure in `$(...)` used as an argument, in `<(...)`, in the background and early in an
`&&` list, and cannot say which part of a pipe failed. So each failing shell, however deep, writes a line to a report
file from an `ERR` trap, and the command is rewritten, with its meaning unchanged, so that the trap sees everything:

    a | b      { (a); CUT; } | { b; }   each part fails in a shell of its own
    a && b     a; _ligase_and && b      `a` is no longer a condition
    $(a)       $( (a) )                 an `exit` or a signal is seen by the shell around it
    a &        { a; } &

What the user has made a condition (`if a`, `a || b`, `! a`) or has run under `set +e` or `set +o pipefail` is
still theirs to handle. Only there does a shell live to reach `CUT`, which forgives `a` for being cut off: under
pipefail, `a | grep -q x` would otherwise be false whenever grep found x before `a` had finished.
"""

from __future__ import annotations

import os
import re
import signal

from ligase.run.command.syntax import Command, Span, Syntax

REPORT_VARIABLE = "LIGASE_REPORT"

PRELUDE = r"""set -Eeuo pipefail
shopt -s inherit_errexit 2>/dev/null || true
_ligase_and() { return; }
_ligase_failed() {
  [[ $- == *e* ]] || return $1
  if [[ -n ${LIGASE_REPORT-} ]] && [[ $2 == 1 || ! -s $LIGASE_REPORT ]]; then
    printf '%s %s\0' "$1" "$3" >> "$LIGASE_REPORT"
  fi
  (( BASH_SUBSHELL == 0 )) || kill -s USR1 $$ 2>/dev/null || true
  return $1
}
_ligase_trap='_ligase_failed $? ${#PIPESTATUS[@]} "$BASH_COMMAND" && :'
trap 'exit 1' USR1
trap "$_ligase_trap" ERR
"""

# A command's own ERR trap runs after ours, and not in its place.
_SHARED_TRAP = r"""trap() {
  builtin trap "$@" || return
  [[ ${1-} != -- ]] || shift
  [[ " ${*:2} " != *" ERR "* || $1 == -p ]] || builtin trap "$_ligase_trap; ${1#-}" ERR
}
"""

_PROGRAM = re.compile(r"[\w/.][\w/.+-]*")
_BUILTINS = """
    . alias bg bind break builtin caller cd command compgen complete compopt continue coproc declare dirs disown enable
    eval exec exit export fc fg for getopts hash help history jobs kill let local logout mapfile popd pushd pwd read
    readarray readonly return set shift shopt source suspend test time times trap type typeset ulimit umask unalias
    unset wait
"""
_SHARES_FUNCTIONS = re.compile(r"\b(export|declare|typeset) +-\w*f")
_BROKEN_PIPE = 128 + signal.SIGPIPE
_CUT = f"exit $(( $? == {_BROKEN_PIPE} ? 0 : $? ))"
_LONGEST_PART = 300
_HINTS = {
    126: "It could not be started. If its arguments are too many, pass a list as a file, with `{name.list}`.",
    127: "That is the status of a program that is not on PATH.",
    128 + signal.SIGKILL: "That is how the system ends a program when memory runs out.",
    _BROKEN_PIPE: "What follows it in the pipe stopped reading. In place of `head -n 5`, `sed -n 1,5p` reads it all.",
}
_CONDITIONS = {
    "grep": "grep fails when nothing matches. If that is no fault, write `{{ grep ... || [ $? = 1 ]; }}`.",
    **dict.fromkeys(["[", "[[", "test"], "A false test fails the step, even before `&&`. Write a condition with `if`."),
}


def compose(syntax: Syntax) -> str:
    """The whole script. Its placeholders are the command's, in the same order."""
    text = syntax.text.strip()
    [command, *others] = syntax.commands or [Command()]
    name = command.words[0].text if command.words else ""
    if not others and not syntax.background and _PROGRAM.fullmatch(name) and text.startswith(f"{name} "):
        # One program has no parts to tell apart, and a trap and a fork are a fifth of the time of a small step.
        if name in ("echo", "printf"):
            return f"set -eu\n{text}\n"
        if name not in _BUILTINS.split() and f"BASH_FUNC_{name}%%" not in os.environ:
            return f"set -eu\nexec {text}\n"
    return f"{PRELUDE}{_SHARED_TRAP if 'ERR' in text else ''}{guard(syntax)}\n"


def guard(syntax: Syntax) -> str:
    """The command's text, rewritten as the module's docstring shows. Its placeholders keep their order."""
    text = syntax.text
    lenient = "{ [[ -o pipefail ]] || set +e; " if "pipefail" in text else "{ "
    # The parentheses are for `echo` and its like, whose SIGPIPE kills the shell that they run in.
    wrapped = [(span, f"{lenient}( ", f" ); {_CUT}; }}") for span in syntax.feeders]
    wrapped += [(span, "{ ", "; }") for span in syntax.drains]
    # A command that asks for a job's id means the program's, and gets its status from `wait`.
    jobs = [span for span in syntax.background if "$!" not in text or any(_holds(span, at) for at in syntax.ands)]
    wrapped += [(span, "{ ", "; }") for span in jobs]
    for span in syntax.substitutions:
        if inside := text[span.start : span.end].strip():
            only_reads = inside.startswith("<") and any(not c.words and c.reads for c in syntax.commands)
            wrapped.append((span, " ( cat " if only_reads and " " not in inside[1:].strip() else " ( ", " ) "))

    # At one place, closings go first, inner before outer; then openings, outer before inner.
    edits = [(at, 1, 0, "; _ligase_and ") for at in syntax.ands]
    for order, (span, before, after) in enumerate(wrapped):
        edits += [(span.start, 2, -order, before), (span.end, 0, order, after)]
    # A function that is exported, as for `parallel`, takes its rewritten body into another bash.
    pieces, done = ["export -f _ligase_and\n"] if _SHARES_FUNCTIONS.search(text) else [], 0
    for at, _, _, insertion in sorted(edits):
        pieces += [text[done:at], insertion]
        done = at
    return "".join([*pieces, text[done:]])


def _holds(span: Span, at: int) -> bool:
    return span.start <= at < span.end


def failure(report: str | os.PathLike[str], returncode: int, command: str = "") -> str | None:
    """Say what failed in a script whose processes have all ended, or `None` if nothing did."""
    try:
        with open(report, encoding="utf-8", errors="replace") as file:
            records = [record.partition(" ") for record in file.read().split("\0")[:-1]]
    except FileNotFoundError:
        records = []
    parts: list[tuple[int, str]] = []
    for status, _, text in records:
        part = text[2:-2] if text.startswith("( ") and text.endswith(" )") else text
        # A failure is reported again by each shell around it.
        if not any(earlier in part for _, earlier in parts):
            parts.append((int(status), part))
    if not parts and returncode:
        ended = returncode if returncode > 0 else 128 - returncode
        return _describe(ended, " ".join(command.split())) if command else f"the command {_ending(ended)}"
    if not parts:
        return None
    # When a reader fails, its writer is cut off: that is an effect, not a cause.
    causes = [(status, part) for status, part in parts if status != _BROKEN_PIPE] or parts
    return "\n".join(_describe(status, part) for status, part in causes[:3])


def _describe(status: int, part: str) -> str:
    hint = _CONDITIONS.get(part.partition(" ")[0]) if status == 1 else _HINTS.get(status)
    part = re.sub(r"([$<>])\( \( (.*?) \) ?\)", r"\1(\2)", part)  # as it was before `guard`
    shown = part if len(part) <= _LONGEST_PART else part[:_LONGEST_PART] + " ..."
    return f"`{shown}` {_ending(status)}" + (f". {hint}" if hint else "")


def _ending(status: int) -> str:
    if 0 < status - 128 < 32:
        return f"was killed by {signal.Signals(status - 128).name} (status {status})"
    return f"exited with status {status}"
