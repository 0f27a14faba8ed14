"""Standardises compounds with RDKit, which is imported only in the process that does the work.

Loading, hashing and checking compounds are string work, and lie in the engine.
"""

from ligase.chem.standardizing import standardize

__all__ = ["standardize"]
