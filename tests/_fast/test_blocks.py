import io
import random

import pytest

from ligase._fast.blocks import choose_inflater
from ligase._fast.source import Malformed, Source
from tests.formats.making import EOF_BLOCK, bgzf

DATA = bytes(random.Random(0).choices(b"ACGT", k=300_000))


@pytest.fixture(params=[True, False], ids=["direct", "through python"], autouse=True)
def inflater(request):
    # If this fails for `direct`, a new release of `deflate` hides its functions, and hashing has lost some speed.
    assert choose_inflater(request.param) == request.param
    yield
    choose_inflater(True)


def inflated(packed):
    return Source(io.BytesIO(packed)).read(10**7)


def test_blocks_inflate_across_empty_ones():
    assert inflated(bgzf(DATA) + bgzf(DATA, 1000)) == DATA + DATA


@pytest.mark.parametrize("at", [30, -8, -4], ids=["data", "crc", "size"])
def test_a_damaged_block_is_named(at):
    first, second = bgzf(DATA), bytearray(bgzf(DATA[:1000]).removesuffix(EOF_BLOCK))
    second[at] ^= 1
    with pytest.raises(Malformed, match=f"block at byte {len(first):,} is damaged"):
        inflated(first + second)


def test_a_block_that_claims_to_be_empty_is_still_checked():
    with pytest.raises(Malformed, match="is damaged"):
        inflated(bgzf(b"A").removesuffix(EOF_BLOCK)[:-4] + bytes(4))
