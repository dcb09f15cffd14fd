"""A softmax over rows of different lengths, which gives NaN for one of them: ptxemu run -- python softmax.py"""

import torch
import triton
import triton.language as tl


@triton.jit
def padded_softmax(scores: tl.tensor, lengths: tl.tensor, out: tl.tensor, WIDTH: tl.constexpr) -> None:
    columns = tl.arange(0, WIDTH)
    at = tl.program_id(0) * WIDTH + columns
    length = tl.load(lengths + tl.program_id(0))
    row = tl.load(scores + at, columns < length, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights))


scores = torch.randn(3, 128, device="cuda")
lengths = (torch.tensor([129, 1, 6], device="cuda") - 1).int()
out = torch.empty_like(scores)
padded_softmax[(3,)](scores, lengths, out, WIDTH=128)
print(out.sum(1))
