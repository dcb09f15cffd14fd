"""Prints the PTX of numba.ptx. It needs numba-cuda, and no GPU."""

import math

from numba import cuda, float32, void


def smooth(image, weight, out):
    row, column = cuda.grid(2)
    if 0 < row < image.shape[0] - 1 and column < image.shape[1]:
        around = image[row - 1, column] + image[row + 1, column]
        out[row - 1, column] = math.sqrt(image[row, column] + weight * around)


signature = void(float32[:, ::1], float32, float32[:, ::1])
print(cuda.compile_ptx(smooth, signature, cc=(9, 0), lineinfo=True)[0])
