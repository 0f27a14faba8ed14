"""Print the digest of what each file means: the same for the same records, however they are ordered or encoded.

Usage:
  hash [options] <file>...

Arguments:
  <file>  A BAM, SAM, CRAM, VCF, BCF, FASTQ, FASTA, BED, GFF3 or GTF file; - is standard input.

Options:
  --paired  Take the files two at a time, as the mates of a pair.
"""

import sys
from argparse import Namespace

from ligase.cli.output import print_json
from ligase.cli.reading import byte_progress, end_cleanly_when_told, extend, grouped
from ligase.errors import InputError
from ligase.formats.hashing import hash

__all__ = ["extend", "main"]


def main(args: Namespace) -> int:
    end_cleanly_when_told()
    results, status = [], 0
    for files in grouped(args.file, args.paired):
        try:
            with byte_progress(files) as progress:
                result = hash(
                    files,
                    args.kind,
                    jobs=args.jobs,
                    sort_memory=args.sort_memory,
                    reference=args.reference,
                    progress=progress,
                )
        except InputError as error:
            print(f"error: {error}", file=sys.stderr)
            status = error.status
            continue
        results.append(result)
        if not args.json:
            # As in `sha256sum`, a name that would break the line is escaped, and the line marked with a backslash.
            path = result.path.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
            print(("" if path == result.path else "\\") + f"{result.canonical}  {path}", flush=True)
            for note in result.notes:
                print(f"note: {path}: {note}", file=sys.stderr)
    if args.json:
        print_json(results)
    return status
