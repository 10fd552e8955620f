"""Times nearest neighbours, streaming and the further metrics beside their peers, with the recall after each time."""

import importlib.util
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import data
from cases import Case, N
from peers import milliseconds

Tensor = Any
Search = Callable[[Tensor, Tensor, int], Tensor]


def knn(n: int, m: int, d: int, k: int, variant: str = "euclidean", operation: str = "knn") -> Case:
    return Case(operation, "float", variant, n, m, d, k)


def graph(n: int, d: int, k: int, variant: str = "euclidean") -> Case:
    return knn(n, n, d, k, variant, "knn_graph")


# A case's count is its k.
HEADLINE = [
    knn(10_000, 1_000_000, 128, 10),
    knn(1_000_000, 1024, 128, 1),
    graph(102_400, 3, 10),
    graph(N, 768, 10, "euclidean@patches"),
]

HOSTILE = [
    *(knn(10_000, 1_000_000, 128, 10, f"euclidean@{kind}") for kind in ("offset", "duplicates", "sorted")),
    *(graph(102_400, 3, 10, f"euclidean@{kind}") for kind in ("offset", "duplicates", "sorted")),
]

# Points on the host stream under a limit of 32 MiB.
SHAPES = [
    knn(1, 1_000_000, 128, 10),
    knn(1, 10_000_000, 3, 10),
    knn(10_000, 100_000, 128, 10, "cityblock"),
    graph(102_400, 3, 1000),
    *(knn(1000, m, 16, 10, operation="knn_host") for m in (500_000, 5_000_000)),
]

# The streamed result takes 16 GiB under a limit of 1 GiB. A fresh one has no pages yet.
DISTANCES = [
    *(Case("cdist", "float", f"{name}@bits", N, N, 128) for name in ("jaccard", "dice", "yule")),
    Case("cdist", "float", "canberra", N, N, 128),
    Case("cdist", "float", "jensenshannon@positive", N, N, 128),
    *(Case("cdist", "float", name, N, N, 128) for name in ("braycurtis", "seuclidean", "mahalanobis")),
    *(Case(name, "float", "euclidean", 4 * N, 4 * N, 128) for name in ("cdist_into", "cdist_into_fresh")),
]

GROUPS = {"knn": HEADLINE, "knn-hostile": HOSTILE, "knn-shapes": SHAPES, "metrics": DISTANCES}


def pytorch(x: Tensor, y: Tensor, k: int) -> Tensor:
    import torch

    return torch.cat([torch.cdist(block, y).topk(k, largest=False).indices for block in x.split(2**30 // len(y))])


def keops(x: Tensor, y: Tensor, k: int) -> Tensor:
    lazy = importlib.import_module("pykeops.torch").LazyTensor
    return lazy(x[:, None]).sqdist(lazy(y[None])).argKmin(k, dim=1)


def flashlib(x: Tensor, y: Tensor, k: int) -> Tensor:
    return importlib.import_module("flashlib").flash_knn(x, y, k)[1]


PEERS: dict[str, tuple[str, Search]] = {
    "PyTorch": ("torch", pytorch),
    "KeOps": ("pykeops", keops),
    "FlashLib": ("flashlib", flashlib),
}


def time_peer(search: Search, case: Case) -> str:
    """The peers have no knn_graph, so they find each point too, as one more neighbour."""
    import torch

    metric, _, kind = case.variant.partition("@")
    if case.operation not in ("knn", "knn_graph") or metric != "euclidean" or kind == "sorted" or case.count > 100:
        return ""
    y = torch.as_tensor(data.points_of(kind or "uniform", case.m, case.d, 1)).cuda().float()
    if case.operation == "knn_graph":
        x, k = y, case.count + 1
    else:
        x, k = torch.as_tensor(data.points_of(kind or "uniform", case.n, case.d, 0)).cuda().float(), case.count
    try:
        time = milliseconds(lambda: (search(x, y, k), torch.cuda.synchronize()))
    except Exception as error:  # Each peer has its own kinds of error for a shape that it cannot take.
        return f"fails: {type(error).__name__}"

    sample = x[: 1 + 2**24 // case.m].double()
    exact = torch.cdist(sample, y.double(), compute_mode="donot_use_mm_for_euclid_dist")
    found = exact.gather(1, search(x, y, k)[: len(sample)].long())
    recall = (found <= exact.kthvalue(k, keepdim=True).values * (1 + 1e-5)).double().mean().item()
    return f"{time:.4g} ({recall:.2%})"


def print_table(chosen: list[Case], programs: Path, alone: bool) -> None:
    """A peer that is not installed is left out."""
    peers = {name: search for name, (module, search) in PEERS.items() if not alone and importlib.util.find_spec(module)}
    command = [str(programs / "bench_neighbors"), *(case.argument() for case in chosen)]
    environment = {"EIGENLIFT_BACKEND": "cuda", **os.environ}
    lines = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    print(" | ".join(["| Case", "eigenlift", "its MiB", *peers]), "|\n" + "|---" * (len(peers) + 3) + "|")
    for case, line in zip(chosen, lines, strict=True):
        recall, workspace, time = map(float, line.split())
        searches = "knn" in case.operation
        label = f"{case.operation} {case.variant}, {case.n} x {case.m}, d = {case.d}"
        ours = f"{time:.4g} ({recall:.2%})" if searches else f"{time:.4g}"
        cells = [label + (f", k = {case.count}" if searches else ""), ours, f"{workspace:.0f}"]
        print("|", " | ".join([*cells, *(time_peer(search, case) for search in peers.values())]), "|", flush=True)
