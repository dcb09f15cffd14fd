// One lane's side of a call to a function that the device provides.
#pragma once

#include <cstdint>
#include <string>

#include "emulator/isa/semantics.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::isa {

class Caller {
 public:
  static constexpr size_t kLongestString = 1 << 20;

  Caller(Warp& warp, const Op* op, unsigned lane) : warp_(warp), op_(op), lane_(lane) {}

  Warp& warp() const { return warp_; }
  const Op* op() const { return op_; }
  unsigned lane() const { return lane_; }
  const LaunchContext& context() const { return warp_.cta().context(); }

  uint64_t argument(size_t index) const;  // its first eight bytes, zero-extended
  Dim3 dim3_argument(size_t index) const;
  void answer(uint64_t bits) const;

  // A bad address is reported; it reads as zero, and a write to it is dropped.
  uint64_t read(uint64_t address, uint32_t bytes) const;
  void write(uint64_t address, uint32_t bytes, uint64_t bits) const;
  std::string text(uint64_t address, size_t limit = kLongestString) const;

  // This call, in the form in which allocations and launches remember where they came from.
  HostCallRef as_call(const char* api) const;

 private:
  void copy_argument(size_t index, void* to, size_t bytes) const;
  const Region& parameters() const { return warp_.frame().parameters(); }
  uint64_t address_of(const ParameterSpan& span) const { return parameters().object.start + span.offset; }

  Warp& warp_;
  const Op* op_;
  unsigned lane_;
};

// Runs `function` for each active lane, in order, and gives each its result.
template <auto function>
const Op* for_each_caller(Warp& warp, const Op* op) {
  for (const unsigned lane : warp.active()) {
    const Caller caller(warp, op, lane);
    caller.answer(function(caller));
    if (warp.cta().faulted()) return nullptr;
  }
  return warp.go_to(op + 1);
}

struct SystemCall {
  std::string_view name;
  size_t parameters;
  const Op* (*handler)(Warp&, const Op*);
};

uint64_t hand_out(const Caller& caller, const DeviceMemory::Mapping& block);  // its address, or 0
uint64_t allocate_on_heap(const Caller& caller, uint64_t bytes, uint64_t alignment, const char* api);
bool free_on_heap(const Caller& caller, uint64_t address, const char* api);  // reports a bad address

std::span<const SystemCall> device_runtime_calls();  // named without __cudaCDP2

}  // namespace ptxemu::isa
