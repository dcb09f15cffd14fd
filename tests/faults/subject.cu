// A program for faults_test.py. Its argument names what it does, and it prints the errors that it gets.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

// The first warp never reaches 1, while the second waits for it.
__global__ void collatz(unsigned start, unsigned* steps, volatile int* started) {
  if (blockIdx.x == 0) *started = 1;
  unsigned count = 0;
  if (threadIdx.x < 32) {
    for (unsigned n = start; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) ++count;  // LOOP
  }
  __syncthreads();  // BARRIER
  steps[threadIdx.x] = count;
}

__global__ void await(volatile int* flags) {
  flags[0] = 1;
  while (flags[1] == 0) continue;
}

__global__ void add(int* sums, int amount) { sums[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

void show(const char* what, cudaError_t error) {
  std::printf("%s: %s\n", what, cudaGetErrorName(error));
  std::fflush(stdout);
}

volatile int* make_flags() {
  int* flags;
  cudaMallocHost(&flags, 2 * sizeof(int));
  flags[0] = flags[1] = 0;
  return flags;
}

void start_endless_kernel() {
  unsigned* steps;
  cudaMalloc(&steps, 64 * sizeof(unsigned));
  volatile int* started = make_flags();
  collatz<<<4, 64>>>(0, steps, started);
  while (*started == 0 && cudaStreamQuery(nullptr) == cudaErrorNotReady) usleep(1000);
  show("started", cudaSuccess);
}

// Each child tries the device, while its parent's kernel runs.
void fork_during_launch() {
  volatile int* flags = make_flags();
  await<<<1, 1>>>(flags);
  while (flags[0] == 0) usleep(1000);
  int refused = 0;
  for (int i = 0; i < 8; ++i) {
    if (fork() == 0) std::exit(cudaDeviceSynchronize() == cudaErrorInitializationError ? 0 : 1);
    int status = 1;
    refused += wait(&status) > 0 && status == 0;
  }
  flags[1] = 1;
  std::printf("%d children were refused\n", refused);
  show("parent", cudaDeviceSynchronize());
}

// A second thread waits for the kernel, the first for the second, and a third for work, as in a pool.
// With `late_help`, a fourth waits a while and then lets the kernel go.
void wait_among_idle_threads(bool late_help) {
  std::mutex mutex;
  std::condition_variable changed;
  bool over = false;
  const auto is_over = [&] { return over; };
  volatile int* flags = make_flags();
  std::thread idle([&] {
    std::unique_lock lock(mutex);
    changed.wait(lock, is_over);
  });
  std::thread helper([&] {
    std::unique_lock lock(mutex);
    if (late_help) flags[1] = !changed.wait_for(lock, std::chrono::seconds(6), is_over);
  });
  std::thread([&] {
    await<<<1, 1>>>(flags);
    show("waited", cudaDeviceSynchronize());
    const std::lock_guard lock(mutex);
    over = true;
    changed.notify_all();
  }).join();
  idle.join();
  helper.join();
}

void run_out_of_memory() {
  void* memory;
  show("more than the device has", cudaMalloc(&memory, size_t{100} << 30));
  const rlimit most{size_t{4} << 30, size_t{4} << 30};
  setrlimit(RLIMIT_DATA, &most);
  const size_t bytes = size_t{8} << 30;
  show("device", cudaMalloc(&memory, bytes));
  show("managed", cudaMallocManaged(&memory, bytes));
  show("pinned", cudaMallocHost(&memory, bytes));
  show("pool", cudaMallocAsync(&memory, bytes, nullptr));
  cudaGetLastError();
  show("small", cudaMalloc(&memory, 256));
  cudaMemset(memory, 0, 256);
  add<<<1, 64>>>(static_cast<int*>(memory), 1);
  show("kernel", cudaDeviceSynchronize());
}

bool sums_are_right(int id) {
  constexpr int kCount = 128, kRounds = 10;
  cudaStream_t stream = id % 3 == 0 ? cudaStreamPerThread : nullptr;
  if (id % 3 == 1) cudaStreamCreate(&stream);
  bool right = true;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<int> sums(kCount, round);
    int* on_device;
    cudaEvent_t done;
    cudaEventCreate(&done);
    round % 2 == 0 ? cudaMalloc(&on_device, kCount * sizeof(int))
                   : cudaMallocAsync(&on_device, kCount * sizeof(int), stream);
    cudaMemcpyAsync(on_device, sums.data(), kCount * sizeof(int), cudaMemcpyHostToDevice, stream);
    add<<<4, kCount / 4, 0, stream>>>(on_device, id);
    cudaMemcpyAsync(sums.data(), on_device, kCount * sizeof(int), cudaMemcpyDeviceToHost, stream);
    cudaEventRecord(done, stream);
    right &= cudaEventSynchronize(done) == cudaSuccess && sums == std::vector<int>(kCount, round + id);
    cudaEventDestroy(done);
    cudaFree(on_device);
  }
  return right;
}

void use_many_threads() {
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  for (int id = 0; id < 32; ++id) threads.emplace_back([&, id] { right += sums_are_right(id); });
  for (std::thread& thread : threads) thread.join();
  std::printf("%d threads got the right sums\n", right.load());
}

int main(int, char** words) {
  const std::string word = words[1];
  if (word == "endless" || word == "exit") start_endless_kernel();
  if (word == "endless") show("waited", cudaDeviceSynchronize());
  if (word == "exit") std::thread([] { std::exit(0); }).join();
  if (word == "abandon") await<<<1, 1>>>(make_flags());
  if (word == "idle" || word == "late") wait_among_idle_threads(word == "late");
  if (word == "fork") fork_during_launch();
  if (word == "memory") run_out_of_memory();
  if (word == "threads") use_many_threads();
}
