// expect: trap
// findings: 1
// nvcc: -G
// The program never waits for its kernel.
__device__ void require(bool condition) {
  if (!condition) __trap();  // FAULT
}

__global__ void check() { require(threadIdx.x < 40); }

int main() { check<<<1, 64>>>(); }
