#include "emulator/jit/translate/frame_memory.h"

#include <algorithm>

#include "emulator/jit/abi.h"
#include "emulator/machine/exec/frame.h"
#include "emulator/machine/memory/access.h"
#include "support/bits.h"

namespace ptxemu::jit {
namespace {

constexpr uint8_t kWholeWord = byte_mask(kLocalWordBytes);

bool may_be_local(const MemoryOperand& memory) {
  return (memory.space == ptx::Space::Generic || base_of(memory.space) == kLocalBase) && !memory.anchor;
}

// As in Frame::locals.
const Placement& object_in(const FrameLayout& layout, size_t object) {
  return object == 0 ? layout.parameters : layout.locals[object - 1];
}

std::optional<size_t> object_holding(const FrameLayout& layout, uint64_t offset, uint32_t bytes) {
  for (size_t i = 0; i <= layout.locals.size(); ++i) {
    const Placement& object = object_in(layout, i);
    if (bytes <= object.bytes && offset - object.address <= object.bytes - bytes) return i;
  }
  return std::nullopt;
}

Ref join_words(IrBuilder& ir, const Ref& low, const Ref& high) {
  return ir.binary("or", ir.resize(low, 64, false), ir.binary("shl", ir.resize(high, 64, false), 32));
}

}  // namespace

FrameMemory::FrameMemory(const Routine& routine, bool has_shadows, bool single, IrBuilder& ir, Algebra& math,
                         Bailouts& bailouts, const Ref& context)
    : frames_{{&routine, 0}},
      has_shadows_(has_shadows),
      lanes_(single ? 0 : kWarpSize),
      ir_(ir),
      math_(math),
      bailouts_(bailouts),
      context_(context) {}

// ---- Inlined calls ----

void FrameMemory::open(const Routine& callee) {
  const auto [caller, start] = frames_.back();
  frames_.push_back({&callee, align_up<uint64_t>(start + caller->frame.address_span, kFrameAlignment)});
}

void FrameMemory::close() {
  held.erase(held.lower_bound(innermost_start()), held.end());
  frames_.pop_back();
}

void FrameMemory::pass_arguments(const Signature& call) {
  const OpenFrame& caller = frames_[depth() - 1];
  const Routine& callee = *frames_.back().routine;
  for (size_t i = 0; i < std::min(call.parameters.size(), callee.signature.parameters.size()); ++i) {
    const ParameterSpan& given = call.parameters[i];
    const ParameterSpan& taken = callee.signature.parameters[i];
    const uint64_t from = caller.start + caller.routine->frame.parameters.address + given.offset;
    const uint64_t to = innermost_start() + callee.frame.parameters.address + taken.offset;
    copy(from, to, std::min(given.bytes, taken.bytes));
  }
}

bool FrameMemory::pass_results(const Signature& call) {
  const OpenFrame& caller = frames_[depth() - 1];
  const Routine& callee = *frames_.back().routine;
  for (size_t i = 0; i < std::min(call.results.size(), callee.signature.results.size()); ++i) {
    const ParameterSpan& given = callee.signature.results[i];
    const ParameterSpan& taken = call.results[i];
    const uint64_t from = innermost_start() + callee.frame.parameters.address + given.offset;
    const uint64_t to = caller.start + caller.routine->frame.parameters.address + taken.offset;
    if (!copy(from, to, std::min(given.bytes, taken.bytes))) return false;
  }
  return true;
}

// Copies what is held back, and says whether that was all.
bool FrameMemory::copy(uint64_t from, uint64_t to, uint32_t bytes) {
  bool whole = true;
  for (uint32_t at = 0, size = 0; at < bytes; at += size) {
    size = bytes - at >= kLocalWordBytes && (from + at) % kLocalWordBytes == 0 &&
                   (to + at) % kLocalWordBytes == 0
               ? kLocalWordBytes
               : 1;
    const uint64_t into_word = (from + at) % kLocalWordBytes;
    const auto found = held.find(from + at - into_word);
    const unsigned wanted = byte_mask(size) << into_word;
    if (found == held.end() || (found->second.written & wanted) != wanted) {
      whole = false;
    } else if (size == kLocalWordBytes) {
      held[to + at] = found->second;
    } else {
      store(to + at, 1, *load(from + at, 1, {}));
    }
  }
  return whole;
}

// ---- Known places ----

std::optional<uint64_t> FrameMemory::offset_of(const OpInfo& info, const Shape& address) const {
  const MemoryOperand& memory = *info.memory;
  if (!address.uniform() || !address.frame_offset || !may_be_local(memory)) return std::nullopt;
  const uint64_t offset = generic_address(info, *address.frame_offset) - kLocalBase;
  const auto holds = [&](const OpenFrame& frame) {
    return object_holding(frame.routine->frame, offset - frame.start, memory.bytes).has_value();
  };
  return offset % local_alignment_of(memory) == 0 && std::ranges::any_of(frames_, holds)
             ? std::optional(offset)
             : std::nullopt;
}

std::optional<FrameMemory::Place> FrameMemory::place_of(uint64_t offset) const {
  const FrameLayout& layout = frames_.front().routine->frame;
  const std::optional<size_t> object = object_holding(layout, offset, 1);
  if (!object) return std::nullopt;
  return Place{*object, IrBuilder::literal(Element::I64,
                                           (offset - object_in(layout, *object).address) / kLocalWordBytes)};
}

Term FrameMemory::term_of(const Word& word) {
  if (word.term.ref.bits() == 32) return word.term;
  const Term whole = math_.trust(word.term);
  return math_.narrow(word.is_high ? math_.shift_right(whole, Algebra::constant(32, 32), false) : whole);
}

// Only the bytes asked for mean anything.
std::optional<Term> FrameMemory::read_word(uint64_t offset, uint8_t bytes, const Ref& lanes) {
  const auto found = held.find(offset);
  const uint8_t written = found != held.end() ? found->second.written : 0;
  if ((bytes & ~written) == 0) return term_of(found->second);
  const std::optional<Place> place = place_of(offset);
  if (!place) return std::nullopt;
  const Ref words = read_row(*place, bytes & ~written, lanes);
  if (written == 0) return Algebra::of(words);
  return Algebra::of(
      ir_.binary("or", ir_.binary("and", words, ~bits_under(written)), math_.value(found->second.term)));
}

std::optional<Term> FrameMemory::load(uint64_t offset, unsigned bytes, const Ref& lanes) {
  const unsigned into_word = offset % kLocalWordBytes;
  if (bytes <= kLocalWordBytes) {
    const std::optional<Term> word = read_word(offset - into_word, byte_mask(bytes) << into_word, lanes);
    if (!word || bytes == kLocalWordBytes) return word;
    return math_.extend_in_cell(
        math_.shift_right(math_.trust(*word), Algebra::constant(32, uint64_t{8} * into_word), false),
        8 * bytes, false);
  }
  const auto first = held.find(offset);
  const auto second = held.find(offset + kLocalWordBytes);
  if (first != held.end() && second != held.end() && !first->second.is_high && second->second.is_high &&
      first->second.term.ref == second->second.term.ref &&
      first->second.term.shape == second->second.term.shape) {
    math_.trust(second->second.term);
    return first->second.term;
  }
  const std::optional<Term> low = read_word(offset, kWholeWord, lanes);
  const std::optional<Term> high = read_word(offset + kLocalWordBytes, kWholeWord, lanes);
  if (!low || !high) return std::nullopt;
  return Algebra::of(join_words(ir_, math_.value(math_.trust(*low)), math_.value(math_.trust(*high))));
}

void FrameMemory::store(uint64_t offset, unsigned bytes, const Term& term) {
  if (bytes >= kLocalWordBytes) {
    for (unsigned at = 0; at < bytes; at += kLocalWordBytes) held[offset + at] = {term, at != 0, kWholeWord};
    return;
  }
  // The bytes of a word that are not written are kept zero.
  const unsigned into_word = offset % kLocalWordBytes;
  const uint8_t stored = byte_mask(bytes) << into_word;
  Term merged = math_.shift_left(math_.extend_in_cell(math_.trust(term), 8 * bytes, false),
                                 Algebra::constant(32, uint64_t{8} * into_word));
  Word& word = held[offset - into_word];
  if (word.written != 0)
    merged = math_.logic(
        "or", merged,
        math_.logic("and", math_.trust(term_of(word)), Algebra::constant(32, ~bits_under(stored))));
  word = {merged, false, static_cast<uint8_t>(word.written | stored)};
}

void FrameMemory::trust() {
  for (auto& [offset, word] : held) word.term = math_.trust(word.term);
}

void FrameMemory::commit(const Ref& lanes) {
  for (const auto& [offset, word] : std::exchange(held, {}))
    write_row(*place_of(offset), word.written, math_.value(term_of(word)), lanes);
}

void FrameMemory::forget_origins() {
  for (auto& [offset, word] : held) word.term.computed_by = Term::kNoOp;
}

// ---- Indices ----

std::optional<FrameMemory::Row> FrameMemory::row_of(const OpInfo& info, const Term& address) {
  const MemoryOperand& memory = *info.memory;
  const FrameLayout& layout = frames_.front().routine->frame;
  if (!address.shape.uniform() || !address.shape.from_frame || address.shape.frame_offset ||
      !may_be_local(memory) || memory.space == ptx::Space::Param || memory.element_bytes < kLocalWordBytes ||
      layout.locals.size() != 1 || depth() != 0 || layout.locals.front().bytes < memory.bytes ||
      address.ref.bits() != 64)
    return std::nullopt;
  const Placement& variable = layout.locals.front();
  if (info.dataflow() == Dataflow::Load && !held.empty() && held.begin()->first < layout.parameters.address)
    return std::nullopt;
  const Ref start =
      ir_.resize(ir_.load({Element::I32}, context_, offsetof(Context, frame_start), 4), 64, false);
  const Ref offset = ir_.binary(
      "sub", ir_.binary("add", address.ref, generic_address(info, 0) - kLocalBase - variable.address), start);
  const Ref inside = ir_.binary("and", ir_.compare("ule", offset, variable.bytes - memory.bytes),
                                ir_.compare("eq", ir_.binary("and", offset, memory.bytes - 1), 0));
  return Row{ir_.select(inside, ir_.binary("udiv", offset, kLocalWordBytes), IrBuilder::like(offset, 0)),
             inside};
}

Ref FrameMemory::load(const Row& row, unsigned at, unsigned bytes, const Ref& lanes) {
  const auto word = [&](unsigned offset) {
    return read_row({1, ir_.binary("add", row.index, offset / kLocalWordBytes)}, kWholeWord, lanes);
  };
  const Ref low = word(at);
  return bytes == kLocalWordBytes ? low : join_words(ir_, low, word(at + kLocalWordBytes));
}

void FrameMemory::store(const Row& row, unsigned at, const Ref& value, const Ref& lanes) {
  for (unsigned bit = 0; bit < value.bits(); bit += 32) {
    write_row({1, ir_.binary("add", row.index, (at + bit / 8) / kLocalWordBytes)}, kWholeWord,
              ir_.resize(ir_.binary("lshr", value, bit), 32, false), lanes);
  }
}

// ---- Rows, as LocalRows has them ----

Ref FrameMemory::address_of(const Place& place, size_t field, int64_t row_bytes) {
  const Ref objects = ir_.load({Element::Pointer}, context_, offsetof(Context, locals), 8);
  const Ref first = ir_.load({Element::Pointer}, objects,
                             static_cast<int64_t>(place.object * sizeof(LocalRows) + field), 8);
  return ir_.offset(first, ir_.binary("mul", place.row, row_bytes));
}

Ref FrameMemory::shadow_bits(const Ref& lanes, uint8_t bytes, unsigned half) {
  const Ref sixteen = ir_.resize(ir_.binary("lshr", lanes, uint64_t{16} * half), 64, false);
  return ir_.binary("mul", ir_.deposit_bits(sixteen, 0x1111'1111'1111'1111), bytes);
}

Ref FrameMemory::read_row(const Place& place, uint8_t bytes, const Ref& lanes) {
  for (unsigned half = 0; has_shadows_ && half < 2; ++half) {
    const Ref clean =
        ir_.load({Element::I64}, address_of(place, offsetof(LocalRows, clean_bits), kLocalRowBytes / 8),
                 int64_t{8} * half, 8);
    bailouts_.add(ir_.compare(
        "ne", ir_.binary("and", ir_.binary("xor", clean, UINT64_MAX), shadow_bits(lanes, bytes, half)), 0));
  }
  return ir_.load({Element::I32, lanes_}, address_of(place, offsetof(LocalRows, rows), kLocalRowBytes), 0,
                  alignof(Cell));
}

void FrameMemory::write_row(const Place& place, uint8_t bytes, const Ref& words, const Ref& lanes) {
  const Ref row = address_of(place, offsetof(LocalRows, rows), kLocalRowBytes);
  const Ref bits =
      has_shadows_ ? address_of(place, offsetof(LocalRows, clean_bits), kLocalRowBytes / 8) : Ref{};
  const Ref old = ir_.load({Element::I32, lanes_}, row, 0, alignof(Cell));
  const Ref merged =
      bytes == kWholeWord ? words : ir_.binary("or", ir_.binary("and", old, ~bits_under(bytes)), words);
  const Ref chosen = lanes_ != 0 ? math_.condition(Algebra::of_mask(lanes), 32) : ir_.resize(lanes, 1, false);
  ir_.store(ir_.select(chosen, merged, old), row, 0, alignof(Cell));
  for (unsigned half = 0; has_shadows_ && half < 2; ++half) {
    const int64_t at = int64_t{8} * half;
    ir_.store(ir_.binary("or", ir_.load({Element::I64}, bits, at, 8), shadow_bits(lanes, bytes, half)), bits,
              at, 8);
  }
}

}  // namespace ptxemu::jit
