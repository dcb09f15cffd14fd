#include "tools/gpu/device/job.h"

namespace ptxemu::gpu {

void add_changes(uint64_t address, std::string_view before, std::string_view after, std::vector<Patch>& to) {
  constexpr size_t kPageBytes = 4096, kMostPatchBytes = 64 << 20;
  bool in_run = false;
  for (size_t at = 0; at < after.size(); at += kPageBytes) {
    const std::string_view page = after.substr(at, kPageBytes);
    const bool changed = page != before.substr(at, kPageBytes);
    if (changed && !in_run) to.push_back({address + at});
    if (changed) to.back().bytes += page;
    in_run = changed && to.back().bytes.size() < kMostPatchBytes;
  }
}

std::string contents_after(const Region& region, const std::vector<Patch>& changes) {
  std::string bytes(region.contents);
  bytes.resize(region.bytes);
  for (const Patch& patch : changes) {
    const uint64_t offset = patch.address - region.address;
    if (offset < region.bytes && patch.bytes.size() <= region.bytes - offset)
      patch.bytes.copy(&bytes[offset], patch.bytes.size());
  }
  return bytes;
}

}  // namespace ptxemu::gpu
