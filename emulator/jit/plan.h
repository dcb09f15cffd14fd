// A routine's translation: the text for LLVM, and what the emulator needs to hand a warp to the code and
// back.
//
// The code is cut into tracelets. A tracelet keeps its values in the host's registers, and changes nothing
// until it has found that none of its ops needs care. If one does, the interpreter runs the tracelet from its
// start. Between tracelets a varying register is in its cells, and any other is a single number in
// Frame::scalars.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "emulator/ir/op.h"
#include "emulator/jit/shape.h"
#include "emulator/machine/memory/shadow.h"
#include "emulator/machine/survey/access_log.h"

namespace ptxemu::jit {

struct Plan {
  static constexpr uint32_t kNone = ~0U;

  // A register, at a place where it is not varying.
  struct Scalar {
    Value value;
    Shape shape;
    uint32_t word = 0;  // of Frame::scalars, unless it is a constant
  };
  using Scalars = std::vector<uint32_t>;  // indices into `scalars`

  // A place where lanes may be waiting to rejoin, and the word of Frame::scalars that holds their mask.
  struct Parking {
    uint32_t tracelet = 0;
    uint32_t mask = 0;
  };

  struct Tracelet {
    uint32_t op = 0;
    Scalars live;
    std::vector<Parking> parkings;
    bool polls = false;  // it is in a loop that may be waiting for another thread
    uint64_t cells = 0;  // whose earlier values it reads, as RegisterPoison::Summary has them
    std::vector<Slot> overwritten;
  };

  // An op that is left to its handler.
  struct Call {
    uint32_t tracelet = 0;  // that it ends, for the parkings
    Scalars live_after;
  };

  // Loads at fixed distances from one base, whose bytes are checked together.
  struct Fetch {
    std::vector<const Op*> ops;
    Shape address;
    int64_t lowest = 0;  // of its bytes, from the first op's base
    uint32_t bytes = 0;
    uint32_t scratch_offset = 0;
    // What all lanes read, and what one does, each from its lowest byte. An array's padding is never written.
    std::vector<Shadow::Patch> read;
    std::vector<Shadow::Patch> read_by_lane;
    int64_t lowest_lane = 0;  // the least of the address's pattern
    uint32_t bytes_by_lane = 0;
  };

  std::string text;
  std::set<Pattern> patterns;
  std::vector<Scalar> scalars;
  uint32_t words = 0;  // of Frame::scalars
  std::vector<Tracelet> tracelets;
  std::vector<uint32_t> tracelet_at;  // by op
  std::vector<Call> calls;
  std::vector<uint32_t> call_at;  // by op
  std::vector<Fetch> fetches;
  std::vector<AccessPattern> logged;
  uint32_t scratch_bytes = 0;
  bool minds_poison = false;  // see Target
  // If it inlines calls: a zero for each routine, in place of the frames of a launch whose stack has no
  // limit.
  std::vector<uint32_t> no_frames;
};

}  // namespace ptxemu::jit
