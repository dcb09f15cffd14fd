#pragma once

#include "emulator/machine/basics.h"

namespace ptxemu {

class Observer {
 public:
  virtual ~Observer() = default;
};

}  // namespace ptxemu
