"""Checks that each folder includes only those before it, and that kernel code needs no header of the CUDA Toolkit."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
CORE = "include/eigenlift/core/"
TENSOR = "cuda/pairs/tensor/"

# Each layer, with those that it builds on. A file is in the layer whose name is the longest start of its path.
LAYERS: dict[str, list[str]] = {
    CORE: [],
    "src/runtime/": [CORE],
    "src/ops/": ["src/runtime/"],
    "src/metrics/": ["src/ops/"],
    "src/dense/": ["src/ops/"],
    "src/points/": ["src/metrics/"],
    "src/search/": ["src/points/"],
    CORE + "graph": [CORE],
    "src/graph/": ["src/search/", "src/dense/", CORE + "graph"],
    **{CORE + name: [CORE + "graph"] for name in ("expression", "distance", "linalg", "interop", "mpi")},
    "src/eval/": ["src/graph/", CORE + "expression", CORE + "distance"],
    "src/api/": ["src/eval/", CORE + "linalg", CORE + "interop"],
    "src/mpi/": ["src/api/", CORE + "mpi"],
    "src/cpu/": ["src/search/", "src/dense/"],
    "cuda/runtime/": ["src/ops/"],
    "cuda/elementwise/": ["cuda/runtime/"],
    "cuda/linalg/": ["cuda/runtime/", "src/dense/"],
    "cuda/jit/": ["cuda/elementwise/"],
    "cuda/pairs/": ["cuda/elementwise/", "cuda/jit/", "src/points/"],
    "cuda/pairs/direct/": ["cuda/pairs/"],
    TENSOR: ["cuda/pairs/direct/"],
    TENSOR + "mainloop/": [TENSOR],
    TENSOR + "prepare/": [TENSOR + "mainloop/"],
    TENSOR + "store/": [TENSOR + "prepare/"],
    TENSOR + "reduce/": [TENSOR + "prepare/"],
    "cuda/search/select/": ["cuda/pairs/direct/", "src/search/"],
    "cuda/search/filter/": ["cuda/search/select/", TENSOR + "prepare/"],
    "cuda/search/tree/": ["cuda/pairs/direct/", "src/search/"],
    "cuda/backend/": ["cuda/search/filter/", "cuda/search/tree/", "cuda/linalg/"],
}

# The toolkit's headers would add seconds to each kernel that is compiled from these at run time.
WITHOUT_TOOLKIT = [
    "src/metrics/dispatch.hpp",
    "src/ops/formulas.hpp",
    "cuda/search/select/least.cuh",
    "cuda/pairs/direct/custom.cuh",
    TENSOR + "mainloop/wgmma.cuh",
]


def layer_of(path: str) -> str:
    return max((layer for layer in LAYERS if path.startswith(layer)), key=len, default="no layer")


def below(layer: str) -> set[str]:
    return {layer}.union(*map(below, LAYERS.get(layer, [])))


def includes(path: str) -> list[str]:
    names: list[str] = re.findall(r'^#include "(.+)"', (ROOT / path).read_text(), re.MULTILINE)
    return ["include/" + name if name.startswith("eigenlift/") else name for name in names]


def reached(path: str) -> set[str]:
    return {path}.union(*map(reached, includes(path)))


def faults() -> Iterator[str]:
    for folder in (CORE, "src", "cuda"):
        for file in sorted((ROOT / folder).rglob("*")):
            if file.suffix in (".hpp", ".cpp", ".cuh", ".cu"):
                path = file.relative_to(ROOT).as_posix()
                allowed = below(layer_of(path))
                yield from (f"{path} may not include {to}" for to in includes(path) if layer_of(to) not in allowed)
    for start in WITHOUT_TOOLKIT:
        for path in sorted(reached(start)):
            if re.search(r"^#include <(cu[abds]|thrust|cooperative)", (ROOT / path).read_text(), re.MULTILINE):
                yield f"{start} reaches a header of the CUDA Toolkit through {path}"


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or 0)
