#pragma once

#include <memory>
#include <vector>

#include "emulator/checks/race/roles.h"
#include "emulator/ir/program.h"

namespace ptxemu::race {

// What the race check needs to know of a program, whichever launch it is.
class ProgramAccesses {
 public:
  explicit ProgramAccesses(std::shared_ptr<const Program> program);

  const Program& program() const { return *program_; }
  Role role_of(const OpInfo& info) const { return roles_[info.routine->index].of(info); }

  // The ops that may write to global memory, and those that may look at it with a strong read.
  const std::vector<const OpInfo*>& writers() const { return writers_; }
  const std::vector<const OpInfo*>& strong_readers() const { return strong_readers_; }

 private:
  std::shared_ptr<const Program> program_;
  std::vector<Roles> roles_;  // by routine
  std::vector<const OpInfo*> writers_;
  std::vector<const OpInfo*> strong_readers_;
};

}  // namespace ptxemu::race
