#include "emulator/common/value_distance.h"

#include <algorithm>

#include "emulator/common/float_format.h"

namespace ptxemu {

uint64_t distance_between(ptx::Type type, uint64_t a, uint64_t b) {
  if (ptx::is_float(type)) {
    const numerics::Format format = FloatLayout(type).format;
    if (format.is_nan(a) || format.is_nan(b))
      return format.is_nan(a) == format.is_nan(b) ? 0 : kInfiniteDistance;
    if (format.is_negative(a) != format.is_negative(b)) return format.magnitude(a) + format.magnitude(b);
  } else if (ptx::is_signed(type)) {
    const uint64_t sign = uint64_t{1} << (ptx::bits_of(type) - 1);
    a ^= sign;
    b ^= sign;
  }
  return std::max(a, b) - std::min(a, b);
}

}  // namespace ptxemu
