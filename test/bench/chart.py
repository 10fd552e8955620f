#!/usr/bin/env python3
"""Draws doc/speed.png from doc/speed.md: each row of distances or neighbors that has a peer, against its fastest."""

import re
from pathlib import Path

import matplotlib.pyplot as plot

PAGE = Path(__file__).parents[2] / "doc" / "speed.md"
SECTIONS = (
    "Tensor cores",
    "Other metrics and shapes",
    "Nearest neighbors",
    "Trees and indexes",
    "Distances that are never stored",
    "Formulas",
)
PEERS = ("cuVS", "cuVS direct", "torch.compile", "PyTorch", "KeOps", "FlashLib", "jz-tree")

Row = dict[str, str]


def rows(section: str) -> list[Row]:
    """Those of a section's tables that have a peer's time, without their markup."""
    text = re.search(rf"^## {section}\n(.*?)^## ", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    if text is None:
        raise SystemExit(f"{PAGE} has no section '{section}'")
    found: list[Row] = []
    for table in re.findall(r"(?:^\|.*\n)+", re.sub("[*`†‡§]", "", text[1]), re.MULTILINE):
        header, _, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        found += (dict(zip(header, line, strict=True)) for line in lines)
    return [row for row in found if any(row.get(peer) for peer in PEERS)]


def milliseconds(cell: str) -> float:
    return float(cell.split()[0])


def main() -> None:
    sections = [rows(section) for section in SECTIONS]
    heights = [len(cases) for cases in sections]
    figure, panels = plot.subplots(
        len(sections), figsize=(9, 0.19 * sum(heights) + 1.5), height_ratios=heights, sharex=True, layout="constrained"
    )
    for axes, title, cases in zip(panels, SECTIONS, sections, strict=True):
        for place, row in enumerate(cases):
            ours = milliseconds(row["eigenlift"])
            theirs, peer = min((milliseconds(row[name]), name) for name in PEERS if row.get(name))
            ratio = theirs / ours
            axes.barh(place, ratio - 1, 0.7, left=1, color="tab:blue" if ratio >= 1 else "tab:red")
            axes.text(1.04 * max(ratio, 1), place, f"{ours:g} against {row[peer]}, {peer}", va="center", fontsize=7)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_yticks(range(len(cases)), [row["Case"] for row in cases], fontsize=8)
        axes.set_title(title, fontsize=9, loc="left")
        axes.set(xscale="log", xlim=(0.2, 700), ylim=(len(cases) - 0.4, -0.6))
    ticks = (0.2, 0.5, 1, 2, 5, 10, 20, 50)
    panels[-1].set_xticks(ticks, [f"{tick}×" for tick in ticks])
    panels[-1].set_xlabel(
        "The fastest peer's time over eigenlift's, on an H100 or H200. Red is a loss.\n"
        "Labels are milliseconds, with the peer's error or recall in brackets.",
        fontsize=9,
    )
    figure.savefig(PAGE.with_suffix(".png"), dpi=110)


if __name__ == "__main__":
    main()
