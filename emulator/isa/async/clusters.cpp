// PTX ISA, "barrier.cluster", "mapa" and "getctarank".
#include "emulator/common/address_map.h"
#include "emulator/isa/lanewise.h"
#include "emulator/isa/selection.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::isa {
namespace {

template <class A>
constexpr A mapa(A address, uint32_t rank) {
  return static_cast<A>(with_shared_rank(address, rank));
}

template <class A>
constexpr uint32_t getctarank(A address) {
  return shared_rank_of(address);
}

template <uint32_t kBarrier>
const Op* cluster_barrier(Warp& warp, const Op* op) {
  return warp.wait_at_barrier(op, {kBarrier, 0, kBarrier == Cta::kClusterWait});
}

Semantics select_barrier(Selection& selection) {
  selection.take("cluster");
  selection.take("aligned");
  selection.take_one_of({"release", "relaxed", "acquire"});
  if (selection.take("arrive")) return plain(cluster_barrier<Cta::kClusterArrive>);
  return selection.take("wait") ? plain(cluster_barrier<Cta::kClusterWait>) : Semantics{};
}

constexpr Row kRows[] = {
    {Opcode::BarCluster, select_barrier},
    {Opcode::Mapa,
     [](Selection& selection) {
       return for_cell(selection.type(), []<class A> { return per_lane<mapa<A>>(); });
     }},
    {Opcode::Getctarank,
     [](Selection& selection) {
       return for_cell(selection.type(), []<class A> { return per_lane<getctarank<A>>(); });
     }},
};

}  // namespace

Family cluster_family() { return kRows; }

}  // namespace ptxemu::isa
