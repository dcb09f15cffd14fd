// A kernel walks from a mapping that it may write into one that it may only read.
// nvcc: -lcuda
// expect: out-of-bounds
// says: which the device may not write; a device stops the kernel here
// says: cuMemSetAccess
#include <initializer_list>

#include "show.h"

__global__ void count_up(int* words) {
  words[threadIdx.x] += 1;  // FAULT
}

int main() {
  constexpr size_t kPage = 2 << 20;
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr base;
  cudaFree(nullptr);
  cuMemAddressReserve(&base, 2 * kPage, 0, 0, 0);
  for (const CUdeviceptr page : {base, base + kPage}) {
    CUmemGenericAllocationHandle handle;
    cuMemCreate(&handle, kPage, &properties, 0);
    cuMemMap(page, kPage, 0, handle, 0);
  }
  cuMemSetAccess(base, 2 * kPage, &access, 1);
  cuMemsetD8(base, 0, 2 * kPage);
#ifndef FIXED
  access.flags = CU_MEM_ACCESS_FLAGS_PROT_READ;
  cuMemSetAccess(base + kPage, kPage, &access, 1);
#endif
  count_up<<<1, 32>>>(reinterpret_cast<int*>(base + kPage) - 16);
  cudaDeviceSynchronize();
}
