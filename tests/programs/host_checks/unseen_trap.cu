// expect: api-error
// ptxemu: --check api-error
// says: cudaErrorLaunchFailure
// The program ends without learning that its kernel trapped, and no finding of the kind `trap` tells of it.
__global__ void give_up() { __trap(); }

int main() {
  give_up<<<1, 1>>>();  // FAULT
#ifdef FIXED
  return cudaDeviceSynchronize() != cudaErrorLaunchFailure;
#endif
}
