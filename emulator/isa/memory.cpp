// PTX ISA, "Data Movement and Conversion Instructions": ld, ldu and st.
#include <cstring>

#include "emulator/isa/footprint.h"
#include "emulator/isa/glue.h"
#include "emulator/isa/lanewise.h"
#include "emulator/isa/local_access.h"
#include "emulator/isa/memory_order.h"
#include "emulator/isa/selection.h"
#include "emulator/isa/split_access.h"
#include "support/bits.h"

namespace ptxemu::isa {
namespace {

// By a whole warp, from the clean object that it read last.
template <class A, class T, uint32_t kStride, VectorIsa kIsa>
bool load_segments(const Warp& warp, const Op& op, const Lanes<A>& operands) {
  using Where = Footprint<A, sizeof(T), kIsa>;
  return Where::template are_segments<kStride>(operands) &&
         DirectAccess<A, T, 1>::template load_runs<Where::kSegmentLanes, kStride != 0>(
             warp, &op, [&](unsigned lane) { return operands[lane]; });
}

// By a lane that works alone, or of one vector by all.
template <class A, class T, unsigned kCount, VectorIsa kIsa>
bool load_once(const Warp& warp, const Op* op, const Lanes<A>& operands) {
  const A operand = operands[warp.active().first()];
  const bool alike = warp.active().is_one_lane() ||
                     (kCount > 1 && operand == operands[kWarpSize - 1] &&
                      !any_lane_has<kIsa>([&](unsigned lane) { return operands[lane] ^ operand; }));
  return alike && DirectAccess<A, T, kCount>::load_once(warp, op, operand);
}

template <class A, class T, unsigned kCount, VectorIsa kIsa>
const Op* load(Warp& warp, const Op* op) {
  if (kCount == 1 && warp.active() == LaneMask::all()) {
    const auto& operands = warp.at<Lanes<A>>(op->slots[1]);
    if (operands[0] == operands[1] ? load_segments<A, T, 0, kIsa>(warp, *op, operands)
                                   : load_segments<A, T, sizeof(T), kIsa>(warp, *op, operands))
      return op + 1;
  } else if (load_once<A, T, kCount, kIsa>(warp, op, warp.at<Lanes<A>>(op->slots[kCount]))) {
    return op + 1;
  }
  using Where = Footprint<A, sizeof(T) * kCount, kIsa>;
  Lanes<uint32_t> offsets;
  const Where where(warp, op, op->slots[kCount], offsets);
  if (!where.good()) [[unlikely]]
    return kBuildOf<AcrossObjects<A, T, kCount, true>, kIsa>(warp, op);
  if (!where.clean()) [[unlikely]]
    return warp.trip(op);
  where.announce(warp, *op, AccessKind::Read);
  where.prefetch();

  const std::byte* host = where.window().host;
  const auto by_segment = [&](unsigned element, unsigned stride) {
    Lanes<CellOf<T>> result;
    for (unsigned segment = 0; segment < Where::kSegments; ++segment) {
      const std::byte* from = host + offsets[segment];
#pragma GCC unroll 1
      for (unsigned i = 0; i < Where::kSegmentLanes; ++i) {
        result[segment * Where::kSegmentLanes + i] = to_cell(read_at<T>(from, i * stride + element));
      }
    }
    commit(warp, op, result, element);
  };
  for (unsigned element = 0; element < kCount; ++element) {
    if (where.shape() == Where::Shape::Contiguous) {
      by_segment(element, kCount);
    } else if (where.shape() == Where::Shape::Uniform) {
      by_segment(element, 0);
    } else if (where.shape() == Where::Shape::Single) {
      commit_scalar(warp, op, to_cell(read_at<T>(host + offsets[0], element)), element);
    } else {
      Lanes<CellOf<T>> result;
      gather<T>(host + element * sizeof(T), offsets, result);
      commit(warp, op, result, element);
    }
  }
  return op + 1;
}

// Of lanes that store to one address, the highest wins.
template <class A, class T, unsigned kCount, VectorIsa kIsa>
const Op* store(Warp& warp, const Op* op) {
  using Where = Footprint<A, sizeof(T) * kCount, kIsa>;
  Lanes<uint32_t> offsets;
  const Where where(warp, op, op->slots[0], offsets);
  if (!where.good()) [[unlikely]]
    return kBuildOf<AcrossObjects<A, T, kCount, false>, kIsa>(warp, op);
  where.announce(warp, *op, AccessKind::Write);
  where.prefetch();

  std::byte* host = where.window().host;
  std::array<const CellOf<T>*, kCount> values;
  for (unsigned element = 0; element < kCount; ++element)
    values[element] = warp.at<Lanes<CellOf<T>>>(op->slots[1 + element]).data();
  const auto store_lane = [&](std::byte* to, unsigned index, unsigned lane) {
    for (unsigned element = 0; element < kCount; ++element)
      write_at<T>(to, index * kCount + element, values[element][lane]);
  };

  if (where.shape() == Where::Shape::Scattered) {
    for (const unsigned lane : warp.active()) store_lane(host + offsets[lane], 0, lane);
  } else if (where.shape() == Where::Shape::Single) {
    store_lane(host + offsets[0], 0, warp.active().first());
  } else {
    for (unsigned segment = 0; segment < Where::kSegments; ++segment) {
      std::byte* to = host + offsets[segment];
      const unsigned first = segment * Where::kSegmentLanes;
      if (where.shape() == Where::Shape::Uniform) {
        store_lane(to, 0, first + Where::kSegmentLanes - 1);
        continue;
      }
#if !defined(__clang__)
#pragma GCC ivdep  // registers are not device memory
#endif
#pragma GCC unroll 1
      for (unsigned i = 0; i < Where::kSegmentLanes; ++i) store_lane(to, i, first + i);
    }
  }
  where.mark_clean();
  return op + 1;
}

void load_lane(Warp& warp, const Op& op, unsigned lane, std::byte* host) {
  const unsigned bytes = op.info->memory->element_bytes;
  for (const Value& result : op.info->results) {
    uint64_t bits = 0;
    std::memcpy(&bits, host, bytes);
    warp.write(result, lane, ptx::is_signed(result.type) ? sign_extend(bits, bytes * 8) : bits);
    host += bytes;
  }
}

void store_lane(Warp& warp, const Op& op, unsigned lane, std::byte* host) {
  const unsigned bytes = op.info->memory->element_bytes;
  for (const Value& source : std::span(op.info->sources).subspan(1)) {
    const uint64_t bits = warp.read(source, lane);
    std::memcpy(host, &bits, bytes);
    host += bytes;
  }
}

template <bool kLoads, class A, class T, unsigned kCount>
struct Transfer {
  using Direct = DirectAccess<A, T, kCount>;

  struct AnyPattern {
    template <VectorIsa kIsa>
    static const Op* run(Warp& warp, const Op* op) {
      if constexpr (kLoads) {
        return load<A, T, kCount, kIsa>(warp, op);
      } else {
        return store<A, T, kCount, kIsa>(warp, op);
      }
    }
  };

  // Most accesses turn out to be rows, even where that could not be known beforehand.
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    constexpr A kBytes = sizeof(T) * kCount;
    const auto& addresses = warp.at<Lanes<A>>(op->slots[kLoads ? kCount : 0]);
    const auto stray = [&](unsigned lane) { return addresses[lane] - addresses[0] - lane * kBytes; };
    const auto move_row = [&] {
      if constexpr (kLoads) {
        return Direct::template load_runs<kWarpSize, true>(warp, op,
                                                           [&](unsigned lane) { return addresses[lane]; });
      } else {
        return Direct::template store_runs<kWarpSize>(warp, op, addresses);
      }
    };
    if (warp.active() == LaneMask::all() && stray(kWarpSize - 1) == 0 && !any_lane_has<kIsa>(stray) &&
        move_row())
      return op + 1;
    const LaneMask active = warp.active();
    if constexpr (kLoads) {
      const A start = addresses[active.first()] - active.first() * kBytes;
      const auto astray = [&](unsigned lane) {
        return (addresses[lane] - start - lane * kBytes) & spread<A>(active, lane);
      };
      if (active != LaneMask::all() && !active.is_one_lane() && astray(active.last()) == 0 &&
          !any_lane_has<kIsa>(astray) && Direct::load_part_of_row(warp, op, start))
        return op + 1;
    }
    if (is_in_a_frame(addresses[active.first()] + op->mode))
      return (kLoads ? kLoadLocal : kStoreLocal)[static_cast<size_t>(kIsa)](warp, op);
    return kBuildOf<AnyPattern, kIsa>(warp, op);
  }

  static constexpr Shortcuts kShortcuts = Direct::template shortcuts<kLoads>();
  static Semantics semantics() { return vectorised<Transfer>().with(kShortcuts); }
};

template <bool kLoads, class T, unsigned kCount>
Semantics for_address(Width address) {
  return address == Width::Double ? Transfer<kLoads, uint64_t, T, kCount>::semantics()
                                  : Transfer<kLoads, uint32_t, T, kCount>::semantics();
}

template <bool kLoads, class T>
Semantics for_count(Width address, unsigned count) {
  if (count == 1) return for_address<kLoads, T, 1>(address);
  if constexpr (std::is_unsigned_v<T>) {
    if (count == 2) return for_address<kLoads, T, 2>(address);
    if constexpr (sizeof(T) < 8) {
      if (count == 4) return for_address<kLoads, T, 4>(address);
    }
  }
  return plain(always_trip);
}

template <bool kLoads>
Semantics for_size(const OpInfo& info) {
  const Width address = info.sources.front().width;
  const unsigned count = info.memory->bytes / info.memory->element_bytes;
  const bool extends = kLoads && ptx::is_signed(info.results.front().type);
  switch (info.memory->element_bytes) {
    case 1:
      return extends ? for_count<true, int8_t>(address, count) : for_count<kLoads, uint8_t>(address, count);
    case 2:
      return extends ? for_count<true, int16_t>(address, count) : for_count<kLoads, uint16_t>(address, count);
    case 4: return for_count<kLoads, uint32_t>(address, count);
    default: return for_count<kLoads, uint64_t>(address, count);
  }
}

Semantics select_transfer(Selection& selection) {
  if (!selection.info.memory) return {};  // st.async
  take_order_and_cache_hints(selection);
  return transfer(selection.info);
}

constexpr Row kRows[] = {{Opcode::Ld, select_transfer}, {Opcode::St, select_transfer}};

}  // namespace

Family memory_family() { return kRows; }

Semantics transfer(const OpInfo& info) {
  const bool loads = info.dataflow() == Dataflow::Load;
  Semantics semantics = loads ? for_size<true>(info) : for_size<false>(info);
  semantics.mode = base_of(info.memory->space) + info.memory->offset;
  semantics.access = loads ? load_lane : store_lane;
  return semantics;
}

}  // namespace ptxemu::isa
