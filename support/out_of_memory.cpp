#include "support/out_of_memory.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <new>
#include <system_error>

#include "support/files.h"

namespace ptxemu {
namespace {

std::atomic<void (*)()> out_of_memory_handler = nullptr;

[[noreturn]] void exit_saying(std::string_view message) {
  static std::atomic_flag exiting;
  while (exiting.test_and_set()) pause();  // another thread was first
  if (const auto handler = out_of_memory_handler.load()) handler();
  if (ftrylockfile(stdout) == 0) std::fflush(stdout);
  write_all(STDERR_FILENO, message);
  _exit(2);
}

}  // namespace

void exit_out_of_memory() {
  exit_saying(
      "ptxemu: error: ptxemu itself ran out of memory, and stopped: raise the limit (ulimit -d, -v), or use "
      "fewer checks or a smaller input\n");
}

void on_out_of_memory(void (*handler)()) { out_of_memory_handler = handler; }

std::thread start_thread(std::function<void()> body) try {
  return std::thread([body = std::move(body)] {
    try {
      body();
    } catch (const std::bad_alloc&) {
      exit_out_of_memory();
    }
  });
} catch (const std::system_error&) {
  exit_saying(
      "ptxemu: error: ptxemu itself ran out of memory or of threads, and stopped: raise the limit (ulimit "
      "-d, -v, -u), or use fewer --threads\n");
}

}  // namespace ptxemu
