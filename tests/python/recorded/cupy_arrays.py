"""CuPy: its own generated kernels, a raw one, and the libraries behind it."""

import cupy as cp
from show import noise, show, show_bits

x = cp.asarray(noise(200, 300))
show_bits("elementwise", cp.exp(x) * cp.sin(x) / (1 + x * x))
show("sum", 1e-5, x.sum(axis=1))
show_bits("sort", cp.sort(x.ravel()))
show("cumsum", 1e-4, cp.cumsum(x, axis=0))
show("matmul", 1e-5, x @ x.T)
show("fft", 1e-5, abs(cp.fft.rfft2(x)))
show("solve", 1e-4, cp.linalg.solve(x[:, :200] + 30 * cp.eye(200, dtype="f4"), x[:, 0]))
show_bits("random", cp.random.RandomState(5).rand(10_000, dtype="f4"))
scale = cp.RawKernel(
    'extern "C" __global__ void scale(float* x, float by) { x[threadIdx.x] = __powf(fabsf(x[threadIdx.x]), by); }',
    "scale",
)
scale((1,), (300,), (x, cp.float32(1.7)))
show_bits("raw", x[0])
