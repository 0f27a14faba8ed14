"""Words what went wrong between a run and the shared store."""

from ligase.run.report import Divergence, Tally
from ligase.store.shared import Shared

_MOST_FAULTS = 10


def complete(tally: Tally, shared: Shared) -> None:
    counts = shared.counts
    tally.url, tally.reads, tally.writes = shared.url, counts["reads"], counts["writes"]
    tally.fetched, tally.sent = ((counts[way], counts[f"bytes {way}"]) for way in ("fetched", "sent"))
    faults = [f"{fault}, and was not used" for fault in shared.faults.values()]
    if len(faults) > _MOST_FAULTS:
        faults[_MOST_FAULTS:] = [f"{len(faults) - _MOST_FAULTS:,} more rows or objects of {shared.url} were not used"]
    tally.warnings = [*_outage(tally, shared), *map(_diverged, tally.divergences), *faults, *tally.taken_over]


def _outage(tally: Tally, shared: Shared) -> list[str]:
    sentences = [trouble] if (trouble := shared.trouble()) else []
    if tally.missed:
        sentences.append(f"{_steps(tally.missed)} not looked for there, so a colleague's work may have been done again")
    if tally.unpublished:
        sentences.append(f"{_steps(tally.unpublished)} not published: send them later with `ligase store push`")
    return [". ".join(sentences)] if sentences else []


def _diverged(each: Divergence) -> str:
    kept = "The store's was used" if each.adopted else "Each keeps its own"
    return (
        f"{each.step} diverged: it gave {each.ours[:12]} here, and the shared store has {each.published[:12]} for "
        f"the same key. {kept}. `ligase audit` shows whether a step repeats itself"
    )


def _steps(count: int) -> str:
    return "1 step was" if count == 1 else f"{count:,} steps were"
