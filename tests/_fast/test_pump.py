import io
import threading

import pytest

from ligase._fast import pump
from ligase._fast.crew import Crew
from ligase._fast.records import Batch
from ligase._fast.source import BLOCK, Source


def test_very_short_records_come_in_smaller_pieces():
    counts = []
    source = Source(io.BytesIO(b"chr1\t100\t200\n" * 500_000))
    source.hold(BLOCK)  # as telling its format does
    pump.pump([pump.Feed(source, lambda: Batch("bed"), lambda batch, _: counts.append(batch.places))], 3)
    assert sum(counts) == 500_000
    assert max(counts) < 1.5 * pump.MOST_RECORDS  # the first also has what was read ahead


def test_an_interrupt_waits_once_for_all_the_threads_that_are_blocked(monkeypatch):
    released, started, waits, join = threading.Event(), threading.Barrier(8), [], threading.Thread.join

    caller = threading.current_thread()

    def work():
        started.wait()
        if threading.current_thread() is caller:
            raise KeyboardInterrupt
        return not released.wait()

    monkeypatch.setattr(threading.Thread, "join", lambda thread, wait: (waits.append(wait), join(thread, wait)))
    with pytest.raises(KeyboardInterrupt):
        Crew(8).run(work)
    released.set()
    assert waits[1:] == [0] * 6
