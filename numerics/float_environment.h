#pragma once

#include <xmmintrin.h>

#include <cfenv>
#include <optional>

namespace ptxemu::numerics {

// Gives this thread IEEE's defaults for as long as it lives. The program may have changed the rounding, or
// flush subnormals (-ffast-math does), and a thread inherits that from its creator.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() : sse_(_mm_getcsr()) {
    // Every launch pays for this. The x87's state takes twenty times as long to swap, and is rarely changed.
    if (std::fegetround() != FE_TONEAREST || fegetexcept() != 0) {
      std::fegetenv(&whole_.emplace());
      std::fesetenv(FE_DFL_ENV);
    }
    _mm_setcsr(_MM_MASK_MASK);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() {
    if (whole_) std::fesetenv(&*whole_);
    _mm_setcsr(sse_);
  }

 private:
  unsigned sse_;
  std::optional<std::fenv_t> whole_;
};

}  // namespace ptxemu::numerics
