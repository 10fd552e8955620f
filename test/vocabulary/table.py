"""Makes the manual's table of what runs where from the lines of the tests: `table.py [--check]`."""

import re
import sys
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "doc/syntax.md"
HEADER = "| Kind | On the device | On the [host mirror](#the-rest-of-eigen) |\n|---|---|---|\n"


def table() -> str:
    kinds: dict[str, dict[str, list[str]]] = {}
    text = "".join((HERE / name).read_text() for name in ("reference.cpp", "catalogue.cpp"))
    for side, kind, names in re.findall(r'ON_(DEVICE|HOST)\("([^"]*)", "([^"]*)"', text):
        kinds.setdefault(kind, {"DEVICE": [], "HOST": []})[side].append(names)
    cells = {
        kind: ["`" + " ".join(names) + "` " if names else "" for names in sides.values()]
        for kind, sides in kinds.items()
    }
    return HEADER + "".join(f"| {kind} | {device}| {host}|\n" for kind, (device, host) in cells.items())


def main() -> int:
    old = PAGE.read_text()
    start = old.index(HEADER)
    new = old[:start] + table() + old[old.index("\n\n", start) + 1 :]
    if "--check" not in sys.argv:
        PAGE.write_text(new)
    elif new != old:
        print(f"{PAGE.name} is out of date: run {__file__}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
