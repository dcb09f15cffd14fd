#include "emulator/jit/translate/translate.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "emulator/jit/translate/control.h"

namespace ptxemu::jit {
namespace {

constexpr size_t kMostOps = 50'000;
constexpr unsigned kMostPasses = 64;

// The shape of one of %tid's components, if it is the same in all the warps of a CTA.
Shape shape_of_index(const Dim3& block, uint32_t Dim3::*axis, std::set<Pattern>& patterns) {
  Pattern pattern;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    pattern[lane] = block.at(std::min<uint64_t>(lane, block.count() - 1)).*axis;
  uint32_t bases = 0;
  for (uint64_t thread = 0; thread < block.count(); ++thread) {
    const uint32_t base = block.at(thread - thread % kWarpSize).*axis;
    if (block.at(thread).*axis != base + pattern[thread % kWarpSize]) return kVarying;
    bases |= base;
  }
  return {false, pattern == Pattern{} ? nullptr : &*patterns.insert(pattern).first,
          static_cast<uint8_t>(std::countr_zero(bases)),
          bases == 0 ? std::optional<uint64_t>(0) : std::nullopt};
}

}  // namespace

Analysis::Analysis(const Program& whole, const Routine& translated, const Target& chosen)
    : program(whole),
      routine(translated),
      target(chosen),
      flow(translated.flow),
      liveness(translated),
      shapes(flow.blocks.size()),
      parked(flow.blocks.size()) {
  thread_index = {shape_of_index(target.block, &Dim3::x, patterns),
                  shape_of_index(target.block, &Dim3::y, patterns),
                  shape_of_index(target.block, &Dim3::z, patterns)};
  has_locals =
      std::ranges::any_of(program.routines, [](const Routine& each) { return !each.frame.locals.empty(); });
  for (const Value& value : routine.read_before_written) unset.insert(value.reg);
  allocates = std::ranges::any_of(routine.infos, [](const OpInfo& op) { return op.is(Opcode::Alloca); });
}

// The passes that find shapes are the pass that writes the code, kept silent, so the two cannot disagree.
Result<Plan> translate(const Program& program, const Routine& routine, const Target& target) {
  const auto refusal = [&](std::string_view why) {
    return Error{ErrorKind::Unsupported, {}, fmt::format("{} {}", routine.function->name, why)};
  };
  if (routine.ops.size() > kMostOps) return refusal(fmt::format("has over {} instructions", kMostOps));
  Analysis analysis(program, routine, target);
  for (unsigned passes = 0; passes < kMostPasses; ++passes) {
    analysis.changed = false;
    analysis.passes_on.clear();
    write_routine(analysis, true);
    if (analysis.changed) continue;
    Plan plan = write_routine(analysis, false);
    plan.patterns = std::move(analysis.patterns);
    return plan;
  }
  return refusal("has control flow that is too intricate");
}

}  // namespace ptxemu::jit
