"""Show what files are about: each dimension, and where it came from or why it is unknown.

Usage:
  inspect [options] <file>...

Arguments:
  <file>  A file of any kind that Ligase loads. A table is read as a set.

Options:
  --kind=KIND        Read the files as this kind, such as Intervals.
  --column=NAME      The column that holds a list's identifiers.
  --reference=FASTA  What a CRAM is decoded against.
"""

import sys
from argparse import Namespace

from ligase.check.inspection import inspect
from ligase.cli.output import print_json
from ligase.errors import InputError


def main(args: Namespace) -> int:
    found, status = [], 0
    for path in args.file:
        try:
            found.append(inspect(path, kind=args.kind, reference=args.reference, column=args.column))
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            status = error.status
    if args.json:
        print_json(found)
    elif found:
        print("\n\n".join(map(str, found)))
    return status
