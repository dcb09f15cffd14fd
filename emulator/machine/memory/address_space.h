#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "emulator/machine/exec/frame.h"
#include "emulator/machine/exec/launch_context.h"
#include "emulator/machine/hangs/digest.h"
#include "emulator/machine/memory/ordered_sums.h"

namespace ptxemu {

class Cta;

// An access by one lane, before it is checked.
struct Access {
  uint64_t address = 0;  // generic
  uint32_t bytes = 0;
  ptx::Space space = ptx::Space::Generic;  // that the instruction names
  bool writes = false;
  uint64_t anchor = 0;     // a generic address in the object that it must stay in, or 0
  uint32_t alignment = 0;  // if it is not `bytes`
  bool adds_floats = false;
  std::optional<uint8_t> source;  // that gave the address, if its op has several

  uint32_t needed_alignment() const { return alignment != 0 ? alignment : bytes; }
};

// What a CTA's accesses found in memory, while a SpinWatch was sampling.
struct AccessSample {
  Digest digest;
  bool reaches_global = false;
};

// Memory as one CTA sees it: which object is at an address, and what is wrong if none is.
class AddressSpace {
 public:
  AddressSpace(const LaunchContext& context, const Cta& cta, uint32_t rank);

  void detach() {
    global_.clear();
    freed_.clear();
    claims_.clear();
    sums = nullptr;
  }
  void attach(const LaunchContext& context) { context_ = &context; }

  void reset_shared(uint64_t seed);
  void refresh_shared();
  std::span<const Region> shared() const { return shared_; }  // the CTA's own
  std::optional<AccessSample>& sample() { return sample_; }

  // Where the access goes, if it is a good one.
  const Region* resolve(const Access& access, const Frame& frame);
  // Whether each write to global memory must be resolved afresh, so that someone hears of it.
  bool has_watchers() const;
  // Narrows a window that is for writing to a page around `address`, and tells those who follow changes,
  // if there are any.
  void claim(const Region& region, Window& window, uint64_t address);
  // Fills in all but the site.
  BadAccess diagnose(const Access& access, const Frame& frame);

  OrderedSums* sums = nullptr;  // if its CTA adds floats while others run

 private:
  const Region* region_at(uint64_t address, const Frame& frame);
  std::optional<BadAccess::Kind> misdirected(const Access& access) const;
  void take_note(const Access& access, const Region& region);
  std::span<const Region> shared_around(uint64_t address) const;
  void tell_of_change(const Region& region, uint64_t address, uint64_t bytes) const;
  const Region* global_region_at(uint64_t address);
  Object nearest_object(uint64_t address, ptx::Space space, const Frame& frame) const;
  bool device_survives(const Object& object, uint64_t address) const;

  const LaunchContext* context_;
  const Cta& cta_;
  std::vector<Region> shared_;                                // in address order; the dynamic part is last
  std::map<uint64_t, Region> global_;                         // those seen so far, which this keeps alive
  std::vector<std::map<uint64_t, Region>::node_type> freed_;  // of the heap, which a copy may yet read
  std::optional<AccessSample> sample_;
  std::map<uint64_t, uint64_t> claims_;  // how many there have been, by the start of the whole window
};

}  // namespace ptxemu
