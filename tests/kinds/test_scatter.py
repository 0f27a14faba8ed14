from hypothesis import given
from hypothesis import strategies as st

import ligase as lg
from tests.check.files import project, text  # noqa: F401

SPAN = st.tuples(st.sampled_from("21"), st.integers(0, 40), st.integers(0, 9))


def model(records, n):
    runs = []
    for contig in dict.fromkeys(record[0] for record in records):
        end = -1
        for low, high, index in sorted((low, high, i) for i, (name, low, high) in enumerate(records) if name == contig):
            if low >= end:
                runs.append([])
            runs[-1].append(index)
            end = max(end, high)
    sizes = [max(records[i][2] for i in run) - records[run[0]][1] for run in runs]
    n, parts = min(n, len(runs)), [[]]
    for at, run in enumerate(runs):
        is_full = sum(sizes[:at]) + sizes[at] / 2 > sum(sizes) * len(parts) / n or len(runs) - at <= n - len(parts)
        if at and is_full and len(parts) < n:
            parts.append([])
        parts[-1] += [records[index] for index in sorted(run)]
    return parts


def spelt(records):
    return "#heading\n" + "".join("{}\t{}\t{}\n".format(*record) for record in records)


@given(st.lists(SPAN, min_size=1, max_size=12), st.integers(1, 6))
def test_parts_are_those_of_the_model(spans, n):
    records = [(contig, start, start + size) for contig, start, size in spans]
    parts = lg.intervals(text("a.bed", spelt(records))).split(n)
    assert [part.path.read_text() for part in parts] == list(map(spelt, model(records, n)))
