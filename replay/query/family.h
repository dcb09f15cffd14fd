// A launch of the host's, and the launches, copies and memsets that it leads to. A capture stores only the
// first, so the rest are learned by running it.
#pragma once

#include <map>
#include <set>

#include "emulator/record/trace.h"
#include "emulator/session.h"

namespace ptxemu::trace {

struct FamilyMember {
  std::shared_ptr<const ptxemu::Launch> launch;
  std::optional<Fault> fault;
  std::vector<KernelTransfer> transfers;  // between its end and the next one's start
  std::set<uint64_t> suspects;            // see WriteProfile
  std::map<uint64_t, Range> written;      // in each MiB of global memory, the first and the last byte

  bool may_interest(const BackwardSearch& search) const;  // which has come back to its end
};

using Family = std::vector<FamilyMember>;  // by LaunchConfig::child

bool may_have_family(const ptxemu::Program& program);

// Its launches must run on one thread.
class FamilyWatcher final : public ListensAs<LaunchListener, WriteListener> {
 public:
  void start() { family_.emplace(); }
  Family finish() { return *std::exchange(family_, std::nullopt); }

 private:
  void on_launch(const std::shared_ptr<const ptxemu::Launch>& launch) override;
  void on_launch_end(const ptxemu::Launch& launch, const LaunchResult& result) override;
  void on_kernel_transfer(const KernelTransfer& transfer) override;
  Subscription subscribe(const ptxemu::Launch& /*launch*/) override {
    return {.writes = family_.has_value()};
  }
  void on_write(uint64_t cta, uint64_t address, uint64_t bytes) override;
  void on_suspect_float(uint64_t cta) override;

  std::optional<Family> family_;
};

}  // namespace ptxemu::trace
