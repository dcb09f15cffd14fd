"""Numba's CUDA target: shared memory, atomics, warp functions and a ufunc."""

import math

import numpy as np
from numba import cuda, float32, vectorize
from show import noise, show_bits


@cuda.jit
def summarize(values, sums, counts):
    tile = cuda.shared.array(128, float32)
    i, lane = cuda.grid(1), cuda.threadIdx.x
    tile[lane] = math.exp(values[i])
    cuda.atomic.add(counts, int((values[i] + 1) * 8), 1)
    cuda.syncthreads()
    if lane < 32:
        total = tile[lane] + tile[lane + 32] + tile[lane + 64] + tile[lane + 96]
        for step in (16, 8, 4, 2, 1):
            total += cuda.shfl_down_sync(0xFFFFFFFF, total, step)
        if lane == 0:
            sums[cuda.blockIdx.x] = total


@vectorize(["float32(float32, float32)"], target="cuda")
def angle(y, x):
    return math.atan2(y, x)


sums, counts = cuda.device_array(300, np.float32), cuda.to_device(np.zeros(17, np.int32))
summarize[300, 128](cuda.to_device(noise(300 * 128)), sums, counts)
show_bits("sums", sums.copy_to_host())
show_bits("counts", counts.copy_to_host())
show_bits("angle", angle(noise(50_000), noise(50_000)))
