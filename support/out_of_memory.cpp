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
  write_standard_error(message);
  _exit(2);
}

}  // namespace

void exit_out_of_memory() {
  exit_saying(
      "ptxemu: error: ptxemu itself ran out of memory, and stopped: raise the limit (ulimit -d, -v), or use "
      "fewer checks or a smaller input\n");
}

void note_out_of_memory(uint64_t bytes) {
  static std::atomic_flag said;
  if (said.test_and_set()) return;
  if (const auto handler = out_of_memory_handler.load()) handler();
  write_standard_error("ptxemu: error: ptxemu itself ran out of memory, and refused " +
                       std::to_string(bytes) +
                       " bytes that the device has room for: raise the limit (ulimit -d, -v)\n");
}

void on_out_of_memory(void (*handler)()) { out_of_memory_handler = handler; }

void exit_if_out_of_memory(const std::function<void()>& work) try { work(); } catch (const std::bad_alloc&) {
  exit_out_of_memory();
} catch (const std::system_error& error) {
  if (error.code() != std::errc::resource_unavailable_try_again) throw;
  exit_saying(
      "ptxemu: error: ptxemu itself ran out of memory or of threads, and stopped: raise the limit (ulimit "
      "-d, -v, -u), or use fewer --threads\n");
}

std::thread start_thread(std::function<void()> body) {
  std::thread thread;
  exit_if_out_of_memory([&] { thread = std::thread(exit_if_out_of_memory, std::move(body)); });
  return thread;
}

}  // namespace ptxemu
