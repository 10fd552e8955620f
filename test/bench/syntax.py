"""The cases of bench_syntax, and the same work in PyTorch."""

from collections.abc import Callable

from cases import Case, N, square
from peers import milliseconds

OTHERS = ("axpy", "broadcast", "symmetrize", "sum", "gaussian_row_sums", "argmin_rows", "logsumexp_rows", "gemv")

SYNTAX = [
    square("gaussian", N, "float"),
    square("row_sums", N, "float"),
    square("column_sums", N, "float"),
    # A thousand small operations, so that milliseconds read as microseconds for each.
    *(Case(operation, "float", "-", 32, 32, 0, 1000) for operation in ("gaussian", "axpy", "row_sums", "gemv")),
    Case("regression", "float", "-", N, 1024, 8),
    *(square(operation, N, scalar="float") for operation in OTHERS),
    *(square(operation, N) for operation in ("gaussian", "row_sums", "column_sums")),
    *(square(operation, N - 1, scalar="float") for operation in ("gaussian", "row_sums", "column_sums")),
    *(Case(operation, "float", "-", 1 << 24, 4) for operation in ("broadcast", "row_sums", "column_sums")),
    Case("scatter_add_rows", "float", "-", 1_000_000, 32, 16),
]

# Eigen on the host runs it too.
REGRESSION = [Case("regression", "double", "-", N, 1024, 8)]


def time_pytorch(case: Case) -> float:
    import torch

    dtype = torch.float32 if case.scalar == "float" else torch.float64

    def random(*shape: int, device: str = "cuda") -> torch.Tensor:
        return 2 * torch.rand(*shape, dtype=dtype, device=device) - 1

    def kernel(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return (a @ b.T).sub_(a.square().sum(1)[:, None] / 2).sub_(b.square().sum(1) / 2).exp_()

    if case.operation == "regression":
        points, queries = (random(rows, case.d, device="cpu") for rows in (case.n, case.m))
        targets = points.sin().sum(1, keepdim=True)

        def regress() -> object:
            x, y = points.cuda(), targets.cuda()
            k = kernel(x, x)
            k.diagonal().add_(0.1)
            factor = torch.linalg.cholesky(k)
            alpha = torch.cholesky_solve(y, factor)
            cross = kernel(x, queries.cuda())
            v = torch.linalg.solve_triangular(factor, cross, upper=False)
            log_likelihood = -(y * alpha).sum() / 2 - factor.diagonal().log().sum()
            return (cross.T @ alpha).cpu(), (1 - v.square().sum(0)).cpu(), log_likelihood.item()

        return milliseconds(regress)

    a, out, v, w = random(case.m, case.n).T, random(case.m, case.n).T, random(case.n, 1), random(case.m)
    groups = torch.randint(max(case.d, 1), (case.n,), device="cuda")
    operations: dict[str, Callable[[], object]] = {
        "gaussian": lambda: torch.exp(-a * a / 2),
        "axpy": lambda: out.add_(a, alpha=2),
        "broadcast": lambda: torch.sub(a, v, out=out),
        "symmetrize": lambda: torch.add(a, a.T, out=out),
        "row_sums": lambda: a.sum(1),
        "column_sums": lambda: a.sum(0),
        "sum": lambda: a.sum().item(),
        "gaussian_row_sums": lambda: torch.exp(-a * a / 2).sum(1),
        "argmin_rows": lambda: a.argmin(1),
        "logsumexp_rows": lambda: a.logsumexp(1),
        "scatter_add_rows": lambda: a.new_zeros(case.d, case.m).index_add_(0, groups, a),
        "gemv": lambda: a @ w,
    }
    operation = operations[case.operation]

    def run() -> None:
        for _ in range(case.count):
            operation()
        torch.cuda.synchronize()

    return milliseconds(run)
