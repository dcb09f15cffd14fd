// What cuBLASLt does to a product before it stores it.
#pragma once

#include <cstdint>

#include "runtime/libraries/view.h"

namespace ptxemu::libraries {

// The bits of a cublasLtEpilogue_t.
struct Epilogue {
  uint32_t bits;

  bool relu() const { return (bits & 2) != 0; }
  bool adds_bias() const { return (bits & 4) != 0; }
  bool relu_gradient() const { return (bits & 8) != 0; }
  bool sums_result() const { return (bits & 16) != 0; }
  bool gelu() const { return (bits & 32) != 0; }
  bool gelu_gradient() const { return (bits & 64) != 0; }
  bool has_aux() const { return (bits & 128) != 0; }
  bool sums_a() const { return (bits & 256) != 0; }
  bool sums_b() const { return (bits & 512) != 0; }

  bool writes_bias() const { return sums_result() || sums_a() || sums_b(); }
  bool reads_aux() const { return relu_gradient() || gelu_gradient(); }
  bool aux_is_mask() const { return relu() || relu_gradient(); }  // with a bit for each element
};

// `result` is of floats or doubles.
void add_to_columns(const Packed& result, const View& column);
// Fills the auxiliary matrix, or applies the gradient with it. It is not touched unless the epilogue has one.
void activate(const Epilogue& epilogue, const Packed& result, const View& aux);
void sum_rows(const View& sums, const View& matrix);
double largest_magnitude(const Packed& matrix);

}  // namespace ptxemu::libraries
