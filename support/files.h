#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/result.h"

namespace ptxemu {

Result<std::string> read_file(const std::string& path, uint64_t max_bytes);
// For a path that a program names: nothing, unless it is a regular file of a sane size.
std::optional<std::string> read_source(const std::string& path);
Result<void> write_file(const std::string& path, std::string_view contents);
bool write_all(int descriptor, std::string_view bytes);

// A part of ptxemu, such as "lib/libcudart.so.13", found from where the running one lies.
std::string installed_path(std::string_view relative);

}  // namespace ptxemu
