"""Times one source file with and without the target eigenlift::offload: `offload.py FOLDER`."""

import argparse
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from cases import Case

STARTER = Case("product", "double", "-", 4096, 4096, 4096)


def cases(largest: int) -> list[Case]:
    """Square matrices up to `largest`, or half of it for the spectra, and thin ones."""
    found = []

    def add(operation: str, variant: str, n: int, m: int, d: int, scalar: str = "double") -> None:
        found.append(Case(operation, scalar, variant, n, m, d, max(1, 2_000_000 // (n * m * max(d, min(n, m)) + 1000))))

    sizes = [n for n in (4, 16, 48, 128, 256, 512, 1024, 2048, 4096) if n <= largest]
    products = (
        "product",
        "add_product",
        "selfadjoint_product",
        "triangular_product",
        "rank_update",
        "triangular_solve",
    )
    for operation in (*products, "llt", "lu", "inverse", "qr"):
        for n in sizes:
            add(operation, "-", n, n, n if operation in products else 1)
    for operation, most in (
        ("eigh", largest // 2),
        ("bdcsvd", largest // 2),
        ("eig", largest // 4),
        ("jacobi_svd", 256),
    ):
        for variant in ("vectors", "values"):
            for n in sizes:
                if n <= most:
                    add(operation, variant, n, n, 1)
    for n, m, d in (
        (200_000, 4, 4),
        (4, 200_000, 4),
        (2000, 4, 2000),
        (2000, 2000, 4),
        (50_000, 64, 64),
        (2000, 48, 2000),
    ):
        add("product", "-", n, m, d)
        add("add_product", "-", n, m, d)
    add("triangular_solve", "-", 2000, 2000, 4)
    add("rank_update", "-", 2000, 8, 1)
    for n, m in ((200_000, 3), (50_000, 16), (10_000, 100), (100, 10_000)):
        add("qr", "-", n, m, 1)
        add("bdcsvd", "vectors", n, m, 1)
        add("jacobi_svd", "vectors", n, m, 1)
    for operation in ("product", "llt", "eigh", "bdcsvd"):
        add(operation, "vectors", largest // 4, largest // 4, largest // 4, "float")
    return found


def milliseconds(program: Path, chosen: Sequence[Case], mode: str = "") -> list[float]:
    """A large product comes first, which starts CUDA."""
    command = [str(program), *(case.argument() for case in (STARTER, *chosen))]
    times = subprocess.check_output(command, env={**os.environ, "EIGENLIFT_OFFLOAD": mode}).split()
    return [float(time) for time in times[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where bench_offload and bench_offload_without are")
    parser.add_argument("--largest", type=int, default=4096, help="the largest square matrix")
    parser.add_argument("--only", nargs="+", help="these operations")
    parser.add_argument("--always", action="store_true", help="also time EIGENLIFT_OFFLOAD=always")
    options = parser.parse_args()
    chosen = [case for case in cases(options.largest) if not options.only or case.operation in options.only]
    columns = [milliseconds(options.folder / name, chosen) for name in ("bench_offload_without", "bench_offload")]
    columns.append([linked / plain for plain, linked in zip(*columns, strict=True)])
    if options.always:
        columns.append(milliseconds(options.folder / "bench_offload", chosen, "always"))
    print("| Case | Eigen | With the target | Ratio |" + " Always |" * options.always)
    print("|---" * (len(columns) + 1) + "|")
    for case, *figures in zip(chosen, *columns, strict=True):
        print(f"| {case.label()} | {' | '.join(f'{figure:.3g}' for figure in figures)} |")


if __name__ == "__main__":
    main()
