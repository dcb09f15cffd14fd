// expect: stream-order
// findings: 1
// says: byte 4004 of
// The lookups jump between the table's even entries. Only the very last one reads an odd entry.
constexpr int kEntries = 4096;
constexpr int kLookups = 1 << 16;

__global__ void look_up(int* out, const int* table) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = table[i == kLookups - 1 ? 1001 : i * 1234 % kEntries];  // CAUSE
}

int main() {
  int *table, *out;
  cudaStream_t compute, update;
  cudaStreamCreate(&compute);
  cudaStreamCreate(&update);
  cudaMalloc(&table, kEntries * sizeof(int));
  cudaMalloc(&out, kLookups * sizeof(int));
  cudaMemset(table, 0, kEntries * sizeof(int));
  look_up<<<kLookups / 256, 256, 0, compute>>>(out, table);
#ifdef FIXED
  cudaMemsetAsync(table + 1003, 1, sizeof(int), update);
#else
  cudaMemsetAsync(table + 1001, 1, sizeof(int), update);  // FAULT
#endif
  cudaFree(table);
  cudaFree(out);
}
