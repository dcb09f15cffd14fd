// Copies and memsets, of one, two or three dimensions.
#pragma once

#include <cstdint>
#include <optional>

#include "emulator/common/basics.h"

namespace ptxemu {

struct Extent {
  uint64_t row_bytes = 0;
  uint64_t rows = 1;
  uint64_t slices = 1;

  uint64_t bytes() const { return row_bytes * rows * slices; }
};

// One side of a transfer. Addressing is unified: what lies in no allocation, and outside the device's
// range, is taken for the program's ordinary memory.
struct Strided {
  uint64_t address = 0;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;
};

struct Copy {
  Strided to;
  Strided from;
  Extent extent;
  HostCallRef call;
};

struct Memset {
  Strided to;
  Extent extent;
  uint32_t value = 0;
  uint8_t value_bytes = 1;  // 1, 2 or 4
  HostCallRef call;
};

// From the first byte that a transfer touches to the last; nothing if that overflows.
inline std::optional<uint64_t> span_of(const Strided& side, const Extent& extent) {
  if (extent.row_bytes == 0 || extent.rows == 0 || extent.slices == 0) return 0;
  const __uint128_t rows = __uint128_t{extent.rows - 1} * side.row_pitch + extent.row_bytes;
  const __uint128_t slices = __uint128_t{extent.slices - 1} * side.slice_pitch;
  if (rows > UINT64_MAX || rows + slices > UINT64_MAX) return std::nullopt;
  return static_cast<uint64_t>(rows + slices);
}

}  // namespace ptxemu
