"""One pass over one dataset: what a format's module reads with, and where it puts what it finds."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from blake3 import blake3

from ligase._fast.pump import Feed, pump
from ligase._fast.records import BARE_CR, OVER_LIMIT, SIZE_LIMIT, Batch, Survey
from ligase._fast.sorter import DEFAULT_MEMORY, DIGEST, Sorter
from ligase._fast.source import BLOCK, Malformed, Source
from ligase.formats.digest import Field, text
from ligase.formats.encoding import BOM
from ligase.formats.facts import Contig, Extent, Facts
from ligase.notes import Note, about_sample

_SAMPLE_AT_MOST = 4 << 20


class Listener:
    """Sees a pass's records, for `diff`. This one ignores them."""

    def in_file_order(self, digests: bytes | memoryview) -> None: ...
    def in_sorted_order(self, digests: memoryview) -> None: ...
    def batch(self, mate: int, batch: Batch) -> None: ...
    def start_again(self) -> None: ...

    def takes(self, sequence: Contig) -> bool:
        """Whether it has kept one of a FASTA's sequences, which the facts then need not hold."""
        return False


class Options(NamedTuple):
    jobs: int = 1
    surveying: bool = True
    """Whether to find the layout, the facts and the byte hash, as well as the canonical digest."""
    sampling: bool = False
    """Whether to stop after the header and the first records."""
    format: str | None = None
    reference: str | os.PathLike[str] | None = None
    sort_memory: int = DEFAULT_MEMORY
    spill: os.PathLike[str] | None = None
    watch: Callable[[int], object] = bool
    """Told how many more bytes have been read, often. It may raise, to stop the pass."""
    listener: Listener = Listener()


class Undecoded(NamedTuple):
    """The records of a SAM or a BCF, and the batches that decode them."""

    source: Source
    new_batch: Callable[[], Batch]


class Reading:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._start()

    def _start(self) -> None:
        self.undecoded: Undecoded | None = None
        """If set, the records are these, and the source that a format's module is given serves only for the header."""
        self.meaning: list[Field] = []
        self.layout: list[Field] = []
        self.notes: list[Note] = []
        self.records = 0
        self.complete = True
        self.aside = blake3()
        self._order = blake3()
        self._sorter = Sorter(self.options.sort_memory, self.options.jobs, self.options.spill)

    def start_again(self) -> None:
        self.close()
        self.options.listener.start_again()
        self._start()

    def close(self) -> None:
        self._sorter.close()

    def note_samples(self, samples: Sequence[str]) -> None:
        self.notes += filter(None, map(about_sample, samples))

    def note_line_ends(self, source: Source) -> None:
        """Keep CRLF in the layout."""
        refuse_foreign_text(source)
        newline = source.held.find(b"\n")
        if source.held[max(newline - 1, 0) : newline + 1] == b"\r\n":
            self.layout.append(("line ends", b"CRLF"))

    def add_records(self, digests: bytes | memoryview) -> None:
        self.records += len(digests) // DIGEST
        if self.options.sampling:
            return
        self.options.listener.in_file_order(digests)
        self._sorter.add(digests)
        if self.options.surveying:
            self._order.update(digests)

    def pump(self, *feeds: Feed) -> None:
        if self.options.sampling:
            for feed in feeds:
                self._keep_sample(feed)
        pump(feeds, self.options.jobs, self._sorter.make_room)

    def read_located(
        self,
        source: Source,
        kernel: str,
        *,
        before: int = 0,
        unit: str = "line",
        contigs: Sequence[str] = (),
        by_name: bool = False,
        also: Callable[[Batch, int], None] | None = None,
    ) -> Facts:
        """Read records that lie on contigs. A BAM's give a number, which `contigs` names."""
        new_survey = partial(Survey, kernel == "bam", by_name)
        survey, numbers, unprinted = new_survey(), blake3(), False

        def fold(batch: Batch, before: int) -> None:
            nonlocal unprinted
            self.options.listener.batch(0, batch)
            self.add_records(batch.digests)
            if self.options.surveying:
                self.aside.update(batch.aside)
                survey.add(batch, before)
                if self.undecoded:
                    numbers.update(batch.remarks)
                    unprinted |= batch.unprinted
            if also:
                also(batch, before)

        source, new_batch = self.undecoded or (source, partial(Batch, kernel, self.options.surveying, len(contigs)))

        def new_surveyed_batch() -> Batch:
            batch = new_batch()
            batch.survey = new_survey()
            return batch

        self.pump(Feed(source, new_surveyed_batch, fold, unit, before))
        self.fold_records()
        if unprinted:  # filters and indexes go by the numbers that a BCF holds, and not by its text
            self.layout.append(("numbers", numbers.digest()))
        reaches = survey.reaches()
        if kernel == "bam":
            ids = ((int.from_bytes(name, "little", signed=True), end, place) for name, end, place in reaches)
            extents = tuple(Extent(contigs[id], end, place) for id, end, place in ids if id >= 0)
        else:
            extents = tuple(Extent(text(name), end, place) for name, end, place in reaches)
        return Facts(
            complete=self.complete,
            extents=extents,
            coordinate_break=survey.coordinate_break,
            name_break=survey.name_break,
            paired=survey.paired if kernel == "bam" and self.records else None,
        )

    def fold_records(self) -> None:
        """Close the digests over the records: sorted for the meaning, and as they came for the layout."""
        if self.options.sampling:
            return
        fold = blake3()

        def consume(digests: memoryview) -> None:
            self.options.watch(0)
            self.options.listener.in_sorted_order(digests)
            fold.update(digests)

        self._sorter.drain(consume)
        self.meaning.append(("records", fold.digest()))
        self.layout += [("order", self._order.digest()), ("aside", self.aside.digest())]

    def _keep_sample(self, feed: Feed) -> None:
        if feed.source.ended:
            return
        source, batch, size = feed.source, feed.new_batch(), BLOCK
        while source.hold(size) and size < _SAMPLE_AT_MOST and not batch.cut(source.held):
            size *= 2
        if not source.ended:
            del source.held[batch.cut(source.held) :]
            source.ended, self.complete = True, False


def header_size(source: Source, end: re.Pattern[bytes]) -> int:
    """Hold a text header, which stops where a pattern does that spans at most a line and the LF before it."""
    searched = 0
    while not (found := end.search(source.held, searched)) and not source.ended:
        searched = max(source.held.rfind(b"\n"), 0)
        if len(source.held) > SIZE_LIMIT:
            raise Malformed(f"its header {OVER_LIMIT}")
        source.hold(min(2 * len(source.held), SIZE_LIMIT) + 1)
    return found.end() if found else len(source.held)


def refuse_foreign_text(source: Source) -> None:
    """Name the two ways of saving text that would otherwise show up as some stranger fault, or as none."""
    if source.held.startswith(BOM):
        raise Malformed("line 1: it starts with a byte-order mark, which tools misread; save it as plain UTF-8")
    if b"\n" not in source.held and b"\r" in source.held[:-1]:
        raise Malformed(f"line 1: {BARE_CR}")
