#pragma once

#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

// nan and inf: where a value that reached global memory was born, and why.
class FloatCheck final : public Observer {
 public:
  FloatCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_incidents(std::span<const AnyIncident* const> incidents) override;
  void on_poison_use(const PoisonUse& use) override;

 private:
  KindSet kinds_;
  FindingSink& sink_;
  std::vector<const Op*> explained_;  // this launch's infinities that a NaN's finding tells of
};

}  // namespace ptxemu
