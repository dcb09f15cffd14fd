// What a kernel's code says of its accesses, whichever launch it is.
#pragma once

#include <vector>

#include "emulator/ir/program.h"

namespace ptxemu {

struct LaunchContext;

// What makes updates alike: nothing for atomics, or the size and bits of the constant.
using UpdateName = std::pair<uint32_t, uint64_t>;

// A copy, a texture or a wgmma goes to memory at a time of its own, or in a way that no log has room for.
inline bool is_irregular(const OpInfo& info) { return !info.memory || info.has(Flag::Async); }

bool is_wide_update(const OpInfo& info);  // an atomic of the whole GPU that neither exchanges nor swaps

class KernelFacts {
 public:
  explicit KernelFacts(const Program& program);

  // Whether the launch reads nothing that it writes, and so can start again without being undone.
  bool can_repeat(const LaunchContext& context) const;
  // Of a store that counts as an update. One does not where atomics might go too.
  std::optional<UpdateName> constant_stored_by(const OpInfo& info) const;

  bool signals = false;  // through global memory
  bool fences_system = false;
  bool is_asynchronous = false;
  bool has_irregular_accesses = false;

 private:
  std::vector<const MemoryOperand*> atomics_;
  std::vector<Anchor> read_;
  std::vector<Anchor> written_;
  bool reads_anywhere_ = false;
  bool writes_anywhere_ = false;
};

}  // namespace ptxemu
