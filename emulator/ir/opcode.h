// What an op does: its opcode, with the modifiers that matter beyond the choice of a handler.
#pragma once

#include <cstdint>

#include "frontend/instruction.h"

namespace ptxemu {

// How values move through an op, and what it does to memory.
enum class Dataflow : uint8_t {
  None,       // moves no value: fences, prefetches, nanosleep
  Copy,       // the sources' bytes, end to end, become the results
  Bytewise,   // bytes are masked, shifted or permuted
  Select,     // the last source chooses one of the first two
  Compute,    // each result depends on all sources of its own lane
  CrossLane,  // results depend on other lanes
  Load,
  Store,
  Atomic,
  Control,
};

// Where the lanes that run an op go on.
enum class Control : uint8_t {
  Next,
  Branch,
  Parks,   // at the next op, but other lanes of the warp may run first
  Leaves,  // outside the routine
  Stops,   // nowhere: the kernel ends
};

enum Trait : uint32_t {
  kCarries = 1 << 0,         // of integers, the result's low bits owe nothing to the sources' higher ones
  kReadsCarry = 1 << 1,      // the carry flag is its last source
  kMasks = 1 << 2,           // it may keep only some bits of a byte
  kSteersAfterOne = 1 << 3,  // the sources after the first are no data: a shift count
  kSteersAfterTwo = 1 << 4,  // or those after the second: a selector
  kImpure = 1 << 5,          // equal sources do not give equal results

  kStaysFinite = 1 << 6,  // finite floats give a finite float
  kDecides = 1 << 7,      // it may rightly ignore an infinity
  kSums = 1 << 8,         // floats that do not cancel give a nonzero result, unless it is flushed
  kMultiplies = 1 << 9,   // and so do nonzero factors
  kExponential = 1 << 10,

  kOwnAccesses = 1 << 11,  // it has `OpInfo::addresses`, and its handler checks them
  kAsyncCopy = 1 << 12,
  kMbarrier = 1 << 13,
  kImage = 1 << 14,  // it reaches memory through a texture or a surface
  kMatrix = 1 << 15,
  kTcgen05 = 1 << 16,
};

enum class Opcode : uint8_t {
#define OPCODE(name, spellings, dataflow, control, traits) name,
#include "emulator/ir/opcodes.def"
#undef OPCODE
};

struct OpcodeRow {
  Dataflow dataflow;
  Control control;
  uint32_t traits;
};

inline constexpr OpcodeRow kOpcodeRows[] = {
#define OPCODE(name, spellings, dataflow, control, traits) {Dataflow::dataflow, Control::control, traits},
#include "emulator/ir/opcodes.def"
#undef OPCODE
};
constexpr size_t kOpcodes = std::size(kOpcodeRows);

// PTX ISA, "Memory Consistency Model". Weak where the instruction names none.
enum class MemoryOrder : uint8_t { Weak, Volatile, Relaxed, Acquire, Release, AcquireRelease };
enum class MemoryScope : uint8_t { Cta, Cluster, Gpu, System };

// How an atomic or a reduction joins two values, or a comparison its result with a predicate.
enum class Combine : uint8_t { None, Add, Inc, Dec, Min, Max, And, Or, Xor, Exch, Cas };

enum class Flag : uint8_t {
  // Arithmetic. Exact is asked for by --override: no device has it.
  Ftz,
  Sat,
  Satfinite,
  Relu,
  Approx,
  Full,
  Exact,
  Hi,
  Lo,
  Wide,
  Cc,
  Shiftamt,
  Left,
  Right,
  Wrap,
  To,
  // Across lanes.
  Sync,
  Aligned,
  Up,
  Down,
  Bfly,
  Idx,
  Ballot,
  All,
  Any,
  // Fences and copies.
  Proxy,
  MbarrierInit,
  Bulk,
  Tensor,
  CompleteTx,
  Read,
  NonCoherent,
  Async,
  Wait,
  Other,  // any that only a handler cares about
};
constexpr uint64_t bit_of(Flag flag) { return uint64_t{1} << static_cast<unsigned>(flag); }

struct OpForm {
  Opcode opcode = Opcode::Unsupported;
  ptx::Type type = ptx::Type::None;
  ptx::Type source_type = ptx::Type::None;  // if it names a second one, as cvt does
  ptx::Space space = ptx::Space::Generic;
  ptx::Rounding rounding = ptx::Rounding::None;
  ptx::Comparison comparison = ptx::Comparison::None;
  MemoryOrder order = MemoryOrder::Weak;
  MemoryScope scope = MemoryScope::Gpu;
  Combine combine = Combine::None;
  uint64_t flags = 0;

  const OpcodeRow& row() const { return kOpcodeRows[static_cast<size_t>(opcode)]; }
  Dataflow dataflow() const { return row().dataflow; }
  Control control() const { return row().control; }
  // Each of these three asks whether any of its arguments fits.
  bool is(std::same_as<Opcode> auto... any) const { return ((opcode == any) || ...); }
  bool has(std::same_as<Flag> auto... any) const { return (flags & (bit_of(any) | ...)) != 0; }
  bool has(std::same_as<Trait> auto... any) const { return (row().traits & (any | ...)) != 0; }

  bool parks() const { return control() >= Control::Parks; }
  // Its results come of its own lane's sources, and it has no other effect.
  bool only_computes() const { return dataflow() >= Dataflow::Copy && dataflow() <= Dataflow::Compute; }
  bool writes_memory() const { return dataflow() == Dataflow::Store || dataflow() == Dataflow::Atomic; }
  bool accesses_memory() const { return dataflow() == Dataflow::Load || writes_memory(); }
  size_t data_sources() const { return has(kSteersAfterOne) ? 1 : has(kSteersAfterTwo) ? 2 : SIZE_MAX; }

  bool clamps() const { return has(Flag::Sat, Flag::Satfinite, Flag::Relu); }
  bool decides() const { return has(kDecides) || clamps(); }
  bool carries_upward() const {
    return has(kCarries) && !has(Flag::Hi, Flag::Sat) && !ptx::is_float(type) &&
           ptx::element_of(type) == type;
  }

  // PTX ISA, "Operation types": it may meet another thread's access without a race.
  bool is_strong() const { return order != MemoryOrder::Weak || dataflow() == Dataflow::Atomic; }
  bool adds_floats() const { return combine == Combine::Add && ptx::is_float(type); }
  bool acquires() const { return order == MemoryOrder::Acquire || order == MemoryOrder::AcquireRelease; }
  bool releases() const { return order == MemoryOrder::Release || order == MemoryOrder::AcquireRelease; }
};

// Why an access may have another outcome when threads run in another order, though they do not race.
enum class OrderDependence : uint8_t { None, FloatSum, AtomicResult, LastWriter, StrongLoad };

inline OrderDependence order_dependence(const OpForm& form, bool result_is_used) {
  using enum OrderDependence;
  if (!form.is_strong()) return None;
  if (form.adds_floats()) return FloatSum;
  if (form.is(Opcode::Ld, Opcode::Atom) && (result_is_used || form.acquires()))
    return form.is(Opcode::Ld) ? StrongLoad : AtomicResult;
  // All other updates commute.
  const bool replaces =
      form.dataflow() == Dataflow::Store || form.combine == Combine::Exch || form.combine == Combine::Cas;
  return replaces ? LastWriter : None;
}

}  // namespace ptxemu
