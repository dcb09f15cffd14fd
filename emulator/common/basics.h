// Small types that the whole emulator and its callers share.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "emulator/model/dim3.h"

namespace ptxemu {

// An address as a kernel sees it. Only DeviceMemory turns one into a host pointer.
enum class DeviceAddress : uint64_t {};

constexpr uint64_t raw(DeviceAddress address) { return static_cast<uint64_t>(address); }
constexpr DeviceAddress operator+(DeviceAddress address, uint64_t bytes) {
  return DeviceAddress{raw(address) + bytes};
}

struct HostStack;

// One call of the CUDA API. Its return addresses become source lines only when someone needs them.
struct HostCall {
  uint64_t sequence = 0;                    // counts a process's calls, from 1
  std::string api;                          // "cudaMemcpy"
  std::vector<uintptr_t> return_addresses;  // innermost first, starting in the caller of the API
  // Of a call that another process made. Its return addresses then serve only to tell stacks apart.
  std::shared_ptr<const HostStack> stack;
};
using HostCallRef = std::shared_ptr<const HostCall>;

// What memory and registers hold before they are written.
enum class Fill : uint8_t { Zero, Nan, Random };

enum class Fusion : uint8_t { Auto, On, Off };  // Auto does as ptxas would for this module

}  // namespace ptxemu
