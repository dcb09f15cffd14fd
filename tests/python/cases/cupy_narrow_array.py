# A raw kernel takes doubles and is given floats, so it runs off the end of a block of CuPy's pool.
# expect: out-of-bounds
import os

import cupy as cp

halve = cp.RawKernel(
    r"""
extern "C" __global__ void halve(double* values) {
  values[threadIdx.x] /= 2;  // FAULT
}
""",
    "halve",
)
values = cp.ones(40, "f8" if "FIXED" in os.environ else "f4")  # CAUSE
halve((1,), (40,), (values,))
print(values.sum())
