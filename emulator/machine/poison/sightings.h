// A NaN that never comes to global memory is no finding, and one that the host made has no poison. Yet the
// checks want to know of both. So the first that each op bears in a launch is reported, and the first that it
// hands on; compiled code leaves those to the interpreter. Each CTA object keeps its own record. It runs CTAs
// in their order, so the first of all is among those reported, at any number of threads.
#pragma once

#include <cstdint>
#include <vector>

#include "emulator/ir/op.h"

namespace ptxemu {

struct LaunchContext;

class Sightings {
 public:
  enum Kind : uint8_t { kBorn, kHandedOn, kKinds };

  static size_t index_of(const OpInfo& info, Kind kind) { return size_t{info.float_site} * kKinds + kind; }
  // By that index: all lanes until one is seen, and then none.
  uint32_t* wanted(const LaunchContext& context);

  void note(Step& step);  // once its results have their poison

 private:
  void note(Step& step, Kind kind, unsigned lane);

  std::vector<uint32_t> wanted_;
  uint64_t serial_ = 0;  // of the context that it is for
};

}  // namespace ptxemu
