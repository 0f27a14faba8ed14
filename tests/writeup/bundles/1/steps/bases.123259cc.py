@lg.step
def bases(reads: lg.Reads, ref: lg.Reference, mark: str = "=1+1\tx") -> lg.File:
    return lg.sh("(sed -n 2p {reads}; sed -n 2p {ref}; echo {mark}) > {out}")
