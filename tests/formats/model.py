"""A slow, obvious model of `docs/digests.md`. It shares no code with Ligase, and the kernels must agree with it.

Each function takes a sound file's inflated bytes, and returns its canonical digest and its layout.
"""

import re
import struct
from decimal import ROUND_FLOOR, Context, Decimal

from blake3 import blake3


def H(data):
    return blake3(data).digest()


def digest(kind, form, fields):
    stream = b""
    for label, value in [("ligase", b"1"), ("kind", kind.encode()), ("form", form.encode()), *fields]:
        for part in (label.encode(), value):
            stream += struct.pack("<Q", len(part)) + part
    return H(stream).hex()


def both(kind, meaning, layout):
    return digest(kind, "canonical", meaning), digest(kind, "layout", layout)


def as_bytes(kind, *files):
    return digest(kind, "bytes", [("bytes", H(data)) for data in files])


def records(digests):
    return [("records", H(b"".join(sorted(digests))))]


def order(digests, aside):
    return [("order", H(b"".join(digests))), ("aside", H(aside))]


def lines(data):
    """Each line, and its ending."""
    return [found for found in re.findall(rb"(?s)([^\n]*?)(\r\n|\n|\Z)", data) if found != (b"", b"")]


def line_ends(data):
    return [("line ends", b"CRLF")] if data and lines(data)[0][1] == b"\r\n" else []


def bam(data):
    (size,) = struct.unpack_from("<I", data, 4)
    header = [line.removesuffix(b"\r").split(b"\t") for line in data[8 : 8 + size].rstrip(b"\0").split(b"\n")]
    (count,) = struct.unpack_from("<I", data, 8 + size)
    at, meaning, layout, groups = 12 + size, [], [], []
    described = [line for line in header if line[0] == b"@SQ"]
    for _ in range(count):
        (size,) = struct.unpack_from("<I", data, at)
        entry = [b"SN:" + data[at + 4 : at + 3 + size], b"LN:%d" % struct.unpack_from("<I", data, at + 4 + size)]
        at += 8 + size
        line = described.pop(0) if described else []
        if set(entry) <= set(line):
            header = [other for other in header if other is not line]
            entry += sorted(tag for tag in line[1:] if tag[:3] not in (b"SN:", b"LN:", b"UR:", b"M5:"))
        meaning.append(("@SQ", b"\t".join(entry)))
    for code, *tags in header:
        if code == b"@RG":
            groups.append(b"\t".join(sorted(tag for tag in tags if tag[:3] in (b"ID:", b"SM:"))))
            layout.append(("@RG", b"\t".join(sorted(tag for tag in tags if tag[:3] != b"DT:"))))
        elif code == b"@HD":
            layout.append(("@HD", b"\t".join(sorted(tags))))
    meaning += [("@RG", group) for group in sorted(groups)]
    known = (b"@HD", b"@RG", b"@PG", b"@CO")
    meaning += [("header", b"\t".join(line)) for line in header if line != [b""] and line[0] not in known]
    digests = []
    while at < len(data):
        (size,) = struct.unpack_from("<I", data, at)
        digests.append(H(bam_message(data[at + 4 : at + 4 + size])))
        at += 4 + size
    return both("Alignment", meaning + records(digests), layout + order(digests, b""))


WIDTHS = {"A": 1, "c": 1, "C": 1, "s": 2, "S": 2, "i": 4, "I": 4, "f": 4, "d": 8}


def bam_message(record):
    operations, _, length = struct.unpack_from("<HHI", record, 12)
    qualities = 32 + record[8] + 4 * operations + (length + 1) // 2
    body, rest, tags = bytearray(record[: qualities + length]), record[qualities + length :], []
    body[10:12] = b"\0\0"
    if length % 2:
        body[qualities - 1] &= 0xF0
    while rest:
        type = chr(rest[2])
        if type in "ZH":
            size = rest.index(0, 3) + 1
        elif type == "B":
            size = 8 + WIDTHS[chr(rest[3])] * struct.unpack_from("<I", rest, 4)[0]
        else:
            size = 3 + WIDTHS[type]
        tag, rest = rest[:size], rest[size:]
        if type in "cCsSiI":
            value = int.from_bytes(tag[3:], "little", signed=type.islower())
            if value < 0:
                type = next(t for t in "csi" if value >= -(256 ** WIDTHS[t]) // 2)
            else:
                type = next(t for t in "CSI" if value < 256 ** WIDTHS[t])
            tag = tag[:2] + type.encode() + value.to_bytes(WIDTHS[type], "little", signed=value < 0)
        tags.append(tag)
    return bytes(body) + b"".join(sorted(tags, key=lambda tag: tag[:2]))


def quality(text):
    """QUAL's bucket, and the digits that it drops."""
    if len(text) > 40 or not re.fullmatch(rb"(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?", text):
        return b"'" + text, b""
    value = Decimal(text.decode())
    if value >= 10**15:
        return b"'" + text, b""
    bucket = value.quantize(Decimal("0.1"), ROUND_FLOOR, Context(prec=60))
    dropped = f"{value:f}".partition(".")[2][1:].rstrip("0")
    return (">" if dropped else "=").encode() + f"{bucket:f}".encode(), dropped.encode()


def vcf(data):
    all_lines = lines(data)
    at = next(i for i, (line, _) in enumerate(all_lines) if line.startswith(b"#CHROM"))
    contigs, others, layout, digests, aside = [], [], line_ends(data), [], b""
    signature = rb"##(fileDate|filedate|fileDay|source|reference|commandline|cmdline|GATKCommandLine\.[^=]*"
    signature += rb"|[^=]*(Command|CommandLine|Version|Date))(=|$)"
    pair = rb'([^=,]+)=("(?:[^"\\]|\\.)*"|[^,"]*)'
    for line, _ in all_lines[:at]:
        if not line or re.match(signature, line) or line == b'##FILTER=<ID=PASS,Description="All filters passed">':
            continue
        layout.append(("header", line))
        defined = re.fullmatch(rb"##(INFO|FORMAT|FILTER|ALT)=<((?:%b(?:,|(?=>$)))+)>" % pair, line)
        if line.partition(b"=")[0] == b"##contig":
            contigs.append(("contig", line))
        elif defined:
            pairs = [(key.strip(), value) for key, value in re.findall(pair, defined[2])]
            kept = sorted(key + b"=" + value for key, value in pairs if key != b"Description")
            others.append(b"##" + defined[1] + b"=<" + b",".join(kept) + b">")
        else:
            others.append(line)
    for line, ending in all_lines[at + 1 :]:
        if not line:
            aside += b"#" + ending
            continue
        columns = line.split(b"\t")
        columns[5], dropped = quality(columns[5])
        for i in (6, 7):
            columns[i] = b";".join(sorted(columns[i].split(b";"), key=lambda entry: entry.partition(b"=")[0]))
        digests.append(H(b"\t".join(columns)))
        aside += dropped + ending
    meaning = [*contigs, *(("header", line) for line in sorted(others)), ("columns", all_lines[at][0])]
    return both("Variants", meaning + records(digests), layout + order(digests, aside))


def reads_of(data):
    rest, digests, aside = lines(data)[::-1], [], b""
    while rest:
        title, ending = rest.pop()
        if not title:
            aside += b"#\n"
            continue
        name = re.match(rb"[^ \t]*", title[1:])[0]
        bases = b""
        while not rest[-1][0].startswith(b"+"):
            bases += rest.pop()[0]
        plus, qualities = rest.pop()[0], rest.pop()[0] if rest else b""
        while len(qualities) < len(bases):
            qualities += rest.pop()[0]
        digests.append(H(name + b"\n" + bases + b"\n" + qualities))
        aside += title[1 + len(name) :] + ending + plus[1:] + b"\n"
    return digests, H(aside)


def fastq(*files):
    mates, asides = zip(*map(reads_of, files), strict=True)
    digests = mates[0]
    if len(mates) == 2:
        padded = [mate + [bytes(32)] * (max(map(len, mates)) - len(mate)) for mate in mates]
        digests = [H(first + second) for first, second in zip(*padded, strict=True)]
    layout = [field for data in files for field in line_ends(data)] + order(digests, b"".join(asides))
    return both("Reads", [("files", b"%d" % len(files)), *records(digests)], layout)


def fasta(data):
    sequences, deflines = [], b""
    for line, ending in lines(data):
        if line.startswith(b">"):
            sequences.append([(line[1:].split() or [b""])[0], []])
            deflines += line[1:] + (ending or b"\n")
        elif line.strip():
            sequences[-1][1].append(re.sub(rb"[ \t\r]", b"", line))
    names = b"".join(b"%b\t%d\n" % (name, sum(map(len, parts))) for name, parts in sequences)
    bases = b"".join(part for _, parts in sequences for part in parts)
    layout = [*line_ends(data), ("deflines", H(deflines)), ("masking", H(bases))]
    return both("Reference", [("names", H(names)), ("bases", H(bases.upper()))], layout)


def is_comment(line):
    record = re.match(rb"\S+[ \t]+\d+[ \t]+\d+([ \t]|$)|([^\t]*\t){3}\d+\t\d+(\t[^\t]*){3}", line)
    return re.match(rb"[ \t]*$|#", line) or (re.match(rb"(track|browser)([\0- ]|$)", line) and not record)


def bed(data):
    rest, meaning, digests, aside = lines(data), [("format", b"bed")], [], b""
    if rest and re.match(rb"(?i)(?!#|track\s|browser\s)\s*\S+\s+[^\s=]*start[^\s=]*\s+\S*(end|stop)", rest[0][0]):
        meaning.append(("columns", rest.pop(0)[0]))
    for line, ending in rest:
        if is_comment(line):
            aside += b"#" + line
        else:
            digests.append(H(line))
        aside += ending
    return both("Intervals", meaning + records(digests), line_ends(data) + order(digests, aside))


def gff(data):
    digests, aside, directives = [], b"", b""
    for line, ending in lines(data):
        if is_comment(line):
            aside += b"#" + line + ending
            if re.match(rb"(?!###|(##date|##source-version|#!processor)(\s|$))(##|#!)", line):
                directives += b"\n" + line + b"\n"
        elif line.startswith(b">"):
            directives += b"\n" + line + b"\n"
        elif b"\t" not in line:
            directives += line
        else:
            digests.append(H(line))
            aside += ending
    meaning = [("format", b"gff"), *records(digests), ("directives", H(directives))]
    return both("Intervals", meaning, line_ends(data) + order(digests, aside))


def resistance_report(data):
    header, *rows = [line for line, _ in lines(data)]
    return both(
        "ResistanceReport", [("columns", header), *(("row", row) for row in sorted(rows))], [("aside", H(data))]
    )


def table(data):
    text = b"".join(line + b"\n" for line, _ in lines(data))
    return both("Table", [("lines", H(text))], [("aside", H(data))])
