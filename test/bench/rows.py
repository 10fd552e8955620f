"""Runs a program that names its own cases, and puts its peers' times beside the rows that they can do."""

import importlib
import importlib.util
import os
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import cuvs_api
from peers import Tensor, finished, milliseconds

POINTS = 102_400


def uniform(rows: int, columns: int) -> Tensor:
    import torch

    return 2 * torch.rand(rows, columns, device="cuda") - 1


def keops(row: str) -> float | None:
    found = re.fullmatch(r"d = (\d+), (.*)", row)
    if not found:
        return None
    lazy = importlib.import_module("pykeops.torch").LazyTensor
    x, w = uniform(POINTS, int(found[1])), uniform(POINTS, 64)
    v, narrow = w[:, :1].contiguous(), w[:, :16].contiguous()
    differences = lazy(x[:, None]) - lazy(x[None])
    squares = differences.sqnorm2()
    r = squares.sqrt()
    gaussian, matern = (-0.5 * squares).exp(), (1 + r + squares / 3) * (-r).exp()

    def both(terms: Tensor) -> Callable[[], object]:
        return lambda: [terms.sum(side) for side in (0, 1)]

    runs: dict[str, Callable[[], object]] = {
        "a Gaussian times a vector": lambda: gaussian @ v,
        "Gaussian sums, uniform": lambda: gaussian.sum(1),
        "Matérn 5/2 times a vector": lambda: matern @ v,
        "Matérn 5/2 times 16 columns": lambda: matern @ narrow,
        "their sum times a vector": lambda: (gaussian + matern) @ v,
        "1 / (1 + r²) times a vector": lambda: (1 / (1 + squares)) @ v,
        "a log-sum-exp of Matérn": lambda: matern.logsumexp(1),
        "a Gaussian times 16 columns": lambda: gaussian @ narrow,
        "a Gaussian times 64 columns": lambda: gaussian @ w,
        "both gradients of a Gaussian sum": both(gaussian * differences),
        "the same of exp(−r)": both((-r).exp() * squares.rsqrt() * differences),
        "the same in cityblock": both(gaussian * differences.sign()),
        "smallest_rows, k = 10": lambda: squares.Kmin_argKmin(10, dim=1),
        "sums of a Gaussian times v vᵀ": lambda: (gaussian * lazy(v[:, None]) * lazy(v[None])).sum(1),
        "(X Xᵀ)² times a vector": lambda: (lazy(x[:, None]) | lazy(x[None])).square() @ v,
    }
    return finished(runs[found[2]]) if found[2] in runs else None


def attention(row: str) -> float | None:
    """PyTorch's, in float. It has the cost of a Gaussian product, and needs 8 coordinates at the least."""
    import torch

    found = re.fullmatch(r"d = (\d+), a Gaussian times (\d+) columns", row)
    if not found:
        return None
    x, w = (uniform(POINTS, max(int(size), 8))[None, None] for size in found.groups())
    return finished(lambda: torch.nn.functional.scaled_dot_product_attention(x, x, w))


def jztree(row: str) -> float | None:
    found = re.fullmatch(r"graph of (\d+), uniform, d = 3, k = 10, euclidean", row)
    if not found:
        return None
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax, search = importlib.import_module("jax"), importlib.import_module("jztree").knn.knn.jit
    x = jax.random.uniform(jax.random.key(0), (int(found[1]), 3))
    return milliseconds(lambda: jax.block_until_ready(search(x, k=11)))


def cuvs(row: str) -> float | None:
    found = re.fullmatch(r"index of (1000000), d = (128|768), k = (\d+), euclidean, (\d+) queries", row)
    if not found:
        return None
    points, d, k, queries = map(int, found.groups())
    return cuvs_api.best_search(uniform(queries, d), uniform(points, d), k)


# Each peer has a title and a module.
GROUPS = {
    "formulas": {("KeOps", "pykeops"): keops, ("PyTorch's attention", "torch"): attention},
    "index": {("jz-tree", "jztree"): jztree, ("cuVS", "libcuvs"): cuvs},
}


def print_table(group: str, programs: Path, alone: bool) -> None:
    """EIGENLIFT_SCAN may name a scan for the trees."""
    peers = {title: run for (title, name), run in GROUPS[group].items() if not alone and importlib.util.find_spec(name)}
    scans = ["", os.environ["EIGENLIFT_SCAN"]] if group == "index" and "EIGENLIFT_SCAN" in os.environ else []
    command = [str(programs.absolute() / f"bench_{group}"), *scans]
    table = subprocess.check_output(command, env={**os.environ, "EIGENLIFT_BACKEND": "cuda"}, text=True)
    print(" | ".join(["| Case", "eigenlift", *peers]), "|\n" + "|---" * (len(peers) + 2) + "|")
    for row, ours in re.findall(r"^\| (.+?) \| ([\d.e+]+) \|", table, re.MULTILINE):
        times = (run(row) for run in peers.values())
        print("|", " | ".join([row, ours, *("" if time is None else f"{time:.3g}" for time in times)]), "|", flush=True)
