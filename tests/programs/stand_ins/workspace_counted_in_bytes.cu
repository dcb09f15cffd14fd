// expect: out-of-bounds
// nvcc: -lcusolver
// says: the workspace
// The size that cuSOLVER gives counts elements. Only FIXED allocates that many.
#include <cusolverDn.h>

#include "on_device.h"

int main() {
  OnDevice<double> a({4, 1, 1, 3});
  OnDevice<int> pivots(2), info(1);
  cusolverDnHandle_t h;
  cusolverDnCreate(&h);
  int size = 0;
  cusolverDnDgetrf_bufferSize(h, 2, 2, a, 2, &size);
  OnDevice<char> work(size * (kFixed ? sizeof(double) : 1));
  cusolverDnDgetrf(h, 2, 2, a, 2, reinterpret_cast<double*>(work.data), pivots, info);  // FAULT
  cusolverDnDestroy(h);
}
