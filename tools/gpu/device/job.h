// One launch for a real GPU, and what came of it. Both are plain data: they cross a socket, and an outcome
// is also stored in captures, so its fields may only be added to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "emulator/common/basics.h"

namespace ptxemu::gpu {

struct Region {
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string variable;       // if it is one of the job's module
  std::string_view contents;  // the rest is zero; it travels apart from the fields

  static auto fields(auto& it) { return std::tie(it.address, it.bytes, it.variable); }
};

// An array in the module that holds the device's addresses for `Job::function_addresses`.
inline constexpr const char* kFunctionTable = "__ptxemu_functions";

inline constexpr uint32_t kUsualTimeoutSeconds = 30;

struct Job {
  std::string ptx;
  bool optimize = true;
  std::string kernel;
  Dim3 grid;
  Dim3 block;
  std::optional<Dim3> cluster;
  bool cooperative = false;
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::string> arguments;  // each one's bytes
  std::vector<Region> memory;
  std::vector<Region> other_variables;  // the kernel does not touch them, but it may store their addresses
  std::vector<uint64_t> function_addresses;  // as memory and the arguments hold them
  uint32_t timeout_seconds = kUsualTimeoutSeconds;
  std::optional<Dim3> grid_as_given;  // which counts clusters, for a __block_size__ kernel
  uint64_t stack_limit_bytes = 0;

  static auto fields(auto& it) {
    return std::tie(it.ptx, it.optimize, it.kernel, it.grid, it.block, it.cluster, it.cooperative,
                    it.dynamic_shared_bytes, it.arguments, it.memory, it.other_variables,
                    it.function_addresses, it.timeout_seconds, it.grid_as_given, it.stack_limit_bytes);
  }
};

// Bytes that lie inside one region.
struct Patch {
  uint64_t address = 0;
  std::string bytes;

  bool operator==(const Patch&) const = default;
  static auto fields(auto& it) { return std::tie(it.address, it.bytes); }
};

struct JobResult {
  std::string fault;               // empty, or a name such as "illegal-address" or "hang"
  std::vector<Patch> changes;      // none after a fault
  std::vector<uint64_t> left_out;  // variables that the assembler kept to itself, by address

  bool operator==(const JobResult&) const = default;
  static auto fields(auto& it) { return std::tie(it.fault, it.changes, it.left_out); }
};

// Adds the pages in which two states of the memory at `address` differ.
void add_changes(uint64_t address, std::string_view before, std::string_view after, std::vector<Patch>& to);

// The region's bytes, with those of the changes that lie in it.
std::string contents_after(const Region& region, const std::vector<Patch>& changes);

}  // namespace ptxemu::gpu
