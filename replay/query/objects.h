// Where an address leads, and what people call the thing that is there.
#pragma once

#include <deque>
#include <map>
#include <string>

#include "emulator/record/trace.h"

namespace ptxemu::trace {

// A byte of memory. Constants count as global, at their generic addresses, and a function's parameters as
// local.
struct Location {
  ptx::Space space = ptx::Space::Global;  // or Shared, Local, or Param for the kernel's arguments
  uint64_t owner = 0;                     // the CTA of shared memory, or the thread_of() local memory
  uint64_t address = 0;

  Location operator+(uint64_t bytes) const { return {space, owner, address + bytes}; }
  auto operator<=>(const Location&) const = default;
};

constexpr uint64_t kThreadsPerCta = 1024;
constexpr uint64_t thread_of(const Runner& runner, unsigned lane) {
  return runner.cta * kThreadsPerCta + runner.warp * kWarpSize + lane;
}

Location locate(const Definitions& definitions, const Launch& launch, const Runner& runner, unsigned lane,
                ptx::Space space, uint64_t address);
inline Location locate(const Definitions& definitions, const Launch& launch, const Step& step,
                       unsigned lane) {
  return locate(definitions, launch, step, lane, step.op->access->space, step.address(lane));
}

// The rows that a copy or a memset writes or reads.
struct Rows {
  const Endpoint& side;
  const Extent& extent;

  uint64_t end() const;
  // How many of the transfer's bytes come before this one. None if it is not among them.
  std::optional<uint64_t> rank_of(uint64_t address) const;
  uint64_t address_of(uint64_t rank) const;
};

// What a launch can name: "arg0" for where an argument points, "arg1.8" for where the pointer 8 bytes into a
// struct does, and the variables.
struct Array {
  std::string name;
  ptx::Space space = ptx::Space::Global;
  Bytes bytes;
};

// "arg0:f32[1234]"
struct Element {
  std::string array;  // empty if it has no name
  ptx::Type type = ptx::Type::B8;
  uint64_t index = 0;
  Range indices;  // of all that it stands for
  Location location;
};

Element element_of(const Array* array, const Location& location, ptx::Type type);
std::string to_string(const Element& element);

// The allocations that are live at one point of the timeline, and the arrays of one launch.
class Objects {
 public:
  explicit Objects(const Definitions& definitions) : definitions_(definitions) {}

  void apply(const Event& event);
  void undo(const Event& event);
  void enter(const Launch& launch);

  const Allocate* allocation_at(uint64_t address) const;  // a pool's piece, rather than the pool
  bool is_argument(uint64_t address) const;               // whether one points into the same allocation
  // For global memory without a name, this is the whole allocation, called by its address.
  const Array* array_at(const Location& location);
  std::optional<Array> array_named(const std::string& name) const;

 private:
  using Allocations = std::map<uint64_t, Allocate>;

  Allocations& table_of(const std::string& memory) { return memory == "piece" ? pieces_ : wholes_; }

  const Definitions& definitions_;
  Allocations wholes_;
  Allocations pieces_;
  std::deque<Array> arrays_;  // of the launch
};

}  // namespace ptxemu::trace
