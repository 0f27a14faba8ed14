"""Alignments. A SAM or a CRAM is decoded to a BAM, and read here.

The meaning is the dictionary, each read group's `ID` and `SM`, and the records in any order.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from struct import Struct
from typing import NamedTuple

from ligase._fast.records import OVER_LIMIT, SIZE_LIMIT
from ligase._fast.source import Malformed, Source
from ligase.formats.digest import Field, text
from ligase.formats.facts import Contig, Facts
from ligase.formats.reading import Reading

_SIGNATURES = (b"@PG", b"@CO")
_IN_DICTIONARY_OR_DROPPED = (b"SN:", b"LN:", b"UR:", b"M5:")
_READ_GROUP_MEANING = (b"ID:", b"SM:")
_number_at = Struct("<I").unpack_from


class Dictionary(NamedTuple):
    contigs: tuple[Contig, ...]
    names: tuple[str, ...]
    meaning: tuple[Field, ...]
    strays: frozenset[int]
    """Which of the `@SQ` lines do not agree with the entry in their place. They are hashed as written."""


def read(sources: Sequence[Source], reading: Reading) -> Facts:
    (source,) = sources
    lines, dictionary = read_dictionary(source)
    groups, unknown, samples, order, sequences = [], [], [], None, 0
    for line in lines:
        if line.startswith(b"@SQ\t"):
            if sequences in dictionary.strays:
                unknown.append(line)
            sequences += 1
            continue
        code, *tags = line.split(b"\t")
        if b"\r" in line:  # perhaps several lines, of which the first would be dropped
            unknown.append(line)
        elif code == b"@RG":
            groups.append(b"\t".join(sorted(tag for tag in tags if tag.startswith(_READ_GROUP_MEANING))))
            reading.layout.append(("@RG", b"\t".join(sorted(tag for tag in tags if not tag.startswith(b"DT:")))))
            samples += [text(tag[3:]) for tag in tags if tag.startswith(b"SM:")]
        elif code == b"@HD":
            reading.layout.append(("@HD", b"\t".join(sorted(tags))))
            order = text(_value(tags, b"SO:")) or None
        elif line and code not in _SIGNATURES:
            unknown.append(line)
    reading.meaning += dictionary.meaning
    reading.meaning += [*(("@RG", group) for group in sorted(groups)), *(("header", line) for line in unknown)]
    reading.note_samples(samples)

    facts = reading.read_located(source, "bam", unit="record", contigs=dictionary.names, by_name=order == "queryname")
    return facts._replace(contigs=dictionary.contigs, samples=tuple(dict.fromkeys(samples)), declared_order=order)


def read_dictionary(source: Source) -> tuple[list[bytes], Dictionary]:
    """Use up the header, for its lines and its contigs."""
    lines, entries = read_header(source)
    return lines, _dictionary(tuple(line for line in lines if line.startswith(b"@SQ\t")), entries)


@lru_cache(maxsize=2)  # a cohort's files share one, and GRCh38's has 3,366 contigs
def _dictionary(lines: tuple[bytes, ...], entries: bytes) -> Dictionary:
    """The binary entries are the ones that records refer to. The `@SQ` lines only add tags to them."""
    contigs: list[Contig] = []
    meaning, strays = [], set()
    for number, (name, length) in enumerate(entries_of(entries)):
        entry, md5 = b"SN:%b\tLN:%d" % (name, length), None
        line = lines[number][4:] if number < len(lines) else b""
        if line != entry and set(entry.split(b"\t")).issubset(tags := line.split(b"\t")):
            entry = b"\t".join([entry, *sorted(tag for tag in tags if not tag.startswith(_IN_DICTIONARY_OR_DROPPED))])
            md5 = text(_value(tags, b"M5:")).lower() or None
        elif line != entry:
            strays.add(number)
        meaning.append(("@SQ", entry))
        contigs.append(Contig(text(name), length, md5))
    strays.update(range(len(contigs), len(lines)))
    return Dictionary(tuple(contigs), tuple(contig.name for contig in contigs), tuple(meaning), frozenset(strays))


def entries_of(entries: bytes) -> Iterator[tuple[bytes, int]]:
    """Each name and length in a binary dictionary."""
    at = 0
    while at < len(entries):
        end = at + 4 + _number_at(entries, at)[0]
        name = entries[at + 4 : end - 1]
        if end == at + 4 or entries[end - 1] or b"\t" in name or b"\n" in name:
            raise Malformed("a contig's name in its header is damaged")
        yield name, _number_at(entries, end)[0]
        at = end + 4


def _value(tags: list[bytes], prefix: bytes) -> bytes:
    for tag in tags:
        if tag.startswith(prefix):
            return tag[3:]
    return b""


def read_header(source: Source) -> tuple[list[bytes], bytes]:
    """The header's lines, and the binary dictionary after them: for each contig, its name's size, name and length."""
    held = source.held

    def need(size: int) -> None:
        if size > SIZE_LIMIT:
            raise Malformed(f"its header {OVER_LIMIT}")
        if not source.hold(size):
            raise Malformed("the file ends inside its header")

    need(8)
    if not held.startswith(b"BAM\1"):
        raise Malformed("it does not start as a BAM does")
    end = start = 12 + _number_at(held, 4)[0]
    need(start)
    (count,) = _number_at(held, start - 4)
    need(start + 9 * count)
    for _ in range(count):
        if end + 4 > len(held):
            need(end + 4)
        end += 8 + _number_at(held, end)[0]
    need(end)
    header = source.read(end)
    return [line.removesuffix(b"\r") for line in header[8 : start - 4].rstrip(b"\0").split(b"\n")], header[start:]
