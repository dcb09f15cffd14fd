#pragma once

#include <cfenv>

namespace ptxemu::runtime {

// The program may have changed its thread's rounding, or flush subnormals (-ffast-math does), and a thread
// inherits that from its creator. None of it may reach the emulator.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace ptxemu::runtime
