"""The cases of lazy_cdist, and the same work in KeOps and PyTorch."""

import importlib
import math
from collections.abc import Callable

from cases import Case
from peers import Tensor, milliseconds

POINTS = 102_400


def lazy(name: str, d: int, scalar: str = "float", metric: str = "sqeuclidean") -> Case:
    return Case(f"lazy_{name}", scalar, metric, POINTS, POINTS, d)


HEADLINE = [
    *(lazy(name, d) for d in (3, 32, 128) for name in ("sums", "matvec")),
    lazy("logsumexp", 3),
]

OTHERS = [
    lazy("sinkhorn", 3),
    lazy("argmin", 3),
    lazy("sums", 16),
    lazy("sums", 3, scalar="double"),
    lazy("sums", 128, scalar="double"),
    lazy("sums", 3, metric="hamming"),
    lazy("matmul", 3),
    Case("lazy_sums", "float", "sqeuclidean", 1_000_000, 1_000_000, 3, count=256),
]


def keops(case: Case, x: Tensor, y: Tensor, charges: Tensor) -> Tensor:
    symbolic = importlib.import_module("pykeops.torch").LazyTensor
    exponents = -symbolic(x[:, None]).sqdist(symbolic(y[None])) / case.d
    if case.operation == "lazy_logsumexp":
        return exponents.logsumexp(1)
    return exponents.exp() @ charges if case.operation == "lazy_matvec" else exponents.exp().sum(1)


def pytorch(case: Case, x: Tensor, y: Tensor, charges: Tensor) -> Tensor:
    """In blocks of 1 GiB, by the matrix product that it uses for euclidean distances."""
    import torch

    def reduced(block: Tensor) -> Tensor:
        exponents = torch.addmm(y.square().sum(1), block, y.T, alpha=-2).add_(block.square().sum(1)[:, None])
        exponents.mul_(-1 / case.d)
        if case.operation == "lazy_logsumexp":
            return exponents.logsumexp(1)
        return exponents.exp_() @ charges if case.operation == "lazy_matvec" else exponents.exp_().sum(1)

    return torch.cat([reduced(block) for block in x.split(2**28 // len(y))])


PEERS = {"KeOps": keops, "PyTorch": pytorch}


def timer(peer: Callable[[Case, Tensor, Tensor, Tensor], Tensor]) -> Callable[[Case], float]:
    """It gives NaN for a peer that is not installed."""

    def time(case: Case) -> float:
        import torch

        x, y = (2 * torch.rand(rows, case.d, device="cuda") - 1 for rows in (case.n, case.m))
        charges = torch.rand(case.m, device="cuda")
        try:
            return milliseconds(lambda: (peer(case, x, y, charges), torch.cuda.synchronize()))
        except ModuleNotFoundError:
            return math.nan

    return time
