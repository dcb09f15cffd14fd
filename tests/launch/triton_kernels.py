"""Prints the PTX of triton.ptx, given TRITON_DISABLE_LINE_INFO=1. It needs Triton, and no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def standardise(x, out, n, block: tl.constexpr):
    columns = tl.arange(0, block)
    at = tl.program_id(0) * n + columns
    row = tl.load(x + at, mask=columns < n, other=0).to(tl.float32)
    centred = tl.where(columns < n, row - tl.sum(row) / n, 0)
    tl.store(out + at, centred / tl.sqrt(tl.sum(centred * centred) / n), mask=columns < n)


signature = {"x": "*fp16", "out": "*fp32", "n": "i32", "block": "constexpr"}
source = triton.compiler.ASTSource(standardise, signature, {"block": 128})
print(triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ptx"])
