// When ptxemu itself has no memory left, it can no longer say what a GPU would do. So it stops the process,
// and never passes the failure on as the device's.
#pragma once

#include <cstdint>
#include <functional>
#include <thread>

namespace ptxemu {

// Says so and exits with status 2. It allocates nothing, and any thread may call it.
[[noreturn]] void exit_out_of_memory();

// For a request that a device would have granted, and that can be refused. The run will still end with 2.
void note_out_of_memory(uint64_t bytes);

// Gives both one more thing to do first, which must not allocate either.
void on_out_of_memory(void (*handler)());

// These exit in that way if there is no room for what the work allocates, or for a thread's stack.
void exit_if_out_of_memory(const std::function<void()>& work);
std::thread start_thread(std::function<void()> body);

}  // namespace ptxemu
