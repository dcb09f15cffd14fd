// When ptxemu itself has no memory left, it can no longer say what a GPU would do. So it stops the process,
// and never passes the failure on as the device's.
#pragma once

#include <functional>
#include <thread>

namespace ptxemu {

// Says so and exits with status 2. It allocates nothing, and any thread may call it.
[[noreturn]] void exit_out_of_memory();

// Gives it one more thing to do first, which must not allocate either.
void on_out_of_memory(void (*handler)());

// A thread that exits in that way if there is no room for its stack, or for what its body allocates.
std::thread start_thread(std::function<void()> body);

}  // namespace ptxemu
