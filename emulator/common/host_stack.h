#pragma once

#include <cstddef>
#include <vector>

#include "emulator/common/basics.h"
#include "frontend/source_map.h"

namespace ptxemu {

// Where a host call came from, in source lines.
struct HostStack {
  std::vector<SourceFrame> frames;  // innermost first
  size_t own = 0;                   // the user's innermost
};

// A script's frame has no return address. It stands among them as its own address, marked.
inline constexpr uintptr_t kScriptFrame = uintptr_t{1} << 63;

inline const SourceFrame* script_frame_at(uintptr_t address) {
  return (address & kScriptFrame) != 0 ? reinterpret_cast<const SourceFrame*>(address ^ kScriptFrame)
                                       : nullptr;
}

inline bool is_from_script(const HostCallRef& call) {
  if (call && call->stack)
    return !call->stack->frames.empty() && is_script_file(call->stack->frames.back().file);
  return call && !call->return_addresses.empty() && script_frame_at(call->return_addresses.back()) != nullptr;
}

}  // namespace ptxemu
