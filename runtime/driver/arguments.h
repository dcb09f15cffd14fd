#pragma once

#include <cstddef>
#include <vector>

#include "runtime/driver/api.h"

namespace ptxemu::runtime::driver {

// A kernel's arguments. The driver takes them as a pointer to each, or packed in one buffer that `extra`
// names.
class Arguments {
 public:
  int take(CUfunction function, void** each, void** extra);  // returns an error code
  void** pointers() { return given_ != nullptr ? given_ : unpacked_.data(); }

 private:
  void** given_ = nullptr;
  std::vector<std::byte> packed_;
  std::vector<void*> unpacked_;
};

}  // namespace ptxemu::runtime::driver
