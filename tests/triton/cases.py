"""What each kernel is compiled for and run on, and what NumPy makes of the same inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TARGETS = {"sm_80": 80, "sm_90a": 90}


@dataclass(frozen=True)
class Output:
    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True)
class Case:
    grid: tuple[int, int]
    arguments: dict[str, Array | Output | int | float]
    constants: dict[str, int]
    reference: Callable[..., list[Array]]  # of the arguments but the outputs, with the arrays in float64
    tolerance: float
    options: dict[str, int] = field(default_factory=dict)


def noise(seed: int, dtype: str, *shape: int) -> Array:
    """Roughly normal, and the same with every NumPy and math library."""
    parts = np.random.RandomState(seed).randint(-(1 << 24), 1 << 24, (3, *shape))
    values: Array = (parts.sum(0) / (1 << 24)).astype(dtype)
    return values


def matmul(a: Array, b: Array, *_: int) -> list[Array]:
    return [a @ b]


def softmax(x: Array, *_: int) -> list[Array]:
    weights = np.exp(x - x.max(-1, keepdims=True))
    return [weights / weights.sum(-1, keepdims=True)]


def layer_norm(x: Array, scale: Array, bias: Array, _: int, epsilon: float) -> list[Array]:
    return [(x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + epsilon) * scale + bias]


def attention(q: Array, k: Array, v: Array, n: int, scale: float) -> list[Array]:
    scores = np.where(np.tri(n) != 0, q @ k.transpose(0, 2, 1) * scale, -math.inf)
    return [softmax(scores)[0] @ v, np.log2(np.exp(scores).sum(-1))]


# No size is a whole number of tiles, so every mask matters.
CASES = {
    "matmul": Case(
        (2, 3),
        {"a": noise(1, "float16", 100, 208), "b": noise(2, "float16", 208, 144)}
        | {"c": Output((100, 144), "float32"), "m": 100, "n": 144, "k": 208},
        {"TILE": 64, "DEPTH": 32},
        matmul,
        1e-4,
    ),
    "softmax": Case(
        (24, 1),
        {"x": 4 * noise(3, "float32", 24, 781), "y": Output((24, 781), "float32"), "n": 781},
        {"WIDTH": 1024},
        softmax,
        1e-6,
    ),
    "layer_norm": Case(
        (24, 1),
        {"x": 2 + noise(4, "float32", 24, 784), "scale": noise(5, "float32", 784)}
        | {"bias": noise(6, "float32", 784), "y": Output((24, 784), "float32"), "n": 784, "epsilon": 1e-5},
        {"WIDTH": 1024},
        layer_norm,
        1e-5,
    ),
    "attention": Case(
        (4, 2),
        {name: noise(7 + i, "float16", 2, 200, 32) for i, name in enumerate("qkv")}
        | {"out": Output((2, 200, 32), "float32"), "log_sums": Output((2, 200), "float32")}
        | {"n": 200, "scale": 0.17},
        {"TILE": 64, "HEAD": 32},
        attention,
        1e-3,
        {"num_stages": 2},
    ),
}
