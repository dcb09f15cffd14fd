#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "emulator/ir/program.h"
#include "emulator/lower/draft.h"

namespace ptxemu {

// Which ops of a draft write each register. Compilers write most registers once.
class Definitions {
 public:
  Definitions(const Program& program, const Draft& draft);

  const std::vector<uint32_t>& writers(const Value& value) const;  // in order; none for a constant
  const OpInfo* only_writer(const Value& value) const;
  uint32_t readers(const Value& value) const { return readers_[value.reg]; }
  // The bits of a literal, or of a register that only ever holds a copy of one, or of its high word.
  std::optional<uint64_t> constant(const Value& value) const {
    return constant(value, kLongestChainOfCopies);
  }

 private:
  static constexpr unsigned kLongestChainOfCopies = 6;

  std::optional<uint64_t> constant(const Value& value, unsigned copies_left) const;

  const Program& program_;
  const Draft& draft_;
  std::vector<std::vector<uint32_t>> writers_;
  std::vector<uint32_t> readers_;
};

}  // namespace ptxemu
