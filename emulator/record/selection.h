// --kernel, --launch and --block: the part of a run to trace, or the part of a trace to look at.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "emulator/common/basics.h"
#include "support/result.h"

namespace ptxemu::trace {

struct Range {
  uint64_t first = 0;
  uint64_t last = UINT64_MAX;

  bool has(uint64_t number) const { return first <= number && number <= last; }
  bool operator==(const Range&) const = default;
};

using KernelPattern = std::function<bool(const std::string& mangled)>;

struct Selection {
  KernelPattern kernel;
  Range launches;
  std::optional<Dim3> block;

  bool narrows() const { return kernel || launches != Range{} || block; }
  bool has_launch(uint64_t number, const std::string& mangled, const Dim3& grid) const;
};

// Where `at` comes among the elements of `size`, with x running fastest. None if it lies outside.
std::optional<uint64_t> index_of(const Dim3& at, const Dim3& size);

// Each of these says what it expected, if it fails.
using Problem = Result<void, std::string>;
Problem parse(std::string_view text, uint64_t& number);
Problem parse(std::string_view text, Range& range);              // N, N-M or N-
Problem parse(std::string_view text, std::optional<Dim3>& at);   // X, X,Y or X,Y,Z
Problem parse(const std::string& text, KernelPattern& pattern);  // a POSIX extended regular expression
Problem parse_size(std::string_view text, uint64_t& bytes);      // 4096, 64K, 500M, 2G, 1T

std::string size_text(uint64_t bytes);  // as parse_size() reads it

}  // namespace ptxemu::trace
