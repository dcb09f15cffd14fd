// PTX ISA, "Comparison and Selection Instructions" and "Half Precision Comparison Instructions", where
// the values compared are floats; and testp.
#include "emulator/isa/floats.h"
#include "emulator/isa/predicates.h"
#include "numerics/compare.h"
#include "numerics/host_half.h"

namespace ptxemu::isa {
namespace {

namespace host = numerics::host;
using numerics::Format;
using numerics::Order;
using numerics::Subnormals;
using ptx::Comparison;
using ptx::Type;

// A comparison is the set of orders in which it holds.
using Orders = uint8_t;
constexpr Orders only(Order order) { return 1 << static_cast<int>(order); }
constexpr Orders kLess = only(Order::Less);
constexpr Orders kEqual = only(Order::Equal);
constexpr Orders kGreater = only(Order::Greater);
constexpr Orders kUnordered = only(Order::Unordered);
constexpr Orders kOrdered = kLess | kEqual | kGreater;

// Empty for the comparisons that only integers have.
constexpr Orders orders_of(Comparison comparison) {
  switch (comparison) {
    case Comparison::Eq: return kEqual;
    case Comparison::Ne: return kLess | kGreater;
    case Comparison::Lt: return kLess;
    case Comparison::Le: return kLess | kEqual;
    case Comparison::Gt: return kGreater;
    case Comparison::Ge: return kGreater | kEqual;
    case Comparison::Num: return kOrdered;
    case Comparison::Equ: return kUnordered | kEqual;
    case Comparison::Neu: return kUnordered | kLess | kGreater;
    case Comparison::Ltu: return kUnordered | kLess;
    case Comparison::Leu: return kUnordered | kLess | kEqual;
    case Comparison::Gtu: return kUnordered | kGreater;
    case Comparison::Geu: return kUnordered | kGreater | kEqual;
    case Comparison::Nan: return kUnordered;
    default: return 0;
  }
}

// ---- Every form, a lane at a time ----

struct Test {
  FloatType type;
  Orders orders;
  Subnormals subnormals;
  Combine combine;

  bool holds(uint64_t a, uint64_t b, unsigned element) const {
    return (orders & only(numerics::compare(type.format(), type.element(a, element), type.element(b, element),
                                            subnormals))) != 0;
  }
};

// The second result is the first's opposite, or for packed halves the outcome of the upper one.
std::pair<bool, bool> setp(Test test, uint64_t a, uint64_t b, bool c) {
  const bool first = test.holds(a, b, 0);
  const bool second = test.type.count() == 2 ? test.holds(a, b, 1) : !first;
  return {combined(test.combine, first, c), combined(test.combine, second, c)};
}

struct Set {
  Test test;
  Type result;
};

uint64_t set(Set how, uint64_t a, uint64_t b, bool c) {
  const std::optional<FloatType> float_result = FloatType::of(how.result);
  const unsigned bits = ptx::bits_of(how.result) / how.test.type.count();
  const uint64_t truth = float_result ? float_result->format().one() : low_bits(bits);
  uint64_t packed = 0;
  for (unsigned i = 0; i < how.test.type.count(); ++i) {
    if (combined(how.test.combine, how.test.holds(a, b, i), c)) packed |= truth << i * bits;
  }
  return packed;
}

uint64_t slct(Subnormals subnormals, uint64_t a, uint64_t b, uint32_t c) {
  return (only(numerics::compare(numerics::kF32, c, 0, subnormals)) & (kGreater | kEqual)) != 0 ? a : b;
}

// In the order of select_testp's flags.
enum class Property : uint8_t { Finite, Infinite, Number, NotANumber, Normal, Subnormal };

template <Format kFormat>
bool testp(Property property, uint64_t a) {
  switch (property) {
    case Property::Finite: return kFormat.is_finite(a);
    case Property::Infinite: return kFormat.is_infinite(a);
    case Property::Number: return !kFormat.is_nan(a);
    case Property::NotANumber: return kFormat.is_nan(a);
    case Property::Normal: return kFormat.is_finite(a) && !kFormat.is_subnormal(a);  // zeros too
    case Property::Subnormal: break;
  }
  return kFormat.is_subnormal(a);
}

// ---- Plain setp, as vectors ----

template <Orders kOrders, class T>
bool ordered(T x, T y) {
  if constexpr (kOrders == kEqual) return x == y;
  if constexpr (kOrders == kLess) return x < y;
  if constexpr (kOrders == (kLess | kEqual)) return x <= y;
  if constexpr (kOrders == (kLess | kGreater)) return (x < y) | (x > y);
  return !std::isunordered(x, y);
}

// Five relations serve all fourteen comparisons, with the operands swapped or the outcome inverted.
constexpr uint64_t kInverted = LaneMask::all().bits;
constexpr uint64_t kSwapped = uint64_t{1} << 32;

template <class Bits, auto Read, Orders kOrders>
struct Relation {
  static auto bound_to(const Warp& warp, const Op& op) {
    const unsigned swapped = op.mode / kSwapped;
    return [a = Source<Bits>(warp, op.slots[1 + swapped]), b = Source<Bits>(warp, op.slots[2 - swapped])](
               unsigned lane) { return ordered<kOrders>(Read(a[lane]), Read(b[lane])); };
  }

  template <VectorIsa kIsa>
  static LaneMask of_all(const Warp& warp, const Op& op) {
    return lanes_where<kIsa, Bits>(bound_to(warp, op)) ^ LaneMask { static_cast<uint32_t>(op.mode) };
  }
  static bool of_one(const Warp& warp, const Op& op, unsigned lane) {
    return bound_to(warp, op)(lane) != ((op.mode & 1) != 0);
  }
};

template <class Bits, auto Read>
Semantics vector_setp(Orders orders) {
  uint64_t mode = 0;
  if ((orders & kUnordered) != 0) {
    orders = kOrdered & ~orders;
    mode |= kInverted;
  }
  if ((orders & (kLess | kGreater)) == kGreater) {
    orders ^= kLess | kGreater;
    mode |= kSwapped;
  }
  switch (orders) {
    case kEqual: return Predicate<Relation<Bits, Read, kEqual>>::semantics(mode);
    case kLess: return Predicate<Relation<Bits, Read, kLess>>::semantics(mode);
    case kLess | kEqual: return Predicate<Relation<Bits, Read, kLess | kEqual>>::semantics(mode);
    case kLess | kGreater: return Predicate<Relation<Bits, Read, kLess | kGreater>>::semantics(mode);
    default: return Predicate<Relation<Bits, Read, kOrdered>>::semantics(mode);
  }
}

// ---- Plain set of halves, as vectors ----

// The mode has the orders, and above them what stands for true.
template <Format kFormat, bool kPacked>
const Op* set_halves(Warp& warp, const Op* op) {
  const Source<uint32_t> a(warp, op->slots[1]);
  const Source<uint32_t> b(warp, op->slots[2]);
  const auto truth_if = [&](Orders order) {
    return (op->mode & order) != 0 ? static_cast<uint32_t>(op->mode >> 8) : 0;
  };
  const auto outcome = [less = truth_if(kLess), equal = truth_if(kEqual), greater = truth_if(kGreater),
                        unordered = truth_if(kUnordered)](uint32_t first, uint32_t second) {
    const float x = host::widen_half<kFormat>(first);
    const float y = host::widen_half<kFormat>(second);
    return host::blend(x < y, less, host::blend(x > y, greater, host::blend(x == y, equal, unordered)));
  };
  Lanes<uint32_t> result;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    result[lane] = outcome(a[lane], b[lane]) | (kPacked ? outcome(a[lane] >> 16, b[lane] >> 16) << 16 : 0);
  commit(warp, op, result);
  return op + 1;
}

// ---- Selectors ----

Semantics select_vector_set(Selection& selection) {
  const Orders orders = orders_of(selection.instruction.comparison);
  const Type compared = selection.type(1);
  const Type half = ptx::element_of(compared);
  const bool is_packed = half != compared;
  if (orders == 0 || selection.sources() != 2 || (half != Type::F16 && half != Type::Bf16) ||
      (!is_packed && selection.type(0) != compared))
    return {};
  const uint64_t mode =
      (selection.type(0) == compared ? FloatType::of(compared)->format().one() : UINT16_MAX) << 8 | orders;
  const auto of = [&]<Format kFormat> {
    return is_packed ? vectorised<set_halves<kFormat, true>>(mode)
                     : vectorised<set_halves<kFormat, false>>(mode);
  };
  return (half == Type::F16 ? of.operator()<numerics::kF16>() : of.operator()<numerics::kBf16>())
      .with(kOnceForAll);
}

Semantics select_vector_setp(Selection& selection) {
  const Orders orders = orders_of(selection.instruction.comparison);
  if (orders == 0 || selection.results() != 1 || selection.sources() != 2) return {};
  if (selection.type() == Type::F16) return vector_setp<uint32_t, host::widen_half<numerics::kF16>>(orders);
  if (selection.type() == Type::Bf16) return vector_setp<uint32_t, host::widen_half<numerics::kBf16>>(orders);
  return for_host_float(selection, selection.type(), [&]<class Bits, Subnormals kFtz> {
    return vector_setp<Bits, host::operand<kFtz, Bits>>(orders);
  });
}

std::optional<Test> take_test(Selection& selection, Type compared) {
  const std::optional<FloatType> type = FloatType::of(compared);
  const Orders orders = orders_of(selection.instruction.comparison);
  if (!type || orders == 0) return {};
  return Test{*type, orders, take_ftz(selection),
              selection.take_one_of({"and", "or", "xor"}) >= 0 ? selection.info.combine : Combine::None};
}

Semantics select_setp(Selection& selection) {
  const std::optional<Test> test = take_test(selection, selection.type());
  return test ? per_lane<setp>(*test) : Semantics{};
}

Semantics select_set(Selection& selection) {
  const std::optional<Test> test = take_test(selection, selection.type(1));
  return test ? per_lane<set>(Set{*test, selection.type(0)}) : Semantics{};
}

Semantics select_slct(Selection& selection) {
  return selection.type(1) == Type::F32 ? per_lane<slct>(take_ftz(selection)) : Semantics{};
}

Semantics select_testp(Selection& selection) {
  const int flag =
      selection.take_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  if (flag < 0) return {};
  const auto property = static_cast<Property>(flag);
  if (selection.type() == Type::F32) return per_lane<testp<numerics::kF32>>(property);
  return selection.type() == Type::F64 ? per_lane<testp<numerics::kF64>>(property) : Semantics{};
}

constexpr Row kRows[] = {
    {Opcode::Setp, select_vector_setp}, {Opcode::Setp, select_setp}, {Opcode::Set, select_vector_set},
    {Opcode::Set, select_set},          {Opcode::Slct, select_slct}, {Opcode::Testp, select_testp},
};

}  // namespace

Family float_comparison_family() { return kRows; }

}  // namespace ptxemu::isa
