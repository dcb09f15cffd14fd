// expect: use-after-free
// nvcc: -lcurand
// says: curandGenerateUniform writes outputPtr
#include <curand.h>

int main() {
  float* values;
  cudaMalloc(&values, 1024);
  cudaFree(values);  // CAUSE
  curandGenerator_t generator;
  curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT);
  curandGenerateUniform(generator, values, 256);  // FAULT
  curandDestroyGenerator(generator);
}
