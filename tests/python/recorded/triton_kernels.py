"""Triton as people launch it: on tensors, with autotuning, and as torch.compile's back end."""

import torch
import triton
import triton.language as tl
from show import noise, show, show_bits


@triton.autotune([triton.Config({}, num_stages=2), triton.Config({}, num_stages=3)], key=["n"])
@triton.jit
def product(a, b, c, n, TILE: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for k in range(0, n, TILE):
        inner = k + tl.arange(0, TILE)
        total += tl.dot(tl.load(a + rows[:, None] * n + inner), tl.load(b + inner[:, None] * n + columns))
    tl.store(c + rows[:, None] * n + columns, total)


@triton.jit
def softmax(scores, out, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * width + columns
    row = tl.load(scores + at, columns < width, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), columns < width)


a, b = (torch.from_numpy(noise(256, 256)).cuda().half() for _ in range(2))
c = torch.empty(256, 256, device="cuda")
product[(4, 4)](a, b, c, 256, TILE=64)
show_bits("product", c)
scores = torch.from_numpy(noise(50, 781)).cuda()
out = torch.empty_like(scores)
softmax[(50,)](scores, out, 781, BLOCK=1024)
show_bits("softmax", out)

x = scores.clone().requires_grad_()
torch.compile(lambda t: torch.nn.functional.layer_norm(t.sin() * 3, (781,)).tanh().square().sum())(
    x
).backward()
show("compiled-gradient", 1e-4, x.grad)
