// Scales each row of a table to mean 0 and deviation 1. It has a bug that ptxemu finds:
//
//   nvcc -lineinfo -g normalize.cu -o normalize
//   ptxemu run -- ./normalize
#include <cstdio>
#include <vector>

constexpr int kRows = 4;
constexpr int kColumns = 64;

__global__ void measure(const float* table, float* means, float* deviations) {
  const int row = threadIdx.x;
  float sum = 0, sum_of_squares = 0;
  for (int column = 0; column < kColumns; ++column) {
    const float value = table[row * kColumns + column];
    sum += value;
    sum_of_squares += value * value;
  }
  const float mean = sum / kColumns;
  const float variance = sum_of_squares / kColumns - mean * mean;
  means[row] = mean;
  deviations[row] = sqrtf(variance);
}

__global__ void normalize(float* table, const float* means, const float* deviations) {
  const int row = blockIdx.x;
  float& value = table[row * kColumns + threadIdx.x];
  value = (value - means[row]) / deviations[row];
}

int main() {
  // Readings that vary a little. Those of row 2 do so around a large value.
  const float levels[kRows] = {1.0f, 20.0f, 1013.25f, -3.0f};
  std::vector<float> table(kRows * kColumns);
  for (int i = 0; i < kRows * kColumns; ++i) table[i] = levels[i / kColumns] + 0.01f * (i % 7);

  const size_t bytes = table.size() * sizeof(float);
  float *device_table, *means, *deviations;
  cudaMalloc(&device_table, bytes);
  cudaMalloc(&means, kRows * sizeof(float));
  cudaMalloc(&deviations, kRows * sizeof(float));
  cudaMemcpy(device_table, table.data(), bytes, cudaMemcpyHostToDevice);
  measure<<<1, kRows>>>(device_table, means, deviations);
  normalize<<<kRows, kColumns>>>(device_table, means, deviations);
  cudaMemcpy(table.data(), device_table, bytes, cudaMemcpyDeviceToHost);
  cudaFree(device_table);
  cudaFree(means);
  cudaFree(deviations);

  for (int row = 0; row < kRows; ++row) std::printf("row %d starts with %g\n", row, table[row * kColumns]);
}
