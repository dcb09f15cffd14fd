#pragma once

#include <map>
#include <optional>
#include <vector>

#include "emulator/checks/race/roles.h"
#include "emulator/session.h"
#include "replay/schedules/schedules.h"

namespace ptxemu {

// Without a race, the order of threads can affect a result only through strong accesses. This hashes what
// each such instruction was given and what it found in memory, so that two runs can be compared.
class OrderProbe final : public ListensAs<LaunchListener, AccessListener> {
 public:
  // Also asks which instruction last writes this byte.
  void watch(std::optional<uint64_t> address) { watched_ = address; }

  void on_launch(const std::shared_ptr<const Launch>& launch) override;
  void on_access(const AccessEvent& event) override;

  // The instructions that fared differently in the other's run, the likeliest cause first.
  std::vector<OrderCause> causes(const OrderProbe& other) const;
  // Whether the watched byte came from an atomic that was given the same in both runs, so that its
  // order alone explains the difference.
  bool writer_explains(const OrderProbe& other) const;

 private:
  struct Summary {
    Site first;
    race::Role role;
    std::optional<OrderCause::Kind> kind;
    size_t rank = 0;       // in the order of first use
    uint64_t given = 0;    // a sum over the addresses and operands
    uint64_t found = 0;    // and one over who found what in memory
    bool crowded = false;  // lanes of one warp went to the same place
  };
  // Ops differ from one emulator to the next.
  using Key = std::pair<uint32_t, uint32_t>;  // the PTX line and column

  Summary* summary_of(const AccessEvent& event);
  const Summary* counterpart(const Key& key) const;

  std::shared_ptr<const Launch> launch_;
  std::optional<uint64_t> watched_;
  std::map<const Routine*, race::Roles> roles_;
  std::map<Key, Summary> summaries_;
  std::vector<Summary*> by_site_;
  const Summary* writer_ = nullptr;
};

}  // namespace ptxemu
