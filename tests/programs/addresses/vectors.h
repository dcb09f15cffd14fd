// Stands for a library of headers that ptxemu does not know.
#pragma once

__device__ inline float element_of(const float* data, int index) { return data[index]; }
