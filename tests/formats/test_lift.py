import random
from collections import Counter

import pytest

from ligase._fast.lifting import Mover
from ligase.errors import InputError
from tests.formats import lift_model as model

# Old start and end, new contig, new start and strand: a shift, a gap, an insertion, a reversal, a repeat and a stray.
BLOCKS = [
    (0, 100, "x", 10, "+"),
    (102, 200, "x", 110, "+"),
    (200, 300, "x", 212, "+"),
    (300, 400, "y", 0, "-"),
    (400, 440, "y", 200, "+"),
    (430, 440, "x", 400, "+"),
    (450, 470, "stray", 0, "+"),
]
TO_CHAIN, FROM_CHAIN = {"1": "chr1"}, {"x": "X", "y": "Y"}
GENOME = {name: "".join(random.Random(name).choices("AAAAAC", k=600)) for name in "YX"}
NAMES = [*map(str, range(8191)), *GENOME]  # so that X's rank takes its keys past 63 bits


def locate(_, at):
    return [
        (name, new + (at - start if strand == "+" else end - 1 - at), strand)
        for start, end, name, new, strand in BLOCKS
        if start <= at < end
    ]


MODEL = model.Lifter(locate, TO_CHAIN, FROM_CHAIN)


def interval(dice):
    start, size = dice.randrange(480), dice.choice([0, 1, 5, 30, 60, 120])
    thick = sorted(dice.randint(max(start - 2, 0), start + size + 2) for _ in range(2))
    comma, cut = dice.choice(["", ","]), dice.randint(0, size)
    later = dice.choice(
        [
            ["a name", 0, dice.choice("+-."), *thick, 0, 2, f"{cut // 2},{size - cut}{comma}", f"0,{cut}{comma}"],
            ["n", 0, "+", start, start, 0, dice.choice([1, 2]), size, dice.choice([0, "."]), "more"],
            ["peak", 0, ".", 5.5, -1, -1, dice.choice([-1, cut])],
            [dice.choice("12"), 5, 9],
        ]
    )
    return [dice.choice("1111112"), start, start + size, *later[: dice.choice([0, 3, 5, 99, 99, 99])]]


def variant(dice):
    at, ref = dice.randrange(480), dice.choice(["A", "T", "a", "N", "TT", "TTG", "AA"])
    alt = dice.choice(["G", ref[0], ref + "C", f"{ref}C,*", "C,GG", ".", "<DEL>", "<INS>,<DUP>", "A[1:5[", "<*>"])
    info = dice.choice([".", ".", "DP=3", f"END={at + 9}", f"CIEND=9;END={at};X", "SVLEN=-30", "SVLEN=3,40", "CHR2=1"])
    return [dice.choice("1111112"), at, "id", ref, alt, 9, "PASS", info, *["GT", "0/1", "1/1"][: dice.choice([0, 3])]]


def read_bases(wanted):
    return [GENOME[name][at - 1 : at - 1 + size] for name, at, size in wanted]


@pytest.mark.parametrize(
    ("make", "slow", "fast", "reasons"),
    [
        (interval, lambda cells: model.interval(cells, MODEL), Mover.intervals, 7),
        (variant, lambda cells: model.variant(cells, MODEL, GENOME), lambda m, r: m.variants(r, read_bases), 10),
    ],
)
def test_the_kernel_lifts_and_loses_what_the_model_does(make, slow, fast, reasons):
    dice, expected, expected_lost, lost = random.Random(0), [], Counter(), Counter()
    records = [list(map(str, make(dice))) for _ in range(10_000)]
    for cells in records:
        try:
            expected.append(slow(list(cells)))
        except model.Lost as reason:
            expected_lost[str(reason), f"{cells[0]}:{cells[1]}" + f"-{cells[2]}" * (make is interval)] += 1
    mover = Mover(locate, TO_CHAIN, FROM_CHAIN, NAMES, lambda *why: lost.update([why]))
    keys, lifted = fast(mover, ["\t".join(cells) for cells in records])
    assert [line.split("\t") for line in lifted] == expected
    assert lost == expected_lost
    assert len({reason for reason, _ in lost}) == reasons
    places = [(cells[0] == "X", int(cells[1])) for cells in expected]
    assert [place for _, place in sorted(zip(keys, places, strict=True))] == sorted(places)


@pytest.mark.parametrize("line", ["1\t5", "1\tfive\t9\tA\tC\t.\t.\t.", "1\t-" + "9" * 30 + "\t9\tA\tC\t.\t.\t."])
def test_a_record_with_no_position_is_quoted(line):
    mover = Mover(locate, TO_CHAIN, FROM_CHAIN, NAMES, print)
    for lift in (mover.intervals, lambda records: mover.variants(records, read_bases)):
        with pytest.raises(InputError, match=r"the record '1\\t"):
            lift([line])
