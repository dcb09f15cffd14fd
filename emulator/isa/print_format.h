// The device's printf.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ptxemu::isa {

struct PrintArguments {
  // Reads from the buffer of arguments, in which each is aligned to its size.
  std::function<uint64_t(uint64_t offset, uint32_t bytes)> number;
  std::function<std::string(uint64_t address, size_t limit)> text;
};

// Something that a device would print wrongly. It is printed here as C would have it.
struct FormatProblem {
  std::string message;
  std::string hint;
};

struct Printed {
  int arguments = 0;                     // that a device would take, which is its printf's result
  std::optional<FormatProblem> problem;  // the first
};

// Appends to `output`.
Printed print_formatted(std::string_view format, const PrintArguments& arguments, std::string& output);

}  // namespace ptxemu::isa
