"""How a peer is timed, and the cases in PyTorch and SciPy. Each library is imported only when it is asked for."""

import importlib.util
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from cases import Case
from data import points_of

Tensor = Any
Way = tuple[str, Callable[[], Tensor]]  # A note that tells it from the peer's other ways, and the run.


@dataclass(frozen=True)
class Peer:
    title: str
    module: str
    ways: Callable[[Case, Tensor, Tensor], Iterator[Way]]  # None for a case that it lacks.


def installed(peers: list[Peer]) -> list[Peer]:
    return [peer for peer in peers if importlib.util.find_spec(peer.module)]


def milliseconds(run: Callable[[], object]) -> float:
    """The method of timing.hpp, except that the first run never counts, since a peer may compile in it."""

    def once() -> float:
        start = time.perf_counter()
        run()
        return 1e3 * (time.perf_counter() - start)

    once()
    times: list[float] = []
    while len(times) < 3 or (len(times) < 25 and sum(times) < 500):
        times.append(once())
    return statistics.median_high(times)


def finished(run: Callable[[], object]) -> float:
    import torch

    return milliseconds(lambda: (run(), torch.cuda.synchronize()))


def fastest(ways: Iterator[Way], judge: Callable[[Tensor], str]) -> str:
    """A table's cell: the least time, with the judgement of that way's result. A failure ends only this cell."""
    timed: list[tuple[float, str]] = []
    failure = ""
    try:
        for note, run in ways:
            timed.append((finished(run), ", ".join(filter(None, (judge(run()), note)))))
    except Exception as error:  # Each peer has its own kinds of error for a shape that it cannot take.
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        failure = f"fails: {type(error).__name__}"
    best = "{:.4g} ({})".format(*min(timed)) if timed else ""
    return ", then ".join(filter(None, (best, failure)))


def time_scipy(case: Case) -> float:
    import numpy
    from scipy import linalg
    from scipy.spatial import distance

    random = numpy.random.default_rng(0)
    dtype = numpy.float32 if case.scalar == "float" else numpy.float64
    if case.operation != "cdist_host":
        a = random.uniform(-1, 1, (case.m, case.n)).astype(dtype).T
        options = {"full_matrices": False} if case.operation == "svd" else {}
        return milliseconds(lambda: getattr(linalg, case.operation)(a, **options))
    x, y = (random.uniform(-1, 1, (rows, case.d)).astype(dtype) for rows in (case.n, case.m))
    return milliseconds(lambda: distance.cdist(x, y, case.variant))


def pytorch_points(case: Case) -> tuple[Tensor, Tensor]:
    import torch

    dtype = torch.float32 if case.scalar == "float" else torch.float64
    x, y = (
        torch.from_numpy(points_of(case.kind, case.count * rows, case.d, seed))
        .to("cuda", dtype)
        .reshape(case.count, rows, case.d)
        .squeeze(0)
        for seed, rows in enumerate((case.n, case.m))
    )
    return x, y


def pytorch_distances(case: Case, x: Tensor, y: Tensor) -> Tensor:
    import torch

    metric = case.metric
    if metric == "cosine":
        return 1 - torch.nn.functional.normalize(x) @ torch.nn.functional.normalize(y).T
    p = float({"euclidean": "2", "cityblock": "1", "chebyshev": "inf"}.get(metric, metric.partition(":")[2]))
    return torch.pdist(x, p) if case.operation == "pdist" else torch.cdist(x, y, p)


def time_pytorch(case: Case) -> float:
    import torch

    dtype = {"float": torch.float32, "double": torch.float64, "complex": torch.complex128}[case.scalar]

    def random(*shape: int) -> torch.Tensor:
        return 2 * torch.rand(*shape, dtype=dtype, device="cuda") - 1

    if case.operation == "cdist_host":
        host_x, host_y = (points.cpu() for points in pytorch_points(case))
        return finished(lambda: pytorch_distances(case, host_x.cuda(), host_y.cuda()).cpu())
    if case.operation == "matmul_host":
        host_x, host_y = random(case.n, case.m).cpu(), random(case.n, case.m).cpu()
        return finished(lambda: (host_x.cuda() @ host_y.cuda()).cpu())

    a, b, out = random(case.n, case.m).T, random(case.n, 1), random(case.n, case.m).T
    if case.operation == "solve_spd":
        a.diagonal().add_(case.n)
    left, right = (a.T if order == "r" else a for order in (case.variant[0], case.variant[-1]))
    operations: dict[str, Callable[[], object]] = {
        "matmul": lambda: left @ right,
        "copy": lambda: out.copy_(a),
        "transpose": lambda: out.copy_(a.T),
        "asum": lambda: torch.linalg.vector_norm(a, 1).item(),
        "solve_spd": lambda: torch.cholesky_solve(b, torch.linalg.cholesky(a)),
        "solve": lambda: torch.linalg.solve(a, b),
        "qr": lambda: torch.linalg.qr(a),
        "eigh": lambda: torch.linalg.eigh(a),
        "eig": lambda: torch.linalg.eig(a.clone()),  # PyTorch 2.11 overwrites a column-major input.
        "svd": lambda: torch.linalg.svd(a, full_matrices=False),
    }
    return finished(operations[case.operation])
