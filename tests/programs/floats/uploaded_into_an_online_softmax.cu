// expect: nan
// says: the launch also computes with NaNs from the host
#include <cmath>

__global__ void online_sum(const float* scores, float* out, int n) {
  float top = -INFINITY, sum = 0;
  for (int i = 0; i < n; ++i) {
    const float next = fmaxf(top, scores[i]);
    sum = sum * __expf(top - next) + __expf(scores[i] - next);  // FAULT
    top = next;
  }
  *out = sum;
}

int main() {
  float host[2] = {NAN, NAN}, *scores;
  cudaMalloc(&scores, 12);
  cudaMemcpy(scores, host, 8, cudaMemcpyHostToDevice);  // CAUSE
  online_sum<<<1, 1>>>(scores, scores + 2, 2);
  return cudaFree(scores);
}
