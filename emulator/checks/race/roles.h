// What an instruction means to the memory model, and what the code around it does with its result.
#pragma once

#include <cstdint>
#include <set>
#include <tuple>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::race {

// With one device, the system is no wider than the GPU.
enum Scope : uint8_t { kCtaScope, kClusterScope, kGpuScope, kScopes };

struct Role {
  Scope scope = kGpuScope;
  bool strong = false;
  bool is_volatile = false;
  bool acquires = false;
  bool releases = false;
  bool observes = false;  // a strong read whose value is used
  bool polls = false;     // and which may be a wait for another thread: any but a volatile load of data
  bool waits = false;     // it ends a loop, or acquires
  bool is_flag = false;   // its value is only ever compared
  bool counts = false;    // an atomic add, inc or dec whose result is used: a ticket
  bool swaps = false;     // cas
};

Role role_of_fence(const ptx::Instruction& instruction);

class Roles {
 public:
  Roles(const ptx::Module& module, const ptx::Function& function);

  // Of an instruction of the function that accesses memory.
  Role of(const ptx::Instruction& instruction) const;

 private:
  using Registers = std::vector<bool>;
  using Address = std::tuple<ptx::Operand::Kind, uint32_t, uint64_t>;

  static Address address_of(const ptx::Instruction& instruction);
  void find_loop_conditions();
  void find_swaps(const ptx::Module& module);
  void spread_backwards(Registers& marked, bool through_comparisons) const;
  bool is_guess(const ptx::Instruction& load) const;

  const ptx::Function& function_;
  std::vector<std::vector<const ptx::Instruction*>> writers_;  // by register, as these are:
  Registers read_;
  Registers data_;  // stored or passed on, and not merely compared
  Registers ends_loop_;
  Registers expected_;         // by a cas
  std::set<Address> swapped_;  // by a cas
  std::set<Address> bounded_;  // by an atomic that is harmless to repeat, such as max
};

}  // namespace ptxemu::race
