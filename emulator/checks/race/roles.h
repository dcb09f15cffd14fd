// What an instruction means to the memory model, and what the code around it does with its result.
#pragma once

#include <cstdint>
#include <set>
#include <tuple>
#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu::race {

// With one device, the system is no wider than the GPU.
enum Scope : uint8_t { kCtaScope, kClusterScope, kGpuScope, kScopes };

struct Role {
  Scope scope = kGpuScope;
  bool strong = false;  // or a plain load whose value is only a guess: see `Roles::is_guess`
  bool is_volatile = false;
  bool acquires = false;
  bool releases = false;
  bool observes = false;  // a strong read whose value is used
  bool waits = false;     // it observes, and either acquires or decides whether a loop ends
  bool polls = false;     // it waits, or it observes and is not volatile: old code reads plain data that way
  bool is_flag = false;   // a read whose value is only ever compared
  bool counts = false;    // an atomic add, inc or dec whose result is used: a ticket
  bool swaps = false;     // cas
  bool locks = false;     // a cas that is tried until it succeeds
  bool is_test = false;   // a plain load that only spares an atomic
};

Role role_of_fence(const OpForm& fence);

class Roles {
 public:
  explicit Roles(const Routine& routine);

  // Of an op of the routine that accesses memory.
  Role of(const OpInfo& op) const;

 private:
  using Registers = std::vector<bool>;
  using Address = std::tuple<uint32_t, Bank, uint32_t, int64_t>;

  static Address address_of(const OpInfo& op);
  bool decides_loop(const OpInfo& branch) const;
  void find_swaps();
  void spread_backwards(Registers& marked, bool through_comparisons) const;
  bool is_guess(const OpInfo& load) const;

  const Routine& routine_;
  Registers data_;  // stored or passed on, and not merely compared
  Registers ends_loop_;
  Registers expected_;         // by a cas
  std::set<Address> swapped_;  // by a cas
  std::set<Address> bounded_;  // by an atomic that is harmless to repeat, such as max
};

}  // namespace ptxemu::race
