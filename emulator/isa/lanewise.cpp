#include "emulator/isa/lanewise.h"

namespace ptxemu {
namespace {

template <class C>
struct CommitSuspect {
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    if (may_bear_poison<kIsa>(warp, *op, warp.handed_on<C>(), true)) return warp.trip(op);
    isa::commit(warp, op, warp.handed_on<C>());
    return op + 1;
  }
};

}  // namespace

constinit const std::array<isa::Builds, 2> isa::kCommitSuspect{builds_of<CommitSuspect<uint32_t>>(),
                                                               builds_of<CommitSuspect<uint64_t>>()};

VectorIsa best_vector_isa() {
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return VectorIsa::Baseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  return avx512 ? VectorIsa::Avx512 : VectorIsa::Avx2;
}

const Op* isa::run_per_lane(Warp& warp, const Op* op, LaneFunction function) {
  const std::vector<Value>& results = op->info->results;
  const std::vector<Value>& sources = op->info->sources;
  std::array<std::array<uint64_t, Op::kSlots>, kWarpSize> computed;
  Lanes<uint32_t> watched{};
  for (const unsigned lane : warp.active()) {
    std::array<uint64_t, Op::kSlots> in{};
    for (size_t i = 0; i < sources.size(); ++i)
      in[i] = warp.read(op->slots[results.size() + i], sources[i].width, lane);
    function(op->mode, in.data(), computed[lane].data());
    watched[lane] = static_cast<uint32_t>(computed[lane][0] >> (results[0].width == Width::Double ? 32 : 0));
  }
  if (op->watch != 0 && may_bear_poison(warp, *op, watched)) return warp.trip(op);
  for (size_t i = 0; i < results.size(); ++i) {
    for (const unsigned lane : warp.active())
      warp.write(op->slots[i], results[i].width, lane, computed[lane][i]);
  }
  return op + 1;
}

const Op* isa::run_once_for_all(Warp& warp, const Op* op) {
  const unsigned first = warp.active().first();
  if (warp.run_for(LaneMask::only(first), op) == nullptr) return nullptr;
  for (unsigned i = 0; i < op->info->results.size(); ++i) {
    const Value& result = op->info->results[i];
    const uint64_t bits = warp.read(result, first);
    switch (result.width) {
      case Width::Predicate: commit(warp, op, bits != 0 ? LaneMask::all() : LaneMask{}, i); break;
      case Width::Word: commit_scalar<uint32_t>(warp, op, bits, i); break;
      case Width::Double: commit_scalar(warp, op, bits, i);
    }
  }
  return op + 1;
}

}  // namespace ptxemu
