#pragma once

#include <cstdint>
#include <string>

#include "emulator/common/basics.h"

namespace ptxemu::runtime {

// Numbers the call that this thread is making, and keeps the return addresses outside our library.
HostCallRef record_host_call(std::string api);

// While one lives, this thread's calls are steps of that one call of the driver's, and take its name.
class OuterCall {
 public:
  explicit OuterCall(const char* name);
  ~OuterCall();

  static const char* name();  // null outside of any

 private:
  const bool is_outermost_;
};

// A call with an earlier one's stack, that counts as made now.
HostCallRef renumber(const HostCall& call);

// For a signal handler: the stack starts at the instruction that faulted.
HostCallRef record_host_fault(uintptr_t instruction);

}  // namespace ptxemu::runtime
