// An op is an instruction made ready to run: its handler is chosen and its operands are resolved.
// `Op` holds what handlers read, in one cache line. `OpInfo` holds what only the careful paths need.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "emulator/common/address_map.h"
#include "emulator/common/lanes.h"
#include "emulator/ir/datum.h"
#include "emulator/ir/opcode.h"
#include "frontend/module.h"

namespace ptxemu {

namespace matrix {
struct Operation;
}

class Step;
class Warp;
struct Op;
struct Routine;

// Runs one op for the warp's active lanes. Returns the next op, or null to hand control to the warp.
using Handler = const Op* (*)(Warp&, const Op*);
// Moves one lane's data for a memory op whose address has been checked and translated.
using LaneAccess = void (*)(Warp&, const Op&, unsigned lane, std::byte* host);

// Operands of every kind are stored as registers are, so handlers need not tell them apart.
enum class Bank : uint8_t {
  Frame,    // registers
  Literal,  // immediates and the addresses of variables
  Launch,   // kernel arguments, %ntid
  Cta,      // %ctaid
  Warp,     // %tid, %laneid
  Scratch,
};
constexpr unsigned kBanks = 8;

// Banks are made of cells. A value of up to 32 bits takes one, a 64-bit value two, a predicate one.
using Cell = Lanes<uint32_t>;
enum class Width : uint8_t { Predicate, Word, Double };
constexpr uint32_t cells_of(Width width) { return width == Width::Double ? 2 : 1; }
inline Width width_of(ptx::Type type) {
  if (type == ptx::Type::Pred) return Width::Predicate;
  return ptx::bits_of(type) > 32 ? Width::Double : Width::Word;
}

class Slot {
 public:
  constexpr Slot() = default;
  constexpr Slot(Bank bank, uint32_t cell) : bits_(cell * sizeof(Cell) + static_cast<uint32_t>(bank)) {}

  constexpr Bank bank() const { return static_cast<Bank>(bits_ % kBanks); }
  constexpr uint32_t cell() const { return bits_ / sizeof(Cell); }
  constexpr uint32_t byte_offset() const { return bits_ & ~(kBanks - 1); }
  constexpr bool operator==(const Slot&) const = default;

 private:
  uint32_t bits_ = static_cast<uint32_t>(Bank::Literal);
};

// One scalar operand: vectors, pairs and addresses are flattened into these.
struct Value {
  static constexpr uint32_t kNoRegister = ~0U;

  Slot slot;
  Width width = Width::Word;
  ptx::Type type = ptx::Type::B32;        // as the instruction reads it
  uint32_t reg = kNoRegister;             // numbers the routine's registers, which may share slots
  const ptx::Operand* operand = nullptr;  // null if the PTX does not spell it

  uint64_t literal = 0;

  bool is_register() const { return reg != kNoRegister; }
  bool is_literal() const { return !is_register() && slot.bank() == Bank::Literal; }
};

// Of the value as the instruction reads it.
inline unsigned bytes_of(const Value& value) { return bytes_of(value.type); }

// The argument or symbol that an address was computed from.
struct Anchor {
  Value address;
  ptx::Space space = ptx::Space::Generic;
};

// The address is always the first source.
struct MemoryOperand {
  ptx::Space space = ptx::Space::Generic;
  int64_t offset = 0;
  uint32_t bytes = 0;          // for each lane
  uint32_t element_bytes = 0;  // of each register's share
  std::optional<Anchor> anchor;
  LaneAccess access = nullptr;
  bool any_alignment = false;  // a function's parameters are not in memory on a device
};

// One of the addresses of an op that makes its own accesses: an asynchronous copy's, an mbarrier's.
struct AddressOperand {
  uint32_t source = 0;  // which of the op's sources holds it
  ptx::Space space = ptx::Space::Generic;
  int64_t offset = 0;
  std::optional<Anchor> anchor;
};

// A run of bytes among a frame's parameters.
struct ParameterSpan {
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

struct Signature {
  std::vector<ParameterSpan> results;
  std::vector<ParameterSpan> parameters;
};

struct OpInfo : OpForm {
  const Routine* routine = nullptr;
  // Where it came from. These are for showing: what an op does is never worked out from them.
  const ptx::Function* function = nullptr;
  const ptx::Instruction* instruction = nullptr;
  const ptx::Instruction* fused_with = nullptr;  // the multiplication that ptxas would fold into this
  bool glue = false;                             // added by lowering to serve `instruction`

  std::vector<Value> results;
  std::vector<Value> sources;
  std::optional<Value> guard;
  bool guard_negated = false;
  Handler body = nullptr;  // the handler without its guard

  std::optional<MemoryOperand> memory;
  std::vector<AddressOperand> addresses;  // in place of `memory`
  // Of an op that reaches memory by no plain address: takes its careful steps, and moves their poison.
  const Op* (*careful)(Step&) = nullptr;
  std::shared_ptr<const matrix::Operation> matrix;  // which elements the operands hold, if they are fragments
  Signature call;                                   // the caller's side
  const Routine* callee = nullptr;                  // unless it is called by address, or is the device's own
  std::vector<int32_t> targets;                     // of a branch, relative to the op
  std::string problem;                              // why it cannot run, if it cannot

  // If set, a NaN or infinity of this type that the op yields (a word of it, in the case of a double) is the
  // math library's answer to `arguments`.
  std::optional<ptx::Type> library_answer;
  std::vector<Value> arguments;
  uint8_t answering_sources = 0;  // of a selection: a bit for each that is such an answer
  bool exponential = false;       // an infinity from here may be meant to vanish again, as in a sigmoid
  bool fused_division = false;    // `fused_with` is a division, so a factor is a reciprocal
  bool argument_is_scaled =
      false;                // by 2^54, in place, as log does to a double that is not a positive normal
  uint32_t float_site = 0;  // numbers the program's ops that watch floats
  // Set if some operands make the result undefined in C++. `body` then looks for those, and runs this.
  Handler unwatched = nullptr;

  uint32_t index() const;                                        // in its routine
  std::string_view name() const { return instruction->name(); }  // for messages
  bool ends_block() const { return !targets.empty() || control() >= Control::Leaves; }
  bool falls_through() const { return guard || !ends_block(); }
  // Integer handlers do not look at `Op::watch`.
  bool needs_supervision() const { return library_answer && is(Opcode::Xor, Opcode::Or, Opcode::Mul); }
};

// Calls `visit` with each register that an op reads.
template <class Info, class Visit>
void for_each_read(Info& info, Visit visit) {
  for (auto* values : {&info.sources, &info.arguments}) {
    for (auto& value : *values) {
      if (value.is_register()) visit(value);
    }
  }
  if (info.guard) visit(*info.guard);
}

constexpr unsigned kMostResults = 8;  // of one op, unless it is a matrix product
constexpr unsigned kMostProductResults = 128;

struct alignas(64) Op {
  static constexpr unsigned kSlots = 7;

  Handler run = nullptr;
  std::array<Slot, kSlots> slots{};  // results, then sources; any beyond these are in `info` alone
  // Which inactive lanes of the results must survive: none, if no other path can be using them.
  LaneMask preserve = LaneMask::all();
  // The exponent bits of each float in the result (its high word), if poison may be born here.
  // `kWatchZeros` in the low bit asks for zeros to be looked at too.
  uint32_t watch = 0;
  uint32_t site = 0;  // numbers the program's memory ops, from 1
  uint64_t mode = 0;  // the handler's own: an address offset, a branch distance, packed modifiers
  const OpInfo* info = nullptr;

  static constexpr uint32_t kWatchZeros = 1;
};
static_assert(sizeof(Op) == 64);

using OpSet = std::set<const Op*>;

// Where a memory op goes when its address operand holds `operand`.
inline uint64_t generic_address(const OpInfo& info, uint64_t operand) {
  const uint64_t address = operand + info.memory->offset;
  return base_of(info.memory->space) +
         (info.sources.front().width == Width::Word ? static_cast<uint32_t>(address) : address);
}

}  // namespace ptxemu
