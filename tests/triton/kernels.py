"""Triton kernels. The PTX beside this file names its lines: run export.py after any change."""

import triton
import triton.language as tl

Pointer = tl.tensor


@triton.jit
def matmul(
    a: Pointer, b: Pointer, c: Pointer, m: int, n: int, k: int, TILE: tl.constexpr, DEPTH: tl.constexpr
) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows[:, None] * k + inner, (rows[:, None] < m) & (inner < k), 0.0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns, total, (rows[:, None] < m) & (columns < n))


@triton.jit
def softmax(x: Pointer, y: Pointer, n: int, WIDTH: tl.constexpr) -> None:
    columns = tl.arange(0, WIDTH)
    at = tl.program_id(0) * n + columns
    row = tl.load(x + at, columns < n, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(y + at, weights / tl.sum(weights), columns < n)


@triton.jit
def layer_norm(
    x: Pointer, scale: Pointer, bias: Pointer, y: Pointer, n: int, epsilon: float, WIDTH: tl.constexpr
) -> None:
    columns = tl.arange(0, WIDTH)
    inside = columns < n
    at = tl.program_id(0) * n + columns
    row = tl.load(x + at, inside, 0.0)
    centred = tl.where(inside, row - tl.sum(row) / n, 0.0)
    spread = 1 / tl.sqrt(tl.sum(centred * centred) / n + epsilon)
    normal = centred * spread * tl.load(scale + columns, inside) + tl.load(bias + columns, inside)
    tl.store(y + at, normal, inside)


@triton.jit
def attention(
    q: Pointer,
    k: Pointer,
    v: Pointer,
    out: Pointer,
    log_sums: Pointer,
    n: int,
    scale: float,
    TILE: tl.constexpr,
    HEAD: tl.constexpr,
) -> None:
    """Causal flash attention: a program takes one tile of one head's queries."""
    first = tl.program_id(0) * TILE
    rows = first + tl.arange(0, TILE)
    features = tl.program_id(1) * n * HEAD + tl.arange(0, HEAD)
    queries = tl.load(q + rows[:, None] * HEAD + features, rows[:, None] < n, 0.0)
    peak = tl.full((TILE,), -float("inf"), tl.float32)
    total = tl.zeros((TILE,), tl.float32)
    mixed = tl.zeros((TILE, HEAD), tl.float32)
    for start in range(0, first + TILE, TILE):
        columns = start + tl.arange(0, TILE)
        keys = tl.load(k + columns[:, None] * HEAD + features, columns[:, None] < n, 0.0)
        values = tl.load(v + columns[:, None] * HEAD + features, columns[:, None] < n, 0.0)
        scores = tl.dot(queries, tl.trans(keys)) * (scale * 1.44269504)
        scores = tl.where(columns <= rows[:, None], scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp2(scores - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        total = total * decay + tl.sum(weights, 1)
        mixed = tl.dot(weights.to(values.dtype), values, mixed * decay[:, None])
        peak = new_peak
    tl.store(out + rows[:, None] * HEAD + features, mixed / total[:, None], rows[:, None] < n)
    tl.store(log_sums + tl.program_id(1) * n + rows, peak + tl.log2(total), rows < n)


@triton.jit
def add(x: Pointer, y: Pointer, z: Pointer, n: int, WIDTH: tl.constexpr) -> None:
    at = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    tl.store(z + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)
