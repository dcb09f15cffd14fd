#include "emulator/checks/race/program_accesses.h"

namespace ptxemu::race {
namespace {

bool may_be_global(const OpInfo& info) {
  const ptx::Space space = info.memory ? info.memory->space : info.space;
  return (space == ptx::Space::Generic || space == ptx::Space::Global) && !info.has(kMbarrier);
}

}  // namespace

ProgramAccesses::ProgramAccesses(std::shared_ptr<const Program> program) : program_(std::move(program)) {
  for (const Routine& routine : program_->routines) {
    roles_.emplace_back(routine);
    for (const OpInfo& info : routine.infos) {
      if (!may_be_global(info)) continue;
      if (info.writes_memory()) writers_.push_back(&info);
      if (info.memory && role_of(info).observes) strong_readers_.push_back(&info);
    }
  }
}

}  // namespace ptxemu::race
