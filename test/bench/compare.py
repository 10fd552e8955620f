#!/usr/bin/env python3
"""Times eigenlift beside its peers in one run, and prints a Markdown table for each group of cases."""

import argparse
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import cases
import peers

# Each group: its cases, its peer, and the back end that it forces, if any.
GROUPS = {
    "distances": (cases.DISTANCES, "PyTorch", "cuda"),
    "shapes": (cases.OTHER_SHAPES, "PyTorch", "cuda"),
    "linalg": (cases.LINALG, "PyTorch", "cuda"),
    "cpu-distances": (cases.CPU_DISTANCES, "SciPy", "cpu"),
    "eigen": (cases.HOST_LINALG, "Eigen", None),
}


def run(program: Path, chosen: list[cases.Case], backend: str | None) -> list[str]:
    environment = {**os.environ, "EIGENLIFT_BACKEND": backend} if backend else None
    command = [str(program), *(case.argument() for case in chosen)]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("--programs", type=Path, default=Path("build/test/bench"), help="where bench_eigenlift is")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    timers: dict[str, Callable[[cases.Case], float]] = {
        "PyTorch": peers.time_pytorch,
        "SciPy": peers.time_scipy,
        "Eigen": lambda case: float(run(options.programs / "bench_eigen", [case], None)[0]),
    }
    ours = options.programs / "bench_eigenlift"
    for group in options.groups:
        chosen, peer, backend = GROUPS[group]
        print(f"\n{group}, in milliseconds, on {run(ours, [], backend)[0]}\n")
        print(f"| Case | eigenlift | Target | {peer} | Speed-up |\n|---|---|---|---|---|")
        for case, time in zip(chosen, map(float, run(ours, chosen, backend)), strict=True):
            other = float("nan") if options.alone else timers[peer](case)
            print(f"| {case.label()} | {time:.4g} | {case.target} | {other:.4g} | {other / time:.3g}x |", flush=True)


if __name__ == "__main__":
    main()
