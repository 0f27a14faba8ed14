"""Alignments. A SAM or a CRAM is decoded to a BAM, and read here.

The meaning is the dictionary, each read group's `ID` and `SM`, and the records in any order.
"""

from collections.abc import Sequence

from ligase._fast.records import SIZE_LIMIT
from ligase._fast.source import Malformed, Source
from ligase.formats.digest import text
from ligase.formats.facts import Contig, Facts
from ligase.formats.reading import Reading

_SIGNATURES = (b"@PG", b"@CO")
_IN_DICTIONARY_OR_DROPPED = (b"SN:", b"LN:", b"UR:", b"M5:")
_READ_GROUP_MEANING = (b"ID:", b"SM:")


def read(sources: Sequence[Source], reading: Reading) -> Facts:
    (source,) = sources
    lines, dictionary = _read_header(source)
    described: dict[tuple[bytes, int], list[bytes]] = {entry: [] for entry in dictionary}
    groups, unknown, samples, order = [], [], [], None
    for line in lines:
        code, *tags = line.split(b"\t")
        if code == b"@SQ" and described.get(entry := _entry(tags)) == []:
            described[entry] = tags
        elif code == b"@RG":
            groups.append(b"\t".join(sorted(tag for tag in tags if tag.startswith(_READ_GROUP_MEANING))))
            reading.layout.append(("@RG", b"\t".join(sorted(tag for tag in tags if not tag.startswith(b"DT:")))))
            samples += [text(tag[3:]) for tag in tags if tag.startswith(b"SM:")]
        elif code == b"@HD":
            reading.layout.append(("@HD", b"\t".join(sorted(tags))))
            order = text(_value(tags, b"SO:")) or None
        elif line and code not in _SIGNATURES:
            unknown.append(line)

    contigs = []
    for name, length in dictionary:
        tags = described[name, length]
        kept = sorted(tag for tag in tags if not tag.startswith(_IN_DICTIONARY_OR_DROPPED))
        reading.meaning.append(("@SQ", b"\t".join([b"SN:" + name, b"LN:%d" % length, *kept])))
        contigs.append(Contig(text(name), length, text(_value(tags, b"M5:")).lower() or None))
    reading.meaning += [*(("@RG", group) for group in sorted(groups)), *(("header", line) for line in unknown)]
    reading.note_samples(samples)

    names = [contig.name for contig in contigs]
    facts = reading.read_located(source, "bam", unit="record", contigs=names, by_name=order == "queryname")
    return facts._replace(contigs=tuple(contigs), samples=tuple(dict.fromkeys(samples)), declared_order=order)


def _value(tags: list[bytes], prefix: bytes) -> bytes:
    for tag in tags:
        if tag.startswith(prefix):
            return tag[3:]
    return b""


def _entry(tags: list[bytes]) -> tuple[bytes, int]:
    length = _value(tags, b"LN:")
    return _value(tags, b"SN:"), int(length) if length.isdigit() and len(length) < 19 else -1


def _read_header(source: Source) -> tuple[list[bytes], list[tuple[bytes, int]]]:
    """The header's lines, and the binary dictionary after them, which is the one that records refer to."""
    room = SIZE_LIMIT

    def take(size: int) -> bytes:
        nonlocal room
        room -= size
        if room < 0:
            raise Malformed("its header is over the limit of 512 MiB")
        if len(data := source.read(size)) < size:
            raise Malformed("the file ends inside its header")
        return data

    def number() -> int:
        return int.from_bytes(take(4), "little")

    if take(4) != b"BAM\1":
        raise Malformed("it does not start as a BAM does")
    lines = [line.removesuffix(b"\r") for line in take(number()).rstrip(b"\0").split(b"\n")]
    count = number()
    if 9 * count > room:
        raise Malformed("its header is over the limit of 512 MiB")
    dictionary = [(take(number()), number()) for _ in range(count)]
    if not all(name.endswith(b"\0") and b"\t" not in name and b"\n" not in name for name, _ in dictionary):
        raise Malformed("a contig's name in its header is damaged")
    return lines, [(name[:-1], length) for name, length in dictionary]
