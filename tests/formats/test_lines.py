from hypothesis import given
from hypothesis import strategies as st

from ligase.formats import lines

RECORD = st.tuples(st.integers(0, 12), st.integers(0, 10**10), st.text("ab\t\r\x0c\udcff", max_size=4))


@given(st.lists(RECORD, max_size=12))
def test_lines_are_put_in_order_through_the_disk_and_ties_stay_as_they_came(monkeypatch, records):
    monkeypatch.setattr(lines, "_LINES_IN_MEMORY", 3)
    assert list(lines.in_order(records)) == [line for _, _, line in sorted(records, key=lambda record: record[:2])]
