"""Draws docs/performance.svg from the tables of docs/performance.md, so that each figure is written once."""

import re
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

PAGE = Path(__file__).parents[1] / "docs/performance.md"
_ROW = re.compile(r"^\| (.+?) \| [\d.]+ s \| (.+?) \| [\d.]+ s \| ([\d.]+)x \|", re.MULTILINE)


def against_peers():
    """Each row of a table that has a column of peers: what was timed against what, and how much faster it was."""
    for table in re.findall(r"^\|.*\| peer \|.*\n(?:\|.*\n)+", PAGE.read_text(), re.MULTILINE):
        for case, peer, ratio in _ROW.findall(table):
            yield re.sub(r"[`\\]", "", f"{case}  ·  {peer}"), float(ratio)


def draw():
    labels, ratios = zip(*against_peers(), strict=True)
    figure = Figure(figsize=(9, 1 + 0.27 * len(labels)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a6f97" if ratio >= 1 else "#c44536" for ratio in ratios]
    bars = axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.2g}x" for ratio in ratios], padding=3)
    axes.set_xscale("log")
    axes.set_xticks(ticks := [0.5, 1, 2, 5, 10], map(str, ticks))
    axes.set(xlim=(min(0.5, *ratios) * 0.7, max(ratios) * 1.4), xlabel="times as fast as the peer")
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    return figure


if __name__ == "__main__":
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ligase"})
    draw().savefig(PAGE.with_suffix(".svg"), metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
