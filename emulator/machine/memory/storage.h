#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include "emulator/common/basics.h"
#include "emulator/machine/memory/pages.h"
#include "emulator/machine/memory/shadow.h"

namespace ptxemu {

// What the machine does about suspect values.
struct PoisonPolicy {
  Fill fill = Fill::Zero;
  bool non_finite = false;
  bool unwritten = false;

  bool any() const { return non_finite || unwritten; }
};

// Gives bytes the look of unwritten ones. A random fill depends on the seed alone, so runs repeat.
void fill_bytes(std::span<std::byte> bytes, Fill fill, uint64_t seed);

// The host memory behind an object, and its poison.
class Storage {
 public:
  // Device memory: zeroed, and unwritten if the policy tracks that.
  Storage(uint64_t bytes, const PoisonPolicy& policy, Shadow::Sharing sharing)
      : Storage(Pages(bytes), bytes, policy, sharing, Pages::Placement::Anywhere) {}
  Storage(Pages pages, uint64_t bytes, const PoisonPolicy& policy, Shadow::Sharing sharing,
          Pages::Placement of_shadow);
  // Memory that holds no poison.
  Storage(Pages pages, uint64_t bytes) : pages_(std::move(pages)), data_(pages_.data()), bytes_(bytes) {}
  Storage(std::byte* borrowed, uint64_t bytes) : data_(borrowed), bytes_(bytes) {}

  std::byte* data() const { return data_; }
  uint64_t bytes() const { return bytes_; }
  Shadow* shadow() const { return shadow_.get(); }
  void retire() const { pages_.retire(); }

  // The host writes managed and pinned memory unseen. So before each operation, numbered from 1, all of a
  // page counts as written if anything has touched it, or if the host may yet do so meanwhile.
  void heed_host(uint64_t operation, bool may_write_meanwhile);

  // Makes the memory as good as new, for another CTA or another call.
  void recycle(const PoisonPolicy& policy, uint64_t seed);

 private:
  Pages pages_;
  std::byte* data_;
  uint64_t bytes_;
  std::unique_ptr<Shadow> shadow_;
  std::mutex heeding_;
  uint64_t heeded_at_ = 0;
  uint32_t looks_ = 0;
};

}  // namespace ptxemu
