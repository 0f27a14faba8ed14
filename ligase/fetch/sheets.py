"""`lg.sample_sheet`: the sheet's reader, given a way to fetch the rows that name a run or a URL."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ligase.errors import InputError, LigaseError
from ligase.formats.files import PathLike
from ligase.kinds import loaders, sheets
from ligase.kinds.cohorts import Cohort
from ligase.kinds.datasets import Dataset, Reference


def sample_sheet(
    path: PathLike,
    *,
    organism: loaders.Words = None,
    build: str | None = None,
    reference: Reference | PathLike | None = None,
    sheet: str | None = None,
) -> Cohort[Any]:
    """The samples of a table that has the columns `sample,fastq_1,fastq_2`, or `sample` and `bam`, `cram` or `vcf`.

    Its other columns are each sample's `.meta`, and a sample's several rows are its `.lanes`. A cell may be a URL or a
    run's accession, which a `digest` column pins.
    """
    declared = loaders.declarations(organism=organism, build=build)
    try:
        return sheets.read(path, sheet, declared, loaders.cram_reference(reference), _fetch)
    except InputError as error:
        from ligase.fetch.secrets import scrub

        error.args = (scrub(str(error)),)  # it quotes a cell, which may be an ftp:// URL with a password
        raise


def _fetch(
    name: str, rows: Mapping[int, sheets.Remote], kind: str, options: Mapping[str, Any]
) -> dict[int, Dataset | LigaseError]:
    from ligase.fetch import pinned

    orders: dict[int, pinned.Order] = {}
    found: dict[int, Dataset | LigaseError] = {}
    for number, (locators, digest) in rows.items():
        try:
            orders[number] = pinned.order(locators, kind, digest or None, options)
        except LigaseError as error:
            found[number] = error
    if found:  # a slip is reported now, not after a cohort's downloads
        return found
    fresh = []
    for number, got in zip(orders, pinned.deliver(list(orders.values())), strict=True):
        if isinstance(got, pinned.Delivery):
            found[number] = got.dataset
            if got.retrieval.outcome == "recorded":
                fresh.append(f"    row {number}  {got.retrieval.digest}  {got.retrieval.locator}")
        elif got:
            found[number] = got
    if fresh:
        _offer(name, fresh)
    return found


def _offer(name: str, lines: Sequence[str]) -> None:
    advice = "are held to their first answers. To hold them to that everywhere, add a `digest` column"
    print(f"note: these rows of {name} {advice}", *lines, sep="\n", file=sys.stderr)
