// The part of the slicer that handles a launch's steps.
#include "replay/query/slicer.h"

#include "support/bits.h"

namespace ptxemu::trace {
namespace {

using ptx::Space;

// A stencil's slice soon holds the whole run. So once an operation has contributed so many times, only the
// dependences that its loop carries are followed.
constexpr uint64_t kMostFollowed = 20'000;
constexpr uint64_t kMostCarriersFollowed = 256;  // any one of them leads to a birth
constexpr size_t kMostPendingUses = 400'000;     // some 150 bytes each

bool is_split_shuffle(const StepHead& step) {
  return step.op->dataflow() == Dataflow::CrossLane && !step.op->extras.empty() &&
         !step.op->sources.empty() && step.executed != LaneMask::all();
}

// A mov is worth seeing only where a value starts.
bool starts_here(const Derivation& flow, NodeId wanted_by) {
  return std::ranges::any_of(flow.inputs, [&](const Input& input) {
    if (input.operand == nullptr) return false;
    return input.operand->home == Home::Special ||
           (input.operand->home == Home::Constant && (wanted_by == kRoot || !input.value().is_finite()));
  });
}

bool passes_on(const Input& input, FloatClass kind) {
  return !input.steers && (!input.bits || input.value().float_class() == kind);
}

std::vector<Operation::Input> operands_of(const Derivation& flow) {
  std::vector<Operation::Input> operands;
  for (const Input& input : flow.inputs) {
    if (!input.bits || (input.kind == Input::Kind::Memory && flow.moves)) continue;
    const std::string& name = !input.name.empty()        ? input.name
                              : input.operand != nullptr ? input.operand->name
                                                         : "old";
    operands.push_back(
        {name, input.value(),
         !input.name.empty() || (input.operand != nullptr && input.operand->home == Home::Special)});
  }
  return operands;
}

}  // namespace

void Slicer::add_criterion(const Location& location, ptx::Type type, std::optional<Id> user_line) {
  memory_.add(
      {{.type = type, .size = static_cast<uint8_t>(bytes_of(type)), .user_line = user_line}, location});
}

void Slicer::add_criterion(const StepHead& step, const RegisterUse& use, bool is_result) {
  if (!is_result) skipped_ = {step.cta, step.number};
  use.operand->home == Home::Argument ? from_argument(use.operand->number, use) : registers_.add(step, use);
}

// ---- Which steps matter ----

bool Slicer::seeks_in(const Range& ctas) const {
  if (memory_.any_in(Space::Global) || !shuffle_uses_.empty()) return true;
  const Range threads{ctas.first * kThreadsPerCta, ctas.last * kThreadsPerCta + kThreadsPerCta - 1};
  return registers_.any_in(ctas) || memory_.any_in(Space::Local, threads) ||
         memory_.any_in(Space::Shared, launch().cluster ? Range{} : ctas);
}

bool Slicer::may_want(const StepHead& step) {
  if (skipped_ && skipped_->cta == step.cta && skipped_->number == step.number) return false;
  if (step.moved != MoveKind::None || is_split_shuffle(step)) return true;
  if (!step.executed) return false;
  const Op& op = *step.op;
  if (op.access && op.dataflow() != Dataflow::Load) {
    const Space space = op.access->space;
    if (space == Space::Shared ? memory_.any_in(space, {step.cta, step.cta}) : memory_.size() != 0)
      return true;
  }
  return registers_.size() != 0 && registers_.has_result_of(step);
}

std::vector<Bytes> Slicer::global_wants(const Bytes& among) const {
  std::vector<Bytes> uses;
  memory_.each({Space::Global, 0, among.address}, {Space::Global, 0, among.end()}, [&](const MemoryUse& use) {
    uses.push_back({use.location.address, use.size});
  });
  return uses;
}

std::optional<uint64_t> Slicer::shared_owner() const {
  std::optional<uint64_t> owner;
  memory_.each({Space::Shared}, {Space::Shared, UINT64_MAX},
               [&](const MemoryUse& use) { owner = use.location.owner; });
  return owner;
}

bool Slicer::is_urgent() const {
  bool urgent = false;
  memory_.each({Space::Global}, {Space::Global, UINT64_MAX},
               [&](const MemoryUse& use) { urgent |= use.urgent || use.node == kRoot; });
  return urgent;
}

void Slicer::give_up(const Bytes& global) {
  for (const MemoryUse& use : memory_.take({Space::Global, 0, global.address}, global.count))
    builder_.mark_partial(use.node);
}

// ---- What a step wrote ----

void Slicer::take(const Step& step) {
  ++taken_;
  const Op& op = *step.op;
  std::array<std::vector<NeededOutput>, kWarpSize> results;
  for (uint32_t i = 0; step.executed && i < op.results.size(); ++i) {
    for (const RegisterUse& use : registers_.take(step, op.results[i])) {
      const unsigned bytes = bytes_of(op.results[i]);
      const unsigned offset = use.offset < bytes ? use.offset : 0;
      results[use.lane].push_back(
          {{Output::Kind::Result, i, use.lane, offset, std::min<unsigned>(use.size, bytes - offset)}, use});
    }
  }

  bool writes = false;
  if (elements_written(op) != 0 && step.executed) {
    // Most stores are far from anything that is wanted.
    const auto [least, greatest] = step.address_range();
    const unsigned lane = step.executed.first();
    const Location first = locate(definitions_, launch(), step, lane, op.access->space, least);
    const Location last = locate(definitions_, launch(), step, lane, op.access->space, greatest);
    writes = op.dataflow() == Dataflow::Atomic || first.space == Space::Local || first.space != last.space ||
             first.owner != last.owner || memory_.any_in(first, greatest - least + op.access->bytes);
  }
  // The lanes of an atomic take turns, and each reads before it writes.
  for (unsigned lane = kWarpSize; lane-- > 0;) {
    if (writes && step.executed.has(lane)) take_writes(step, lane);
    if (!results[lane].empty()) explain(step, std::move(results[lane]));
  }
  if (writes) take_contradicted(step);
  if (!step.moves.empty()) take_moves(step);
  if (is_split_shuffle(step)) take_shuffle_sources(step);
}

// Of lanes that store to one address, the value tells which won.
void Slicer::take_writes(const Step& step, unsigned lane) {
  const unsigned elements = elements_written(*step.op);
  const uint64_t share = step.op->access->bytes / elements;
  const Location start = locate(definitions_, launch(), step, lane);
  std::vector<NeededOutput> needed_outputs;
  for (uint32_t element = 0; element < elements; ++element) {
    const Location at = start + element * share;
    const auto offset_of = [&](const MemoryUse& use) { return use.location.address - at.address; };
    const auto agrees = [&](const MemoryUse& use) {
      const uint64_t written =
          written_column(step, element).at(lane) >> offset_of(use) * 8 & low_bits(use.size * 8);
      return use.bits.value_or(written) == written;
    };
    for (const MemoryUse& use : memory_.take(at, share, agrees)) {
      needed_outputs.push_back(
          {{Output::Kind::Element, element, lane, offset_of(use), use.size}, use, {}, use.is_argument});
    }
  }
  explain(step, std::move(needed_outputs));
}

// These were read with other bits than the step wrote, so something unseen came between.
void Slicer::take_contradicted(const Step& step) {
  for (const unsigned lane : step.executed) {
    const auto is_older = [&](const MemoryUse& use) { return use.made_at != taken_; };
    for (const MemoryUse& use :
         memory_.take(locate(definitions_, launch(), step, lane), step.op->access->bytes, is_older)) {
      end_at_unseen_write(use);
    }
  }
}

void Slicer::take_moves(const Step& step) {
  std::vector<NeededOutput> needed_outputs;
  for (auto index = static_cast<uint32_t>(step.moves.size()); index-- > 0;) {
    const Move& move = step.moves[index];
    if (move.to == 0) continue;
    for (const unsigned lane : step.moved == MoveKind::Pass ? step.executed : LaneMask::only(move.lane)) {
      const Location to = locate(definitions_, launch(), step, lane, Space::Generic, move.to);
      for (const MemoryUse& use : memory_.take(to, move.bytes)) {
        needed_outputs.push_back(
            {{Output::Kind::Move, index, lane, use.location.address - to.address, use.size}, use, use.bits});
      }
    }
  }
  explain(step, std::move(needed_outputs));
}

// PTX ISA, "shfl.sync": lanes on different paths meet, and then each path makes a step of its own.
void Slicer::take_shuffle_sources(const Step& step) {
  if (std::exchange(shuffle_cta_, step.cta) != step.cta) later_shuffles_.clear();
  const Operand& offered = step.op->sources.front();
  for (const unsigned lane : step.executed) {
    const uint64_t thread = thread_of(step, lane);
    later_shuffles_[thread] = {step, step.sources.front().at(lane)};
    while (auto wanted = shuffle_uses_.extract(thread)) {
      const RegisterUse& use = wanted.mapped();
      demand(step,
             {.lane = lane, .size = use.size, .type = use.type, .operand = &offered, .offset = use.offset},
             use, std::nullopt);
    }
  }
}

// ---- Adding an instruction to the slice ----

void Slicer::explain(const Step& step, std::vector<NeededOutput> needed_outputs) {
  std::ranges::stable_sort(needed_outputs, {}, &NeededOutput::output);
  for (auto first = needed_outputs.begin(); first != needed_outputs.end();) {
    const auto end =
        std::ranges::upper_bound(first, needed_outputs.end(), first->output, {}, &NeededOutput::output);
    explain_one(step, {first, end});
    first = end;
  }
}

void Slicer::explain_one(const Step& step, std::span<const NeededOutput> needed_outputs) {
  const NeededOutput& needed = needed_outputs.front();
  const Op& op = *step.op;
  Derivation flow = derivation_of(step, needed.output, needed.use.type);
  const std::optional<uint64_t> bits = flow.moves ? needed.bits : std::nullopt;
  const std::optional<Id> user_line =
      definitions_.has_user_line(op.instruction.stack) ? op.instruction.stack : needed.use.user_line;

  if (flow.is_plumbing && (op.glue || !starts_here(flow, needed.use.node))) {
    for (const NeededOutput& each : needed_outputs) {
      PendingUse use = each.use;
      use.user_line = user_line;
      for (const Input& input : flow.inputs) demand(step, input, use, bits);
    }
    return;
  }

  std::vector<NodeId> wanted_by;
  for (const NeededOutput& each : needed_outputs) wanted_by.push_back(each.use.node);
  const Instance instance = instance_of(step, needed, flow);
  const SliceBuilder::Folded folded = builder_.add(instance, wanted_by);
  if (folded.operation.result.count == 1) {
    Derivation shown = flow;
    if (op.access && !flow.is_plumbing) shown.inputs.pop_back();  // the address, which the element tells
    folded.operation.operands = operands_of(shown);
    folded.operation.cell = flow.cell;
    folded.operation.has_value = flow.value || needed.bits;
  }
  if (flow.partial) builder_.mark_partial(folded.node);
  choose_inputs(flow, instance, folded, needed_outputs);
  for (size_t i = 0; i < flow.inputs.size(); ++i) {
    const Input& input = flow.inputs[i];
    if (input.size == 0) continue;
    demand(step, input,
           {.node = folded.node,
            .input = static_cast<uint8_t>(i),
            .urgent = !instance.result.is_finite() && !instance.born,
            .user_line = user_line},
           bits);
  }
}

Instance Slicer::instance_of(const Step& step, const NeededOutput& needed, const Derivation& flow) {
  const Op& op = *step.op;
  const Output& output = needed.output;
  const Id own = op.instruction.stack;
  const ptx::Type type = bytes_of(needed.use.type) == output.size ? needed.use.type : untyped(output.size);
  Instance instance{
      launch_,
      launch(),
      step,
      output.lane,
      step.call_depth == 0 || definitions_.has_user_line(own) ? own : needed.use.user_line.value_or(own),
      flow.value.value_or(Datum{type, needed.bits.value_or(0)})};
  const Datum& result = instance.result;
  instance.born = !result.is_finite() &&
                  (flow.answers || (!flow.moves && std::ranges::none_of(flow.inputs, [&](const Input& input) {
                     return passes_on(input, result.float_class());
                   })));

  const auto at = [&](Space space, uint64_t address, ptx::Type as) {
    return element_at(locate(definitions_, launch(), step, output.lane, space, address), as);
  };
  if (needed.is_argument) return instance;  // where its buffer lies means nothing to the program
  if (output.kind == Output::Kind::Element) {
    const uint64_t offset =
        uint64_t{output.index} * (op.access->bytes / elements_written(op)) + output.offset;
    instance.written = at(op.access->space, step.address(output.lane) + offset, result.type);
    return instance;
  }
  if (output.kind == Output::Kind::Move)
    instance.written = at(Space::Generic, step.moves[output.index].to + output.offset, result.type);
  for (const Input& input : flow.inputs) {
    if (input.kind == Input::Kind::Memory) instance.read = at(input.space, input.address, input.type);
  }
  return instance;
}

// Leaves a size of 0 in those that are not to be followed.
void Slicer::choose_inputs(Derivation& flow, const Instance& instance, SliceBuilder::Folded folded,
                           std::span<const NeededOutput> needed_outputs) {
  const bool passes = !instance.result.is_finite() && !instance.born;
  const bool is_crowded = folded.operation.result.count >
                          (passes && !options_.all_operands ? kMostCarriersFollowed : kMostFollowed);
  bool has_carrier = false;
  for (size_t i = 0; i < flow.inputs.size(); ++i) {
    Input& input = flow.inputs[i];
    const bool carries =
        passes && (flow.moves ? !input.steers : passes_on(input, instance.result.float_class()));
    const bool matters = input.steers ? options_.addresses : !passes || carries || options_.all_operands;
    const bool continues_chain =
        carries ? !std::exchange(has_carrier, true)
                : std::ranges::any_of(needed_outputs, [&](const NeededOutput& needed) {
                    return needed.use.node == folded.node && needed.use.input == i && !flow.moves;
                  });
    if (matters && is_crowded && !continues_chain) builder_.mark_partial(folded.node);
    if (!matters || (is_crowded && !continues_chain)) input.size = 0;
  }
}

// ---- Making its inputs live ----

bool Slicer::has_room_for(const PendingUse& use) {
  const bool has_room = memory_.size() + registers_.size() < kMostPendingUses * (use.urgent ? 2 : 1);
  if (!has_room) builder_.mark_partial(use.node);
  return has_room;
}

void Slicer::demand(const Step& step, const Input& input, PendingUse use, std::optional<uint64_t> bits) {
  if (!has_room_for(use)) return;
  use.type = input.type;
  use.size = input.size;
  if (input.kind == Input::Kind::Memory) {
    return demand_memory(step, input,
                         {use, locate(definitions_, launch(), step, input.lane, input.space, input.address),
                          input.bits ? input.bits : bits, taken_});
  }
  const RegisterUse in_register{use, static_cast<uint8_t>(input.lane), static_cast<uint8_t>(input.offset),
                                input.operand};
  if (input.kind == Input::Kind::ShuffleSource) return demand_shuffle_source(step, input, in_register);
  if (input.operand->home == Home::Register) registers_.add(step, in_register);
  if (input.operand->home == Home::Argument) from_argument(input.operand->number + input.offset, use);
}

void Slicer::demand_memory(const Step& step, const Input& input, MemoryUse use) {
  const Space space = use.location.space;
  if (space == Space::Param) return from_argument(use.location.address, use);
  if (space != Space::Local) use.user_line.reset();
  if (space == Space::Global && objects_.array_at(use.location) == nullptr) {
    return end_at_origin(use, {.kind = Node::Kind::Unwritten, .subject = "out of bounds"});
  }
  use.is_parameter = input.space == Space::Param && step.moved == MoveKind::None;
  memory_.add(use);
}

void Slicer::demand_shuffle_source(const Step& step, const Input& input, RegisterUse use) {
  const uint64_t thread = thread_of(step, input.lane);
  if (const auto later = later_shuffles_.find(thread); later != later_shuffles_.end()) {
    const auto& [theirs, bits] = later->second;
    if ((bits >> input.offset * 8 & low_bits(input.size * 8)) == input.bits) {
      use.operand = &theirs.op->sources.front();
      if (use.operand->home == Home::Register) registers_.add(theirs, use);
      return;
    }
  }
  shuffle_uses_.emplace(thread, use);
}

}  // namespace ptxemu::trace
