// The host's calls, in the trace's own terms.
#pragma once

#include <map>

#include "emulator/common/allocation.h"
#include "emulator/common/transfer.h"
#include "emulator/machine/events/listener.h"
#include "emulator/record/format.h"

namespace ptxemu::trace {

Run describe_run(std::string options, std::vector<std::string> command, const GpuModel& gpu);
Allocate describe_allocation(const Allocation& allocation);
Free describe_release(const Allocation& allocation);
// Ordinary host memory has no allocation.
Copy describe_copy(const ptxemu::Copy& copy, const Allocation* to, const Allocation* from);
Set describe_memset(const Memset& set, const Allocation* to);
decltype(Event::what) describe_transfer(const KernelTransfer& transfer);
Launch describe_launch(const LaunchConfig& config, Id kernel);  // as if it were not traced
std::optional<uint64_t> parent_of(const LaunchConfig& config);
LaunchEnd describe_end(const LaunchConfig& config, std::optional<Fault> fault);

// A module's variables get their initial values by copies and memsets that the program never asked for.
class Initialisers {
 public:
  void note(const Allocation& allocation);
  bool is_one(const Allocation* to, const HostCallRef& call, const ptxemu::Extent& extent);

 private:
  std::map<DeviceAddress, uint64_t> bytes_left_;
};

}  // namespace ptxemu::trace
