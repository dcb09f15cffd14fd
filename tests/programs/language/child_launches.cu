// Kernels that launch kernels, allocate, and call virtual functions. What they print has one legal order.
// The expected output is an H100's, but for the words, which are the manual's: under CUDA 13.0, a kernel's
// cudaMemsetAsync succeeded there and left them zero.
// refusals: deliberate
// nvcc: -rdc=true
#include <cstdint>
#include <cstdio>

#include "../runtime/require.h"

__managed__ int order[8];
__device__ int steps;
__device__ int words[4];

struct Odd {
  char tag;
  double weight;
};

__global__ void note(int value) { order[atomicAdd(&steps, 1)] = value; }

__global__ void note_twice(int value) {
  note<<<1, 1, 0, cudaStreamTailLaunch>>>(value + 1);
  note<<<1, 1>>>(value);
}

__global__ void say(char letter, Odd odd, short number) {
  extern __shared__ int shared[];
  shared[threadIdx.x] = blockIdx.y;
  __syncthreads();
  if (blockIdx.y == 2 && threadIdx.x == 0)
    printf("%c %c %g %d %d\n", letter, odd.tag, odd.weight, number, shared[3]);
}

__global__ void show_words() { printf("words: %x %x %x\n", words[0], words[1], words[2]); }

__global__ void streams() {
  note_twice<<<1, 1, 0, cudaStreamTailLaunch>>>(4);
  note<<<1, 1, 0, cudaStreamTailLaunch>>>(6);
  cudaStream_t first, second;
  cudaEvent_t event;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  note_twice<<<1, 1, 0, first>>>(1);
  cudaMemsetAsync(words, 0x11, 6, first);
  cudaEventRecord(event, first);
  cudaStreamWaitEvent(second, event, 0);
  note<<<1, 1, 0, second>>>(3);
  cudaMemcpyAsync(words + 2, words + 1, 4, cudaMemcpyDeviceToDevice, second);
  show_words<<<1, 1, 0, second>>>();
  say<<<dim3(1, 3), 4, 16, second>>>('a', {'b', 2.5}, -7);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
}

__global__ void nothing() {}

__global__ void mistakes() {
  nothing<<<0, 1>>>();
  printf("%s, %s\n", cudaGetErrorName(cudaPeekAtLastError()), cudaGetErrorString(cudaPeekAtLastError()));
  printf("%d", cudaGetLastError());
  printf(" then %d\n", cudaGetLastError());
  nothing<<<1, 2000>>>();
  printf("%d\n", cudaGetLastError());
  nothing<<<1, 1, 100000>>>();
  printf("%d\n", cudaGetLastError());
  nothing<<<1, 1>>>();
  int lanes = 0;
  cudaDeviceGetAttribute(&lanes, cudaDevAttrWarpSize, 0);
  printf("%d, %d lanes\n", cudaGetLastError(), lanes);
}

__managed__ int leaves, countdowns;

__global__ void tree(int depth) {
  if (depth == 0) {
    atomicAdd(&leaves, 1);
  } else {
    tree<<<1, 3, 0, cudaStreamFireAndForget>>>(depth - 1);
  }
}

__global__ void count_down(int left) {
  ++countdowns;
  if (left > 0) count_down<<<1, 1, 0, cudaStreamTailLaunch>>>(left - 1);
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  __device__ explicit Square(int side) : side(side) {}
  __device__ int area() const override { return side * side; }
  int side;
};

struct Strip : Shape {
  __device__ explicit Strip(int length) : length(length), cells(new int[length]) {
    for (int i = 0; i < length; ++i) cells[i] = 1;
  }
  __device__ ~Strip() override { delete[] cells; }
  __device__ int area() const override { return cells[length - 1] * length; }
  int length;
  int* cells;
};

__device__ Shape* shapes[128];
__managed__ int total_area;

__global__ void make_shapes() {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  shapes[i] = i % 3 == 0 ? static_cast<Shape*>(new Square(i)) : new Strip(i);
}

__global__ void use_shapes() {
  atomicAdd(&total_area, shapes[threadIdx.x]->area());
  delete shapes[threadIdx.x];
}

// Far more than the heap holds goes through it, around a block that stays.
__global__ void churn() {
  int* kept = static_cast<int*>(malloc(sizeof(int)));
  *kept = 42;
  int failures = 0;
  for (int i = 0; i < 400; ++i) {
    const size_t bytes = 100'000 + 997 * i;
    char* block = static_cast<char*>(malloc(bytes));
    failures += block == nullptr;
    if (block != nullptr) block[0] = block[bytes - 1] = 1;
    free(block);
  }
  void* aligned = __nv_aligned_device_malloc(10, 4096);
  printf("%d failures, kept %d, offset %d, too large %d\n", failures, *kept,
         int(reinterpret_cast<uintptr_t>(aligned) % 4096), malloc(20 << 20) == nullptr);
  free(aligned);
  free(kept);
  free(nullptr);
  void* large = malloc(10 << 20);
  printf("within the raised limit %d\n", large != nullptr);
  free(large);
}

// Time passes, in each way of looking at it.
__global__ void wait_a_while() {
  unsigned long long before, after;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(before));
  const long long start = clock64();
  for (int i = 0; i < 100; ++i) __nanosleep(1000);
  while (clock64() - start < 1'000'000) {
  }
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(after));
  printf("time passed %d\n", after > before);
}

int main() {
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20));
  streams<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 6; ++i) printf("%d%c", order[i], i == 5 ? '\n' : ' ');
  mistakes<<<1, 1>>>();
  tree<<<2, 3>>>(3);
  count_down<<<1, 1>>>(500);
  make_shapes<<<2, 64>>>();
  use_shapes<<<1, 128>>>();
  churn<<<1, 1>>>();
  wait_a_while<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  printf("%d leaves, %d countdowns, area %d\n", leaves, countdowns, total_area);
  printf("%s\n", cudaGetErrorName(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20)));
}
