#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "emulator/machine/frame.h"
#include "emulator/machine/launch_context.h"

namespace ptxemu {

// An access by one lane, before it is checked.
struct Access {
  uint64_t address = 0;  // generic
  uint32_t bytes = 0;
  ptx::Space space = ptx::Space::Generic;  // that the instruction names
  bool writes = false;
  uint64_t anchor = 0;  // a generic address in the object that it must stay in, or 0
};

// Memory as one CTA sees it: which object is at an address, and what is wrong if none is.
class AddressSpace {
 public:
  explicit AddressSpace(const LaunchContext& context);

  void reset_shared(uint64_t seed);
  void refresh_shared();

  // Where the access goes, if it is a good one.
  const Region* resolve(const Access& access, const Frame& frame);
  // Fills in all but the site.
  BadAccess diagnose(const Access& access, const Frame& frame);

 private:
  const Region* region_at(uint64_t address, const Frame& frame);
  const Region* global_region_at(uint64_t address);
  Object nearest_object(uint64_t address, ptx::Space space, const Frame& frame) const;
  bool device_survives(const Object& object, uint64_t address) const;

  const LaunchContext& context_;
  std::vector<Region> shared_;         // in address order; the dynamic part is last
  std::map<uint64_t, Region> global_;  // those seen so far, which this keeps alive
};

}  // namespace ptxemu
