#pragma once

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

FindingKind kind_of(Misuse::Kind kind);

// The broken rules of asynchronous copies, mbarriers and clusters, each as the kind of finding nearest to it.
class MisuseCheck final : public Observer {
 public:
  MisuseCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_misuse(const Misuse& misuse) override;

 private:
  KindSet kinds_;
  FindingSink& sink_;
};

}  // namespace ptxemu
