// A pointer into virtual memory outlives its mapping.
// nvcc: -lcuda
// expect: use-after-free
// says: cuMemSetAccess allocated
#include "show.h"

__global__ void touch(int* word) {
  *word = 1;  // FAULT
}

int main() {
  constexpr size_t kPage = 2 << 20;
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED};
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle handle;
  CUdeviceptr base;
  cudaFree(nullptr);
  cuMemCreate(&handle, kPage, &properties, 0);
  cuMemAddressReserve(&base, kPage, 0, 0, 0);
  cuMemMap(base, kPage, 0, handle, 0);
  cuMemSetAccess(base, kPage, &access, 1);
  cuMemUnmap(base, kPage);  // CAUSE
  touch<<<1, 1>>>(reinterpret_cast<int*>(base));
  cudaDeviceSynchronize();
}
