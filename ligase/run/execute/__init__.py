"""Carries out attempts. The scheduler sees only `attempt.Executor`: `local` for this machine, `cluster` for Dask."""
