# The forward pass is sound, and the gradient of a square root at zero is not.
# expect: nan
# says: aten::mul in MulBackward0
import os

import torch

points = torch.zeros(3, 2, device="cuda", requires_grad=True)
squares = (points * points).sum(1)  # FAULT
lengths = (squares + 1e-12 if "FIXED" in os.environ else squares).sqrt()  # CAUSE
lengths.sum().backward()
print(points.grad.tolist())
