"""The digests of lists and graphs as docs/lists.md defines them, in plain Python, from clean tables."""

import json
import re
from decimal import Decimal

from blake3 import blake3

NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+([eE][-+]?\d{1,4})?|[eE][-+]\d{1,4})?", re.ASCII)
VOLATILE = "requestid traceid correlationid timestamp generatedat servedat retrievedat took elapsed querytime"


def digest(kind, fields):
    parts = [("ligase", b"1"), ("kind", kind.encode()), ("form", b"canonical"), *fields]
    pieces = [piece for label, value in parts for piece in (label.encode(), value)]
    return blake3(b"".join(len(piece).to_bytes(8, "little") + piece for piece in pieces)).hexdigest()


def respelt(cell):
    if not NUMBER.fullmatch(cell):
        return cell
    negative, digits, power = Decimal(cell).as_tuple()
    written = "".join(map(str, digits))
    significant = written.rstrip("0")
    return f"{'-' * negative}{significant}e{power + len(written) - len(significant):+}" if significant else "0"


def of_list(kind, header, rows):
    lines = ["\t".join([first, *map(respelt, rest)]).encode() for first, *rest in rows]
    text = b"".join(line + b"\n" for line in (lines if kind == "RankedList" else sorted(lines)))
    return digest(kind, [("columns", "\t".join(header).encode() * (len(header) > 1)), ("rows", blake3(text).digest())])


def plain(value):
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def written(record):
    sets = {name: sorted(set(record[name])) for name in ("ids", "sources") if record.get(name) is not None}
    return json.dumps(plain(record | sets), sort_keys=True, separators=(",", ":"))


def of_graph(graph):
    dropped = [*VOLATILE.split(), "nodes", "edges"]
    about = {name: value for name, value in graph.items() if re.sub("[-_]", "", name.lower()) not in dropped}
    parts = [(part, "\n".join(sorted(map(written, graph[part]))).encode()) for part in ("nodes", "edges")]
    return digest("KnowledgeGraph", [("about", written(about).encode()), *((p, blake3(t).digest()) for p, t in parts)])
