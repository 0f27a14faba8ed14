import pytest

import ligase as lg
from tests.check.files import project, text  # noqa: F401


@pytest.mark.parametrize("sound", [0, 30_000])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("chr1,10,20", "parted by commas"),
        ("chr1;10;20", "parted by semicolons"),
        ('"chr1"\t"10"\t"20"', "in quotes"),
        (" chr1\t10\t20", "starts with a space"),
        ("chr1\t10\t1e+05", "write it in full"),
        ("chr1\t10\t1,000", "plain digits"),
        ("Targets", "start it with #"),
        ("Targets\t\t\t", "start it with #"),
        ("chr1\t10\t1\xa0000", "plain digits"),
        ("chr1\t10\tNA\tname\t0.5", "Mend that line, which starts 'chr1.*NA'"),
    ],
)
def test_a_bed_that_a_spreadsheet_saved_is_refused_with_the_cause(line, cause, sound):
    path = text("a.bed", "chr1\t1\t2\n" * sound + f"{line}\n" + "chr1\t1\t2\n")
    with pytest.raises(lg.InputError, match=f"line {sound + 1:,}: .*{cause}"):
        lg.intervals(path)
