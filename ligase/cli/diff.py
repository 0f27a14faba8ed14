"""Say whether two files mean the same, and if not, how they differ. Exits 1 on a difference in meaning.

Usage:
  diff [options] <file>...

Arguments:
  <file>  The two files, in any of the formats that `ligase hash` reads; - is standard input.

Options:
  --paired  Compare two pairs of mates, given as four files.
"""

from argparse import Namespace

from ligase.cli.output import print_json
from ligase.cli.reading import byte_progress, end_cleanly_when_told, extend, grouped
from ligase.errors import UsageError
from ligase.formats.compare import diff

__all__ = ["extend", "main"]


def main(args: Namespace) -> int:
    end_cleanly_when_told()
    sides = grouped(args.file, args.paired)
    if len(sides) != 2:
        raise UsageError(f"diff compares two files (four with --paired), and {len(args.file)} were given.")
    with byte_progress(args.file) as progress:
        result = diff(
            sides[0],
            sides[1],
            args.kind,
            jobs=args.jobs,
            sort_memory=args.sort_memory,
            reference=args.reference,
            progress=progress,
        )
    if args.json:
        print_json(result)
    else:
        print(result)
    return 0 if result.same else 1
