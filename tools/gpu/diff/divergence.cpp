// The search for the first divergence. The device has logged one block's results, and the emulator runs that
// block against the log.
//
// The first mismatch is seldom the cause. Two correct machines disagree on where shared memory lies, what the
// clock says, how often a thread polls, and values that are computed only to be dropped. So this is taint
// tracking: a register that mismatches is tainted with its **root**, the instruction that had the same
// operands on both machines and another result. A root is blamed once its taint reaches a store or a branch.
#include "tools/gpu/diff/divergence.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "emulator/checks/describe.h"
#include "emulator/common/address_map.h"
#include "emulator/common/value_text.h"
#include "emulator/lower/decode.h"
#include "support/bits.h"
#include "tools/gpu/instrument/visibility.h"
#include "tools/gpu/subject.h"

namespace ptxemu::gpu {
namespace {

using Kind = ptx::Operand::Kind;
using Nature = Divergence::Nature;

constexpr size_t kMostOperandsShown = 8;

// Orders roots by how much they are to blame: those of the program by age, then those of the hardware.
enum class Root : uint32_t { FirstOfHardware = 1U << 30, Unnamed = UINT32_MAX - 1, None = UINT32_MAX };

constexpr bool is_programs(Root root) { return root < Root::FirstOfHardware; }

bool reads_hardware_state(const ptx::Instruction& instruction) {
  const auto is_machines_own = [](const ptx::Operand& operand) {
    return operand.kind == Kind::Variable || operand.kind == Kind::ModuleVariable ||
           operand.kind == Kind::Function || operand.kind == Kind::Special;
  };
  return instruction.is_one_of(
             {"cvta", "mapa", "mbarrier", "activemask", "createpolicy", "alloca", "stacksave"}) ||
         std::ranges::any_of(instruction.operands, is_machines_own);
}

class LogComparer final : public ListensAs<LaunchListener, InstructionListener> {
 public:
  LogComparer(const Subject& subject, uint64_t cta, const LogLayout& layout, std::string log)
      : subject_(subject), cta_(cta), layout_(layout), log_(layout, std::move(log)) {
    for (const Probe& probe : layout.probes) {
      const ptx::Instruction& instruction =
          subject.module().functions[probe.function].body[probe.instruction];
      numbers_.emplace(std::pair(instruction.line, instruction.column), &probe - layout.probes.data() + 1);
    }
  }

  LogVerdict verdict() const {
    Root root = blamed_;
    if (overflowed_ && !is_programs(root) && !roots_.empty()) root = std::min(root, roots_.begin()->first);
    if (root >= Root::Unnamed || (overflowed_ && !is_programs(root))) return {{}, overflowed_};
    const auto& [probe, found] = roots_.at(root);
    Divergence divergence = found;
    const ptx::Function& function = subject_.module().functions[probe->function];
    divergence.place = place_of(subject_.module(), function, probe->instruction);
    if (const auto product = Visibility(function).fused_product(probe->instruction))
      divergence.product = place_of(subject_.module(), function, *product);
    return {std::move(divergence)};
  }

 private:
  using Roots = Lanes<Root>;

  bool steps_through(uint64_t cta) override { return cta == cta_; }
  void on_launch(const std::shared_ptr<const Launch>& launch) override { launch_ = launch; }

  void on_instruction(const InstructionEvent& event) override {
    if (event.cta != cta_ || is_programs(blamed_) || overflowed_) return;
    const OpInfo& info = *event.op.info;
    registers_ = &frames_[{event.warp, event.call_depth, info.function}];
    const Roots inherited = inherit(event);
    if (info.results.empty() || info.dataflow() == Dataflow::Atomic) blame(event, inherited);
    if (info.results.empty()) return;

    const uint32_t number = info.glue ? 0 : number_of(*info.instruction);
    for (const unsigned lane : event.active) {
      const uint32_t thread = event.warp * kWarpSize + lane;
      if (!event.executed.has(lane)) {
        for (const Value& result : info.results)
          root_of(result, lane) = std::min(root_of(result, lane), guard_root(info, lane));
      } else if (number != 0 && reach(thread, number)) {
        compare(event, lane, layout_.probes[number - 1], inherited[lane]);
        log_.skip(thread);
      } else {
        const Root root = number != 0 ? std::min(inherited[lane], Root::Unnamed) : inherited[lane];
        for (const Value& result : info.results) root_of(result, lane) = root;
      }
    }
  }

  uint32_t number_of(const ptx::Instruction& instruction) const {
    const auto found = numbers_.find({instruction.line, instruction.column});
    return found != numbers_.end() ? found->second : 0;
  }

  // Where the machines took different paths, as around a wait, the one that is behind catches up.
  bool reach(uint32_t thread, uint32_t number) {
    while (log_.peek(thread) != 0 && log_.peek(thread) < number) log_.skip(thread);
    overflowed_ |= log_.peek(thread) == 0 && log_.overflowed(thread);
    return log_.peek(thread) == number;
  }

  Root& root_of(const Value& value, unsigned lane) {
    if (value.reg >= registers_->size()) {
      Roots none;
      none.fill(Root::None);
      registers_->resize(value.reg + 1, none);
    }
    return (*registers_)[value.reg][lane];
  }

  Root guard_root(const OpInfo& info, unsigned lane) {
    return info.guard && info.guard->is_register() ? root_of(*info.guard, lane) : Root::None;
  }

  Roots inherit(const InstructionEvent& event) {
    const OpInfo& info = *event.op.info;
    Roots roots;
    roots.fill(Root::None);
    for (const unsigned lane : event.active) roots[lane] = guard_root(info, lane);
    for (const Value& source : info.sources) {
      if (!source.is_register()) continue;
      const bool is_address = info.memory && &source == &info.sources.front();
      for (const unsigned lane : event.executed) {
        // Another address for the same object leads to the same data.
        const Root root = root_of(source, lane);
        if (!is_address || is_programs(root) || !is_captured(info, event.sources.front()[lane]))
          roots[lane] = std::min(roots[lane], root);
      }
    }
    if (info.dataflow() == Dataflow::CrossLane) roots.fill(*std::ranges::min_element(roots));
    return roots;
  }

  // Whether an access goes to memory that both machines have.
  bool is_captured(const OpInfo& info, uint64_t operand) const {
    const uint64_t address = generic_address(info, operand);
    return space_at(address) != ptx::Space::Global || points_into_region(address);
  }

  bool points_into_region(uint64_t address) const {
    return std::ranges::any_of(subject_.job().memory, [&](const Region& region) {
      return address - region.address <= region.bytes;
    });
  }

  void blame(const InstructionEvent& event, const Roots& roots) {
    const OpInfo& info = *event.op.info;
    for (const unsigned lane : event.active) {
      const bool reaches_output = info.memory && event.executed.has(lane) &&
                                  points_into_region(generic_address(info, event.sources.front()[lane]));
      if (is_programs(roots[lane]) || reaches_output) blamed_ = std::min(blamed_, roots[lane]);
    }
  }

  void compare(const InstructionEvent& event, unsigned lane, const Probe& probe, Root inherited) {
    const OpInfo& info = *event.op.info;
    for (size_t i = 0; i < info.results.size(); ++i) {
      const Value& result = info.results[i];
      const std::optional<uint64_t> logged = logged_value(event, lane, probe, i);
      const uint64_t mask = low_bits(ptx::bits_of(result.type));
      const uint64_t ours =
          result.type == ptx::Type::Pred ? event.results[i][lane] != 0 : event.results[i][lane] & mask;
      Root root = inherited;
      if (logged && (*logged & mask) == ours) {
        root = Root::None;
      } else if (logged && inherited == Root::None) {
        root = new_root(event, lane, probe, result, ours, *logged & mask);
      }
      root_of(result, lane) = root;
    }
  }

  std::optional<uint64_t> logged_value(const InstructionEvent& event, unsigned lane, const Probe& probe,
                                       size_t result) const {
    const std::vector<Value>& results = event.op.info->results;
    const ptx::Operand* operand = results[result].operand;
    if (operand == nullptr || operand->kind != Kind::Register) return {};
    const bool is_upper_half = result > 0 && results[result - 1].operand == operand;  // of a b128
    uint32_t word = is_upper_half ? 2 : 0;
    for (const ProbedRegister& each : probe.registers) {
      if (each.index == operand->index && each.component == operand->component)
        return log_.read(event.warp * kWarpSize + lane, word, each.words);
      word += each.words;
    }
    return {};
  }

  // An instruction is one root, described as it was when it first disagreed.
  Root new_root(const InstructionEvent& event, unsigned lane, const Probe& probe, const Value& result,
                uint64_t ours, uint64_t theirs) {
    const OpInfo& info = *event.op.info;
    if (result.width == Width::Double &&
        ((ours >= kSharedBase && ours < kGlobalBase) || points_into_region(ours)))
      return Root::Unnamed;
    if (const auto known = roots_of_probes_.find(&probe); known != roots_of_probes_.end())
      return known->second;

    const Site site{launch_, &event.op, {}, event.cta, event.warp};
    const Dataflow dataflow = decode(*info.instruction).dataflow();
    Divergence it{.nature = reads_hardware_state(*info.instruction) ? Nature::Hardware
                            : dataflow == Dataflow::Atomic          ? Nature::Atomic
                            : dataflow == Dataflow::Load            ? Nature::Loaded
                                                                    : Nature::Computed,
                  .block = site.block(),
                  .thread = site.thread(lane),
                  .emulator = operand_value(site, result, ours),
                  .device = operand_value(site, result, theirs)};
    for (size_t i = 0; i < info.sources.size() && it.operands.size() < kMostOperandsShown; ++i) {
      const Value& source = info.sources[i];
      if (source.operand != nullptr)
        it.operands.push_back(operand_value(site, source, event.sources[i][lane]));
    }
    const Root first = it.nature == Nature::Hardware ? Root::FirstOfHardware : Root{};
    const auto root = static_cast<Root>(static_cast<uint32_t>(first) + roots_.size());
    roots_.emplace(root, std::pair(&probe, std::move(it)));
    return roots_of_probes_[&probe] = root;
  }

  const Subject& subject_;
  const uint64_t cta_;
  const LogLayout& layout_;
  LogReader log_;
  std::shared_ptr<const Launch> launch_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> numbers_;  // of probes, by line and column

  std::map<std::tuple<uint32_t, uint32_t, const ptx::Function*>, std::vector<Roots>>
      frames_;  // by warp and depth
  std::vector<Roots>* registers_ = nullptr;
  std::map<Root, std::pair<const Probe*, Divergence>> roots_;
  std::unordered_map<const Probe*, Root> roots_of_probes_;
  Root blamed_ = Root::None;
  bool overflowed_ = false;
};

}  // namespace

Result<LogVerdict> compare_with_log(const Subject& subject, const EmulatorOptions& options, uint64_t cta,
                                    const LogLayout& layout, std::string log) {
  LogComparer comparer(subject, cta, layout, std::move(log));
  capture::Replayer replayer(subject.capture(), options, {&comparer});
  if (const auto ran = replayer.run(subject.captured(), {.from_stored = true}); !ran) return ran.error();
  return comparer.verdict();
}

}  // namespace ptxemu::gpu
