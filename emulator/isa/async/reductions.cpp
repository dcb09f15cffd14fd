// Copies that reduce to global memory make CTAs take turns, so no other thread is in their way.
#include "emulator/isa/async/reductions.h"

#include <cstring>

#include "emulator/isa/updates.h"

namespace ptxemu::isa {
namespace {

using ptx::Type;
using Apply = decltype(ElementRule::apply);
using namespace updates;

template <class T, T (*Function)(Update<T>), bool kAsGlobalAtomic = true>
void reduce(std::byte* to, const std::byte* from) {
  Update<T> update{.global = kAsGlobalAtomic};
  std::memcpy(&update.old, to, sizeof(T));
  std::memcpy(&update.operand, from, sizeof(T));
  const T result = Function(update);
  std::memcpy(to, &result, sizeof(T));
}

template <class T>
Apply for_integers(Reduction reduction) {
  using U = std::make_unsigned_t<T>;
  if (reduction == Reduction::Min) return reduce<T, min<T>>;
  if (reduction == Reduction::Max) return reduce<T, max<T>>;
  if (std::is_same_v<T, int64_t>) return nullptr;
  constexpr bool kWraps = std::is_same_v<T, uint32_t>;
  switch (reduction) {
    case Reduction::Add: return reduce<U, add<U>>;
    case Reduction::And: return reduce<U, bit_and<U>>;
    case Reduction::Or: return reduce<U, bit_or<U>>;
    case Reduction::Xor: return reduce<U, bit_xor<U>>;
    case Reduction::Inc: return kWraps ? reduce<uint32_t, inc> : nullptr;
    case Reduction::Dec: return kWraps ? reduce<uint32_t, dec> : nullptr;
    default: return nullptr;
  }
}

template <Type kElement>
Apply for_halves(Reduction reduction) {
  switch (reduction) {
    case Reduction::Add: return reduce<uint16_t, on_halves<uint16_t, kElement, HalfOp::Add>>;
    case Reduction::Min: return reduce<uint16_t, on_halves<uint16_t, kElement, HalfOp::Min>>;
    case Reduction::Max: return reduce<uint16_t, on_halves<uint16_t, kElement, HalfOp::Max>>;
    default: return nullptr;
  }
}

Apply function_for(Reduction reduction, Type type, bool flushes) {
  switch (type) {
    case Type::B32:
    case Type::U32: return for_integers<uint32_t>(reduction);
    case Type::S32: return for_integers<int32_t>(reduction);
    case Type::B64:
    case Type::U64: return for_integers<uint64_t>(reduction);
    case Type::S64: return for_integers<int64_t>(reduction);
    case Type::F16: return for_halves<Type::F16>(reduction);
    case Type::Bf16: return for_halves<Type::Bf16>(reduction);
    case Type::F32:
      if (reduction != Reduction::Add) return nullptr;
      return flushes ? reduce<uint32_t, add_f32> : reduce<uint32_t, add_f32, false>;
    case Type::F64: return reduction == Reduction::Add ? reduce<uint64_t, add_f64> : nullptr;
    default: return nullptr;
  }
}

}  // namespace

ElementRule reduction_rule(Reduction reduction, Type type, bool flushes) {
  if (reduction == Reduction::None) return {};
  return {function_for(reduction, type, flushes), type, true};
}

}  // namespace ptxemu::isa
