// The device's printf.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ptxemu::isa {

struct PrintArguments {
  // Reads from the buffer of arguments, in which each is aligned to its size.
  std::function<uint64_t(uint64_t offset, uint32_t bytes)> number;
  std::function<std::string(uint64_t address, size_t limit)> text;
};

// Appends to `output`. Returns the number of arguments used, as a device does.
int print_formatted(std::string_view format, const PrintArguments& arguments, std::string& output);

}  // namespace ptxemu::isa
