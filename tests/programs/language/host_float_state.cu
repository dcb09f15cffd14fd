// nvcc: -Xcompiler -ffast-math
// The host flushes subnormals and rounds upward. The device does neither, and leaves the host as it was.
#include <xmmintrin.h>

#include <cfenv>

#include "../device_array.h"
#include "../runtime/require.h"

__global__ void compute(unsigned* bits) {
  unsigned* mine = bits + 4 * blockIdx.x;
  const float one = __uint_as_float(mine[0]), tiny = __uint_as_float(mine[1]);
  mine[2] = __float_as_uint(one + 1e-10f);
  mine[3] = __float_as_uint(tiny * 3.0f);
}

int main() {
  std::fesetround(FE_UPWARD);
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  const unsigned state = _mm_getcsr() & ~_MM_EXCEPT_MASK;
  std::vector<unsigned> inputs;
  for (int block = 0; block < 5000; ++block) inputs.insert(inputs.end(), {0x3f800000, 5, 0, 0});
  DeviceArray<unsigned> bits(inputs);
  compute<<<5000, 1>>>(bits);
  const std::vector<unsigned> got = bits.read();
  for (size_t i = 0; i < got.size(); i += 4) REQUIRE(got[i + 2] == 0x3f800000 && got[i + 3] == 15);
  REQUIRE((_mm_getcsr() & ~_MM_EXCEPT_MASK) == state && std::fegetround() == FE_UPWARD);
}
