"""The peers' pairwise distances, each time with its error after it."""

import functools
from collections.abc import Callable, Iterator

import cuvs_api
from cases import Case
from peers import Peer, Tensor, Way, fastest, pytorch_distances, pytorch_points


def formula(case: Case, x: Tensor, y: Tensor) -> Tensor:
    """The metric's definition, broadcast over all pairs."""
    import torch

    name, _, power = case.metric.partition(":")
    x, y = x[..., :, None, :], y[..., None, :, :]
    if name == "cosine":
        x, y = (points / points.square().sum(-1, keepdim=True).sqrt() for points in (x, y))
    gaps = (x - y).abs()
    definitions: dict[str, Callable[[], Tensor]] = {
        "euclidean": lambda: gaps.square().sum(-1).sqrt(),
        "cosine": lambda: gaps.square().sum(-1) / 2,
        "cityblock": lambda: gaps.sum(-1),
        "chebyshev": lambda: gaps.amax(-1),
        "minkowski": lambda: gaps.pow(float(power)).sum(-1).pow(1 / float(power)),
        "canberra": lambda: (gaps / (x.abs() + y.abs())).sum(-1),
        "jensenshannon": lambda: (
            ((torch.xlogy(x, 2 * x / (x + y)) + torch.xlogy(y, 2 * y / (x + y))) / 2).sum(-1).sqrt()
        ),
    }
    return definitions[name]()


def pytorch(case: Case, x: Tensor, y: Tensor) -> Iterator[Way]:
    if case.metric.partition(":")[0] in ("euclidean", "cosine", "cityblock", "chebyshev", "minkowski"):
        yield "", lambda: pytorch_distances(case, x, y)


def compiled(case: Case, x: Tensor, y: Tensor) -> Iterator[Way]:
    """Only where memory sets the pace, since its kernels share no loads among pairs: d = 3, one query, or a batch."""
    import torch

    if case.d == 3 or case.n == 1 or case.count > 1:
        torch.compiler.reset()
        kernel = torch.compile(formula, dynamic=False, fullgraph=True)
        yield "", lambda: kernel(case, x, y)


def cuvs(metrics: dict[str, int], case: Case, x: Tensor, y: Tensor) -> Iterator[Way]:
    """It has no pdist, so it fills the whole square, and no batches, so it is called in a loop if that is short."""
    name, _, power = case.metric.partition(":")
    if name not in metrics or case.count > 1024:
        return
    x, y = (points.reshape(case.count, -1, case.d) for points in (x, y))
    yield "row-major", cuvs_api.distances(x, y, metrics[name], float(power or 2), column_major=False)
    if case.operation != "cdist_row_major":
        yield "column-major", cuvs_api.distances(x, y, metrics[name], float(power or 2), column_major=True)


def error(case: Case, x: Tensor, y: Tensor, result: Tensor) -> str:
    """The worst relative one from the first 16 points, against the formula in double. That of pdist, or of a set with
    itself, is from the first point to the others."""
    import torch

    if case.count > 1:
        x, y = x[0], y[0]
    if x is y:
        got = result[: case.m - 1] if result.dim() == 1 else result.reshape(case.n, case.m)[0, 1:]
        x, y = x[:1], y[1:]
    else:
        got = result.reshape(-1, case.n, case.m)[0, :16]
    exact = formula(case, x[:16].double(), y.double())
    return f"{float(torch.where(got == exact, 0, (got / exact - 1).abs()).max()):.2g}"


def cell(peer: Peer, case: Case) -> str:
    """No peer streams its result, or has a metric that cuVS lacks."""
    if case.operation.startswith("cdist_into") or case.metric.partition(":")[0] not in cuvs_api.METRICS:
        return ""
    x, y = pytorch_points(case)
    if case.metric == "jensenshannon":
        x, y = (points / points.sum(1, keepdim=True) for points in (x, y))
    if case.operation in ("pdist", "cdist_self"):
        y = x
    return fastest(peer.ways(case, x, y), functools.partial(error, case, x, y))


PEERS = [
    Peer("cuVS", "libcuvs", functools.partial(cuvs, cuvs_api.METRICS)),
    Peer("cuVS direct", "libcuvs", functools.partial(cuvs, cuvs_api.DIRECT_METRICS)),
    Peer("torch.compile", "triton", compiled),
    Peer("PyTorch", "torch", pytorch),
]
