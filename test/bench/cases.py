"""The benchmark cases of distances, transfers and linear algebra."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    operation: str
    scalar: str = "double"
    variant: str = "-"  # A metric, with a kind of data after an @, or the storage orders of a product.
    n: int = 0
    m: int = 0
    d: int = 0
    count: int = 1

    @property
    def metric(self) -> str:
        return self.variant.partition("@")[0]

    @property
    def kind(self) -> str:
        return self.variant.partition("@")[2] or "uniform"

    def argument(self) -> str:
        return f"{self.operation} {self.scalar} {self.variant} {self.n} {self.m} {self.d} {self.count}"

    def label(self) -> str:
        sizes = f"{self.n} x {self.m}" + (f", d = {self.d}" if self.d else "")
        batch = f"{self.count} of " if self.count > 1 else ""
        if batch and self.operation.startswith("lazy"):
            batch = f"in {self.count} MiB, "
        if self.operation in ("index", "knn_graph", "normals"):
            batch = f"k = {self.count}, "
        variant = "" if self.variant == "-" else f" {self.variant}"
        return f"{self.operation}{variant}, {self.scalar}, {batch}{sizes}"


def square(operation: str, n: int, scalar: str = "double", variant: str = "-") -> Case:
    return Case(operation, scalar, variant, n, n)


N = 16384
MAIN_METRICS = ("euclidean", "cityblock", "cosine")

DISTANCES = [
    *(Case("cdist", "float", metric, N, N, 3) for metric in MAIN_METRICS),
    Case("cdist", "float", "cityblock", N, N, 128),
    *(Case("cdist_direct", "float", metric, N, N, 128) for metric in ("euclidean", "cosine")),
    Case("cdist", "float", "cityblock", N, N, 1024),
    Case("cdist", "double", "cityblock", N, N, 128),
    Case("cdist", "float", "minkowski:3", N, N, 128),
    Case("cdist", "float", "minkowski:2.5", N, N, 128),
    Case("pdist", "float", "cityblock", N, N, 128),
    Case("cdist", "float", "cityblock", 256, 256, 64, 1024),
]

PRODUCT = [
    *(Case("cdist", "float", metric, N, N, d) for d in (128, 1024) for metric in ("euclidean", "cosine")),
    Case("cdist", "double", "euclidean", N, N, 128),
    Case("cdist", "double", "euclidean", N, N, 1024),
    Case("cdist", "float", "euclidean@patches", N, N, 768),
    Case("cdist", "float", "euclidean@offset", N, N, 128),
    Case("cdist", "float", "euclidean@clusters", N, N, 128),
    Case("cdist", "float", "euclidean@duplicates", N, N, 128),
    Case("cdist", "double", "euclidean@duplicates", N, N, 128),
]

# Too few pairs for every multiprocessor, or too few uses of each point to hide its packing.
UNEVEN_SHAPES = [
    Case("cdist", "float", "euclidean", 2048, 2048, 768),
    Case("cdist", "float", "euclidean", 1_000_000, 180, 128),
    Case("cdist", "float", "euclidean", 1000, 1000, 20_000),
    Case("cdist", "float", "euclidean", 100, 100, 100_000),
    Case("cdist", "float", "euclidean@patches", 2048, 2048, 768),
    Case("cdist", "float", "euclidean", 180, 1_000_000, 128),
    Case("cdist", "float", "euclidean", 1_000_000, 64, 128),
    Case("cdist", "float", "euclidean", 300, 300, 30_011),
    Case("cdist", "float", "euclidean", 10, 1000, 100_000),
    Case("cdist", "float", "cosine", 100, 100, 100_000),
    Case("cdist", "float", "cityblock", 100, 100, 100_000),
    Case("cdist", "float", "hamming", 100, 100, 100_000),
    Case("cdist", "double", "euclidean", 1000, 1000, 20_000),
]

TRANSFERS = [
    Case("cdist_host", "float", "euclidean", N, N, 128),
    square("matmul_host", 8192),
    Case("cdist_host", "float", "euclidean", 32, 32, 32),
]

# The largest come first, so that the system has spread the CPU back end's threads by the time of the short ones.
CROSSOVERS = [
    *(Case("cdist_host", "float", "euclidean", n, n, 32) for n in (8192, 2048, 1024, 512, 256, 128, 64, 32)),
    *(square("matmul_host", n) for n in (1024, 512, 256, 128, 64)),
    *(square("solve_spd_host", n) for n in (1024, 512, 256, 128, 64)),
]

OTHER_SHAPES = [
    Case("cdist_self", "float", "euclidean", N, N, 128),
    Case("pdist", "float", "euclidean", N, N, 128),
    Case("cdist", "float", "euclidean", N - 1, N - 1, 128),
    Case("cdist", "float", "euclidean", N, N, 32),
    Case("cdist", "float", "euclidean", 1024, 1024, 128, 64),
    Case("cdist_direct", "double", "euclidean", N, N, 128),
    Case("cdist_row_major", "float", "euclidean", N, N, 128),
    Case("cdist", "float", "euclidean", N - 1, N - 1, 3),
    Case("cdist", "float", "chebyshev", N, N, 128),
    Case("cdist", "float", "euclidean", 1, 1_000_000, 128),
    Case("cdist_row_major", "float", "euclidean", 1, 1_000_000, 128),
    Case("cdist", "float", "euclidean", 1, 10_000_000, 3),
    Case("cdist", "float", "euclidean", 8, 8, 3, 100_000),
    Case("cdist", "float", "euclidean", 32, 32, 16, 10_000),
]

CPU_DISTANCES = [
    Case("cdist_host", scalar, metric, 2048, 2048, 128) for scalar in ("float", "double") for metric in MAIN_METRICS
]

CPU_SPECTRA = [
    *(square(operation, n) for operation in ("eigh", "svd", "eig") for n in (32, 256, 1024)),
    square("eigh", 2048),
    *(square(operation, 1024, "float") for operation in ("eigh", "svd")),
    Case("svd", "double", "-", 100_000, 16),
]

LINALG = [
    *(square("matmul", 8192, variant=orders) for orders in ("cc", "cr", "rc", "rr")),
    square("solve_spd", 8192),
    square("asum", 8192),
    square("svd", 2048),
    *(square(operation, n) for operation in ("solve", "qr", "eigh") for n in (2048, 8192)),
    square("eig", 2048),
    *(
        square(operation, 8192, scalar)
        for scalar in ("float", "double", "complex")
        for operation in ("copy", "transpose")
    ),
]

# Sizes at which Eigen on the host takes seconds, not hours.
HOST_LINALG = [
    *(square(operation, 2048) for operation in ("matmul", "transpose", "asum", "solve_spd", "solve", "qr")),
    *(square(operation, 1024) for operation in ("eigh", "svd", "eig")),
]
