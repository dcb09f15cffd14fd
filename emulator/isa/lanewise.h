// Turns a pure function of one lane into a handler. The lane loop and the mask are written here alone.
//
// The function's parameters are the instruction's sources, in order, and it returns the result.
//   - `bool` is a predicate.
//   - An integer narrower than 32 bits is cut from its cell when read, and extended when written.
//   - `float`, `double` and structs that wrap bits are floating-point values. A result of such a type is
//     watched for NaN and infinity, so never return a float as a bare integer.
#pragma once

#include <bit>
#include <cstring>
#include <tuple>
#include <type_traits>
#include <utility>

#include "emulator/isa/predicates.h"
#include "emulator/isa/semantics.h"
#include "emulator/machine/exec/warp.h"
#include "emulator/machine/poison/watch.h"

namespace ptxemu::isa {

// The unsigned integer that a lane of T is stored in.
template <class T>
using CellOf = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
using SameSize =
    std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, CellOf<T>>>;

template <class T>
constexpr T from_cell(uint64_t cell) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(cell);
  } else {
    return std::bit_cast<T>(static_cast<SameSize<T>>(cell));
  }
}

template <class T>
constexpr CellOf<T> to_cell(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<CellOf<T>>(value);
  } else {
    return std::bit_cast<SameSize<T>>(value);
  }
}

// A source, lane by lane.
template <class T>
class Source {
 public:
  Source(const Warp& warp, Slot slot) : cells_(warp.at<Lanes<CellOf<T>>>(slot)) {}
  T operator[](unsigned lane) const { return from_cell<T>(cells_[lane]); }

 private:
  const Lanes<CellOf<T>>& cells_;
};

template <>
class Source<bool> {
 public:
  Source(const Warp& warp, Slot slot) : mask_(warp.at<LaneMask>(slot)) {}
  bool operator[](unsigned lane) const { return (mask_.bits & kLaneBit<uint32_t>[lane]) != 0; }

 private:
  LaneMask mask_;
};

// Writes a result to the active lanes of the op's `index`th slot. Dead lanes may be written too.
template <class C>
void commit(const Warp& warp, const Op* op, const Lanes<C>& result, unsigned index = 0) {
  auto& cells = warp.at<Lanes<C>>(op->slots[index]);
  const LaneMask kept = warp.kept(*op);
  if (!kept) [[likely]] {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) cells[lane] = result[lane];
  } else {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      cells[lane] = result[lane] ^ ((result[lane] ^ cells[lane]) & spread<C>(kept, lane));
    }
  }
}

// Writes one value to the active lanes.
template <class C>
void commit_scalar(const Warp& warp, const Op* op, C value, unsigned index = 0) {
  if (warp.active().is_one_lane()) {
    warp.at<Lanes<C>>(op->slots[index])[warp.active().first()] = value;
    return;
  }
  Lanes<C> result;
  result.fill(value);
  commit(warp, op, result, index);
}

// Ends an op whose float result, which it has handed on, may be the birth of poison. For words, then doubles.
extern const std::array<Builds, 2> kCommitSuspect;

template <auto Function>
struct Lanewise;

template <class R, class... Args, R (*Function)(Args...)>
struct Lanewise<Function> {
  // The function of the op's sources, given a lane.
  static auto bound_to(const Warp& warp, const Op& op) {
    return bound_to(warp, op, std::index_sequence_for<Args...>{});
  }
  template <size_t... I>
  static auto bound_to(const Warp& warp, const Op& op, std::index_sequence<I...> /*indices*/) {
    return [sources = std::tuple(Source<Args>(warp, op.slots[1 + I])...)](unsigned lane) {
      return Function(std::get<I>(sources)[lane]...);
    };
  }

  struct Test {
    template <VectorIsa kIsa>
    static LaneMask of_all(const Warp& warp, const Op& op) {
      return lanes_where<kIsa, std::common_type_t<CellOf<Args>...>>(bound_to(warp, op));
    }
    static bool of_one(const Warp& warp, const Op& op, unsigned lane) { return bound_to(warp, op)(lane); }
  };

  struct AllLanes {
    template <VectorIsa kIsa>
    static const Op* run(Warp& warp, const Op* op) {
      const auto function = bound_to(warp, *op);
      Lanes<CellOf<R>> result;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) result[lane] = to_cell(function(lane));
      if constexpr (!std::is_integral_v<R>) {
        if (op->watch != 0 && is_suspect<kIsa>(*op, result)) [[unlikely]] {
          for (unsigned lane = 0; lane < kWarpSize; ++lane) warp.handed_on<CellOf<R>>()[lane] = result[lane];
          return kCommitSuspect[sizeof(R) / 8][static_cast<size_t>(kIsa)](warp, op);
        }
      }
      commit(warp, op, result);
      return op + 1;
    }
  };

  static const Op* scalar(Warp& warp, const Op* op) {
    const CellOf<R> result = to_cell(bound_to(warp, *op)(warp.active().first()));
    if (!std::is_integral_v<R> && op->watch != 0 && is_suspect(*op, result)) [[unlikely]]
      return op->run(warp, op);
    commit_scalar(warp, op, result);
    return op + 1;
  }
  static constexpr Shortcuts kShortcuts{.scalar = vectorised<scalar>().builds};

  static constexpr Semantics semantics() {
    if constexpr (std::is_same_v<R, bool>) {
      return Predicate<Test>::semantics();
    } else {
      return vectorised<AllLanes>().with(kShortcuts);
    }
  }
};

// For common forms. All 32 lanes are computed, so the function must be safe on any bits, and should
// be free of branches.
template <auto Function>
constexpr Semantics lanewise() {
  return Lanewise<Function>::semantics();
}

// ---- Rare forms ----

using LaneFunction = void (*)(uint64_t mode, const uint64_t* sources, uint64_t* results);
const Op* run_per_lane(Warp& warp, const Op* op, LaneFunction function);

// Runs the op's own handler for one lane, and copies its results to the others.
const Op* run_once_for_all(Warp& warp, const Op* op);
inline constexpr Shortcuts kOnceForAll{.scalar = plain(run_once_for_all).builds};

template <auto Function, bool kTakesMode>
struct PerLane;

template <class R, class... Args, R (*Function)(Args...), bool kTakesMode>
struct PerLane<Function, kTakesMode> {
  static const Op* run(Warp& warp, const Op* op) { return run_per_lane(warp, op, lane); }

  template <size_t I, class T>
  static T argument(uint64_t mode, const uint64_t* sources) {
    if constexpr (kTakesMode && I == 0) {
      std::array<std::byte, sizeof(T)> bytes;
      std::memcpy(bytes.data(), &mode, sizeof(T));
      return std::bit_cast<T>(bytes);
    } else {
      return from_cell<T>(sources[I - (kTakesMode ? 1 : 0)]);
    }
  }

  static void lane(uint64_t mode, const uint64_t* sources, uint64_t* results) {
    const R result = [&]<size_t... I>(std::index_sequence<I...>) {
      return Function(argument<I, std::remove_cvref_t<Args>>(mode, sources)...);
    }
    (std::index_sequence_for<Args...>{});
    if constexpr (requires { std::tuple_size<R>::value; }) {
      std::apply([&](auto... each) { ((*results++ = to_cell(each)), ...); }, result);
    } else {
      *results = to_cell(result);
    }
  }
};

// For rare forms: one small build, which calls the function for each active lane. Here any parameter or
// result may also be a `uint64_t` that holds an operand of any width. A pair or tuple gives several
// results. Sources that the instruction lacks read as 0, and results that it lacks are dropped.
template <auto Function>
constexpr Semantics per_lane() {
  return plain(PerLane<Function, false>::run).with(kOnceForAll);
}

// The same, with the instruction's modifiers as the function's first parameter.
template <auto Function, class Mode>
Semantics per_lane(const Mode& mode) {
  static_assert(sizeof(Mode) <= sizeof(uint64_t) && std::is_trivially_copyable_v<Mode>);
  uint64_t bits = 0;
  std::memcpy(&bits, &mode, sizeof mode);
  return plain(PerLane<Function, true>::run, bits).with(kOnceForAll);
}

}  // namespace ptxemu::isa
