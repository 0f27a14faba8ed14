"""The names of the kinds, in the groups that are treated alike. Hashing a file needs these, and no dimension."""

OPAQUE = frozenset({"Table", "Json", "File", "Directory", "ResistanceReport"})
POSITIONED = frozenset({"Alignment", "Variants", "Intervals"})
GENE_LISTS = frozenset({"EntitySet", "RankedList"})
MOLECULES = frozenset({"MoleculeSet", "MoleculeRanking"})
RANKED = frozenset({"RankedList", "MoleculeRanking"})
LISTS = GENE_LISTS | MOLECULES
ASSEMBLED = LISTS | {"KnowledgeGraph"}
"""The kinds that name things, where the rest place them on a genome."""
