import os
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ligase._fast import digests
from ligase._fast.sorter import DEFAULT_MEMORY, LEAST_MEMORY, Sorter
from ligase.errors import LigaseError


def split(data):
    return [data[at : at + 32] for at in range(0, len(data), 32)]


def uniform(count):
    return split(random.Random(count).randbytes(32 * count))


def shuffled(items):
    return random.Random(0).sample(items, len(items))


CASES = {
    "none": list,
    "few": lambda: uniform(1000),
    "uniform": lambda: uniform(300_000),
    "one repeated": lambda: uniform(1) * 300_000,
    "one repeated among others": lambda: shuffled(uniform(1) * 200_000 + uniform(100_000)),
    "two repeated that differ in their last byte": lambda: [bytes(32), bytes(31) + b"\1"] * 20_000,
    "one bucket": lambda: [b"\7" + digest[1:] for digest in uniform(200_000)],
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("memory", "jobs"), [(LEAST_MEMORY, 1), (LEAST_MEMORY, 3), (DEFAULT_MEMORY, 2)])
def test_digests_come_out_sorted_whatever_the_memory(tmp_path, case, memory, jobs):
    given, parts = CASES[case](), []
    sorter, data = Sorter(memory, jobs, tmp_path), b"".join(given)
    for at in range(0, len(data), 96_000):
        sorter.add(data[at : at + 96_000])
    assert not os.listdir(tmp_path), "a spill file with a name would outlive a kill"
    sorter.drain(lambda part: parts.append(bytes(part)))
    sorter.close()
    assert b"".join(parts) == b"".join(sorted(given))
    assert max(map(len, parts)) <= memory


@pytest.mark.parametrize(("memory", "jobs"), [(1 << 17, 1), (1 << 19, 16), (1 << 21, 16)])
def test_buckets_that_are_all_too_large_are_dealt_again(tmp_path, monkeypatch, memory, jobs):
    """As those of a few hundred million records are, in the default memory. Here, the next byte has few values."""
    monkeypatch.setattr("ligase._fast.sorter._FEW", 1 << 13)
    given, parts = [each[:1] + b"%c" % (each[1] & 0xC1) + each[2:] for each in uniform(100_000)], []
    given += given[:1] * 5000
    sorter = Sorter(memory, jobs, tmp_path)
    sorter.add(b"".join(given))
    sorter.drain(lambda part: parts.append(bytes(part)))
    sorter.close()
    assert b"".join(parts) == b"".join(sorted(given))


def test_threads_may_spill_while_another_adds(tmp_path):
    given, parts = uniform(400_000), []
    sorter, data, added = Sorter(LEAST_MEMORY, 2, tmp_path), b"".join(given), Event()

    def make_room():
        while not added.wait(0.0001):
            sorter.make_room()

    with ThreadPoolExecutor(3) as pool:
        helping = [pool.submit(make_room) for _ in range(3)]
        for at in range(0, len(data), 3200):
            sorter.add(data[at : at + 3200])
            sorter.make_room()
        added.set()
    assert not any(each.exception() for each in helping)
    sorter.drain(lambda part: parts.append(bytes(part)))
    sorter.close()
    assert b"".join(parts) == b"".join(sorted(given))


def test_a_bucket_that_one_thread_fails_to_spill_is_not_lost(tmp_path):
    given, parts = [], []
    sorter = Sorter(LEAST_MEMORY, 1, tmp_path / "late")
    with suppress(LigaseError):
        for digest in uniform(100_000):
            sorter.add(digest)
            given.append(digest)
            sorter.make_room()
    assert len(given) < 100_000
    (tmp_path / "late").mkdir()
    sorter.drain(lambda part: parts.append(bytes(part)))
    sorter.close()
    assert b"".join(parts) == b"".join(sorted(given))


def test_a_spill_that_cannot_be_written_names_the_folder(tmp_path):
    with pytest.raises(LigaseError, match=r"cannot write a temporary file to .*gone: No such file"):
        Sorter(LEAST_MEMORY, 1, tmp_path / "gone").add(b"".join(uniform(200_000)))


@given(*[st.lists(st.sampled_from(uniform(6)), max_size=12).map(sorted)] * 2)
def test_subtracting_counts_repeats(first, second):
    alone, walked = digests.subtract(b"".join(first), b"".join(second))
    for side, (mine, theirs) in enumerate([(first, second), (second, first)]):
        assert Counter(split(alone[side]) + mine[walked[side] // 32 :]) == Counter(mine) - Counter(theirs)
