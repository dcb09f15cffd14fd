#pragma once

#include <string_view>

namespace ptxemu::runtime::driver {

// The function that libcuda.so.1 exports under this very name, or null.
void* find_entry_point(std::string_view name);

// Makes an `unsupported` finding, and returns CUDA_ERROR_NOT_SUPPORTED.
int refuse(const char* name);

}  // namespace ptxemu::runtime::driver
