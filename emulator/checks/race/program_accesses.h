#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/dropped_loads.h"
#include "emulator/checks/race/roles.h"
#include "emulator/ir/program.h"

namespace ptxemu::race {

// What the race check needs to know of a program, whichever launch it is.
class ProgramAccesses {
 public:
  explicit ProgramAccesses(std::shared_ptr<const Program> program);

  const Program& program() const { return *program_; }
  Role role_of(const OpInfo& info) const { return roles_[info.routine->index].of(info); }
  const LoadUses* uses_of(const OpInfo& load) const;       // null if its value may always be used
  bool is_in_lockstep() const { return is_in_lockstep_; }  // by its compiler's own convention
  bool skips_tensor_fences() const { return replicates_loads_ || is_of_cutlass_; }
  bool replicates_loads() const { return replicates_loads_; }
  bool has_volatile() const { return has_volatile_; }

  // The ops that may write to global memory, and those that may look at it with a strong read.
  const std::vector<const OpInfo*>& writers() const { return writers_; }
  const std::vector<const OpInfo*>& strong_readers() const { return strong_readers_; }

 private:
  std::shared_ptr<const Program> program_;
  std::vector<Roles> roles_;  // by routine
  mutable std::unordered_map<const OpInfo*, std::optional<LoadUses>> uses_;
  bool is_in_lockstep_ = false;
  bool is_of_cutlass_ = false;
  bool replicates_loads_ = false;
  bool has_volatile_ = false;
  std::vector<const OpInfo*> writers_;
  std::vector<const OpInfo*> strong_readers_;
};

}  // namespace ptxemu::race
