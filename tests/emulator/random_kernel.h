#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "emulator/common/basics.h"

namespace ptxemu::test {

// A kernel named "k" that mixes all that the JIT or a shortcut treats specially: values of every shape,
// branches and loops in which lanes part, accesses in many patterns, barriers, shuffles and calls. It races,
// and now and then goes out of bounds, reads unwritten memory or makes a NaN. Its one argument points to
// `data`.
struct RandomKernel {
  explicit RandomKernel(uint64_t seed);

  std::string ptx;
  Dim3 grid;
  Dim3 block;
  std::vector<uint32_t> data;
};

}  // namespace ptxemu::test
