"""What Ligase keeps on disk. This package knows hashes and rows, and holds all the SQL.

cache.sqlite        what is remembered of files and steps; can be recomputed
provenance.sqlite   how each result was made; cannot be, and is never dropped
objects/            step outputs, read-only, named by the hash of their bytes
logs/               what steps printed
derived/            inputs in the form that steps are handed them
tmp/                one folder for each run in progress
"""
