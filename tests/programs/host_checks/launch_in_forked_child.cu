// The parent has only counted the devices, and that is enough to leave its child without one.
// expect: api-error
// says: a child of fork cannot use CUDA once its parent has
#include <sys/wait.h>
#include <unistd.h>

__global__ void work() {}

int main() {
#ifndef FIXED
  int devices;
  cudaGetDeviceCount(&devices);
#endif
  if (fork() != 0) return wait(nullptr) < 0;
  work<<<1, 1>>>();  // FAULT
  cudaDeviceSynchronize();
}
