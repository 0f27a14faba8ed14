"""The least that hashing could cost: inflating a file, or having htslib decode it, and keeping nothing.

python -m benchmarks.floors inflate|decode THREADS FILE...
"""

import sys


def inflate(threads, *paths):
    from threading import Lock

    from ligase._fast.crew import Crew
    from ligase._fast.pump import PIECE
    from ligase._fast.source import Source

    def work():
        room = memoryview(bytearray(PIECE))
        for source, taking in sorted(sources, key=lambda pair: pair[1].locked()):
            while True:
                with taking:
                    if source.ended:
                        break
                    piece = source.take(room)
                piece()
        return False

    sources = [(Source(open(path, "rb", buffering=0)), Lock()) for path in paths]  # noqa: SIM115
    Crew(int(threads)).run(work)


def decode(threads, path, reference=None):
    """To the form that is hashed, an uncompressed BAM or VCF text, with the htslib that Ligase uses."""
    import pysam.bcftools
    import pysam.samtools

    options = ["--threads", threads, "-o", "/dev/null"]
    if path.endswith(".bcf"):
        pysam.bcftools.view(*options, path, catch_stdout=False)
    else:
        pysam.samtools.view("-u", *options, *(["-T", reference] if reference else []), path, catch_stdout=False)


if __name__ == "__main__":
    {"inflate": inflate, "decode": decode}[sys.argv[1]](*sys.argv[2:])
