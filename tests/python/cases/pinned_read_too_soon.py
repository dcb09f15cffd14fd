# A copy with non_blocking has not landed when the host reads it.
# expect: stream-order
import os

import torch

losses = torch.ones(4096, device="cuda") * 3
on_host = losses.to("cpu", non_blocking=True)  # CAUSE
if "FIXED" in os.environ:
    torch.cuda.current_stream().synchronize()
print(on_host.sum().item())  # FAULT
