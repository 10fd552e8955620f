"""The cases of bench_clouds, and the same work in PyTorch and FAISS."""

import importlib
import importlib.util

import cuvs_api
from cases import Case
from peers import finished, milliseconds


def cases(points: int) -> list[Case]:
    """The searches have so many points, and a hundredth as many queries. Their count is k."""

    def index(scalar: str, metric: str, d: int = 128, k: int = 10) -> Case:
        return Case("index", scalar, metric, points // 100, points, d, k)

    def graph(metric: str, d: int) -> Case:
        return Case("knn_graph", "float", metric, points, points, d, 10)

    return [
        *(
            Case(name, "float", "-", n, n, 0, count)
            for n, count in ((3, points // 10), (8, points // 10), (32, points // 100))
            for name in ("eigh", "svd")
        ),
        Case("normals", "float", "-", 241_407, 3, 0, 20),
        *(index("bits", "hamming", d, 2) for d in (256, 512)),
        *(index(scalar, "euclidean") for scalar in ("float", "uint8", "half")),
        index("float", "inner_product"),
        graph("euclidean", 2),
        graph("haversine", 2),
        graph("euclidean", 3),
        graph("periodic", 3),
        *(Case(name, "float", "-", 10_000_000, m) for m in (3, 7) for name in ("column_sums", "gram")),
        Case("doubling", "float", "-", 1_000_000, 32),
        *(Case("scatter_add_rows", "float", "-", 1_000_000, 32, rows) for rows in (16, 10_000, 1_000_000)),
    ]


def time_pytorch(case: Case) -> float | str:
    import torch

    if case.operation not in ("eigh", "svd"):
        return ""
    batch = 2 * torch.rand(case.count, case.n, case.m, device="cuda") - 1
    try:
        return finished(lambda: getattr(torch.linalg, case.operation)(batch))
    except RuntimeError:  # cuSOLVER refuses some large batches.
        return "fails"


def time_cuvs(case: Case) -> float | str:
    """The better of its two algorithms, with the queries on the device."""
    if case.operation != "index" or case.scalar != "float" or not importlib.util.find_spec("libcuvs"):
        return ""
    import torch

    x, y = (255 * torch.rand(rows, case.d, device="cuda") for rows in (case.n, case.m))
    return cuvs_api.best_search(x, y, case.count, case.metric)


def time_faiss(case: Case) -> float | str:
    """Its flat indexes, on the CPU."""
    if case.operation != "index" or case.scalar not in ("bits", "float") or not importlib.util.find_spec("faiss"):
        return ""
    import numpy

    faiss = importlib.import_module("faiss")
    binary = case.scalar == "bits"
    flat = faiss.IndexFlatIP if case.metric == "inner_product" else faiss.IndexFlatL2
    index = (faiss.IndexBinaryFlat if binary else flat)(case.d)
    random = numpy.random.default_rng(0)
    queries, points = (
        random.integers(0, 256, (rows, case.d // 8 if binary else case.d)).astype("uint8" if binary else "float32")
        for rows in (case.n, case.m)
    )
    index.add(points)
    return milliseconds(lambda: index.search(queries, case.count))
