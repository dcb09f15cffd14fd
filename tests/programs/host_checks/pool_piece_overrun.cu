// expect: out-of-bounds
// A pool that tells of its pieces through NVTX gets bounds for each.
#include <nvtx3/nvToolsExtMem.h>

__global__ void clear(int* values, int n) {
  if (threadIdx.x < n) values[threadIdx.x] = 0;  // FAULT
}

int main() {
  const nvtxDomainHandle_t domain = nvtxDomainCreateA("pool");
  char* pool;
  cudaMalloc(&pool, 4096);
  const nvtxMemVirtualRangeDesc_t whole{4096, pool}, piece{64, pool + 256};
  nvtxMemHeapDesc_t heap{NVTX_EXT_COMPATID_MEM, sizeof heap};
  heap.usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR;
  heap.type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS;
  heap.typeSpecificDescSize = sizeof whole;
  heap.typeSpecificDesc = &whole;
  const nvtxMemHeapHandle_t handle = nvtxMemHeapRegister(domain, &heap);
  const nvtxMemRegionsRegisterBatch_t add{
      NVTX_EXT_COMPATID_MEM, sizeof add, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, handle, 1, sizeof piece, &piece};
  nvtxMemRegionsRegister(domain, &add);  // CAUSE
#ifdef FIXED
  const nvtxMemVirtualRangeDesc_t larger{128, piece.ptr};
  const nvtxMemRegionsResizeBatch_t resize{
      NVTX_EXT_COMPATID_MEM, sizeof resize, NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1, sizeof larger, &larger};
  nvtxMemRegionsResize(domain, &resize);
#endif
  clear<<<1, 32>>>(reinterpret_cast<int*>(pool + 256), 32);

  const nvtxMemRegionRef_t reference{piece.ptr};
  const nvtxMemRegionsUnregisterBatch_t remove{
      NVTX_EXT_COMPATID_MEM, sizeof remove, NVTX_MEM_REGION_REF_TYPE_POINTER, 1,
      sizeof reference,      &reference};
  nvtxMemRegionsUnregister(domain, &remove);
  nvtxMemHeapUnregister(domain, handle);
  cudaMemset(pool, 0, 4096);
  cudaFree(pool);
}
