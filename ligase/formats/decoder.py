"""The child of `decoding`: reads a SAM, CRAM or BCF on standard input, and writes a BAM or a VCF to standard output.

decoder.py FORMAT THREADS [REFERENCE]
"""

import os
import signal
import sys


def main(format: str, threads: str, reference: str = "") -> None:
    # Die at once with the parent's pipe, or at its Ctrl-C: Python's handlers would wait for htslib to return.
    for number in (signal.SIGPIPE, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    if refusal := _variants(int(threads)) if format == "bcf" else _alignments(int(threads), reference):
        sys.exit(f"htslib refused: {refusal}")


def _alignments(threads: int, reference: str) -> str | None:
    # The parent's Ligase, however that was found.
    sys.path.insert(0, os.path.normpath(os.path.join(__file__, os.pardir, os.pardir, os.pardir)))
    from ligase._fast.htslib import copy_alignments

    return copy_alignments(threads, os.fsencode(reference))


def _variants(threads: int) -> str | None:
    import pysam.bcftools
    import pysam.utils

    pysam.set_verbosity(3)
    # In stored BGZF blocks: plain text would be written 4 KB at a time.
    options = ["--no-version", "-Oz0", "-o", "-", *(["--threads", str(threads)] if threads > 1 else [])]
    try:
        pysam.bcftools.view(*options, "-", catch_stdout=False)
    except pysam.utils.SamtoolsError as error:
        return str(error.value.rpartition("stderr=")[2].partition("\n")[0]) or "a record cannot be read"
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
