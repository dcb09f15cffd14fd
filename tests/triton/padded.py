import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def padded_softmax(scores, lengths, out, WIDTH: tl.constexpr):
    columns = tl.arange(0, WIDTH)
    at = tl.program_id(0) * WIDTH + columns
    length = tl.load(lengths + tl.program_id(0))
    row = tl.load(scores + at, columns < length, -float("inf"))
    shifted = row - tl.max(row)
    weights = tl.exp(shifted)
    tl.store(out + at, weights / tl.sum(weights))


signature = {"scores": "*fp32", "lengths": "*i32", "out": "*fp32", "WIDTH": "constexpr"}
source = ASTSource(padded_softmax, signature, {"WIDTH": 128})
kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32))
