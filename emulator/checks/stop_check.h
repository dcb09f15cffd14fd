#pragma once

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

// Kernels that could not go on: an unsupported instruction, a deadlock, a stack overflow, a wild jump, a trap
// or a failed assertion.
class StopCheck final : public Observer {
 public:
  StopCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_stop(const Stop& stop) override;

 private:
  KindSet kinds_;
  FindingSink& sink_;
};

}  // namespace ptxemu
