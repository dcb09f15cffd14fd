#pragma once

#include "emulator/isa/selection.h"

namespace ptxemu::isa {

// CTAs that could observe each other run on one host thread, where every access is in order and there
// are no caches. So these modifiers are honoured by doing nothing.
inline void take_order_and_cache_hints(Selection& selection) {
  selection.take_one_of({"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc"});
  selection.take_one_of({"cta", "cluster", "gpu", "gl", "sys"});
  selection.take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
  selection.take("nc");
  selection.take("mmio");
  if (selection.info.is(Opcode::St, Opcode::Red)) selection.take("async");
  for (const std::string_view flag : selection.instruction.flags) {
    if (flag.starts_with("L1") || flag.starts_with("L2")) selection.take(flag);
  }
}

}  // namespace ptxemu::isa
