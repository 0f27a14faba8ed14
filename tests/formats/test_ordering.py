from hypothesis import given
from hypothesis import strategies as st

from ligase.formats import ordering

RECORD = st.tuples(st.integers(0, 4) | st.just(1 << 70), st.text("ab\t\r\x0c\udcff", max_size=4))


@given(st.lists(st.lists(RECORD, max_size=6), max_size=8), st.integers(1, 900), st.integers(1, 4))
def test_lines_are_put_in_order_through_the_disk_and_ties_stay_as_they_came(monkeypatch, batches, memory, pieces):
    monkeypatch.setattr(ordering, "_MEMORY", memory)
    monkeypatch.setattr(ordering, "_PIECES", pieces)
    found = ordering.by_key(([key for key, _ in batch], [line for _, line in batch]) for batch in batches)
    expected = sorted((record for batch in batches for record in batch), key=lambda record: record[0])
    assert "".join(found) == "".join(f"{line}\n" for _, line in expected)
