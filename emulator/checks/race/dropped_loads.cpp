#include "emulator/checks/race/dropped_loads.h"

#include <algorithm>
#include <map>

#include "emulator/machine/exec/warp.h"

namespace ptxemu::race {
namespace {

constexpr uint32_t kFarthestUse = 512;  // in ops
constexpr unsigned kMostVisits = 64;

bool is_integer_step(const Op& op) {
  using enum Opcode;
  const OpInfo& info = *op.info;
  return info.is(Setp, And, Or, Xor, Not, Add, Sub, Mul, Mad, Shl, Mov) && op.run == info.body &&
         info.results.size() == 1 && info.sources.size() < Op::kSlots && !ptx::is_float(info.type) &&
         !info.has(Flag::Cc) && !info.has(kReadsCarry, kImpure);
}

}  // namespace

class LoadUses::Finder {
 public:
  explicit Finder(const OpInfo& load) : routine_(*load.routine), load_(load.index()) {}

  // False if some use of the op's results may be made whatever happens.
  bool follow(const OpInfo& writer) {
    return std::ranges::all_of(writer.results, [&](const Value& value) {
      return std::ranges::all_of(routine_.def_use.readers(value),
                                 [&](uint32_t reader) { return follow_use(routine_.infos[reader], value); });
    });
  }

  LoadUses uses;

 private:
  bool follow_use(const OpInfo& reader, const Value& value) {
    const uint32_t index = reader.index();
    if (index <= load_ || index - load_ > kFarthestUse || ++visits_ > kMostVisits) return false;
    if (reader.guard && add(*reader.guard, reader.guard_negated, index)) return true;
    if (const OpInfo* branch = branch_around(index);
        branch != nullptr && add(*branch->guard, !branch->guard_negated, branch->index()))
      return true;
    if (reader.dataflow() == Dataflow::Select && reader.sources[2].width == Width::Predicate &&
        (reader.sources[0].reg == value.reg) != (reader.sources[1].reg == value.reg) &&
        add(reader.sources[2], reader.sources[1].reg == value.reg, index))
      return true;
    // A predicate is also read as a guard, which is no source.
    const auto decides = [](const Value& result) { return result.width == Width::Predicate; };
    return reader.only_computes() && std::ranges::none_of(reader.results, decides) && follow(reader);
  }

  // The first after the load that every way to the op passes, and that can skip it.
  const OpInfo* branch_around(uint32_t op) const {
    const FlowGraph& flow = routine_.flow;
    for (uint32_t block = flow.block_of[load_]; block < flow.block_of[op]; ++block) {
      const OpInfo& last = routine_.infos[flow.blocks[block].end - 1];
      if (last.is(Opcode::Bra) && last.guard && last.targets.front() > 0 &&
          last.index() + last.targets.front() > op && is_entered_only_from(block, flow.block_of[op]))
        return &last;
    }
    return nullptr;
  }

  bool is_entered_only_from(uint32_t first, uint32_t last) const {
    for (uint32_t block = first + 1; block <= last; ++block) {
      if (std::ranges::any_of(routine_.flow.blocks[block].predecessors,
                              [&](uint32_t from) { return from < first || from >= block; }))
        return false;
    }
    return true;
  }

  bool add(const Value& predicate, bool negated, uint32_t read_at) {
    const FlowGraph& flow = routine_.flow;
    const std::optional<Slot> slot = is_entered_only_from(flow.block_of[load_], flow.block_of[read_at])
                                         ? early(predicate, read_at)
                                         : std::nullopt;
    if (slot) uses.conditions_.push_back({*slot, negated});
    return slot.has_value();
  }

  // Where the value that an op will read can be had at the load.
  std::optional<Slot> early(const Value& value, uint32_t read_at) {
    const DefUse::Ops writers = routine_.def_use.writers(value);
    if (std::ranges::none_of(writers, [&](uint32_t op) { return op >= load_ && op < read_at; }))
      return value.slot;
    if (const auto known = computed_.find(value.reg); known != computed_.end()) return known->second;
    if (writers.size() != 1 || !is_integer_step(routine_.ops[writers.front()])) return std::nullopt;
    Op step = routine_.ops[writers.front()];
    for (size_t i = 0; i < step.info->sources.size(); ++i) {
      const std::optional<Slot> source = early(step.info->sources[i], writers.front());
      if (!source) return std::nullopt;
      step.slots[1 + i] = *source;
    }
    if (uses.slice_.size() == Op::kSlots) return std::nullopt;
    step.slots[0] = {Bank::Scratch, 2 * static_cast<uint32_t>(uses.slice_.size())};
    uses.slice_.push_back(step);
    return computed_[value.reg] = step.slots[0];
  }

  const Routine& routine_;
  const uint32_t load_;
  unsigned visits_ = 0;
  std::map<uint32_t, Slot> computed_;
};

std::optional<LoadUses> LoadUses::of(const OpInfo& load) {
  if (!load.is(Opcode::Ld) || load.is_strong()) return std::nullopt;
  Finder finder(load);
  return finder.follow(load) ? std::optional(std::move(finder.uses)) : std::nullopt;
}

LaneMask LoadUses::users(Warp& warp) const {
  for (const Op& step : slice_) step.run(warp, &step);
  LaneMask lanes;
  for (const auto& [predicate, negated] : conditions_)
    lanes |= negated ? ~warp.at<LaneMask>(predicate) : warp.at<LaneMask>(predicate);
  return lanes;
}

}  // namespace ptxemu::race
