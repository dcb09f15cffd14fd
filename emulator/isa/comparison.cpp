// PTX ISA, "Comparison and Selection Instructions": those that compare integers, and selp.
#include "emulator/common/float_format.h"
#include "emulator/isa/glue.h"
#include "emulator/isa/lanewise.h"
#include "emulator/isa/predicates.h"
#include "emulator/isa/selection.h"

namespace ptxemu::isa {
namespace {

using ptx::Comparison;

template <class T>
constexpr bool eq(T a, T b) {
  return a == b;
}
template <class T>
constexpr bool ne(T a, T b) {
  return a != b;
}
template <class T>
constexpr bool lt(T a, T b) {
  return a < b;
}
template <class T>
constexpr bool le(T a, T b) {
  return a <= b;
}
template <class T>
constexpr bool gt(T a, T b) {
  return a > b;
}
template <class T>
constexpr bool ge(T a, T b) {
  return a >= b;
}

// Calls `choose.operator()<function>()`. The manual's lo, ls, hi and hs are for unsigned types only.
template <class T, class Choose>
auto for_comparison(Comparison comparison, Choose choose) {
  using U = std::make_unsigned_t<T>;
  switch (comparison) {
    case Comparison::Eq: return choose.template operator()<eq<U>>();
    case Comparison::Ne: return choose.template operator()<ne<U>>();
    case Comparison::Lt:
    case Comparison::Lo: return choose.template operator()<lt<T>>();
    case Comparison::Le:
    case Comparison::Ls: return choose.template operator()<le<T>>();
    case Comparison::Gt:
    case Comparison::Hi: return choose.template operator()<gt<T>>();
    default: return choose.template operator()<ge<T>>();
  }
}

struct Test {
  Comparison comparison;
  Combine combine;
  uint32_t truth;  // what set gives for true
};

template <class T>
std::pair<uint32_t, bool> test(Test mode, T a, T b, bool c) {
  const bool holds = for_comparison<T>(
      mode.comparison, [&]<auto Compare> { return Compare(a, b); });
  return {combined(mode.combine, holds, c) ? mode.truth : 0, combined(mode.combine, !holds, c)};
}

// A blend of bits, since a choice between two loads would be compiled to a branch.
template <class C>
constexpr Bits<C> selp(C a, C b, bool first) {
  return {b ^ ((a ^ b) & (C{0} - first))};
}

constexpr uint64_t slct(uint64_t a, uint64_t b, int32_t c) { return c >= 0 ? a : b; }

Semantics select_test(Selection& selection, ptx::Type compared, uint32_t truth) {
  selection.take_one_of({"and", "or", "xor"});
  const Test mode{selection.info.comparison, selection.info.combine, truth};
  const bool simple =
      selection.info.is(Opcode::Setp) && mode.combine == Combine::None && selection.results() == 1;
  return for_integer(compared, [&]<class T> {
    if (!simple) return per_lane<test<T>>(mode);
    return for_comparison<T>(
        mode.comparison, []<auto Compare> { return lanewise<Compare>(); });
  });
}

Semantics select_set(Selection& selection) {
  selection.take("ftz");  // integers have nothing to flush
  return select_test(
      selection, selection.type(1),
      ptx::is_float(selection.type()) ? FloatLayout(selection.type()).format.one() : UINT32_MAX);
}

constexpr Row kRows[] = {
    {Opcode::Setp, [](Selection& selection) { return select_test(selection, selection.type(), 1); }},
    {Opcode::Set, select_set},
    {Opcode::Selp,
     [](Selection& selection) {
       return ptx::bits_of(selection.type()) == 64 ? lanewise<selp<uint64_t>>() : lanewise<selp<uint32_t>>();
     }},
    {Opcode::Slct,
     [](Selection& selection) {
       return selection.type(1) == ptx::Type::S32 ? per_lane<slct>() : Semantics{};
     }},
};

}  // namespace

Family comparison_family() { return kRows; }

}  // namespace ptxemu::isa
