// expect: host-pointer
// says: read from memory
// The table of row pointers is copied to the device, and the rows are not.
#include "../device_array.h"

__global__ void trace(float* const* rows, float* out) {
  *out = rows[0][0] + rows[1][1];  // FAULT
}

int main() {
#ifdef FIXED
  DeviceArray<float> cells(4, 1.0f);
#else
  float cells[4] = {1, 1, 1, 1};
#endif
  DeviceArray<float*> rows({cells + 0, cells + 2});
  DeviceArray<float> out(1, 0.0f);
  trace<<<1, 1>>>(rows, out);
  return verdict(out.read()[0] == 2);
}
