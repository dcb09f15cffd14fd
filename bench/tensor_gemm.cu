// One GEMM, of f16 into f32, written with fma and for the tensor cores. Prints the CPU time of each.
//
//     nvcc -O2 -gencode arch=compute_90a,code=compute_90a bench/tensor_gemm.cu -o gemm
//     ptxemu run --threads 1 -- ./gemm [SIZE]
#include <algorithm>
#include <ctime>

#include <cuda_fp16.h>
#include <mma.h>

#include "workloads/harness.h"

// C = A * B^T. A block of 128 threads makes a tile of C, from slices of A and B that it keeps in shared
// memory.
constexpr int kTile = 64;
constexpr int kDepth = 32;
constexpr int kThreads = 128;
constexpr int kRun = 8;  // halves in 16 bytes

// Calls `put` with each run of the block's rows of a matrix.
template <class Put>
__device__ void for_each_run(const half* matrix, int first_row, int k, int n, Put put) {
  for (int i = threadIdx.x; i < kTile * kDepth / kRun; i += kThreads) {
    const int row = i / (kDepth / kRun), column = i % (kDepth / kRun) * kRun;
    put(row, column, *reinterpret_cast<const uint4*>(matrix + (first_row + row) * n + k + column));
  }
}

// Calls `multiply` once for each pair of slices, which `put` has stored.
template <class Put, class Multiply>
__device__ void for_each_slice(const half* a, const half* b, int n, Put put, Multiply multiply) {
  for (int k = 0; k < n; k += kDepth) {
    for_each_run(a, blockIdx.y * kTile, k, n,
                 [&](int row, int column, uint4 run) { put(0, row, column, run); });
    for_each_run(b, blockIdx.x * kTile, k, n,
                 [&](int row, int column, uint4 run) { put(1, row, column, run); });
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    multiply();
    __syncthreads();
  }
}

__device__ float* tile_of(float* c, int n) { return c + blockIdx.y * kTile * n + blockIdx.x * kTile; }
__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Each thread keeps 8 x 4 sums in registers.
__global__ void with_fma(const half* a, const half* b, float* c, int n) {
  __shared__ __align__(16) float slices[2][kDepth][kTile];
  const int top = threadIdx.x / 16 * 8, left = threadIdx.x % 16 * 4;
  float sums[8][4] = {};
  const auto put = [&](int which, int row, int column, uint4 run) {
    for (int i = 0; i < kRun; ++i) slices[which][column + i][row] = reinterpret_cast<const half*>(&run)[i];
  };
  for_each_slice(a, b, n, put, [&] {
#pragma unroll 8
    for (int k = 0; k < kDepth; ++k) {
      for (int i = 0; i < 8; ++i)
        for (int j = 0; j < 4; ++j)
          sums[i][j] = fmaf(slices[0][k][top + i], slices[1][k][left + j], sums[i][j]);
    }
  });
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 4; ++j) tile_of(c, n)[(top + i) * n + left + j] = sums[i][j];
}

struct Slices {
  __align__(32) half halves[2][kTile][kDepth + kRun];
  __device__ void put(int which, int row, int column, uint4 run) {
    *reinterpret_cast<uint4*>(&halves[which][row][column]) = run;
  }
};

__device__ void store_fragment(float* corner, int n, const float* sums) {
  float* first = corner + threadIdx.x % 32 / 4 * n + threadIdx.x % 4 * 2;
  for (int i = 0; i < 4; ++i) first[i / 2 * 8 * n + i % 2] = sums[i];
}

// Each warp takes a quarter of the tile.
__global__ void with_mma(const half* a, const half* b, float* c, int n) {
  __shared__ Slices slices;
  const int lane = threadIdx.x % 32, corner[2] = {int(threadIdx.x / 64 * 32), int(threadIdx.x & 32)};
  float sums[2][4][4] = {};
  for_each_slice(
      a, b, n, [&](auto... run) { slices.put(run...); },
      [&] {
        for (int k = 0; k < kDepth; k += 16) {
          unsigned squares[2][2][4];
          for (int i = 0; i < 4; ++i) {
            unsigned* to = squares[i / 2][i % 2];
            const half* row =
                &slices.halves[i / 2][corner[i / 2] + i % 2 * 16 + lane % 16][k + lane / 16 * 8];
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                         : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                         : "r"(shared_address(row)));
          }
          for (int i = 0; i < 8; ++i) {
            const unsigned *x = squares[0][i / 4], *y = squares[1][i % 4 / 2] + i % 2;
            float* d = sums[i / 4][i % 4];
            asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, "
                "%9}, "
                "{%0, %1, %2, %3};"
                : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[2]));
          }
        }
      });
  for (int i = 0; i < 8; ++i)
    store_fragment(tile_of(c, n) + (corner[0] + i / 4 * 16) * n + corner[1] + i % 4 * 8, n,
                   sums[i / 4][i % 4]);
}

__global__ void with_wmma(const half* a, const half* b, float* c, int n) {
  using namespace nvcuda::wmma;
  __shared__ Slices slices;
  const int top = threadIdx.x / 64 * 32, left = threadIdx.x & 32;
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto& sum : sums) fill_fragment(sum, 0);
  for_each_slice(
      a, b, n, [&](auto... run) { slices.put(run...); },
      [&] {
        for (int k = 0; k < kDepth; k += 16) {
          fragment<matrix_a, 16, 16, 16, half, row_major> x[2];
          fragment<matrix_b, 16, 16, 16, half, col_major> y[2];
          for (int i = 0; i < 2; ++i) {
            load_matrix_sync(x[i], &slices.halves[0][top + i * 16][k], kDepth + kRun);
            load_matrix_sync(y[i], &slices.halves[1][left + i * 16][k], kDepth + kRun);
          }
          for (int i = 0; i < 4; ++i) mma_sync(sums[i], x[i / 2], y[i % 2], sums[i]);
        }
      });
  for (int i = 0; i < 4; ++i)
    store_matrix_sync(tile_of(c, n) + (top + i / 2 * 16) * n + left + i % 2 * 16, sums[i], n, mem_row_major);
}

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])

__global__ void with_wgmma(const half* a, const half* b, float* c, int n) {
  __shared__ uint4 runs[2][kDepth / kRun][kTile];
  const auto describe = [](const uint4* start) {
    return shared_address(start) >> 4 | uint64_t{kTile} << 16 | uint64_t{8} << 32;
  };
  float d[32] = {};
  const auto put = [&](int which, int row, int column, uint4 run) { runs[which][column / kRun][row] = run; };
  for_each_slice(a, b, n, put, [&] {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    for (int k = 0; k < kDepth / kRun; k += 2) {
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, "
          "%11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, "
          "%30, %31}, %32, %33, 1, 1, 1, 0, 0;"
          : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
          : "l"(describe(runs[0][k])), "l"(describe(runs[1][k])));
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
  });
  for (int i = 0; i < 8; ++i) store_fragment(tile_of(c, n) + threadIdx.x / 32 * 16 * n + i * 8, n, d + 4 * i);
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 512) / kTile * kTile;
  const auto halves = [&](uint32_t seed) {
    const std::vector<float> values = randomFloats(size_t(n) * n, -1, 1, seed);
    return upload(std::vector<half>(values.begin(), values.end()));
  };
  half *a = halves(1), *b = halves(2);
  struct Way {
    const char* name;
    void (*kernel)(const half*, const half*, float*, int);
    double seconds = HUGE_VAL;
    std::vector<float> result = {};
  } ways[] = {{"fma", with_fma}, {"mma", with_mma}, {"wmma", with_wmma}, {"wgmma", with_wgmma}};

  // They take turns, so that a busy spell on the machine slows all alike.
  for (int round = 0; round < 15; ++round) {
    for (Way& way : ways) {
      float* c = upload(std::vector<float>(size_t(n) * n));
      const std::clock_t start = std::clock();
      way.kernel<<<dim3(n / kTile, n / kTile), kThreads>>>(a, b, c, n);
      check(cudaDeviceSynchronize());
      way.seconds = std::min(way.seconds, double(std::clock() - start) / CLOCKS_PER_SEC);
      way.result = download(c, size_t(n) * n);
      check(cudaFree(c));
    }
  }
  for (half* factor : {a, b}) check(cudaFree(factor));
  for (const auto& [name, kernel, seconds, result] : ways) {
    const auto close = [&](float x, float y) { return std::abs(x - y) < 1e-6 * n; };
    const bool ok = std::equal(result.begin(), result.end(), ways[0].result.begin(), close);
    std::printf("%-6s %7.1f ms %5.2fx %s\n", name, 1000 * seconds, seconds / ways[0].seconds,
                ok ? "ok" : "WRONG");
    if (!ok) return 1;
  }
}
