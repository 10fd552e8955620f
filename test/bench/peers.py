"""The same cases in PyTorch and SciPy. Each is imported only when it is asked for."""

import statistics
import time
from collections.abc import Callable

from cases import Case


def milliseconds(run: Callable[[], object]) -> float:
    """The method of timing.hpp."""

    def once() -> float:
        start = time.perf_counter()
        run()
        return 1e3 * (time.perf_counter() - start)

    if (cold := once()) > 5000:
        return cold
    times: list[float] = []
    while len(times) < 3 or (len(times) < 25 and sum(times) < 500):
        times.append(once())
    return statistics.median_high(times)


def time_scipy(case: Case) -> float:
    import numpy
    from scipy.spatial import distance

    random = numpy.random.default_rng(0)
    dtype = numpy.float32 if case.scalar == "float" else numpy.float64
    x, y = (random.uniform(-1, 1, (rows, case.d)).astype(dtype) for rows in (case.n, case.m))
    return milliseconds(lambda: distance.cdist(x, y, case.variant))


def time_pytorch(case: Case) -> float:
    import torch

    dtype = {"float": torch.float32, "double": torch.float64, "complex": torch.complex128}[case.scalar]

    def random(*shape: int) -> torch.Tensor:
        return 2 * torch.rand(*shape, dtype=dtype, device="cuda") - 1

    def finished(run: Callable[[], object]) -> float:
        return milliseconds(lambda: (run(), torch.cuda.synchronize()))

    if "dist" in case.operation:
        x, y = (random(case.count, rows, case.d).squeeze(0) for rows in (case.n, case.m))
        if case.variant == "cosine":
            unit = torch.nn.functional.normalize
            return finished(lambda: 1 - unit(x) @ unit(y).T)
        named = {"euclidean": "2", "cityblock": "1", "chebyshev": "inf"}
        p = float(named.get(case.variant, case.variant.partition(":")[2]))
        if case.operation == "pdist":
            return finished(lambda: torch.pdist(x, p))
        if case.operation == "cdist_host":
            host_x, host_y = x.cpu(), y.cpu()
            return finished(lambda: torch.cdist(host_x.cuda(), host_y.cuda(), p).cpu())
        return finished(lambda: torch.cdist(x, y, p))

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
