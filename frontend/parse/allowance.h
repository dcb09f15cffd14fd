#pragma once

#include <cstdint>

#include "frontend/parse/lexer.h"

namespace ptxemu::ptx {

// Two things take much more memory than their text: `name<1000000>` outside .reg, and a long name that many
// .loc directives share. They draw on this, so that memory stays in proportion to the input.
class Allowance {
 public:
  explicit Allowance(uint64_t text_bytes) : bytes_left_(kBaseBytes + kBytesPerTextByte * text_bytes) {}

  void spend(const Token& at, uint64_t bytes) {
    if (bytes > bytes_left_) fail(at, "this takes too much memory for a module of this size");
    bytes_left_ -= bytes;
  }

 private:
  static constexpr uint64_t kBaseBytes = uint64_t{64} << 20;
  static constexpr uint64_t kBytesPerTextByte = 64;

  uint64_t bytes_left_;
};

}  // namespace ptxemu::ptx
