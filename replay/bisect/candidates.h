// The changes that could be made to a capture's kernels, one instruction at a time.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "emulator/emulator.h"
#include "frontend/override/change.h"
#include "replay/chosen_launches.h"

namespace ptxemu::bisect {

// Instructions are known by their place in the module's text, which survives changes and fusion.
struct Candidate {
  std::shared_ptr<const ptx::Module> module;  // as the capture runs it
  const ptx::Function* function = nullptr;
  const ptx::Instruction* instruction = nullptr;
  Change change{};
  std::optional<uint32_t> product_line;  // in the PTX, of the multiplication that ptxas fuses into it

  bool is_at(const ptx::Module& other, const ptx::Instruction& there) const {
    return there.line == instruction->line && there.column == instruction->column &&
           other.name == module->name && other.text.size() == module->text.size();
  }
};
using Candidates = std::vector<const Candidate*>;

// In the order of the code.
std::vector<Candidate> find_candidates(const ChosenLaunches& launches, const EmulatorOptions& options);

EmulatorOptions with_candidates(EmulatorOptions options, const Candidates& candidates);

}  // namespace ptxemu::bisect
