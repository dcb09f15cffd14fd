// expect: api-error
// findings: 1
// says: registers each only 512 fit
// nvcc: -rdc=true
#include "hungry.h"

__global__ void parent() {
  hungry<110><<<1, 1024>>>(0);  // FAULT
}

int main() {
  parent<<<1, 1>>>();
  return take_threads_run();
}
