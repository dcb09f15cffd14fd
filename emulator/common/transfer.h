// Copies and memsets, of one, two or three dimensions.
#pragma once

#include <cstdint>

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

}  // namespace ptxemu
