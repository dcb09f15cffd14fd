// expect: api-error
// says: cudaErrorLaunchFailure
// The program ends without learning that its kernel trapped.
__global__ void give_up() { __trap(); }

int main() {
  give_up<<<1, 1>>>();  // FAULT
#ifdef FIXED
  return cudaDeviceSynchronize() != cudaErrorLaunchFailure;
#endif
}
