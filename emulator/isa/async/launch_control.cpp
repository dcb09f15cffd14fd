// PTX ISA, "clusterlaunchcontrol.try_cancel" and "clusterlaunchcontrol.query_cancel".
#include <cstring>

#include "emulator/isa/async/issue.h"
#include "emulator/isa/lanewise.h"

namespace ptxemu::isa {
namespace {

// Programs may not look inside a response, so the layout is ours.
struct CancelResponse {
  Dim3 first_cta{0, 0, 0};
  uint32_t is_cancelled = 0;
};

const Op* try_cancel(Warp& warp, const Op* op) {
  constexpr uint32_t kBytes = sizeof(CancelResponse);
  Issue issue(warp, op);
  issue.check_sources();
  const ClusterShape& shape = issue.cta.context().shape;
  const LaneMask ranks = op->mode != 0 ? LaneMask::below(shape.ctas()) : LaneMask::only(issue.cta.rank());
  for (const unsigned lane : warp.active()) {
    CancelResponse response;
    if (const std::optional<uint64_t> cluster = issue.cta.cluster().cancel_another())
      response = {shape.grid.at(shape.cta_at(*cluster, 0)), 1};
    for (const unsigned rank : ranks) {
      AsyncCopy copy = issue.begin_copy();
      copy.payload = std::make_unique<Payload>();
      std::memcpy(copy.payload->bytes.data(), &response, kBytes);
      issue.add_filler(copy, lane, Issue::in_cta(issue.access(0, lane, kBytes, kBytes, true), rank));
      issue.send_to_mbarrier(std::move(copy), lane, Issue::in_cta(issue.mbarrier_access(1, lane), rank),
                             kBytes);
    }
  }
  return issue.next();
}

bool is_cancelled(uint64_t /*low*/, uint64_t high) { return high >> 32 != 0; }

uint32_t coordinate(int axis, uint64_t low, uint64_t high) { return axis == 2 ? high : low >> 32 * axis; }

std::tuple<uint32_t, uint32_t, uint32_t, uint32_t> coordinates(uint64_t low, uint64_t high) {
  return {coordinate(0, low, high), coordinate(1, low, high), coordinate(2, low, high), 0};
}

Semantics select_try(Selection& selection) {
  for (const std::string_view flag : {"try_cancel", "async"}) selection.take(flag);
  take_spaces_and_hints(selection);
  return plain(try_cancel, selection.take("multicast::cluster::all") ? 1 : 0);
}

Semantics select_query(Selection& selection) {
  selection.take("query_cancel");
  if (selection.take("is_canceled")) return per_lane<is_cancelled>();
  if (selection.take("get_first_ctaid")) return per_lane<coordinates>();
  return per_lane<coordinate>(
      selection.take_one_of({"get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z"}));
}

constexpr Row kLaunchControlRows[] = {{Opcode::TryCancel, select_try}, {Opcode::QueryCancel, select_query}};

}  // namespace

Family launch_control_family() { return kLaunchControlRows; }

}  // namespace ptxemu::isa
