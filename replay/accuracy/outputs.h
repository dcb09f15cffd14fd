// Measures the floats that leave the kernels, and shares their errors out among the lines.
#pragma once

#include <span>

#include "replay/accuracy/ledger.h"
#include "replay/accuracy/shadow_memory.h"

namespace ptxemu::accuracy {

// An element's error is relative to its exact value, and at most 1. These are sums of that over elements.
struct LineTally {
  std::array<double, kPlaneCauses> caused{};
  double mended = 0;            // by making the line exact
  double through_function = 0;  // of what it caused, the part that a function magnified,
  Plane function = 0;           // and the last such
};

// The worst error in each stretch of an array, or -1 where nothing was measured.
struct ErrorMap {
  uint64_t elements_per_cell = 1;
  std::vector<float> cells;
};

// The floats of one type, that one kernel left in one of its arrays, however often.
struct Tally {
  struct Element {
    double error = -1;
    uint64_t index = 0;
    uint64_t launch = 0;
    Reading reading;
  };

  std::string name;    // "arg1", or what a variable or a script's array is called
  std::string kernel;  // mangled
  const Precision* precision = nullptr;
  std::string fate;  // "copied to the host"
  uint64_t elements = 0;
  uint64_t non_finite = 0;
  double error = 0;
  long double error_squares = 0;
  long double exact_squares = 0;
  Element worst;
  ErrorMap map;
  std::map<Line, LineTally> lines;
};

class Outputs {
 public:
  struct Range {
    uint64_t start = 0;
    uint64_t bytes = 0;
  };
  enum class Which : uint8_t { All, Unconsumed };

  Outputs(ShadowMemory& memory, const std::vector<std::shared_ptr<const Launch>>& launches)
      : memory_(memory), launches_(launches) {}

  // Each float counts once, until it is written again.
  void measure(const Allocation& allocation, std::span<const Range> ranges, const std::string& fate,
               Which which = Which::All);

  std::deque<Tally> tallies;

 private:
  Tally& tally_for(const Allocation& allocation, const ShadowPage::Cell& cell, const std::string& fate);

  ShadowMemory& memory_;
  const std::vector<std::shared_ptr<const Launch>>& launches_;
  std::map<std::tuple<std::string, std::string, ptx::Type>, Tally*> by_name_;
};

}  // namespace ptxemu::accuracy
