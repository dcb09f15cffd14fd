// The checks of order undo this launch and run it again, since it writes what it reads. Its one store spans
// many pages, and all of them must be put back.
#include "hopper.h"

constexpr int kRows = 16, kColumns = 32, kPitch = 1 << 14;

__global__ void add_one(const __grid_constant__ CUtensorMap map) {
  __shared__ alignas(128) int tile[kRows * kColumns];
  __shared__ uint64_t full;
  if (threadIdx.x == 0) {
    init(&full, 1);
    arrive_expecting(&full, sizeof tile);
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {0, 0}], "
        "[%2];"
        :
        : "r"(shared(tile)), "l"(&map), "r"(shared(&full)));
  }
  __syncthreads();
  wait(&full, 0);
  ++tile[threadIdx.x];
  fence_proxy();
  __syncthreads();
  if (threadIdx.x != 0) return;
  PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
      :
      : "l"(&map), "r"(shared(tile)));
  await_bulk();
}

int main() {
  const DeviceArray<int> matrix(kRows * kPitch, 7);
  const cuuint64_t sizes[] = {kPitch, kRows}, strides[] = {kPitch * sizeof(int)};
  const cuuint32_t box[] = {kColumns, kRows}, steps[] = {1, 1};
  CUtensorMap map;
  DRIVER(cuTensorMapEncodeTiled)
  (&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, sizes, strides, box, steps, {}, {}, {}, {});
  add_one<<<1, kRows * kColumns>>>(map);
  const std::vector<int> result = matrix.read();
  int wrong = 0;
  for (int i = 0; i < kRows * kPitch; ++i) wrong += result[i] != (i % kPitch < kColumns ? 8 : 7);
  return verdict(wrong == 0);
}
