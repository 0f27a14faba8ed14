@lg.step
def count(reply: lg.Json) -> lg.File:
    return lg.sh("wc -c < {reply} > {out}")
