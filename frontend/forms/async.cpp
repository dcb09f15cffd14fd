// Asynchronous copies, and the barriers in memory that track them.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> async_forms() {
  static constexpr Form kForms[] = {
      // PTX ISA, "Data Movement and Conversion Instructions: Asynchronous copy".
      {"cp.async.ca|cg.$cta_shared.global{.L2::cache_hint}{.$prefetch}",
       "[to], [from], #size:u32, from_size:u32?, policy:b64?L2::cache_hint"},
      {"cp.async.ca|cg.$cta_shared.global{.L2::cache_hint}{.$prefetch}",
       "[to], [from], #size:u32, ignore:pred, policy:b64?L2::cache_hint"},
      {"cp.async{.bulk}.commit_group", ""},
      {"cp.async.wait_group", "#pending:u32"},
      {"cp.async.wait_all", ""},
      {"cp.async.bulk.wait_group{.read}", "#pending:u32"},
      {"cp.async.mbarrier.arrive{.noinc}{.$cta_shared}.b64", "[barrier]"},

      {"cp.async.bulk.$shared.global.mbarrier::complete_tx::bytes{.multicast::cluster}{.L2::cache_hint}",
       "[to], [from], size:u32, [barrier], ctas:b16?multicast::cluster, policy:b64?L2::cache_hint"},
      {"cp.async.bulk.shared::cluster.$cta_shared.mbarrier::complete_tx::bytes",
       "[to], [from], size:u32, [barrier]"},
      {"cp.async.bulk.global.$cta_shared.bulk_group{.L2::cache_hint}{.cp_mask}",
       "[to], [from], size:u32, policy:b64?L2::cache_hint, bytes:b16?cp_mask"},
      {"cp.async.bulk.prefetch.L2.global{.L2::cache_hint}", "[from], size:u32, policy:b64?L2::cache_hint"},
      {"cp.reduce.async.bulk.shared::cluster.$cta_shared.mbarrier::complete_tx::bytes.$reduction.b32|b64|$"
       "int32|u64",
       "[to], [from], size:u32, [barrier]"},
      {"cp.reduce.async.bulk.global.$cta_shared.bulk_group{.L2::cache_hint}.$reduction{.noftz}.f16|bf16|$"
       "word",
       "[to], [from], size:u32, policy:b64?L2::cache_hint"},

      {"cp.async.bulk.tensor.$dim.$shared.global{.tile|tile::gather4|$im2col}.mbarrier::complete_tx::bytes{."
       "multicast::cluster}{.$cta_group}{.L2::cache_hint}",
       "[to], [map, at:s32*tensor], [barrier], offsets:u16*any?$im2col, ctas:b16?multicast::cluster, "
       "policy:b64?L2::cache_hint"},
      {"cp.async.bulk.tensor.$dim.global.$cta_shared{.tile|tile::scatter4|im2col_no_offs}.bulk_group{.L2::"
       "cache_hint}",
       "[map, at:s32*tensor], [from], policy:b64?L2::cache_hint"},
      {"cp.reduce.async.bulk.tensor.$dim.global.$cta_shared.$reduction{.tile|im2col_no_offs}.bulk_group{.L2::"
       "cache_hint}",
       "[map, at:s32*tensor], [from], policy:b64?L2::cache_hint"},
      {"cp.async.bulk.prefetch.tensor.$dim.L2.global{.tile|tile::gather4|$im2col}{.L2::cache_hint}",
       "[map, at:s32*tensor], offsets:u16*any?$im2col, policy:b64?L2::cache_hint"},

      {"tensormap.replace.tile.global_address|rank{.global|shared::cta}.b1024.b32|b64", "[map], value"},
      {"tensormap.replace.tile.box_dim|global_dim|global_stride|element_stride{.global|shared::cta}.b1024."
       "b32|b64",
       "[map], #dimension:u32, value"},
      {"tensormap.replace.tile.elemtype|interleave_layout|swizzle_mode|swizzle_atomicity|fill_mode{.global|"
       "shared::cta}.b1024.b32",
       "[map], #value"},
      {"tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.$scope.sync.aligned",
       "[to], [from], #size:u32"},

      {"st.async{.weak|cluster}{.shared::cluster}.mbarrier::complete_tx::bytes{.v2|v4}.$word",
       "[a], b*v, [barrier]"},
      {"st.async{.mmio}.release.gpu|sys{.global}.$memory", "[a], ~b"},
      {"red.async.relaxed.cluster{.shared::cluster}.mbarrier::complete_tx::bytes.$reduction.b32|$int32|$"
       "int64",
       "[a], b, [barrier]"},
      {"red.async{.mmio}.release.$scope{.global}.add.$int32|$int64", "[a], b"},

      // "Parallel Synchronization and Communication Instructions: mbarrier".
      {"mbarrier.init{.$cta_shared}.b64", "[barrier], count:u32"},
      {"mbarrier.inval{.$cta_shared}.b64", "[barrier]"},
      {"mbarrier.expect_tx|complete_tx{.relaxed.cta|cluster}{.$shared}.b64", "[barrier], bytes:u32"},
      {"mbarrier.arrive|arrive_drop{.release|relaxed.cta|cluster}{.$shared}.b64",
       "=state, [barrier], count:u32?"},
      {"mbarrier.arrive|arrive_drop.expect_tx{.release|relaxed.cta|cluster}{.$shared}.b64",
       "=state, [barrier], bytes:u32"},
      {"mbarrier.arrive|arrive_drop.noComplete{.release.cta}{.$cta_shared}.b64",
       "=state, [barrier], count:u32"},
      {"mbarrier.test_wait{.acquire|relaxed.cta|cluster}{.$cta_shared}.b64", "=done:pred, [barrier], state"},
      {"mbarrier.test_wait.parity{.acquire|relaxed.cta|cluster}{.$cta_shared}.b64",
       "=done:pred, [barrier], parity:u32"},
      {"mbarrier.try_wait{.acquire|relaxed.cta|cluster}{.$cta_shared}.b64",
       "=done:pred, [barrier], state, time:u32?"},
      {"mbarrier.try_wait.parity{.acquire|relaxed.cta|cluster}{.$cta_shared}.b64",
       "=done:pred, [barrier], parity:u32, time:u32?"},
      {"mbarrier.pending_count.b64", "=count:u32, state"},

      {"clusterlaunchcontrol.try_cancel.async{.shared::cta}.mbarrier::complete_tx::bytes{.multicast::cluster:"
       ":all}.b128",
       "[response], [barrier]"},
      {"clusterlaunchcontrol.query_cancel.is_canceled.pred.b128", "=p, response:1"},
      {"clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128", "=d*4, response:1"},
      {"clusterlaunchcontrol.query_cancel.get_first_ctaid::x|get_first_ctaid::y|get_first_ctaid::z.b32.b128",
       "=d, response:1"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
