#pragma once

#include <cfenv>

namespace ptxemu::numerics {

// Gives this thread IEEE's defaults for as long as it lives. The program may have changed the rounding, or
// flush subnormals (-ffast-math does), and a thread inherits that from its creator.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace ptxemu::numerics
