// What a grid asks of the device runtime: launches, copies and memsets.
//
// CUDA promises no overlap between a grid and its children, so they wait until it has ended. They then run
// in the order in which they were asked for, each with all its descendants, and the tail launches last.
// That order honours every stream and event that a kernel can use.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "emulator/machine/events/listener.h"
#include "emulator/machine/events/site.h"
#include "emulator/machine/memory/memory.h"

namespace ptxemu {

// A grid that has any runs its CTAs in turns, so this needs no lock.
struct ChildWork {
  using Item = std::variant<Launch, Copy, Memset>;

  // The kernel at a code address, lowered. NotFound if there is none.
  std::function<Result<std::shared_ptr<const Program>>(uint64_t address)> find_kernel;

  std::vector<Item> items;
  std::vector<Item> tail_items;

  std::map<uint64_t, Launch> announced;                           // by the address of its buffer of arguments
  std::map<std::pair<uint64_t, uint32_t>, uint32_t> last_errors;  // by CTA and thread
  std::map<std::string, uint64_t> strings;                        // that have been put in device memory
  std::map<std::vector<uintptr_t>, HostCallRef> calls;            // by their stacks
  uint64_t handles_made = 0;
};

// One launch of the host's, and what is still to be done for it.
class ChildQueue {
 public:
  ChildQueue(Launch first, const DeviceMemory& memory);

  bool empty() const { return items_.empty(); }
  Launch take();
  // Of the launch that was taken last. Copies and memsets are done as soon as their turn has come, and
  // returned.
  std::vector<KernelTransfer> add(ChildWork work);

 private:
  struct Pending {
    ChildWork::Item item;
    uint64_t parent = 0;
  };

  const DeviceMemory& memory_;
  LaunchConfig inherited_;
  std::vector<Pending> items_;  // the next one last
};

// Whether a side of a transfer, of one or two dimensions, lies inside one live object.
bool kernel_may_transfer(const DeviceMemory& memory, const Strided& side, const Extent& extent);

}  // namespace ptxemu
