// expect: use-after-free
// nvcc: -G
// says: after make_view has returned
#include "../device_array.h"

struct View {
  __device__ explicit View(const float* start) : data(start) {}
  const float* data;
};

__device__ View make_view(float* room) {
#ifdef FIXED
  float* taps = room;
#else
  float taps[4];  // CAUSE
#endif
  for (int i = 0; i < 4; ++i) taps[i] = 2;
  return View(taps);
}

__device__ float weigh(View view, int at) {
  float ramp[4] = {1, 2, 3, 4};
  return ramp[at] * view.data[at];  // FAULT
}

__global__ void filter(float* out) {
  float room[4];
  out[threadIdx.x] = weigh(make_view(room), threadIdx.x);
}

int main() {
  DeviceArray<float> out(4, 0);
  filter<<<1, 4>>>(out);
  return verdict(out.read()[2] == 6);
}
