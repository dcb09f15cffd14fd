"""Keeps the memory of freed tensors for the next ones, as a GPU's cache does."""

import ctypes
import os
from types import ModuleType

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def spare_page_faults(_torch: ModuleType) -> None:
    ctypes.CDLL(os.path.join(os.path.dirname(__file__), "block_cache.so"), ctypes.RTLD_GLOBAL)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # PyTorch reads it at its first allocation
    # Shadows and empty tensors come from the heap.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_THRESHOLD, 32 << 20)  # the most that it takes
    mallopt(M_TRIM_THRESHOLD, 1 << 30)
