// Counts of what ran: by kernel, opcode and source line.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "replay/query/datum.h"
#include "replay/query/walk.h"

namespace ptxemu::trace {

// A request is one warp's access. Its cost is in 32-byte sectors of global memory, or in passes over the 32
// banks of shared memory.
struct Traffic {
  uint64_t requests = 0;
  uint64_t wasteful = 0;  // the requests that cost more than they had to
  uint64_t cost = 0;
  uint64_t least_cost = 0;  // had the same bytes been laid out well
};

// Of wmma, wgmma, bulk copies and textures. A device keeps to itself in what order those reach memory, so
// only what each one reaches in all is known.
struct TileTraffic {
  uint64_t requests = 0;
  uint64_t global_bytes = 0;
  uint64_t sectors = 0;
  uint64_t shared_bytes = 0;
};

// Of the floats that instructions gave or stored. The three values are finite.
struct FloatRange {
  std::optional<Datum> least;
  std::optional<Datum> greatest;
  std::optional<Datum> smallest;  // in magnitude, zero apart
  uint64_t values = 0;
  uint64_t subnormals = 0;
  uint64_t infinities = 0;
  uint64_t nans = 0;
};

struct Counts {
  uint64_t instructions = 0;  // by warps
  uint64_t active_lanes = 0;
  uint64_t executed_lanes = 0;
  uint64_t branches = 0;  // that have a choice
  uint64_t divergent_branches = 0;
  Traffic global;
  Traffic shared;
  TileTraffic tiles;
  FloatRange floats;

  Counts& operator+=(const Counts& other);
};

struct LineStats {
  Id program = 0;
  const Instruction* instruction = nullptr;  // one of the line's
  Id stack = 0;
  Counts counts;
};

struct KernelStats {
  Id name = 0;
  uint64_t launches = 0;
  Counts total;
  std::map<std::string, Counts> opcodes;  // with their modifiers
  std::vector<LineStats> lines;           // in the order of the source
};

// In the order of their first launches.
Result<std::vector<KernelStats>> gather_stats(Trace& trace, const Filter& filter);

}  // namespace ptxemu::trace
