# A row of torch.empty is never filled. Copying it, or picking the other rows, does no harm.
# expect: uninitialized
import os

import torch

table = torch.empty(4, 8, device="cuda")  # CAUSE
for row in range(4 if "FIXED" in os.environ else 3):
    table[row] = row
moved = table.t().contiguous()
print(moved[:, :3].sum().item(), table[torch.tensor([0, 2], device="cuda")].sum().item())
print(moved.sum().item())  # FAULT
