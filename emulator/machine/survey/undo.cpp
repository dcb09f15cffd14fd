#include "emulator/machine/survey/undo.h"

#include <algorithm>
#include <cstring>

namespace ptxemu {
namespace {

// So many are kept whatever the last launch needed.
constexpr size_t kFewBuffers = 1024;

bool has_byte(const ByteMap* map, uint64_t address) {
  const ByteMap::Page* page = map != nullptr ? map->find(address / ByteMap::kPageBytes) : nullptr;
  return page != nullptr && ((*page)[address % ByteMap::kPageBytes / 64] >> address % 64 & 1) != 0;
}

}  // namespace

Undo::~Undo() {
  store_.resize(std::min(store_.size(), kFewBuffers));
  for (auto& [address, page] : pages_) store_.push_back(std::move(page.data));
}

void Undo::save(const Region& region, uint64_t address, uint64_t bytes) {
  const Object& object = region.object;
  for (uint64_t at = (address - object.start) / kPageBytes * kPageBytes; object.start + at < address + bytes;
       at += kPageBytes) {
    std::unique_lock lock(mutex_);
    Page& page = pages_[object.start + at];
    if (!page.data) {
      if (store_.empty()) store_.push_back(std::make_unique_for_overwrite<std::byte[]>(kPageBytes));
      page.data = std::move(store_.back());
      store_.pop_back();
    }
    lock.unlock();
    std::call_once(page.is_saved, [&] {
      page.storage = region.storage;
      page.offset = region.storage_offset + at;
      page.bytes = std::min(kPageBytes, object.bytes - at);
      page.object_start = object.start;
      page.host_can_touch = object.allocation->host_can_touch();
      std::memcpy(page.data.get(), page.storage->data() + page.offset, page.bytes);
      if (const Shadow* shadow = page.storage->shadow()) page.shadow = shadow->save(page.offset, page.bytes);
    });
  }
}

void Undo::restore(const std::function<Changes(uint64_t)>& changes_of) const {
  for (const auto& [address, page] : pages_) {
    std::byte* target = page.storage->data() + page.offset;
    if (Shadow* shadow = page.storage->shadow()) shadow->restore(page.offset, page.bytes, page.shadow);
    if (!page.host_can_touch) {
      std::memcpy(target, page.data.get(), page.bytes);
      continue;
    }
    const auto [written, updated] = changes_of(page.object_start);
    for (uint64_t i = 0; i < page.bytes; ++i) {
      if (has_byte(written, address + i) || has_byte(updated, address + i)) target[i] = page.data[i];
    }
  }
}

}  // namespace ptxemu
