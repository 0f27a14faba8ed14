@lg.step
def gather(parts: list[lg.File]) -> lg.File:
    return lg.sh("cat {parts} > {out}")
