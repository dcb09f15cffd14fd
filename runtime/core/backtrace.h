#pragma once

#include <cstdint>
#include <vector>

namespace ptxemu::runtime {

// The calling thread's return addresses, innermost first. Those inside this library are left out.
std::vector<uintptr_t> program_return_addresses();

// So are those in this code too, from now on: that of the stand-ins for NVIDIA's libraries.
void leave_out_of_stacks(const char* start, const char* end);

}  // namespace ptxemu::runtime
