// Divergent loops, switches, recursion and calls through pointers, against the same code on the host.
#include "../device_array.h"
#include "../runtime/require.h"

__host__ __device__ __noinline__ unsigned ackermann(unsigned m, unsigned n) {
  if (m == 0) return n + 1;
  return n == 0 ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1));
}

struct Triple {
  char tag;
  double weight;
  short parts[3];
};

__host__ __device__ __noinline__ Triple rotate(Triple t, int by) {
  return {char(t.tag + 1), t.weight * 2, {t.parts[by % 3], t.parts[(by + 1) % 3], t.parts[(by + 2) % 3]}};
}

struct Shape {
  __host__ __device__ virtual unsigned area(unsigned side) const = 0;
};
struct Square : Shape {
  __host__ __device__ unsigned area(unsigned side) const override { return side * side; }
};
struct Wedge : Shape {
  __host__ __device__ unsigned area(unsigned side) const override { return side * side / 2; }
};

__host__ __device__ __noinline__ unsigned measure(const Shape& shape, unsigned side) {
  return shape.area(side);
}

__host__ __device__ __noinline__ void bump(unsigned* counts, unsigned at) { ++counts[at % 8]; }

__host__ __device__ unsigned tangle(unsigned seed) {
  unsigned x = seed + 1, sum = 0, counts[8] = {};
  for (int step = 0; x != 1 && step < 60; ++step) {
    if (x % 2 == 0) {
      x /= 2;
      continue;
    }
    for (unsigned i = 0; i < x % 5; ++i) {
      if ((x + i) % 7 == 0) goto next;
      bump(counts, x + i);
    }
    if (x % 97 == 0) break;
  next:
    x = 3 * x + 1;
    switch (x % 11) {
      case 0: sum += 3; break;
      case 1: sum ^= x; [[fallthrough]];
      case 2: sum *= 5; break;
      case 3: sum -= step; break;
      case 4: sum += ackermann(2, seed % 3); break;
      case 5: sum = sum << 3 | sum >> 29; break;
      case 7: return sum + counts[seed % 8];
      default: ++sum;
    }
  }
  const Triple t = rotate({char(seed % 64), 1.5 * seed, {short(x), short(sum), 7}}, seed);
  const Square square;
  const Wedge wedge;
  const Shape& shape = seed % 3 ? static_cast<const Shape&>(square) : wedge;
  return sum + counts[x % 8] + t.tag + unsigned(t.weight) + t.parts[0] + measure(shape, seed);
}

__global__ void run(unsigned* out) {
  const unsigned i = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[i] = tangle(i);
}

int main() {
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
  DeviceArray<unsigned> out(5 * 7 * 11, 0);
  run<<<5, dim3(7, 11)>>>(out);
  const std::vector<unsigned> got = out.read();
  for (unsigned i = 0; i < got.size(); ++i) REQUIRE(got[i] == tangle(i));
}
