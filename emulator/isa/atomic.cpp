// PTX ISA, "Parallel Synchronization and Communication Instructions": atom and red. Lanes go in order.
#include <atomic>
#include <cstring>

#include "emulator/isa/float_sums.h"
#include "emulator/isa/footprint.h"
#include "emulator/isa/lanewise.h"
#include "emulator/isa/memory_order.h"
#include "emulator/isa/selection.h"
#include "emulator/isa/updates.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::isa {
namespace {

using ptx::Type;
using namespace updates;

template <class T, T (*Function)(Update<T>)>
struct Atomic {
  // Returns the old value.
  static T apply(std::byte* host, T operand, T replacement, bool global, bool contended) {
    const std::atomic_ref<T> target(*reinterpret_cast<T*>(host));
    T old = target.load(std::memory_order_relaxed);
    if (!contended) {
      target.store(Function({old, operand, replacement, global}), std::memory_order_relaxed);
      return old;
    }
    while (!target.compare_exchange_weak(old, Function({old, operand, replacement, true}))) {
    }
    return old;
  }

  static T apply_and_note(Warp& warp, unsigned element, unsigned lane, std::byte* host, T operand,
                          T replacement, bool global) {
    using Unsigned = std::make_unsigned_t<T>;
    const T old = apply(host, operand, replacement, global, global);
    if (warp.cta().single_stepped()) {
      warp.cta().stepper().provenance().note_update(element, lane, static_cast<Unsigned>(old),
                                                    *reinterpret_cast<Unsigned*>(host));
    }
    return old;
  }

  static bool is_row(const Lanes<uint32_t>& offsets) {
    return offsets[kWarpSize - 1] - offsets[0] == (kWarpSize - 1) * sizeof(T) &&
           !any_lane_has<VectorIsa::Baseline>(
               [&](unsigned lane) { return offsets[lane] - offsets[0] - lane * uint32_t{sizeof(T)}; });
  }

  // No lane meets another, so this becomes vectors.
  [[gnu::flatten]] static void update_row(std::byte* host, const Source<T>& operands,
                                          const Source<T>& replacements, bool global,
                                          Lanes<CellOf<T>>& olds) {
    Lanes<T> before, after;
    std::memcpy(before.data(), host, sizeof before);
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      after[lane] = Function({before[lane], operands[lane], replacements[lane], global});
    std::memcpy(host, after.data(), sizeof after);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) olds[lane] = to_cell(before[lane]);
  }

  static void warp_wide(Warp& warp, const Op& op, const Window& window, const Lanes<uint32_t>& offsets) {
    const size_t results = op.info->results.size();
    const Source<T> operands(warp, op.slots[results + 1]);
    const Source<T> replacements(warp, op.slots[results + op.info->sources.size() - 1]);
    Lanes<CellOf<T>> discarded;
    auto& olds = results != 0 ? warp.at<Lanes<CellOf<T>>>(op.slots[0]) : discarded;
    std::byte* host = window.host;
    if (warp.cta().single_stepped()) [[unlikely]] {
      for (const unsigned lane : warp.active()) {
        olds[lane] = to_cell(apply_and_note(warp, 0, lane, host + offsets[lane], operands[lane],
                                            replacements[lane], window.is_global));
      }
      return;
    }
    const auto run = [&](unsigned lane, bool contended) {
      olds[lane] = to_cell(
          apply(host + offsets[lane], operands[lane], replacements[lane], window.is_global, contended));
    };
    if (window.contended) {
      for (const unsigned lane : warp.active()) run(lane, true);
    } else if (warp.active() != LaneMask::all()) {
      for (const unsigned lane : warp.active()) run(lane, false);
    } else if (is_row(offsets)) {
      update_row(host + offsets[0], operands, replacements, window.is_global, olds);
    } else {
#pragma GCC unroll 8
      for (unsigned lane = 0; lane < kWarpSize; ++lane) run(lane, false);
    }
  }

  // The vector forms are atomic element by element.
  static void one_lane(Warp& warp, const Op& op, unsigned lane, std::byte* host) {
    const OpInfo& info = *op.info;
    const bool global =
        space_at(access_of(warp, info, warp.read(info.sources[0], lane)).address) == ptx::Space::Global;
    for (size_t i = 0; i < info.memory->bytes / sizeof(T); ++i) {
      const T old = apply_and_note(warp, i, lane, host + i * sizeof(T), warp.read(info.sources[1 + i], lane),
                                   warp.read(info.sources.back(), lane), global);
      if (i < info.results.size()) warp.write(info.results[i], lane, to_cell(old));
    }
  }
};

using WarpWide = void (*)(Warp&, const Op&, const Window&, const Lanes<uint32_t>&);

template <class A, class T>
struct UpdateAll {
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    Lanes<uint32_t> offsets;
    const Footprint<A, sizeof(T), kIsa> where(warp, op, op->slots[op->info->results.size()], offsets, false);
    if (!where.good() || !where.clean()) return warp.trip(op);
    const Window& window = where.window();
    OrderedSums* sums = window.is_global ? warp.cta().memory().sums : nullptr;
    if (sums != nullptr && sums->orders_all()) sums->take_turn();
    auto update = reinterpret_cast<WarpWide>(op->mode);
    if (ptx::is_float(op->info->type)) {
      const auto& terms = warp.at<Lanes<CellOf<T>>>(op->info->sources.back().slot);
      bool ordinary = false;
      if constexpr (sizeof(T) >= 4) {
        ordinary = (op->info->type == Type::F32 || op->info->type == Type::F64) && !shows_every_nan(warp) &&
                   are_ordinary<T, kIsa>(terms, warp.active());
        if (SumLog* log = ordinary && sums != nullptr && !window.contended ? sums->log() : nullptr) {
          where.announce(warp, *op, AccessKind::Update);
          log_sums<T>(*log, window.host, offsets, terms, warp.active());
          return op + 1;
        }
        if (ordinary && window.is_global) update = Atomic<T, add_ordinary<T>>::warp_wide;
      }
      if (sums != nullptr) sums->take_turn();
      if (!ordinary && op->watch != 0 && !may_skip_care<T, kIsa>(*op, window, offsets, terms, warp.active()))
        return warp.trip(op);
    }
    where.announce(warp, *op, AccessKind::Update);
    update(warp, *op, window, offsets);
    return op + 1;
  }
};

template <class T, T (*Function)(Update<T>)>
Semantics atomic(const Selection& selection) {
  const auto mode = reinterpret_cast<uint64_t>(Atomic<T, Function>::warp_wide);
  const bool wide = selection.info.sources.front().width == Width::Double;
  Semantics semantics = wide ? vectorised<UpdateAll<uint64_t, SameSize<T>>>(mode)
                             : vectorised<UpdateAll<uint32_t, SameSize<T>>>(mode);
  if (selection.instruction.vector != 1) semantics = plain(always_trip);
  semantics.access = Atomic<T, Function>::one_lane;
  return semantics;
}

// cas and exch on 128 bits. Both make CTAs take turns, so no other thread is in the way.
void swap_128(Warp& warp, const Op& op, unsigned lane, std::byte* host) {
  const OpInfo& info = *op.info;
  const auto pair_at = [&](size_t first) {
    return std::array{warp.read(info.sources[first], lane), warp.read(info.sources[first + 1], lane)};
  };
  std::array<uint64_t, 2> old{};
  std::memcpy(old.data(), host, sizeof old);
  const size_t last = info.sources.size() - 2;
  if (last == 1 || old == pair_at(1)) std::memcpy(host, pair_at(last).data(), sizeof old);
  for (size_t i = 0; i < old.size(); ++i)
    warp.cta().stepper().provenance().note_update(i, lane, old[i], reinterpret_cast<uint64_t*>(host)[i]);
  for (size_t i = 0; i < info.results.size(); ++i) warp.write(info.results[i], lane, old.at(i));
}

template <class T, Type kElement>
Semantics select_halves(Selection& selection) {
  selection.take("noftz");
  if (selection.take("add")) return atomic<T, on_halves<T, kElement, HalfOp::Add>>(selection);
  if (selection.take("min")) return atomic<T, on_halves<T, kElement, HalfOp::Min>>(selection);
  return selection.take("max") ? atomic<T, on_halves<T, kElement, HalfOp::Max>>(selection) : Semantics{};
}

template <class T>
Semantics select_integer(Selection& selection) {
  using U = std::make_unsigned_t<T>;
  if (selection.take("cas")) return atomic<U, cas<U>>(selection);
  if constexpr (sizeof(T) >= 4) {
    if (selection.take("add")) return atomic<U, add<U>>(selection);
    if (selection.take("min")) return atomic<T, min<T>>(selection);
    if (selection.take("max")) return atomic<T, max<T>>(selection);
    if (selection.take("and")) return atomic<U, bit_and<U>>(selection);
    if (selection.take("or")) return atomic<U, bit_or<U>>(selection);
    if (selection.take("xor")) return atomic<U, bit_xor<U>>(selection);
    if (selection.take("exch")) return atomic<U, exch<U>>(selection);
  }
  if (sizeof(T) == 4 && selection.take("inc")) return atomic<uint32_t, inc>(selection);
  return sizeof(T) == 4 && selection.take("dec") ? atomic<uint32_t, dec>(selection) : Semantics{};
}

Semantics select_atomic(Selection& selection) {
  take_order_and_cache_hints(selection);
  switch (selection.type()) {
    case Type::F32: return selection.take("add") ? atomic<uint32_t, add_f32>(selection) : Semantics{};
    case Type::F64: return selection.take("add") ? atomic<uint64_t, add_f64>(selection) : Semantics{};
    case Type::F16: return select_halves<uint16_t, Type::F16>(selection);
    case Type::Bf16: return select_halves<uint16_t, Type::Bf16>(selection);
    case Type::F16x2: return select_halves<uint32_t, Type::F16>(selection);
    case Type::Bf16x2: return select_halves<uint32_t, Type::Bf16>(selection);
    case Type::B128: {
      selection.take_one_of({"cas", "exch"});
      Semantics semantics = plain(always_trip);
      semantics.access = swap_128;
      return semantics;
    }
    default: return for_integer(selection.type(), [&]<class T> { return select_integer<T>(selection); });
  }
}

constexpr Row kRows[] = {{Opcode::Atom, select_atomic}, {Opcode::Red, select_atomic}};

}  // namespace

Family atomic_family() { return kRows; }

}  // namespace ptxemu::isa
