"""The random numbers that PyTorch's CUDA kernels draw: which thread gets which, and how far a generator moves."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any, Literal

import torch
from torch import Tensor

from ptxemu_glue import _native
from ptxemu_glue.pytorch.values import CPU

BLOCK = 256
rehearsing = threading.local()


@contextlib.contextmanager
def rehearsal() -> Iterator[None]:
    """What runs inside draws from no generator."""
    rehearsing.now = True
    try:
        yield
    finally:
        rehearsing.now = False


def advance(generator: Any, words: int) -> tuple[int, int]:
    """The seed and the offset for a kernel, each of whose threads takes so many words."""
    if getattr(rehearsing, "now", False):
        return 0, 0
    generator = generator or torch.cuda.default_generators[0]
    if generator.device.type != "cuda":
        raise RuntimeError(f"Expected a 'cuda' device type for generator but found '{generator.device.type}'")
    offset = generator.get_offset()
    generator.set_offset(offset + -(-words // 4) * 4)
    return generator.initial_seed(), offset


@functools.cache
def most_blocks() -> int:
    device = torch.cuda.get_device_properties(0)
    return int(device.multi_processor_count * (device.max_threads_per_multi_processor // BLOCK))


def by_grid(
    count: int,
    dtype: Any,
    generator: Any,
    kind: Literal["uniform", "normal", "words", "longs"],
    scale: float = 1,
    shift: float = 0,
    vector: int = 1,
) -> Tensor:
    """As a grid-stride loop draws them, where a thread takes `vector` neighbouring elements at a time."""
    values = torch.empty(count, dtype=dtype, device=CPU)
    if count:
        threads = min(-(-count // BLOCK), most_blocks()) * BLOCK
        at_once = 2 if dtype == torch.float64 or kind == "longs" else 4
        state = advance(generator, -(-count // (threads * at_once)) * 4)
        _native.draw(
            values, kind, (*state, threads, vector, max(vector, 4) if vector > 1 else 1, 0), scale, shift
        )
    return values


def four_each(
    count: int, state: tuple[int, int], first_thread: int = 0, kind: Literal["uniform", "words"] = "uniform"
) -> Tensor:
    """As a kernel draws them that has a thread for every four elements."""
    values = torch.empty(count, dtype=torch.float32 if kind == "uniform" else torch.int64, device=CPU)
    _native.draw(values, kind, (*state, count, 4, 4, first_thread), int(kind == "uniform"), 0)
    return values
