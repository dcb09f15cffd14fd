#pragma once

#include <cstdint>
#include <vector>

namespace ptxemu::runtime {

// The calling thread's return addresses, innermost first. Those inside this library are left out.
std::vector<uintptr_t> program_return_addresses();

}  // namespace ptxemu::runtime
