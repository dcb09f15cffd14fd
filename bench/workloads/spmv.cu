// Gathers and warp shuffles in double precision: a sparse product, one warp to a row.
#include "harness.h"

__global__ void spmv(const int* start, const int* column, const double* value, const double* x, double* y,
                     int rows) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  double sum = 0;
  for (int i = start[row] + lane; i < start[row + 1]; i += 32) sum += value[i] * x[column[i]];
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffffu, sum, offset);
  if (lane == 0) y[row] = sum;
}

int main(int argc, char** argv) {
  const int rows = sizeArgument(argc, argv, 100000);
  std::vector<int> start{0}, column;
  std::vector<double> value, x(rows), y(rows);
  uint32_t seed = 1;
  auto next = [&] { return (seed = seed * 1664525u + 1013904223u) >> 8; };
  for (int row = 0; row < rows; ++row) {
    for (int count = 20 + next() % 200; count > 0; --count)
      column.push_back(next() % rows), value.push_back(next() / 3e6);
    start.push_back(static_cast<int>(column.size()));
    x[row] = next() / 7e6;
  }
  int *dstart = upload(start), *dcolumn = upload(column);
  double *dvalue = upload(value), *dx = upload(x), *dy = upload(y);
  double kernel =
      kernelSeconds([&] { spmv<<<(rows + 7) / 8, 256>>>(dstart, dcolumn, dvalue, dx, dy, rows); });
  double native = seconds([&] {
    for (int row = 0; row < rows; ++row) {
      double sum = 0;
      for (int i = start[row]; i < start[row + 1]; ++i) sum += value[i] * x[column[i]];
      y[row] = sum;
    }
  });
  return report("spmv", rows, kernel, native, download(dy, rows), y, 1e-12);
}
