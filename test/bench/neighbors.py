"""Times nearest neighbors, streaming and the further metrics beside their peers, with the recall after each time."""

import functools
import importlib
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import cuvs_api
import data
import distances
from cases import Case, N
from peers import Peer, Tensor, Way, fastest, installed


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


def wanted(case: Case) -> int:
    """The peers have no knn_graph, so they find each point too, as one more neighbor."""
    return case.count + (case.operation == "knn_graph")


def few_euclidean(search: Callable[[Tensor, Tensor, int], Tensor], case: Case, x: Tensor, y: Tensor) -> Iterator[Way]:
    if case.metric == "euclidean" and case.count <= 100:
        yield "", lambda: search(x, y, wanted(case))


def cuvs(metrics: dict[str, int], case: Case, x: Tensor, y: Tensor) -> Iterator[Way]:
    """Above k = 64 it takes another algorithm, which is often the faster, so it may find more than are wanted."""
    if case.metric in metrics:
        for k in sorted({wanted(case), max(wanted(case), 65)}):
            with cuvs_api.search(x, y, k, metrics[case.metric]) as run:
                yield f"k = {k}", run


PEERS = [
    Peer("cuVS", "libcuvs", functools.partial(cuvs, cuvs_api.METRICS)),
    Peer("cuVS direct", "libcuvs", functools.partial(cuvs, cuvs_api.DIRECT_METRICS)),
    Peer("PyTorch", "torch", functools.partial(few_euclidean, pytorch)),
    Peer("KeOps", "pykeops", functools.partial(few_euclidean, keops)),
    Peer("FlashLib", "flashlib", functools.partial(few_euclidean, flashlib)),
]


def recall_of(case: Case, x: Tensor, y: Tensor, indices: Tensor) -> str:
    import torch

    k, p = wanted(case), {"euclidean": 2, "cityblock": 1}[case.metric]
    sample = x[: 1 + 2**24 // case.m].double()
    exact = torch.cdist(sample, y.double(), p, compute_mode="donot_use_mm_for_euclid_dist")
    chosen = indices[: len(sample), :k].long()
    found = exact.gather(1, chosen.clamp(0, case.m - 1))
    hits = (found <= exact.kthvalue(k, keepdim=True).values * (1 + 1e-5)) & (chosen >= 0) & (chosen < case.m)
    return f"{hits.double().mean().item():.2%}"


def cell(peer: Peer, case: Case) -> str:
    import torch

    def points(rows: int, seed: int) -> Tensor:
        return torch.as_tensor(data.points_of(case.kind, rows, case.d, seed)).cuda().float()

    if case.operation == "knn_host":
        return ""
    y = points(case.m, 1)
    x = y if case.operation == "knn_graph" else points(case.n, 0)
    return fastest(peer.ways(case, x, y), functools.partial(recall_of, case, x, y))


def print_table(chosen: list[Case], programs: Path, alone: bool) -> None:
    searches = "knn" in chosen[0].operation
    peers = [] if alone else installed(PEERS if searches else distances.PEERS)
    measure = cell if searches else distances.cell
    command = [str(programs.absolute() / "bench_neighbors"), *(case.argument() for case in chosen)]
    environment = {"EIGENLIFT_BACKEND": "cuda", **os.environ}
    lines = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    titles = [peer.title for peer in peers]
    print(" | ".join(["| Case", "eigenlift", "its MiB", *titles]), "|\n" + "|---" * (len(peers) + 3) + "|")
    for case, line in zip(chosen, lines, strict=True):
        recall, workspace, time = map(float, line.split())
        label = f"{case.operation} {case.variant}, {case.n} x {case.m}, d = {case.d}"
        ours = f"{time:.4g} ({recall:.2%})" if searches else f"{time:.4g}"
        cells = [label + (f", k = {case.count}" if searches else ""), ours, f"{workspace:.0f}"]
        print("|", " | ".join([*cells, *(measure(peer, case) for peer in peers)]), "|", flush=True)
