// PTX 1.4 has no .address_size, and its mad names no rounding. The manual says that it is then fused.
// nvcc: -lcuda
#include <cuda.h>

#include "../device_array.h"

constexpr char kPtx[] = R"(
.version 1.4
.target sm_10, map_f64_to_f32
.entry square(.param .u64 values) {
  .reg .u64 %rd;
  .reg .f32 %x;
  ld.param.u64 %rd, [values];
  ld.global.f32 %x, [%rd];
  mad.f32 %x, %x, %x, 0fBF800000;
  st.global.f32 [%rd], %x;
  exit;
})";

int main() {
  const DeviceArray<float> values{1 + 0x1p-12f};
  float* start = values;
  void* arguments[] = {&start};
  CUmodule module = nullptr;
  CUfunction square = nullptr;
  cuModuleLoadData(&module, kPtx);
  cuModuleGetFunction(&square, module, "square");
  cuLaunchKernel(square, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  return verdict(values.read()[0] == 0x1p-11f + 0x1p-24f);
}
