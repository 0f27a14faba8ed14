"""What files are, what they are about, and what they mean: one module a format.

A format's module reads the header, says which of it is meaning and which layout, and hands the records to the kernels.
`scanning` chooses the module and makes the digests; `docs/digests.md` defines every byte that goes into them.
"""

from ligase.formats.bases import read_bases
from ligase.formats.digest import RULES_VERSION
from ligase.formats.encoding import sniff
from ligase.formats.files import open_plain
from ligase.formats.scanning import peek, scan

__all__ = ["RULES_VERSION", "open_plain", "peek", "read_bases", "scan", "sniff"]
