"""The manual's examples do what they say."""

from ligase.demo import PROGRAMS
from tests import manual


def test_the_tutorial(tmp_path, needs):
    needs(*PROGRAMS)
    assert manual.follow("docs/tutorial.md", tmp_path)
