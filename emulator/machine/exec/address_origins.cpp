#include "emulator/machine/exec/address_origins.h"

#include <algorithm>
#include <map>

#include "emulator/machine/exec/cta.h"
#include "emulator/machine/memory/access.h"

namespace ptxemu {
namespace {

constexpr size_t kMostRegisters = 96;  // of one frame
constexpr unsigned kMostFrames = 4;

bool is_live_before(const OpInfo& op, const Value& value) {
  const Routine& routine = *op.routine;
  const FlowGraph::Block& block = routine.flow.block_at(op.index());
  for (uint32_t at = op.index(); at < block.end; ++at) {
    if (std::ranges::count(routine.infos[at].sources, value.reg, &Value::reg) != 0) return true;
    if (std::ranges::count(routine.infos[at].results, value.reg, &Value::reg) != 0) return false;
  }
  return std::ranges::any_of(block.successors, [&](uint32_t next) {
    return std::ranges::count(routine.flow.blocks[next].live_in, value.reg) != 0;
  });
}

// Of a register that a loop then steps on.
const OpInfo* first_writer(const Routine& routine, const Value& value) {
  const DefUse::Ops writers = routine.def_use.writers(value);
  if (writers.empty()) return nullptr;
  const auto steps_on = [&](uint32_t op) {
    const std::optional<FlowGraph::Loop>& loop = routine.flow.block_at(op).loop;
    return loop && routine.flow.block_of[writers.front()] < loop->first;
  };
  return std::ranges::all_of(writers.subspan(1), steps_on) ? &routine.infos[writers.front()] : nullptr;
}

// The values of one lane in one frame, which is at the op `at`.
class AddressTracer {
 public:
  AddressTracer(Warp& warp, const Frame& frame, const OpInfo& at, BadAccess& access, bool trusts_registers,
                unsigned frames = 1)
      : warp_(warp),
        frame_(frame),
        at_(at),
        access_(access),
        origins_(access.origins),
        lane_(access.lane),
        trusts_registers_(trusts_registers),
        frames_(frames) {}

  // What disagrees with the register itself has changed since, and is left out.
  std::optional<uint64_t> value_of(const Value& value, std::optional<uint64_t> held = {}) {
    if (!value.is_register()) return warp_.read(value, lane_);
    if (const auto known = values_.find(value.reg); known != values_.end()) return known->second;
    if (!held && trusts_registers_ && (frame_.suspended_at == nullptr || frames_ == 1) &&
        is_live_before(at_, value))
      held = read_register(value);
    values_[value.reg] = held;
    const OpInfo* writer = first_writer(frame_.routine, value);
    if (writer == nullptr || values_.size() > kMostRegisters) return held;
    const size_t before = origins_.size();
    const std::optional<uint64_t> made = firsts_[value.reg] = result_of(*writer, value);
    if (frame_.routine.def_use.writers(value).size() != 1) return held;
    if (held && made && ((*held ^ *made) & low_bits(ptx::bits_of(value.type))) != 0) origins_.resize(before);
    return values_[value.reg] = held ? held : made;
  }

 private:
  // A word as it would be, had nothing been cut off on the way to it.
  struct Exact {
    __int128_t number = 0;
    const OpInfo* wrapped = nullptr;  // where it first did not fit
  };

  uint64_t read_register(const Value& value) const {
    const Cell* cell = &frame_.registers[value.slot.cell()];
    if (value.width == Width::Predicate) return cell->front() >> lane_ & 1;
    return value.width == Width::Word ? (*cell)[lane_]
                                      : (*reinterpret_cast<const Lanes<uint64_t>*>(cell))[lane_];
  }

  AddressOrigin origin(AddressOrigin::Kind kind, const OpInfo& op, Datum value) const {
    value.bits &= low_bits(ptx::bits_of(value.type));
    return {kind, warp_.site(&frame_.routine.ops[op.index()], frame_), value};
  }

  std::optional<uint64_t> result_of(const OpInfo& op, const Value& result) {
    const size_t index = std::ranges::find(op.results, result.reg, &Value::reg) - op.results.begin();
    if (op.is(Opcode::Ld) && op.memory)
      return op.space == ptx::Space::Param ? parameter(op) : loaded(op, index);
    if (!op.only_computes() || op.has(kImpure, kReadsCarry) || op.guard ||
        op.results.size() + op.sources.size() > Op::kSlots)
      return std::nullopt;
    const size_t before = origins_.size();
    std::vector<uint64_t> sources;
    for (const Value& source : op.sources) {
      if (const auto bits = value_of(source)) sources.push_back(*bits);
    }
    for (const Value& source : op.sources) {
      const bool widens = op.is(Opcode::CvtInt, Opcode::Resize) || op.has(Flag::Wide);
      if (widens && source.width == Width::Word && result.width == Width::Double)
        note_wrap(source, ptx::is_signed(source.type));
    }
    if (sources.size() != op.sources.size()) return std::nullopt;
    const uint64_t bits = run_again(op, sources, index);
    if (op.dataflow() != Dataflow::Copy && result.width != Width::Predicate) {
      origins_.insert(origins_.begin() + static_cast<ptrdiff_t>(before),
                      origin(AddressOrigin::Kind::Computed, op, {op.results[index].type, bits}));
    }
    return bits;
  }

  // In scratch registers. Some handlers find their operands through the op's info.
  uint64_t run_again(const OpInfo& op, std::span<const uint64_t> sources, size_t result) const {
    OpInfo info = op;
    Op trial = frame_.routine.ops[op.index()];
    trial.info = &info;
    trial.watch = 0;
    uint32_t used = 0;
    for (std::vector<Value>* values : {&info.results, &info.sources}) {
      for (Value& value : *values) {
        trial.slots[used] = value.slot = {Bank::Scratch, 2 * used};
        ++used;
      }
    }
    for (size_t i = 0; i < sources.size(); ++i) warp_.write(info.sources[i], lane_, sources[i]);
    warp_.run_for(LaneMask::only(lane_), &trial);
    return warp_.read(info.results[result], lane_);
  }

  std::optional<uint64_t> loaded(const OpInfo& load, size_t element) {
    const size_t before = origins_.size();
    const std::optional<uint64_t> operand = value_of(load.sources.front());
    // How the load found its own address is another story.
    origins_.resize(before);
    if (!operand) return std::nullopt;
    const Access access = access_of(warp_, load, *operand);
    const Region* region = warp_.cta().memory().resolve(access, frame_);
    if (region == nullptr) return std::nullopt;
    const unsigned bytes = load.memory->element_bytes;
    const uint64_t address = access.address + element * bytes;
    uint64_t bits = 0;
    region->read(address, lane_, &bits, bytes);
    if (!region->per_lane) {
      AddressOrigin& added =
          origins_.emplace_back(origin(AddressOrigin::Kind::Load, load, {load.type, bits}));
      added.object = region->object;
      added.address = address;
    }
    return ptx::is_signed(load.type) ? sign_extend(bits, 8 * bytes) : bits;
  }

  // The caller stored it just before the call.
  std::optional<uint64_t> parameter(const OpInfo& load) {
    const auto offset_in = [](const OpInfo& access) -> std::optional<uint64_t> {
      const OpInfo* base = access.routine->def_use.only_writer(access.sources.front());
      if (base == nullptr || !base->is(Opcode::FrameAddress)) return std::nullopt;
      return access.routine->ops[base->index()].mode + access.memory->offset -
             access.routine->frame.parameters.address;
    };
    const std::optional<uint64_t> offset = offset_in(load);
    if (frame_.caller == nullptr || frames_ == kMostFrames || !offset || load.results.size() != 1)
      return std::nullopt;
    const OpInfo& call = *frame_.call->info;
    const std::vector<ParameterSpan>& own = frame_.routine.signature.parameters;
    for (size_t i = 0; i < std::min(own.size(), call.call.parameters.size()); ++i) {
      if (*offset - own[i].offset >= own[i].bytes) continue;
      const uint64_t theirs = call.call.parameters[i].offset + *offset - own[i].offset;
      for (uint32_t op = call.index(); op-- > call.routine->flow.block_at(call.index()).begin;) {
        const OpInfo& store = call.routine->infos[op];
        if (store.is(Opcode::St) && store.space == ptx::Space::Param && store.sources.size() == 2 &&
            offset_in(store) == theirs)
          return AddressTracer(warp_, *frame_.caller, call, access_, trusts_registers_, frames_ + 1)
              .value_of(store.sources[1]);
      }
    }
    return std::nullopt;
  }

  // `reads_signed` says how to take the words that are not computed here.
  std::optional<Exact> exactly(const Value& value, bool is_signed, bool reads_signed, unsigned depth = 0) {
    const auto number_of = [&](uint64_t bits) -> __int128_t {
      return reads_signed || !value.is_register() ? sign_extend(bits, 32)
                                                  : static_cast<int64_t>(bits & UINT32_MAX);
    };
    const auto first = firsts_.find(value.reg);
    const std::optional<uint64_t> bits =
        first != firsts_.end() && first->second ? first->second : value_of(value);
    if (!bits) return std::nullopt;
    const OpInfo* op = first_writer(frame_.routine, value);
    const bool is_linear = op != nullptr && op->results.size() == 1 && ptx::bits_of(op->type) == 32 &&
                           (op->is(Opcode::Mov, Opcode::Shl) || op->carries_upward());
    constexpr unsigned kDeepest = 8;
    if (!is_linear || op->is(Opcode::Neg) || depth == kDeepest) return Exact{number_of(*bits)};
    std::vector<__int128_t> n;
    const OpInfo* wrapped = nullptr;
    for (const Value& source : op->sources) {
      const std::optional<Exact> exact =
          source.width == Width::Word ? exactly(source, is_signed, reads_signed, depth + 1) : std::nullopt;
      if (!exact || exact->number != static_cast<int64_t>(exact->number)) return Exact{number_of(*bits)};
      n.push_back(exact->number);
      if (wrapped == nullptr) wrapped = exact->wrapped;
    }
    const __int128_t number = op->is(Opcode::Mov)   ? n[0]
                              : op->is(Opcode::Add) ? n[0] + n[1]
                              : op->is(Opcode::Sub) ? n[0] - n[1]
                              : op->is(Opcode::Shl) ? n[0] * (int64_t{1} << (n[1] & 31))
                                                    : n[0] * n[1] + (op->is(Opcode::Mad) ? n[2] : 0);
    if (static_cast<uint32_t>(number) != static_cast<uint32_t>(*bits)) return Exact{number_of(*bits)};
    const bool fits = number == (is_signed ? __int128_t{static_cast<int32_t>(number)}
                                           : __int128_t{static_cast<uint32_t>(number)});
    return Exact{number, fits ? nullptr : wrapped != nullptr || op->is(Opcode::Mov) ? wrapped : op};
  }

  // PTX does not say whether the operands were signed, so an unsigned word must wrap either way.
  void note_wrap(const Value& word, bool is_signed) {
    const OpInfo* op = exactly(word, is_signed, true).value_or(Exact{}).wrapped;
    if (op == nullptr || (!is_signed && exactly(word, false, false).value_or(Exact{}).wrapped == nullptr))
      return;
    const ptx::Type type = is_signed ? ptx::Type::S32 : ptx::Type::U32;
    AddressOrigin wrap =
        origin(AddressOrigin::Kind::Wrap, *op, {type, firsts_[op->results.front().reg].value_or(0)});
    for (const Value& source : op->sources)
      wrap.operands.push_back(
          {source.is_register() ? type : ptx::Type::S32, value_of(source).value_or(0) & UINT32_MAX});
    origins_.push_back(std::move(wrap));
  }

  Warp& warp_;
  const Frame& frame_;
  const OpInfo& at_;
  BadAccess& access_;
  std::vector<AddressOrigin>& origins_;
  const unsigned lane_;
  const bool trusts_registers_;
  const unsigned frames_;
  std::map<uint32_t, std::optional<uint64_t>> values_;  // by register
  std::map<uint32_t, std::optional<uint64_t>> firsts_;  // what `first_writer` gave them
};

}  // namespace

void trace_address(Warp& warp, size_t source, uint64_t bits, BadAccess& access) {
  const OpInfo& info = *access.site.op->info;
  // Compiled code gives all its registers back only when a plain access trips.
  AddressTracer(warp, warp.frame(), info, access, info.memory.has_value())
      .value_of(info.sources[source], bits);
}

}  // namespace ptxemu
