// What an InstructionListener hears of asynchronous copies.
#pragma once

#include <cstdint>
#include <span>

namespace ptxemu {

struct Op;
struct Region;

// A run of bytes that a copy moves. Addresses are generic, and a shared one has its owner's rank in it.
struct CopyPiece {
  uint64_t to = 0;
  uint64_t from = 0;  // 0: the bytes are filler, or come from the instruction's registers
  uint32_t bytes = 0;
  uint8_t lane = 0;
  bool astray = false;  // it should have read something, and that was a bad access
  const Region* target = nullptr;
  const Region* source = nullptr;
};

// A copy is told of while its instruction runs, and again when its bytes move: during the wait that needs
// them, which may be another warp's or another CTA's, or when its CTA ends. The lanes of a cp.async may land
// at different times. Each target of a multicast is a copy of its own.
struct AsyncCopyEvent {
  enum class Stage : uint8_t { Issued, Landed };

  Stage stage;
  uint64_t id;  // tells apart the copies of one cluster
  const Op& op;
  uint64_t cta;  // that issued it
  uint32_t warp;
  bool reduces;  // the target's old values count too
  std::span<const CopyPiece> pieces;
  bool multiplies = false;  // it is a tcgen05.mma, and its pieces are as trace::MoveKind::Product has them
};

}  // namespace ptxemu
