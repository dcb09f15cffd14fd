#pragma once

#include <cstdint>
#include <string>

#include "emulator/common/basics.h"

namespace ptxemu::runtime {

// The entry point that a program has called, and its traits.
struct ApiName {
  ApiName(const char* name) : text(name) {}

  const char* text;
  bool warns_if_refused = false;
};

// A copy, a memset or a free that is refused leaves stale data or a leak, and programs seldom look. An update
// of an executable graph is none of these: programs try one, and make a new graph if it fails.
inline ApiName moves_or_frees(ApiName name) {
  name.warns_if_refused = true;
  return name;
}

// Numbers the call that this thread is making, and keeps the return addresses outside our library.
HostCallRef record_host_call(std::string api);
HostCallRef record_script_call(std::string api);  // the same, with only the script's frames

// While one lives, this thread's calls are steps of that one call of the driver's, and take its name.
class OuterCall {
 public:
  explicit OuterCall(const char* name);
  ~OuterCall();

 private:
  const bool is_outermost_;
};

// A call with an earlier one's stack, that counts as made now.
HostCallRef renumber(const HostCall& call);

// For a signal handler: the stack starts at the instruction that faulted.
HostCallRef record_host_fault(uintptr_t instruction);

}  // namespace ptxemu::runtime
