"""cuVS's distances and exact search on PyTorch's tensors, through the C API in the package libcuvs."""

import atexit
import ctypes
import functools
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import POINTER, byref, c_bool, c_float, c_int, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

from peers import finished

Tensor = Any

# The values of cuvsDistanceType that dense matrices take. Euclidean comes from a matrix product, or from differences.
METRICS = {
    "euclidean": 1,
    "cosine": 2,
    "cityblock": 3,
    "inner_product": 6,
    "chebyshev": 7,
    "canberra": 8,
    "minkowski": 9,
    "jensenshannon": 15,
}
DIRECT_METRICS = {"euclidean": 5}


class DLManagedTensor(ctypes.Structure):
    """DLPack's, with the nested structures written out."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int),
        ("device_id", c_int),
        ("ndim", c_int),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
    )


class Filter(ctypes.Structure):
    """All zeros lets every point through."""

    _fields_ = (("addr", c_void_p), ("type", c_int))


def view(matrix: Tensor, column_major: bool = False) -> object:
    """A pointer to a description of a contiguous matrix, which it keeps alive. cuVS tells the storage order from the
    strides, and PyTorch's own are arbitrary for a single row."""
    assert (matrix.T if column_major else matrix).is_contiguous()
    cuda, integer, floating = 2, 0, 2
    rows, columns = matrix.shape
    pair = c_int64 * 2
    described = DLManagedTensor(
        data=matrix.data_ptr(),
        device_type=cuda,
        device_id=matrix.get_device(),
        ndim=2,
        code=floating if matrix.is_floating_point() else integer,
        bits=8 * matrix.element_size(),
        lanes=1,
        shape=pair(rows, columns),
        strides=pair(1, rows) if column_major else pair(columns, 1),
    )
    described.owner = matrix
    return byref(described)


@functools.cache
def library() -> ctypes.CDLL:
    importlib.import_module("libcuvs").load_library()
    loaded = ctypes.CDLL("libcuvs_c.so")
    loaded.cuvsGetLastErrorText.restype = ctypes.c_char_p
    return loaded


def call(name: str, *arguments: object) -> None:
    success = 1
    if library()[name](*arguments) != success:
        raise RuntimeError(f"{name}: {(library().cuvsGetLastErrorText() or b'').decode()}")


@functools.cache
def resources() -> c_void_p:
    """On PyTorch's stream, and with a pool of a tenth to a half of the free memory, so that no call waits for
    cudaMalloc."""
    import torch

    stream, handle, managed = c_void_p(torch.cuda.current_stream().cuda_stream), c_void_p(), c_bool(False)
    call("cuvsRMMPoolMemoryResourceEnable", 10, 50, managed)
    atexit.register(call, "cuvsRMMMemoryResourceReset")
    call("cuvsResourcesCreate", byref(handle))
    atexit.register(call, "cuvsResourcesDestroy", handle)
    call("cuvsStreamSet", handle, stream)
    return handle


def distances(x: Tensor, y: Tensor, metric: int, p: float, column_major: bool) -> Callable[[], Tensor]:
    """Prepares a run over two batches of points, in one storage order, with a call for each member."""
    out = x.new_full((len(x), x.shape[1], y.shape[1]), float("nan"))
    if column_major:
        x, y, out = (batch.mT.contiguous().mT for batch in (x, y, out))
    members = [[view(matrix, column_major) for matrix in member] for member in zip(x, y, out, strict=True)]

    def run() -> Tensor:
        for member in members:
            call("cuvsPairwiseDistance", resources(), *member, metric, c_float(p))
        return out

    return run


@contextmanager
def search(x: Tensor, y: Tensor, k: int, metric: int) -> Iterator[Callable[[], Tensor]]:
    """Builds the index of y, which holds its norms, and gives a run that finds the k nearest for each row of x."""
    import torch

    indices = x.new_zeros((len(x), k), dtype=torch.int64)
    arguments = (view(x), view(indices), view(x.new_empty((len(x), k))), Filter())
    index = c_void_p()

    def run() -> Tensor:
        call("cuvsBruteForceSearch", resources(), index, *arguments)
        return indices

    call("cuvsBruteForceIndexCreate", byref(index))
    try:
        call("cuvsBruteForceBuild", resources(), view(y), metric, c_float(2), index)
        yield run
    finally:
        call("cuvsBruteForceIndexDestroy", index)


def best_search(x: Tensor, y: Tensor, k: int, metric: str = "euclidean") -> float:
    """Milliseconds with a built index. Above k = 64 it takes another algorithm, which is often the faster."""

    def time(wanted: int) -> float:
        with search(x, y, wanted, METRICS[metric]) as run:
            return finished(run)

    return min(map(time, {k, max(k, 65)}))
