# A grid that was rounded up has no guard.
# expect: out-of-bounds
# says: image[30, 0] (float32, shape (30, 16))
import os

import numpy as np
from numba import cuda

FIXED = "FIXED" in os.environ


@cuda.jit
def brighten(image):
    row, column = cuda.grid(2)
    if not FIXED or row < image.shape[0]:
        image[row, column] += 1  # FAULT


image = cuda.to_device(np.zeros((30, 16), np.float32))  # CAUSE
brighten[(2, 1), (16, 16)](image)
print(image.copy_to_host().sum())
