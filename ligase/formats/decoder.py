"""The child of `decoding`: reads a SAM, CRAM or BCF on standard input, and writes a BAM or a VCF to standard output.

decoder.py FORMAT THREADS [REFERENCE]
"""

import signal
import sys


def main(format: str, threads: str, reference: str | None = None) -> None:
    # Die at once with the parent's pipe, or at its Ctrl-C: Python's handlers would wait for htslib to return.
    for number in (signal.SIGPIPE, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    import pysam.bcftools
    import pysam.samtools
    import pysam.utils

    pysam.set_verbosity(3)
    output = ["-o", "-", *(["--threads", threads] if int(threads) > 1 else [])]
    try:
        if format == "bcf":  # stored in BGZF blocks, as a BAM is: plain text would be written 4 KB at a time
            pysam.bcftools.view("--no-version", "-Oz0", *output, "-", catch_stdout=False)
        else:
            options = ["--no-PG", "-u", *output, *(["-T", reference] if reference else [])]
            pysam.samtools.view(*options, "-", catch_stdout=False)
    except pysam.utils.SamtoolsError as error:
        sys.exit("htslib refused: " + error.value.rpartition("stderr=")[2].partition("\n")[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
