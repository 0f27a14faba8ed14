import ligase as lg


@lg.step
def count(reply: lg.Json) -> lg.File:
    return lg.sh("wc -c < {reply} > {out}")


pipe = lg.Pipeline([count(lg.query("http://127.0.0.1:1/genes", {"page": 1}, {"q": "pol"}, secrets={"k": None}))])
