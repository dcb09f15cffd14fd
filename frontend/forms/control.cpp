// Control flow, barriers, fences and exchanges within a warp.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> control_forms() {
  static constexpr Form kForms[] = {
      // PTX ISA, "Control Flow Instructions". A call's operands follow its callee's signature.
      {"bra{.uni}", "target:label"},
      {"brx.idx{.uni}", "index:u32, list:targets"},
      {"call{.uni}", ""},
      {"ret{.uni}", ""},
      {"exit|trap|brkpt", ""},

      // "Parallel Synchronization and Communication Instructions".
      {"bar{.cta}.sync", "barrier:u32, threads:u32?"},
      {"bar{.cta}.arrive", "barrier:u32, threads:u32"},
      {"bar{.cta}.red.popc.u32", "=d, barrier, threads?, c:pred"},
      {"bar{.cta}.red.and|or.pred", "=p, barrier:u32, threads:u32?, c"},
      {"bar.warp.sync", "members:b32"},
      {"barrier{.cta}.sync{.aligned}", "barrier:u32, threads:u32?"},
      {"barrier{.cta}.arrive{.aligned}", "barrier:u32, threads:u32"},
      {"barrier{.cta}.red.popc{.aligned}.u32", "=d, barrier, threads?, c:pred"},
      {"barrier{.cta}.red.and|or{.aligned}.pred", "=p, barrier:u32, threads:u32?, c"},
      {"barrier.cluster.arrive{.release|relaxed}{.aligned}", ""},
      {"barrier.cluster.wait{.acquire}{.aligned}", ""},

      {"membar.cta|gl|sys", ""},
      {"fence{.sc|acq_rel|acquire|release}.$scope", ""},
      {"fence{.proxy.async::generic}.acquire.sync_restrict::shared::cluster.cluster", ""},
      {"fence{.proxy.async::generic}.release.sync_restrict::shared::cta.cluster", ""},
      {"fence.mbarrier_init.release.cluster", ""},
      {"fence|membar.proxy.alias", ""},
      {"fence.proxy.async{.global|shared::cta|shared::cluster}", ""},
      {"fence.proxy.tensormap::generic.release.$scope", ""},
      {"fence.proxy.tensormap::generic.acquire.$scope", "[a], #size:u32"},

      {"shfl.sync.up|down|bfly|idx.b32", "=d{|p}, a, b, c, members"},
      {"shfl.up|down|bfly|idx.b32", "=d{|p}, a, b, c"},
      {"vote{.sync}.all|any|uni.pred", "=d, a, members:b32?sync"},
      {"vote{.sync}.ballot.b32", "=d, a:pred, members?sync"},
      {"match.any.sync.b32|b64", "=d:b32, a, members:b32"},
      {"match.all.sync.b32|b64", "=d:b32{|p}, a, members:b32"},
      {"activemask.b32", "=d"},
      {"redux.sync.add|min|max.$int32", "=d, a, members:b32"},
      {"redux.sync.$bool.b32", "=d, a, members"},
      {"redux.sync.min|max{.abs}{.NaN}.f32", "=d, a, members:b32"},
      {"elect.sync", "=d:u32|p, members:b32"},
      {"griddepcontrol.launch_dependents|wait", ""},

      // "Miscellaneous Instructions".
      {"nanosleep.u32", "time"},
      {"pmevent{.mask}", "#event:u32"},
      {"setmaxnreg.inc|dec.sync.aligned.u32", "#count"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
