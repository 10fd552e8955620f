#!/usr/bin/env python3
"""Times eigenlift beside its peers in one run, and prints a Markdown table for each group of cases."""

import argparse
import functools
import os
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cases
import clouds
import distances
import neighbors
import peers
import reductions
import rows
import syntax
from cases import Case


@dataclass(frozen=True)
class Column:
    title: str
    measure: Callable[[list[Case]], Iterable[float | str]]
    is_peer: bool = False


def run(program: Path, chosen: list[Case], backend: str) -> list[str]:
    command = [str(program.absolute()), *(case.argument() for case in chosen)]
    environment = {**os.environ, "EIGENLIFT_BACKEND": backend}
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def groups(programs: Path) -> dict[str, tuple[list[Case], list[Column]]]:
    def program(title: str, name: str = "bench_eigenlift", backend: str = "cuda", operation: str = "") -> Column:
        def measure(chosen: list[Case]) -> Iterable[float]:
            changed = [replace(case, operation=operation or case.operation) for case in chosen]
            return map(float, run(programs / name, changed, backend))

        return Column(title, measure, name == "bench_eigen")

    def peer(title: str, measure: Callable[[Case], float | str]) -> Column:
        return Column(title, lambda chosen: map(measure, chosen), True)

    ours, on_cpu, eigen = program("eigenlift"), program("CPU back end", backend="cpu"), program("Eigen", "bench_eigen")
    pytorch = peer("PyTorch", peers.time_pytorch)
    error, direct = program("its error", operation="cdist_error"), program("direct", operation="cdist_direct")
    others = [peer(each.title, functools.partial(distances.cell, each)) for each in peers.installed(distances.PEERS)]
    expressions = program("eigenlift", "bench_syntax")
    lazy_peers = [peer(name, reductions.timer(reduce)) for name, reduce in reductions.PEERS.items()]
    return {
        "product": (cases.PRODUCT, [ours, error, direct, *others]),
        "distances": (cases.DISTANCES, [ours, *others]),
        "shapes": (cases.OTHER_SHAPES, [ours, *others]),
        "uneven": (cases.UNEVEN_SHAPES, [ours, direct, program("cuBLAS's product", operation="cdist_product")]),
        "transfers": (cases.TRANSFERS, [ours, pytorch]),
        "crossovers": (cases.CROSSOVERS, [ours, on_cpu, eigen]),
        "syntax": (syntax.SYNTAX, [expressions, peer("PyTorch", syntax.time_pytorch)]),
        "regression": (syntax.REGRESSION, [expressions, peer("PyTorch", syntax.time_pytorch), eigen]),
        "lazy": (reductions.HEADLINE, [expressions, *lazy_peers]),
        "lazy-others": (reductions.OTHERS, [expressions]),
        "clouds": (
            clouds.cases(1_000_000),
            [
                program("eigenlift", "bench_clouds"),
                peer("PyTorch", clouds.time_pytorch),
                peer("cuVS", clouds.time_cuvs),
            ],
        ),
        "cpu-clouds": (
            clouds.cases(100_000),
            [program("CPU back end", "bench_clouds", "cpu"), peer("FAISS", clouds.time_faiss)],
        ),
        "linalg": (cases.LINALG, [ours, pytorch]),
        "cpu-distances": (cases.CPU_DISTANCES, [on_cpu, peer("SciPy", peers.time_scipy)]),
        "cpu-spectra": (cases.CPU_SPECTRA, [on_cpu, peer("SciPy", peers.time_scipy)]),
        "eigen": (cases.HOST_LINALG, [ours, eigen]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*groups(Path()), *neighbors.GROUPS, *rows.GROUPS]
    parser.add_argument("groups", nargs="+", choices=["all", *names])
    parser.add_argument("--programs", type=Path, default=Path("build/test/bench"), help="where bench_eigenlift is")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    options = parser.parse_args()
    print(f"Milliseconds on {run(options.programs / 'bench_eigenlift', [], '')[0]}")
    for group in names if "all" in options.groups else options.groups:
        print(f"\n{group}\n")
        if group in neighbors.GROUPS:
            neighbors.print_table(neighbors.GROUPS[group], options.programs, options.alone)
            continue
        if group in rows.GROUPS:
            rows.print_table(group, options.programs, options.alone)
            continue
        chosen, columns = groups(options.programs)[group]
        columns = [column for column in columns if not (options.alone and column.is_peer)]
        print(f"| Case | {' | '.join(column.title for column in columns)} |")
        print("|---" * (len(columns) + 1) + "|")
        for case, *figures in zip(chosen, *(column.measure(chosen) for column in columns), strict=True):
            cells = (figure if isinstance(figure, str) else f"{figure:.3g}" for figure in figures)
            print(f"| {case.label()} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
