#include "runtime/core/limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/core/environment.h"

namespace ptxemu::runtime {
namespace {

// How a limit is rounded. Past `most` it is refused, or else lowered.
struct Rule {
  uint64_t initial;
  uint64_t least;
  uint64_t unit;
  uint64_t most;
  bool refuses;
};

Rule rule_of(Limit limit) {
  const std::array<Rule, 9> rules{{
      {kDefaultStackBytes, 0, kStackGranuleBytes, kMaxStackBytes, true},
      {8'650'752, 512 << 10, 256, uint64_t{2} << 30, false},
      {8 << 20, 4 << 20, 64 << 10, 17'681'179'680, false},
      {},
      {2048, 32, 1, 599'186, false},
      {64, 0, 1, 128, true},
      {9'830'400, 0, 3'276'800, visible_gpu().max_persisting_l2_bytes, true},
      {visible_gpu().shared_bytes_per_block_opt_in()},
      {0},
  }};
  return rules.at(static_cast<size_t>(limit));
}

}  // namespace

void Limits::reset() {
  for (size_t i = 0; i < values_.size(); ++i) values_[i] = rule_of(static_cast<Limit>(i)).initial;
  print_buffer_is_fixed_ = heap_is_fixed_ = false;
  const std::lock_guard lock(mutex_);
  launched_.clear();
}

ApiResult<uint64_t> Limits::get(Limit limit) const {
  if (limit == Limit::SyncDepth || limit == Limit::FallsBackOnSharedMemory)
    return Failure{Status::UnsupportedLimit};
  if (limit > Limit::FallsBackOnSharedMemory) return invalid_value();
  return values_[static_cast<size_t>(limit)].load();
}

ApiResult<uint64_t> Limits::settle(Limit limit, uint64_t wanted) const {
  if (const auto exists = get(limit); !exists) return exists;
  const Rule rule = rule_of(limit);
  if (rule.unit == 0) return Failure{Status::NotPermitted, "that limit can only be read"};
  if (rule.refuses && wanted > rule.most) return invalid_value(fmt::format("the most is {}", rule.most));
  if ((limit == Limit::PrintBufferBytes && print_buffer_is_fixed_) ||
      (limit == Limit::HeapBytes && heap_is_fixed_))
    return invalid_value("a kernel that may use that buffer has been launched already");
  const uint64_t units = (std::clamp(wanted, rule.least, rule.most) + rule.unit - 1) / rule.unit;
  return std::min(units * rule.unit, rule.most);
}

void Limits::note_launch(const std::shared_ptr<const Program>& program) {
  const std::lock_guard lock(mutex_);
  if (launched_.contains(program)) return;
  launched_.insert(program);
  for (const Routine& routine : program->routines) {
    for (const ptx::Instruction& instruction : routine.function->body) {
      for (const ptx::Operand& operand : instruction.operands) {
        if (operand.kind != ptx::Operand::Kind::Function) continue;
        const std::string& callee = program->module->functions[operand.index].name;
        if (callee == "vprintf" || callee == "__assertfail") print_buffer_is_fixed_ = true;
        if (callee == "malloc" || callee == "free") heap_is_fixed_ = true;
      }
    }
  }
}

}  // namespace ptxemu::runtime
