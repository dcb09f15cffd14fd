// PTX ISA, "Video Instructions".
//
// An H100 has no unit for these: ptxas 13.0 expands each into integer instructions. Its expansions of
// the scalar ones depart from the manual in the ways noted below, all measured on an H200.
#include <algorithm>
#include <cstdlib>
#include <optional>

#include "emulator/isa/lanewise.h"
#include "emulator/isa/selection.h"
#include "numerics/convert.h"
#include "support/bits.h"

namespace ptxemu::isa {
namespace {

using ptx::Comparison;

enum class Operation : uint8_t { Add, Sub, Average, AbsDiff, Min, Max, Set, Shl, Shr };

bool compare(Comparison comparison, int64_t a, int64_t b) {
  switch (comparison) {
    case Comparison::Eq: return a == b;
    case Comparison::Ne: return a != b;
    case Comparison::Lt: return a < b;
    case Comparison::Le: return a <= b;
    case Comparison::Gt: return a > b;
    default: return a >= b;
  }
}

int64_t compute(Operation operation, Comparison comparison, int64_t a, int64_t b) {
  switch (operation) {
    case Operation::Add: return a + b;
    case Operation::Sub: return a - b;
    case Operation::Average: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case Operation::AbsDiff: return std::abs(a - b);
    case Operation::Min: return std::min(a, b);
    case Operation::Max: return std::max(a, b);
    case Operation::Shl: return a << b;
    case Operation::Shr: return a >> b;
    case Operation::Set: break;
  }
  return compare(comparison, a, b) ? 1 : 0;
}

// A byte, a half or the whole of a word.
struct Part {
  uint8_t first_byte : 3;
  uint8_t bytes : 3;
  bool is_signed : 1;

  numerics::IntegerFormat format() const { return {8 * bytes, is_signed}; }
  int64_t of(uint64_t word) const { return static_cast<int64_t>(format().wrap(word >> 8 * first_byte)); }
  int64_t saturate(int64_t value) const {
    return static_cast<int64_t>(numerics::saturate_integer(format(), {64, true}, value));
  }
  uint32_t merge(int64_t value, uint32_t word) const {
    const uint64_t mask = low_bits(8 * bytes) << 8 * first_byte;
    return (word & ~mask) | (value << 8 * first_byte & mask);
  }
};

constexpr Part whole_word(bool is_signed) { return {0, 4, is_signed}; }

// ---- Scalar ----

enum class Secondary : uint8_t { None, Add, Min, Max };

struct Scalar {
  Operation operation;
  Comparison comparison;
  Part d, a, b;
  Secondary secondary;
  bool saturates;
  bool wraps_count;

  bool shifts() const { return operation == Operation::Shl || operation == Operation::Shr; }
};

int64_t saturate(const Scalar& how, int64_t value) {
  // A shift keeps 34 bits, and saturates to a word even if the result is only a part of one.
  if (how.shifts()) return sign_extend(whole_word(how.d.is_signed).saturate(sign_extend(value, 34)), 32);
  // A part takes a negative value for a huge one, and an unsigned word has no upper limit.
  if (how.d.bytes < 4) return static_cast<int64_t>(std::min<uint64_t>(value, how.d.format().max()));
  return how.d.is_signed ? how.d.saturate(value) : std::max<int64_t>(value, 0);
}

uint32_t scalar(Scalar how, uint32_t a, uint32_t b, uint32_t c) {
  int64_t second = how.b.of(b);
  if (how.shifts()) second = how.wraps_count ? second % 32 : std::min<int64_t>(second, 32);
  int64_t value = compute(how.operation, how.comparison, how.a.of(a), second);
  if (how.saturates) value = saturate(how, value);
  // A sum or difference loses its carry before the secondary operation.
  if (how.operation == Operation::Add || how.operation == Operation::Sub) value = sign_extend(value, 32);

  const int64_t third = whole_word(how.d.is_signed).of(c);
  const bool less = how.d.is_signed ? value < third : static_cast<uint64_t>(value) < c;
  switch (how.secondary) {
    case Secondary::Add: return static_cast<uint32_t>(value) + c;
    case Secondary::Min: return less ? value : c;
    case Secondary::Max: return less ? c : value;
    case Secondary::None: break;
  }
  // .h1 takes the value's upper half, not its lower one.
  const bool upper_half = how.d.bytes == 2 && how.d.first_byte == 2;
  return how.d.merge(upper_half ? value >> 16 : value, c);
}

struct MultiplyAdd {
  Part a, b;
  bool negates_product;
  bool negates_c;
  bool plus_one;
  uint8_t shift;
  bool saturates;
};

// All three operands count as signed words, whatever their types. Those decide only how the sum is
// shifted and saturated.
uint32_t vmad(MultiplyAdd how, uint32_t a, uint32_t b, int32_t c) {
  const int64_t product = sign_extend(how.a.of(a), 32) * sign_extend(how.b.of(b), 32);
  const int64_t sum =
      (how.negates_product ? -product : product) + (how.negates_c ? -int64_t{c} : c) + (how.plus_one ? 1 : 0);
  const bool is_signed = how.a.is_signed || how.b.is_signed || how.negates_product || how.negates_c;
  const int64_t scaled =
      is_signed ? sum >> how.shift : static_cast<int64_t>(static_cast<uint64_t>(sum) >> how.shift);
  return how.saturates ? whole_word(is_signed).saturate(scaled) : scaled;
}

// ---- SIMD ----

struct Simd {
  // A hex digit for each element: which of those of a and b, end to end, it takes.
  uint16_t a_selector;
  uint16_t b_selector;
  Operation operation;
  Comparison comparison;
  uint8_t mask;  // the elements that reach the result
  bool d_signed : 1, a_signed : 1, b_signed : 1;
  bool saturates : 1;
  bool accumulates : 1;
};

template <unsigned kCount>
uint32_t simd(Simd how, uint32_t a, uint32_t b, uint32_t c) {
  const auto element = [](unsigned index, bool is_signed) {
    return Part{static_cast<uint8_t>(index * 4 / kCount), 4 / kCount, is_signed};
  };
  const uint64_t pool = uint64_t{b} << 32 | a;
  for (unsigned i = 0; i < kCount; ++i) {
    if ((how.mask >> i & 1) == 0) continue;
    const Part d = element(i, how.d_signed);
    const int64_t value =
        compute(how.operation, how.comparison, element(how.a_selector >> 4 * i & 7, how.a_signed).of(pool),
                element(how.b_selector >> 4 * i & 7, how.b_signed).of(pool));
    c = how.accumulates ? c + value : d.merge(how.saturates ? d.saturate(value) : value, c);
  }
  return c;
}

// ---- Selectors ----

// Operands 0, 1 and 2 are d, a and b. vset has no type for d, and ptxas lends it a's.
bool is_signed(const Selection& selection, size_t operand) {
  const bool lacks_d = selection.instruction.types.size() == 2;
  return selection.type(lacks_d && operand > 0 ? operand - 1 : operand) == ptx::Type::S32;
}

// "b2", "h1", or nothing for the whole word.
std::optional<Part> part_of(const Selection& selection, size_t operand) {
  const std::string_view name = selection.instruction.operands[operand].name;
  if (name.empty()) return whole_word(is_signed(selection, operand));
  const uint8_t bytes = name.front() == 'h' ? 2 : 1;
  const unsigned first_byte = (name.back() - '0') * bytes;
  if (name.size() != 2 || first_byte >= 4) return {};
  return Part{static_cast<uint8_t>(first_byte), bytes, is_signed(selection, operand)};
}

template <Operation kOperation>
Semantics select_scalar(Selection& selection) {
  const std::optional<Part> d = part_of(selection, 0);
  const std::optional<Part> a = part_of(selection, 1);
  const std::optional<Part> b = part_of(selection, 2);
  if (!d || !a || !b) return {};
  Scalar how{kOperation, selection.instruction.comparison, *d, *a, *b};
  how.secondary = static_cast<Secondary>(selection.take_one_of({"add", "min", "max"}) + 1);
  how.saturates = selection.take("sat");
  how.wraps_count = selection.take_one_of({"clamp", "wrap"}) == 1;
  return how.shifts() && b->is_signed ? Semantics{} : per_lane<scalar>(how);
}

Semantics select_vmad(Selection& selection) {
  const std::vector<ptx::Operand>& operands = selection.instruction.operands;
  const std::optional<Part> a = part_of(selection, 1);
  const std::optional<Part> b = part_of(selection, 2);
  if (!a || !b) return {};
  const uint8_t shift = selection.take("shr7") ? 7 : selection.take("shr15") ? 15 : 0;
  return per_lane<vmad>(MultiplyAdd{*a, *b, operands[1].negated != operands[2].negated, operands[3].negated,
                                    selection.take("po"), shift, selection.take("sat")});
}

// The digits of a selector or mask such as "b3210", or else of `usual`.
std::string_view digits_of(const Selection& selection, size_t operand, std::string_view usual) {
  const std::string_view name = selection.instruction.operands[operand].name;
  return name.empty() ? usual : name.substr(1);
}

uint16_t selector_of(std::string_view digits) {
  uint16_t selector = 0;
  for (const char digit : digits) selector = selector << 4 | (digit & 7);
  return selector;
}

template <Operation kOperation, unsigned kCount>
Semantics select_simd(Selection& selection) {
  constexpr std::string_view kOfA = kCount == 2 ? "10" : "3210";
  constexpr std::string_view kOfB = kCount == 2 ? "32" : "7654";
  uint8_t mask = 0;
  for (const char digit : digits_of(selection, 0, kOfA)) mask |= 1 << (digit & 7);
  return per_lane<simd<kCount>>(
      Simd{selector_of(digits_of(selection, 1, kOfA)), selector_of(digits_of(selection, 2, kOfB)), kOperation,
           selection.instruction.comparison, mask, is_signed(selection, 0), is_signed(selection, 1),
           is_signed(selection, 2), selection.take("sat"), selection.take("add")});
}

constexpr Row kRows[] = {
    {Opcode::Vadd, select_scalar<Operation::Add>},
    {Opcode::Vsub, select_scalar<Operation::Sub>},
    {Opcode::Vabsdiff, select_scalar<Operation::AbsDiff>},
    {Opcode::Vmin, select_scalar<Operation::Min>},
    {Opcode::Vmax, select_scalar<Operation::Max>},
    {Opcode::Vset, select_scalar<Operation::Set>},
    {Opcode::Vshl, select_scalar<Operation::Shl>},
    {Opcode::Vshr, select_scalar<Operation::Shr>},
    {Opcode::Vmad, select_vmad},
    {Opcode::Vadd2, select_simd<Operation::Add, 2>},
    {Opcode::Vsub2, select_simd<Operation::Sub, 2>},
    {Opcode::Vavrg2, select_simd<Operation::Average, 2>},
    {Opcode::Vabsdiff2, select_simd<Operation::AbsDiff, 2>},
    {Opcode::Vmin2, select_simd<Operation::Min, 2>},
    {Opcode::Vmax2, select_simd<Operation::Max, 2>},
    {Opcode::Vset2, select_simd<Operation::Set, 2>},
    {Opcode::Vadd4, select_simd<Operation::Add, 4>},
    {Opcode::Vsub4, select_simd<Operation::Sub, 4>},
    {Opcode::Vavrg4, select_simd<Operation::Average, 4>},
    {Opcode::Vabsdiff4, select_simd<Operation::AbsDiff, 4>},
    {Opcode::Vmin4, select_simd<Operation::Min, 4>},
    {Opcode::Vmax4, select_simd<Operation::Max, 4>},
    {Opcode::Vset4, select_simd<Operation::Set, 4>},
};

}  // namespace

Family video_family() { return kRows; }

}  // namespace ptxemu::isa
