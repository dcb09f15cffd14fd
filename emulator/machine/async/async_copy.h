// A copy that has been issued and has not landed.
//
// It moves no byte until somebody waits for it, which is the latest that a device may leave it. Meanwhile
// its target counts as unwritten, so that a read that comes too early is a finding.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "emulator/machine/events/async_event.h"
#include "emulator/machine/poison/poison.h"

namespace ptxemu {

class Cta;

// What a copy does to each element on its way, if anything.
struct ElementRule {
  void (*apply)(std::byte* to, const std::byte* from) = nullptr;
  ptx::Type type = ptx::Type::B64;
  bool reduces = false;
  uint8_t source_bytes = 0;  // if it packs or unpacks: a piece is then one element, made of this many

  uint32_t bytes_read(const CopyPiece& piece) const { return source_bytes != 0 ? source_bytes : piece.bytes; }
};

// What st.async and red.async carry.
struct Payload {
  std::array<std::byte, 16> bytes{};
  std::array<Poison, 4> poisons;  // by element
};

struct AsyncCopy {
  Cta* issuer = nullptr;
  Site site;  // without its launch, which is costly to share among threads
  uint64_t id = 0;
  std::vector<CopyPiece> pieces;
  ElementRule rule;
  uint16_t filler = 0;  // for pieces that have no source
  std::unique_ptr<Payload> payload;

  // Call it once the pieces are there.
  void issue();
  void land(std::span<const CopyPiece> due) const;
  void land() const { land(pieces); }

  bool will_write(uint64_t address) const;
  Site whole_site() const;

 private:
  uint64_t digest_of_sources() const;

  uint64_t lowest_ = UINT64_MAX;  // of the addresses that it writes
  uint64_t highest_ = 0;
  uint64_t source_digest_ = 0;  // if it reads shared memory
};

}  // namespace ptxemu
