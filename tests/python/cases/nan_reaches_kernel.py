# An operator's NaN never reaches the host, but a kernel of the user's loads it. One that is dropped is silent.
# expect: nan
# says: values[1, 2] (float32, shape (2, 4))
import os

import torch
import triton
import triton.language as tl


@triton.jit
def count_positive(values, count):
    tl.store(count, tl.sum((tl.load(values + tl.arange(0, 8)) > 0).to(tl.int32)))  # CAUSE


masses = torch.tensor([[1.0, 2, 3, 4], [5, 6, -7, 8]], device="cuda")
print(torch.where(masses > 0, masses.log(), 0).sum().item())
roots = masses.sqrt()  # FAULT
count = torch.empty(1, dtype=torch.int32, device="cuda")
count_positive[(1,)](roots.nan_to_num() if "FIXED" in os.environ else roots, count)
print(count.item())
