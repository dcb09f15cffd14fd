"""Inputs that repeat, and results as lines that ../compare can hold against an H100's."""

import hashlib
from typing import Any

import numpy as np

_source = np.random.RandomState(1)


def noise(*shape: int) -> np.ndarray:
    return _source.uniform(-1, 1, shape).astype(np.float32)


def on_host(array: Any) -> np.ndarray:
    if hasattr(array, "detach"):
        array = array.detach().cpu()
        return (array.float() if "bfloat16" in str(array.dtype) else array).numpy()
    return array.get() if hasattr(array, "get") else np.asarray(array)


def show(name: str, tolerance: float, array: Any) -> None:
    values = on_host(array).astype(np.float64).ravel()
    sums = np.random.RandomState(7).uniform(-1, 1, (3, values.size)) @ values
    print(name, f"~{tolerance}", np.linalg.norm(values), *sums, flush=True)


def show_bits(name: str, array: Any) -> None:
    print(name, hashlib.sha256(on_host(array).tobytes()).hexdigest()[:16], flush=True)
