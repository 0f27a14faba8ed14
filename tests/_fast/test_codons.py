"""The codon counter, against a slow model over one read's CIGAR spelt out a base at a time."""

import struct
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from ligase._fast.codons import Counter

START, CODONS, QUALITY = 12, 14, 20


@st.composite
def reads(draw):
    gaps = st.tuples(st.sampled_from("IDIDIDN"), st.sampled_from([1, 2, 3, 3, 6]))
    matches = st.tuples(st.sampled_from("MM=X"), st.integers(1, 30))
    middle = [each for pair in draw(st.lists(st.tuples(gaps, matches), max_size=3)) for each in pair]
    cigar = [("H", 2), ("S", draw(st.integers(0, 3))), draw(matches), *middle, ("S", draw(st.integers(0, 3)))]
    size = sum(length for kind, length in cigar if kind in "MIS=X")
    dice = draw(st.randoms(use_true_random=False))
    bases = "".join(dice.choices("ACGTN", [9, 9, 9, 9, 1], k=size))
    return draw(st.integers(0, 30)), cigar, bases, dice.choices([19, 20], [1, 20], k=size)


def packed(start, cigar, bases, qualities):
    codes = ["=ACMGRSVTWYHKDBN".index(base) for base in bases] + [0]
    body = struct.pack("<iiBBHHHiiii2s", 0, start, 2, 60, 0, len(cigar), 0, len(bases), -1, -1, 0, b"r")
    body += b"".join(struct.pack("<I", length << 4 | "MIDNSHP=X".index(kind)) for kind, length in cigar)
    body += bytes(codes[at] << 4 | codes[at + 1] for at in range(0, len(bases), 2)) + bytes(qualities)
    return struct.pack("<I", len(body)) + body


def model(start, cigar, bases, qualities, spanning):
    letters = iter(base if quality >= QUALITY else "N" for base, quality in zip(bases, qualities, strict=True))
    laid, at = {}, start - START  # at each base: the read's, or a mark, and then whatever is inserted
    for kind in "".join(kind * length for kind, length in cigar):
        letter = next(letters) if kind in "MIS=X" else {"D": "-", "N": "~"}.get(kind)
        if kind == "I":
            laid[at - 1] += letter
        elif kind in "MDN=X":
            laid[at], at = letter, at + 1
    if spanning and not all(at in laid for at in range(3 * CODONS)):
        return [0] * CODONS, {}, {}
    depths = [int(all(laid.get(3 * c + n, "N")[0] in "ACGT" for n in range(3))) for c in range(CODONS)]
    codons = {c: [laid[3 * c + n] for n in range(3)] for c in range(CODONS) if {3 * c, 3 * c + 2} <= laid.keys()}
    runs = []
    for c, parts in codons.items():
        if "-" in "".join(parts) or len("".join(parts).replace("~", "")) > 3:
            if runs and c - runs[-1][-1] <= 4:
                runs[-1] = range(runs[-1][0], c + 1)
            else:
                runs.append(range(c, c + 1))
    gapped = {}
    for run in [range(CODONS)] if spanning and runs else runs:
        text = "".join(part for c in run for part in codons[c])
        kept = text.replace("-", "").replace("~", "")
        if len(kept) % 3 == 0 and "~" not in text:
            gapped[run.start, len(run), kept] = 1
        if len(kept) % 3 == 0 or spanning:
            codons = {c: parts for c, parts in codons.items() if c not in run}
    whole = {c: a + b + rest[0] for c, (a, b, rest) in codons.items() if len(a + b) == 2 and depths[c]}
    return depths, {c: {int(text.translate(str.maketrans("ACGT", "0123")), 4): 1} for c, text in whole.items()}, gapped


@settings(max_examples=max(200, settings().max_examples))
@given(reads(), st.booleans())
def test_the_counter_agrees_with_the_model(read, spanning):
    counter, data = Counter(0, START, CODONS, QUALITY, spanning), packed(*read)
    assert counter.add(data + data[:-1]) == len(data)
    triplets = {codon: counter.triplets(codon) for codon in range(CODONS) if counter.triplets(codon)}
    assert ([counter.depth(codon) for codon in range(CODONS)], triplets, counter.gapped) == model(*read, spanning)


@settings(max_examples=max(80, settings().max_examples))
@given(reads(), st.lists(st.tuples(st.integers(0, 70), st.integers(0, 255)), min_size=1, max_size=3), st.booleans())
def test_a_damaged_record_is_refused_or_counted_at_most_once(read, damage, spanning):
    counter, data = Counter(0, START, CODONS, QUALITY, spanning), bytearray(packed(*read))
    for at, byte in damage:
        data[at % len(data)] = byte
    with suppress(ValueError):
        counter.add(bytes(data))
    assert all(counter.depth(codon) <= 1 and sum(counter.triplets(codon).values()) <= 1 for codon in range(CODONS))
