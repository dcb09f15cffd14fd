#include "numerics/compare.h"

#include "numerics/arithmetic.h"

namespace ptxemu::numerics {
namespace {

// Rises with the number, from -infinity through -0 and +0.
int64_t rank(Format format, uint64_t a) {
  const auto magnitude = static_cast<int64_t>(format.magnitude(a));
  return format.is_negative(a) ? ~magnitude : magnitude;
}

uint64_t extreme(Format format, uint64_t a, uint64_t b, MinMaxMode mode, Order wanted) {
  const bool a_is_nan = format.is_nan(a);
  const bool b_is_nan = format.is_nan(b);
  if (mode.nan_wins ? a_is_nan || b_is_nan : a_is_nan && b_is_nan) {
    return propagate_nan(format, b_is_nan ? b : a);
  }

  const uint64_t sign = mode.xorsign_abs ? (a ^ b) & format.sign_bit() : 0;
  a = flush(format, mode.xorsign_abs ? format.magnitude(a) : a, mode.subnormals);
  b = flush(format, mode.xorsign_abs ? format.magnitude(b) : b, mode.subnormals);
  if (a_is_nan || b_is_nan) return sign | (a_is_nan ? b : a);
  return sign | ((rank(format, a) < rank(format, b)) == (wanted == Order::Less) ? a : b);
}

}  // namespace

Order compare(Format format, uint64_t a, uint64_t b, Subnormals subnormals) {
  a = flush(format, a, subnormals);
  b = flush(format, b, subnormals);
  if (format.is_nan(a) || format.is_nan(b)) return Order::Unordered;
  if (a == b || format.is_zero(a | b)) return Order::Equal;
  return rank(format, a) < rank(format, b) ? Order::Less : Order::Greater;
}

uint64_t min(Format format, uint64_t a, uint64_t b, MinMaxMode mode) {
  return extreme(format, a, b, mode, Order::Less);
}

uint64_t max(Format format, uint64_t a, uint64_t b, MinMaxMode mode) {
  return extreme(format, a, b, mode, Order::Greater);
}

}  // namespace ptxemu::numerics
