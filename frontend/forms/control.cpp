// Control flow, barriers, fences and exchanges within a warp.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> control_forms() {
  using enum Dataflow;
  static constexpr Form kForms[] = {
      // PTX ISA, "Control Flow Instructions". A call's operands follow its callee's signature.
      {"bra{.uni}", "target:label", Control},
      {"brx.idx{.uni}", "index:u32, list:targets", Control},
      {"call{.uni}", "", Control},
      {"ret{.uni}", "", Control},
      {"exit|trap|brkpt", "", Control},

      // "Parallel Synchronization and Communication Instructions".
      {"bar{.cta}.sync", "barrier:u32, threads:u32?", Control},
      {"bar{.cta}.arrive", "barrier:u32, threads:u32", Control},
      {"bar{.cta}.red.popc.u32", "=d, barrier, threads?, c:pred", CrossLane},
      {"bar{.cta}.red.and|or.pred", "=p, barrier:u32, threads:u32?, c", CrossLane},
      {"bar.warp.sync", "members:b32", Control},
      {"barrier{.cta}.sync{.aligned}", "barrier:u32, threads:u32?", Control},
      {"barrier{.cta}.arrive{.aligned}", "barrier:u32, threads:u32", Control},
      {"barrier{.cta}.red.popc{.aligned}.u32", "=d, barrier, threads?, c:pred", CrossLane},
      {"barrier{.cta}.red.and|or{.aligned}.pred", "=p, barrier:u32, threads:u32?, c", CrossLane},
      {"barrier.cluster.arrive{.release|relaxed}{.aligned}", "", Control},
      {"barrier.cluster.wait{.acquire}{.aligned}", "", Control},

      {"membar.cta|gl|sys", "", None},
      {"fence{.sc|acq_rel|acquire|release}.$scope", "", None},
      {"fence{.proxy.async::generic}.acquire.sync_restrict::shared::cluster.cluster", "", None},
      {"fence{.proxy.async::generic}.release.sync_restrict::shared::cta.cluster", "", None},
      {"fence.mbarrier_init.release.cluster", "", None},
      {"fence|membar.proxy.alias", "", None},
      {"fence.proxy.async{.global|shared::cta|shared::cluster}", "", None},
      {"fence.proxy.tensormap::generic.release.$scope", "", None},
      {"fence.proxy.tensormap::generic.acquire.$scope", "[a], #size:u32", None},

      {"shfl.sync.up|down|bfly|idx.b32", "=d{|p}, a, b, c, members", CrossLane},
      {"shfl.up|down|bfly|idx.b32", "=d{|p}, a, b, c", CrossLane},
      {"vote{.sync}.all|any|uni.pred", "=d, a, members:b32?sync", CrossLane},
      {"vote{.sync}.ballot.b32", "=d, a:pred, members?sync", CrossLane},
      {"match.any.sync.b32|b64", "=d:b32, a, members:b32", CrossLane},
      {"match.all.sync.b32|b64", "=d:b32{|p}, a, members:b32", CrossLane},
      {"activemask.b32", "=d", CrossLane},
      {"redux.sync.add|min|max.$int32", "=d, a, members:b32", CrossLane},
      {"redux.sync.$bool.b32", "=d, a, members", CrossLane},
      {"redux.sync.min|max{.abs}{.NaN}.f32", "=d, a, members:b32", CrossLane},
      {"elect.sync", "=d:u32|p, members:b32", CrossLane},
      {"griddepcontrol.launch_dependents|wait", "", None},

      // "Miscellaneous Instructions".
      {"nanosleep.u32", "time", None},
      {"pmevent{.mask}", "#event:u32", None},
      {"setmaxnreg.inc|dec.sync.aligned.u32", "#count", None},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
