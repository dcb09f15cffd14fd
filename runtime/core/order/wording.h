// The wording of stream-order findings.
#pragma once

#include "emulator/checks/finding.h"
#include "runtime/core/order/touch.h"

namespace ptxemu::runtime {

// The two may come in either order. The finding is at the one whose call was made later.
Finding unordered_finding(const Touch& one, const Touch& other, uint64_t address);
Finding early_launch_finding(const Touch& earlier, const Touch& later, const FirstAccess& access);
Finding early_host_access_finding(const Touch& pending, uint64_t address, bool is_write,
                                  const HostCallRef& access);

}  // namespace ptxemu::runtime
