"""The frames that kinds of result are read along."""

from ligase.dimensions.values import Frame

HXB2_LENGTH = 9719
_HXB2_NAMES = ("k03455", "k03455.1", "hxb2")


def is_hxb2(frame: Frame) -> bool:
    return frame.name.lower() in _HXB2_NAMES
