#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "emulator/ir/op.h"

namespace ptxemu {

// Which ops of a routine write each register, and which have it as a source. Compilers write most once.
class DefUse {
 public:
  using Ops = std::span<const uint32_t>;  // in order; none for a constant

  DefUse() = default;
  explicit DefUse(const Routine& routine);

  Ops writers(const Value& value) const { return value.is_register() ? writers_[value.reg] : Ops{}; }
  Ops readers(const Value& value) const { return value.is_register() ? readers_[value.reg] : Ops{}; }
  const OpInfo* only_writer(const Value& value) const;
  bool result_is_used(const OpInfo& op) const;
  // The bits of a literal, or of a register that only ever holds a copy of one, or of its high word.
  std::optional<uint64_t> constant(const Value& value, unsigned most_copies = 6) const;

 private:
  std::span<const OpInfo> ops_;
  std::vector<std::vector<uint32_t>> writers_;
  std::vector<std::vector<uint32_t>> readers_;
};

}  // namespace ptxemu
