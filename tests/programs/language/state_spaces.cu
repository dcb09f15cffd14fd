// Every state space, by name and through generic pointers.
#include <alloca.h>

#include "../device_array.h"
#include "../runtime/require.h"

__constant__ short table[4] = {-1, -2, -3, -4};
__device__ int cells[4] = {10, 20, 30};
__device__ int* third = &cells[2];
__device__ const char* word = "ptx";

struct Arguments {
  signed char small;
  int values[6];
  longlong2 wide;
};

__device__ __noinline__ int read(const int* anywhere) { return *anywhere; }

__device__ __noinline__ int on_the_stack(int n) {
  int* numbers = static_cast<int*>(alloca(n * sizeof(int)));
  for (int i = 0; i < n; ++i) numbers[i] = i * i;
  return read(&numbers[n - 1]);
}

__global__ void visit(long long* out, const __grid_constant__ Arguments arguments) {
  __shared__ int fixed[4];
  extern __shared__ int dynamic[];
  const int t = threadIdx.x;
  int own[3] = {t, 2 * t, 3 * t};
  fixed[t] = 100 + t;
  dynamic[t] = 200 + t;
  __syncthreads();
  const int* pointers[] = {&fixed[3 - t], &dynamic[3 - t], &own[t % 3], third};
  long long* mine = out + 8 * t;
  mine[0] = read(pointers[t]);
  mine[1] = __isShared(pointers[t]) + 2 * __isLocal(pointers[t]) + 4 * __isGlobal(pointers[t]);
  mine[2] = table[t] + cells[t] + word[t];
  mine[3] = read(&arguments.values[t]) + arguments.values[5 - t];
  mine[4] = arguments.small + arguments.wide.y;
  mine[5] = on_the_stack(t + 2);
}

__global__ void add_vectors(float4* sum) { atomicAdd(sum, make_float4(1, 2, 3, 4)); }

int main() {
  DeviceArray<long long> out(32, 0);
  visit<<<1, 4, 16>>>(out, {-5, {1, 2, 4, 8, 16, 32}, {0, 1LL << 40}});
  const std::vector<long long> got = out.read();
  REQUIRE(got[0] == 103 && got[8] == 202 && got[16] == 6 && got[24] == 30);
  REQUIRE(got[1] == 1 && got[9] == 1 && got[17] == 2 && got[25] == 4);
  REQUIRE(got[2] == 9 + 'p' && got[26] == -4);
  REQUIRE(got[3] == 33 && got[19] == 12);
  REQUIRE(got[4] == (1LL << 40) - 5);
  REQUIRE(got[5] == 1 && got[29] == 16);

  DeviceArray<float4> sum(1, float4{});
  add_vectors<<<2, 32>>>(sum);
  REQUIRE(sum.read()[0].x == 64 && sum.read()[0].w == 256);
}
