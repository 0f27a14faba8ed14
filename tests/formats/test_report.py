import ligase as lg
from ligase.formats import scan
from tests.formats import model

REPORT = b"drug\tlevel\nAZT\t1\nABC\t3\n"


def test_the_rows_order_and_line_ends_are_layout_and_the_rest_is_meaning(write):
    texts = [REPORT, b"drug\tlevel\r\nABC\t3\r\nAZT\t1", REPORT.replace(b"3", b"4"), b"AZT\t1\ndrug\tlevel\nABC\t3\n"]
    found = [scan([write(text)], "ResistanceReport") for text in texts]
    assert [(each.canonical, each.layout) for each in found] == [model.resistance_report(text) for text in texts]
    assert [each.canonical == found[0].canonical for each in found] == [True, True, False, False]


def test_a_report_loads_as_its_kind(write):
    assert isinstance(lg.resistance_report(write(REPORT)), lg.ResistanceReport)


def test_a_row_of_another_width_does_not_parse(write):
    found = scan([write(REPORT + b"EFV\n")], "ResistanceReport")
    assert (found.form, found.notes[0].value) == ("bytes", "line 4: the header has 2 columns, and it has 1")


def test_diff_shows_the_rows_that_differ(write):
    found = lg.diff(write(REPORT), write(REPORT.replace(b"3", b"4")), lg.ResistanceReport)
    assert (found.only_in_a, found.only_in_b, found.examples) == (1, 1, (("ABC", {"level": "3"}, {"level": "4"}),))
