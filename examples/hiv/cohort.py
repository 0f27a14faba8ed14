"""A cohort's resistance reports, as one table and as one picture."""

import csv
from html import escape
from pathlib import Path

import ligase as lg
from ligase import ResistanceReport

CELL, MARGIN, LETTER = 30, 12, 8
# Paper and ink, by level. What was not established must not look like the pale end of the scale.
COLOURS = {
    "1": ("#d9f0e3", "#222"),
    "2": ("#fee8a8", "#222"),
    "3": ("#fdb863", "#222"),
    "4": ("#e0602b", "#000"),
    "5": ("#8c1515", "#fff"),
    "indeterminate": ("#777777", "#fff"),
    "not assessed": ("#ffffff", "#777"),
}
MARKS = {"indeterminate": "?", "not assessed": "n/a"}


def rows(report: ResistanceReport) -> list[dict[str, str]]:
    with open(report.path, newline="") as file:
        return [{"sample": str(report.sample), **row} for row in csv.DictReader(file, delimiter="\t")]


@lg.step
def cohort_table(reports: list[ResistanceReport]) -> lg.Table:
    def write(out: Path) -> None:
        everything = [row for report in reports for row in rows(report)]
        with open(out, "w", newline="") as file:
            table = csv.DictWriter(file, list(everything[0]), delimiter="\t", lineterminator="\n")
            table.writeheader()
            table.writerows(everything)

    return lg.write(write)


@lg.step
def picture(reports: list[ResistanceReport]) -> lg.File:
    """Drugs across and samples down, with the score in each cell."""

    def write(out: Path) -> None:
        samples = [rows(report) for report in reports]
        left, top = 2 * MARGIN + LETTER * max(len(sample[0]["sample"]) for sample in samples), 2 * CELL
        parts, across, family, x = [], {}, "", left - MARGIN
        for row in samples[0]:
            if row["class"] != family:
                family, x = row["class"], x + MARGIN
                parts.append(text(x, top - CELL, family, 'font-weight="bold"'))
            parts.append(text(x + CELL // 2, top - 8, row["drug"], 'text-anchor="middle"'))
            across[row["drug"]], x = x, x + CELL
        y, key = top, {}
        for sample in samples:
            parts.append(text(left - MARGIN, y + 19, sample[0]["sample"], 'text-anchor="end"'))
            for row in sample:
                state = row["level"] or row["status"]
                key[state] = row["interpretation"] or row["status"]
                detail = f"{row['drug']}: {key[state]} {row['mutations']}"
                parts.append(cell(across[row["drug"]], y, state, MARKS.get(state, row["score"]), detail))
            y += CELL
        for state in sorted(key):
            y += CELL
            parts += [cell(left, y, state, MARKS.get(state, ""), ""), text(left + CELL + 8, y + 19, key[state])]
        parts.append(text(left, y + 2 * CELL, "For research, not for clinical decisions."))
        size = f'width="{max(x + CELL, left + 10 * CELL)}" height="{y + 3 * CELL}"'
        opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
        out.write_text("\n".join([opening, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"]), encoding="utf-8")

    return lg.write(write, suffix=".svg")


def text(x: int, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(words)}</text>'


def cell(x: int, y: int, state: str, mark: str, detail: str) -> str:
    paper, ink = COLOURS.get(state, COLOURS["5"])
    square = f'<rect x="{x}" y="{y}" width="{CELL - 2}" height="{CELL - 2}" fill="{paper}" stroke="#bbb"/>'
    label = text(x + CELL // 2 - 1, y + 18, mark, f'text-anchor="middle" fill="{ink}"')
    return f"<g><title>{escape(detail)}</title>{square}{label}</g>"
