// Products and sums of dense matrices of any type and layout.
#pragma once

#include "runtime/libraries/step.h"

namespace ptxemu::libraries {

struct Arithmetic {
  ElementType type;  // one of BLAS's four
  bool rounds_to_tf32 = false;
};

// C = alpha * A * B + beta * C. Here and below, what is multiplied by 0 needs no data.
void multiply(const Step& step, const Arithmetic& arithmetic, Complex alpha, const View& a, const View& b,
              Complex beta, const View& c);
// C = alpha * A + beta * B, computed in `type`.
void add(ElementType type, Complex alpha, const View& a, Complex beta, const View& b, const View& c);

void scale_all(const Packed& matrix, Complex factor);
void scale_lines(const Packed& matrix, const Packed& factors, bool of_rows);

}  // namespace ptxemu::libraries
