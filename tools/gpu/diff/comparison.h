// What a diff found. It is plain data: printers need nothing else.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/common/value_distance.h"
#include "frontend/types.h"

namespace ptxemu::gpu {

struct ElementDiff {
  uint64_t index = 0;
  uint64_t emulator = 0;  // bits
  uint64_t device = 0;
  uint64_t distance = 0;
};

// Where in a buffer the errors lie.
struct ErrorMap {
  struct Cell {
    uint64_t differing = 0;  // tolerated or not
    uint64_t worst_distance = 0;
  };
  uint64_t elements_per_cell = 1;
  std::vector<Cell> cells;  // none if all bits are the same
};

// A buffer that either machine changed.
struct BufferDiff {
  std::string name;  // "the buffer of argument 3 (1024 bytes)"
  uint64_t address = 0;
  uint64_t bytes = 0;
  ptx::Type type = ptx::Type::B8;
  uint64_t elements = 0;
  uint64_t differing = 0;  // by more than the tolerance
  uint64_t tolerated = 0;
  std::optional<ElementDiff> worst;
  std::vector<ElementDiff> first;  // a few of those that differ
  ErrorMap map;
};

// An instruction whose operands were the same on both machines, and whose result was not.
struct Divergence {
  enum class Nature : uint8_t { Computed, Loaded, Atomic, Hardware };

  Nature nature = Nature::Computed;
  Place place;
  Dim3 block;
  Dim3 thread;
  std::vector<OperandValue> operands;
  OperandValue emulator;
  OperandValue device;
  std::optional<Place> product;     // that ptxas is expected to fuse into it
  bool every_result_logged = true;  // else the cause may be an instruction that fed this one
  bool output_unchanged = true;     // by the instrumentation
};

enum class Cause : uint8_t {
  Race,
  UnwrittenMemory,
  AtomicOrder,
  Optimization,
  ModelGap,
  UndefinedBehavior,
  HardwareState,
  Unknown,
};

struct Diagnosis {
  Cause cause = Cause::Unknown;
  std::string reason;  // what speaks for the cause
  std::vector<Finding> findings;
  std::optional<Divergence> divergence;
  std::string why_no_divergence;
};

enum class Verdict : uint8_t { Same, Different, NotCompared };

struct LaunchDiff {
  uint64_t number = 0;
  std::string kernel;  // mangled
  std::string device;
  Verdict verdict = Verdict::NotCompared;
  std::string why_not_compared;
  std::string emulator_fault;
  std::string device_fault;
  std::vector<BufferDiff> buffers;
  std::optional<Diagnosis> diagnosis;  // only for a kernel's first launch that differs
};

struct Comparison {
  bool from_recording = false;
  std::optional<uint64_t> tolerance;
  std::vector<LaunchDiff> launches;

  size_t count(Verdict verdict) const { return std::ranges::count(launches, verdict, &LaunchDiff::verdict); }
  Verdict verdict() const {
    if (count(Verdict::Different) != 0) return Verdict::Different;
    return launches.empty() || count(Verdict::NotCompared) != 0 ? Verdict::NotCompared : Verdict::Same;
  }
};

}  // namespace ptxemu::gpu
