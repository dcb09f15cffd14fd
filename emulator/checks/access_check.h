#pragma once

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

// out-of-bounds, use-after-free, misaligned and host-pointer, inside kernels.
class AccessCheck final : public Observer {
 public:
  AccessCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_bad_access(const BadAccess& access) override;

 private:
  KindSet kinds_;
  FindingSink& sink_;
};

}  // namespace ptxemu
