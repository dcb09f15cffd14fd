// The host may do what it likes with the other bytes of a page that pending work uses.
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <new>
#include <thread>

#include "../runtime/require.h"

struct Page {
  int results[32];
  int count;
  int pipe[2];
  struct stat status;
  std::mutex mutex;
};
Page* page;

__global__ void fill(int* results) { results[threadIdx.x] = threadIdx.x; }

void count_up(int) { ++page->count; }

template <class Work>
void beside_a_kernel(Work work) {
  fill<<<1, 32>>>(page->results);
  work();
  OK(cudaDeviceSynchronize());
}

int main() {
  sigset_t all, seen;
  sigfillset(&all);
  sigdelset(&all, SIGUSR1);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  OK(cudaMallocManaged(&page, sizeof *page));
  new (page) Page{};

  beside_a_kernel([] { count_up(0); });
  beside_a_kernel([&] {
    std::thread([&] {
      pthread_sigmask(SIG_SETMASK, &all, nullptr);
      count_up(0);
    }).join();
  });
  sigprocmask(SIG_BLOCK, nullptr, &seen);
  REQUIRE(sigismember(&seen, SIGSEGV));
  beside_a_kernel([&] {
    struct sigaction action {};
    action.sa_handler = count_up;
    action.sa_mask = all;
    sigaction(SIGUSR1, &action, nullptr);
    raise(SIGUSR1);
  });
  beside_a_kernel([] {
    signal(SIGSEGV, [](int) { _exit(3); });
    count_up(0);
  });
  REQUIRE(page->count == 4);

  beside_a_kernel([] { REQUIRE(pipe(page->pipe) == 0); });
  const int from = page->pipe[0];
  REQUIRE(write(page->pipe[1], "four", 4) == 4);
  beside_a_kernel([&] { REQUIRE(ioctl(from, FIONREAD, &page->count) == 0); });
  beside_a_kernel([&] { REQUIRE(syscall(SYS_read, from, &page->count, 4) == 4); });
  beside_a_kernel([&] { REQUIRE(fstat(from, &page->status) == 0); });
  beside_a_kernel([] { REQUIRE(getrandom(&page->count, 4, 0) == 4); });

  page->count = 0;
  beside_a_kernel([] {
    const auto contend = [] {
      for (int i = 0; i < 20000; ++i) {
        const std::lock_guard<std::mutex> lock(page->mutex);
        ++page->count;
      }
    };
    std::thread other(contend);
    contend();
    other.join();
  });
  REQUIRE(page->count == 40000);
  OK(cudaFree(page));
}
