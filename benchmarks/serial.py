"""The share of hashing's CPU time that each serial stage takes, which bounds what more cores could give.

`python -m benchmarks.serial [CASE...]`. Each round is a new process, in which the stages are wrapped in thread clocks.
`hash` is what `ligase hash` does. `scan` is a pipeline's pass, which also finds the byte hash, layout and facts.
"""

import json
import os
import sys
import time

CASES = ("bam", "bam-long", "vcf", "bed", "fastq", "fastq-pair")


def files(case):
    from . import inputs

    return {
        "bam": lambda: ["Alignment", inputs.short_bam(8_000_000, "binned")],
        "bam-long": lambda: ["Alignment", inputs.long_bam("binned")],
        "vcf": lambda: ["Variants", inputs.vcf()],
        "bed": lambda: ["Intervals", inputs.bgzipped(inputs.bed().name)],
        "fastq": lambda: ["Reads", inputs.bgzipped(inputs.fastq(1).name)],
        "fastq-pair": lambda: ["Reads", *(inputs.bgzipped(inputs.fastq(mate).name) for mate in (1, 2))],
    }[case]()


def shares_here(how, kind, *paths):
    from ligase._fast import pump
    from ligase._fast.sorter import Sorter
    from ligase._fast.source import Source
    from ligase.formats import fastq, hashing, scan

    spent = {("start-up", 0): [time.process_time()]}

    def timed(stage, function, per_file=False):
        """Each file of a pair has some stages of its own, which the first argument tells apart."""

        def call(*arguments, **options):
            start = time.thread_time()
            try:
                return function(*arguments, **options)
            finally:
                spent.setdefault((stage, per_file and id(arguments[0])), []).append(time.thread_time() - start)

        return call

    drain = Sorter.drain
    Source.take = timed("read", Source.take, per_file=True)
    pump._Run._cut = timed("cut", pump._Run._cut, per_file=True)
    pump._fold = timed("fold", pump._fold, per_file=True)
    fastq._Pairs.add = timed("join", fastq._Pairs.add)
    Sorter.drain = lambda sorter, consume: drain(sorter, timed("sorted fold", consume))
    Sorter.close = timed("free", Sorter.close)
    {"hash": hashing.hash, "scan": scan}[how](paths, kind, jobs=len(os.sched_getaffinity(0)))
    found = {}
    for (stage, _), times in spent.items():
        found[stage] = max(found.get(stage, 0), sum(times) / time.process_time())
    return found


def shares(case, how):
    import statistics
    import subprocess

    command = [sys.executable, "-m", __spec__.name, "--here", how, *files(case)]
    rounds = [json.loads(subprocess.check_output(command)) for _ in range(int(os.environ.get("ROUNDS", 5)))]
    return {stage: statistics.median(each[stage] for each in rounds) for stage in rounds[0]}


class Serial:
    params = (CASES, ("hash", "scan"))
    param_names = ("case", "how")
    timeout = 1800

    def track_the_largest_serial_share(self, case, how):
        return max(shares(case, how).values())

    track_the_largest_serial_share.unit = "share of CPU time"


if __name__ == "__main__" and sys.argv[1:2] == ["--here"]:
    print(json.dumps(shares_here(*sys.argv[2:])))
elif __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        for how in Serial.params[1]:
            print(
                f"{case}, {how}:", ", ".join(f"{s} {share:.1%}" for s, share in shares(case, how).items()), flush=True
            )
