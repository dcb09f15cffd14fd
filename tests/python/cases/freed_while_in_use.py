# A tensor is dropped while a side stream may still read it, and the cache would hand its memory out again.
# expect: stream-order
import os

import torch

side = torch.cuda.Stream()
batch = torch.ones(256, device="cuda")
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    doubled = batch * 2  # CAUSE
if "FIXED" in os.environ:
    batch.record_stream(side)
del batch  # FAULT
next_batch = torch.zeros(256, device="cuda")
torch.cuda.synchronize()
print(doubled.sum().item())
