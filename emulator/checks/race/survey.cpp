#include "emulator/checks/race/survey.h"

namespace ptxemu::race {
namespace {

bool may_be_global(const OpInfo& info) {
  const ptx::Space space = info.memory ? info.memory->space : info.instruction->space;
  return (space == ptx::Space::Generic || space == ptx::Space::Global) &&
         info.instruction->opcode != "mbarrier";
}

bool writes(const OpInfo& info) {
  // A matrix store's traffic is all in its glue.
  const std::string_view opcode = info.instruction->opcode;
  if (!info.memory && (info.glue || opcode == "stmatrix" || opcode == "wmma")) return false;
  const ptx::Dataflow dataflow = info.memory ? info.dataflow : info.instruction->dataflow;
  return dataflow == ptx::Dataflow::Store || dataflow == ptx::Dataflow::Atomic;
}

}  // namespace

Survey::Survey(std::shared_ptr<const Program> program) : program_(std::move(program)) {
  for (const Routine& routine : program_->routines) {
    roles_.try_emplace(routine.function.get(), *program_->module, *routine.function);
    for (const OpInfo& info : routine.infos) {
      if (!may_be_global(info)) continue;
      if (writes(info)) writers_.push_back(&info);
      if (info.memory && role_of(info).observes) observers_.push_back(&info);
    }
  }
}

}  // namespace ptxemu::race
