#include "replay/bisect/candidates.h"

#include <algorithm>
#include <map>
#include <set>

#include "replay/replay.h"
#include "support/command_error.h"

namespace ptxemu::bisect {
namespace {

void add_routine(const Program& program, const Routine& routine, std::vector<Candidate>& candidates) {
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> product_lines;
  for (const OpInfo& info : routine.infos) {
    if (info.fused_with != nullptr)
      product_lines[{info.instruction->line, info.instruction->column}] = info.fused_with->line;
  }
  const ptx::Module& module = *program.module;
  const ptx::Function& function =
      *std::ranges::find(module.functions, routine.function->name, &ptx::Function::name);
  for (const ptx::Instruction& instruction : function.body) {
    for (size_t i = 0; i < kChanges; ++i) {
      Candidate candidate{program.module, &function, &instruction, static_cast<Change>(i)};
      if (!applies(candidate.change, module, function, instruction)) continue;
      if (candidate.change == Change::Unfuse && instruction.rounding == ptx::Rounding::None) {
        const auto fused = product_lines.find({instruction.line, instruction.column});
        if (fused == product_lines.end()) continue;
        candidate.product_line = fused->second;
      }
      candidates.push_back(std::move(candidate));
    }
  }
}

}  // namespace

std::vector<Candidate> find_candidates(const ChosenLaunches& launches, const EmulatorOptions& options) {
  capture::Replayer replayer(launches.capture, options);
  std::set<std::pair<capture::Id, std::string>> kernels;
  std::set<std::pair<capture::Id, std::string>> functions;
  std::vector<Candidate> candidates;
  for (const capture::CapturedLaunch* launch : launches.launches) {
    if (!kernels.emplace(*launch->module, launch->kernel).second) continue;
    const Program& program = *must(replayer.prepare(*launch))->program;
    for (const Routine& routine : program.routines) {
      if (functions.emplace(*launch->module, routine.function->name).second)
        add_routine(program, routine, candidates);
    }
  }
  return candidates;
}

EmulatorOptions with_candidates(EmulatorOptions options, const Candidates& candidates) {
  std::multimap<uint32_t, const Candidate*> by_line;
  for (const Candidate* candidate : candidates) by_line.emplace(candidate->instruction->line, candidate);
  options.rewrite = [by_line, earlier = options.rewrite](std::shared_ptr<const ptx::Module> module) {
    if (earlier) module = earlier(std::move(module));
    return with_changes(std::move(module), [&](const ptx::Module& whole, const ptx::Function&,
                                               const ptx::Instruction& instruction) {
      Changes changes;
      for (auto [at, end] = by_line.equal_range(instruction.line); at != end; ++at) {
        if (at->second->is_at(whole, instruction)) changes.add(at->second->change);
      }
      return changes;
    });
  };
  return options;
}

}  // namespace ptxemu::bisect
