// Loads, stores, atomics, cache control and the stack.
#include "frontend/forms/form.h"

namespace ptxemu::ptx {

std::span<const Form> memory_forms() {
  static constexpr Form kForms[] = {
      // PTX ISA, "Data Movement and Conversion Instructions".
      {"ld{.weak}{.$window|param::func}{.ca|cg|cs|lu|cv|$l1_evict}{.$l2_evict}{.L2::cache_hint}"
       "{.$prefetch}{.$vec}.$memory",
       "=~d*v, [a], policy:b64?L2::cache_hint"},
      {"ld.global.nc{.ca|cg|cs|$l1_evict}{.$l2_evict}{.L2::cache_hint}{.$prefetch}{.$vec}.$memory",
       "=~d*v, [a], policy:b64?L2::cache_hint"},
      {"ld.volatile{.$coherent|local}{.$prefetch}{.$vec}.$memory", "=~d*v, [a]"},
      {"ld.relaxed|acquire.$scope{.$coherent}{.$l1_evict}{.$l2_evict}{.L2::cache_hint}{.$prefetch}"
       "{.$vec}.$memory",
       "=~d*v, [a], policy:b64?L2::cache_hint"},
      {"ld.mmio.relaxed.sys{.global}.$memory", "=~d, [a]"},
      {"ldu{.global}{.v2|v4}.$memory", "=~d*v, [a]"},
      {"st{.weak}{.$coherent|local|param|param::func}{.wb|cg|cs|wt|$l1_evict}{.$l2_evict}"
       "{.L2::cache_hint}{.$vec}.$memory",
       "[a], ~b*v, policy:b64?L2::cache_hint"},
      {"st.volatile{.$coherent|local}{.$vec}.$memory", "[a], ~b*v"},
      {"st.relaxed|release.$scope{.$coherent}{.$l1_evict}{.$l2_evict}{.L2::cache_hint}{.$vec}.$memory",
       "[a], ~b*v, policy:b64?L2::cache_hint"},
      {"st.mmio.relaxed.sys{.global}.$memory", "[a], ~b"},
      {"st.bulk{.weak}{.shared::cta}", "[a], size:address, #value:u64"},

      {"multimem.ld_reduce.weak{.global}.min|max|add|$bool{.acc::f32|acc::f16}{.$vec}.$multimem",
       "=~d*v, [a]"},
      {"multimem.ld_reduce{.relaxed|acquire.$scope}{.global}.min|max|add|$bool{.acc::f32|acc::f16}"
       "{.$vec}.$multimem",
       "=~d*v, [a]"},
      {"multimem.st.weak{.global}{.$vec}.$multimem", "[a], ~b*v"},
      {"multimem.st{.relaxed|release.$scope}{.global}{.$vec}.$multimem", "[a], ~b*v"},
      {"multimem.red{.relaxed|release.$scope}{.global}.min|max|add|$bool{.$vec}.$multimem", "[a], b*v"},

      {"prefetch{.global|local}.L1|L2", "[a]"},
      {"prefetch{.global}.L2::evict_last|L2::evict_normal", "[a]"},
      {"prefetch{.const|param}.tensormap", "[a]"},
      {"prefetchu.L1", "[a]"},
      {"applypriority{.global}.L2::evict_normal", "[a], #size:u32"},
      {"discard{.global}.L2", "[a], #size:u32"},
      {"createpolicy.range{.global}.$l2_evict|L2::evict_unchanged"
       "{.L2::evict_first|L2::evict_unchanged}.b64",
       "=policy, [a], primary:u32, total:u32"},
      {"createpolicy.fractional.$l2_evict|L2::evict_unchanged{.L2::evict_first|L2::evict_unchanged}.b64",
       "=policy, fraction:f32?"},
      {"createpolicy.cvt.L2.b64", "=policy, property"},

      // "Parallel Synchronization and Communication Instructions": atom and red.
      {"atom{.$sem}{.$scope}{.$coherent}.$bool{.L2::cache_hint}.b32|b64",
       "=d, [a], b, policy:b64?L2::cache_hint"},
      {"atom{.$sem}{.$scope}{.$coherent}.exch{.L2::cache_hint}.b32|b64|b128",
       "=d, [a], b, policy:b64?L2::cache_hint"},
      {"atom{.$sem}{.$scope}{.$coherent}.cas.$bits|b128", "=d, [a], b, c"},
      {"atom{.$sem}{.$scope}{.$coherent}.add{.L2::cache_hint}.$int32|u64|f32|f64",
       "=d, [a], b, policy:b64?L2::cache_hint"},
      {"atom{.$sem}{.$scope}{.$coherent}.inc|dec{.L2::cache_hint}.u32",
       "=d, [a], b, policy:b64?L2::cache_hint"},
      {"atom{.$sem}{.$scope}{.$coherent}.min|max{.L2::cache_hint}.$int32|$int64",
       "=d, [a], b, policy:b64?L2::cache_hint"},
      {"atom{.$sem}{.$scope}{.$coherent}.add.noftz{.L2::cache_hint}.$half",
       "=d, [a], b, policy:b64?L2::cache_hint"},
      {"atom{.$sem}{.$scope}{.global}.add{.L2::cache_hint}.v2|v4.f32",
       "=d*v, [a], b*v, policy:b64?L2::cache_hint"},
      {"atom{.$sem}{.$scope}{.global}.add|min|max.noftz{.L2::cache_hint}.$vec.$half",
       "=d*v, [a], b*v, policy:b64?L2::cache_hint"},
      {"red{.relaxed|release}{.$scope}{.$coherent}.$bool{.L2::cache_hint}.b32|b64",
       "[a], b, policy:b64?L2::cache_hint"},
      {"red{.relaxed|release}{.$scope}{.$coherent}.add{.L2::cache_hint}.$int32|u64|f32|f64",
       "[a], b, policy:b64?L2::cache_hint"},
      {"red{.relaxed|release}{.$scope}{.$coherent}.inc|dec{.L2::cache_hint}.u32",
       "[a], b, policy:b64?L2::cache_hint"},
      {"red{.relaxed|release}{.$scope}{.$coherent}.min|max{.L2::cache_hint}.$int32|$int64",
       "[a], b, policy:b64?L2::cache_hint"},
      {"red{.relaxed|release}{.$scope}{.$coherent}.add.noftz{.L2::cache_hint}.$half",
       "[a], b, policy:b64?L2::cache_hint"},
      {"red{.relaxed|release}{.$scope}{.global}.add{.L2::cache_hint}.v2|v4.f32",
       "[a], b*v, policy:b64?L2::cache_hint"},
      {"red{.relaxed|release}{.$scope}{.global}.add|min|max.noftz{.L2::cache_hint}.$vec.$half",
       "[a], b*v, policy:b64?L2::cache_hint"},

      // "Stack Manipulation Instructions".
      {"stacksave.u32|u64", "=d"},
      {"stackrestore.u32|u64", "a"},
      {"alloca.u32|u64", "=pointer, size, #alignment:u32?"},
  };
  return kForms;
}

}  // namespace ptxemu::ptx
