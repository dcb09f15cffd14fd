// libcudadevrt's barrier for a whole grid, which Numba calls. C++ has its own, in a header.
#pragma once

#include <string_view>

namespace ptxemu::ptx {

bool calls_grid_sync(std::string_view text);
bool defines_grid_sync(std::string_view text);
std::string_view grid_sync_module();

}  // namespace ptxemu::ptx
