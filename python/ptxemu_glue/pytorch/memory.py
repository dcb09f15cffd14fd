"""Gives each tensor an allocation of its own, and answers the questions that only PyTorch's own cache could."""

from typing import Any

import torch
from torch import Tensor

from ptxemu_glue import _native
from ptxemu_glue.pytorch.values import CUDA, laid_out_like

SMALLEST_TAKEN = 1 << 16
BYTES = ("allocated_bytes", "reserved_bytes", "active_bytes", "requested_bytes")
COUNTS = ("allocation", "segment", "active")
NEVER = ("inactive_split", "inactive_split_bytes")


def allocate_for(result: Tensor, taken: list[Tensor]) -> Tensor:
    """A CUDA tensor for an operator's result. A large one needs no copy, if nothing else has its memory."""
    size = result.nbytes
    if size < SMALLEST_TAKEN or result.storage_offset() or result.is_conj() or result.is_neg():
        return laid_out_like(result, CUDA)
    storage = result.untyped_storage()
    is_own = (
        storage.resizable() and torch._C._storage_Use_Count(storage._cdata) == 2
    )  # the tensor's, and this one
    if not is_own or storage.nbytes() != size or any(each is result for each in taken):
        return laid_out_like(result, CUDA)
    taken.append(result)
    _native.offer_memory(result, size)
    try:
        return laid_out_like(result, CUDA)
    finally:
        _native.offer_memory(None)


def statistics(_device: object = None) -> dict[str, Any]:
    size, most, arrays = _native.memory_figures(False)

    def figure(current: int, peak: int) -> dict[str, int]:
        return {"current": current, "peak": peak, "allocated": current, "freed": 0}

    def by_pool(current: int, peak: int) -> dict[str, dict[str, int]]:
        return {"all": figure(current, peak), "large_pool": figure(current, peak), "small_pool": figure(0, 0)}

    return {
        **dict.fromkeys(BYTES, by_pool(size, most)),
        **dict.fromkeys(COUNTS, by_pool(arrays, arrays)),
        **dict.fromkeys(NEVER, by_pool(0, 0)),
        **dict.fromkeys(("oversize_allocations", "oversize_segments"), figure(0, 0)),
        **dict.fromkeys(("num_alloc_retries", "num_ooms", "num_device_alloc", "num_device_free"), 0),
        "max_split_size": -1,
    }


def take_over() -> None:
    functions = _native.allocator_functions()
    allocator = torch._C._cuda_customAllocator(functions.pop("allocate"), functions.pop("free"))
    for setter, address in functions.items():
        getattr(allocator, setter)(address)
    torch._C._cuda_changeCurrentAllocator(allocator)

    native = torch._C
    native._cuda_memoryStats = native._accelerator_getDeviceStats = statistics
    native._cuda_resetPeakMemoryStats = native._accelerator_resetPeakStats = lambda _: _native.memory_figures(
        True
    )
    native._cuda_resetAccumulatedMemoryStats = native._accelerator_resetAccumulatedStats = lambda _: None
    native._cuda_memorySnapshot = lambda *_: {"segments": [], "device_traces": [[]]}
    native._cuda_getMemoryFraction = lambda _: 1.0
