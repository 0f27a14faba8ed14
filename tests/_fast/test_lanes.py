import random

import pytest
from blake3 import blake3

from ligase._fast.records import Batch, choose_lanes


@pytest.fixture(params=[4, 8, 16], ids=["portable", "up to AVX2", "up to AVX-512"], autouse=True)
def lanes(request):
    assert 4 <= choose_lanes(request.param) <= request.param
    yield
    choose_lanes()


def test_a_message_of_every_length_hashes_as_the_library_does():
    data, batch = b"c 1 2 " + random.Random(0).randbytes(1 << 21).replace(b"\n", b"x"), Batch("bed")
    around_chunks = [chunks * 1024 + over for chunks in [*range(9, 70), 1023, 1024, 1025] for over in (-1, 0, 1)]
    for length in [*range(5, 9 * 1024), *around_chunks]:
        batch.fill(bytearray(data[:length]))
        assert batch.digests == blake3(data[:length]).digest(), length


@pytest.mark.parametrize("longest", [70, 1100, 40_000])
def test_messages_of_unequal_lengths_share_the_lanes(longest):
    dice, batch = random.Random(longest), Batch("bed")
    for count in (1, 7, 8, 9, 15, 16, 17, 500):
        lines = [b"c\t1\t2\t" + dice.randbytes(dice.randrange(longest // 2)).hex().encode() for _ in range(count)]
        batch.fill(bytearray(b"\n".join(lines)))
        assert batch.digests == b"".join(blake3(line).digest() for line in lines)
