"""Refuses what does not line up, before a run and during it, and says why."""
