#include "emulator/machine/memory/region.h"

#include <cstring>

namespace ptxemu {

void Region::read(uint64_t address, unsigned lane, void* to, uint64_t bytes) const {
  for_each_run(address, lane, bytes, [&](uint64_t offset, uint64_t done, uint64_t run) {
    std::memcpy(static_cast<std::byte*>(to) + done, storage->data() + offset, run);
  });
}

void Region::write(uint64_t address, unsigned lane, const void* from, uint64_t bytes) const {
  for_each_run(address, lane, bytes, [&](uint64_t offset, uint64_t done, uint64_t run) {
    std::memcpy(storage->data() + offset, static_cast<const std::byte*>(from) + done, run);
  });
}

Poison Region::poison_at(uint64_t address, unsigned lane, unsigned bytes) const {
  const Shadow* shadow = storage->shadow();
  Poison whole;
  if (shadow == nullptr) return whole;
  for_each_run(address, lane, bytes, [&](uint64_t offset, uint64_t done, uint64_t run) {
    Poison part = shadow->read(offset, run);
    part.bytes <<= done;
    part.sound_bits <<= 8 * done;
    whole.merge(std::move(part));
  });
  return whole;
}

void Region::set_poison(uint64_t address, unsigned lane, unsigned bytes, const Poison& poison) const {
  Shadow* shadow = storage->shadow();
  if (shadow == nullptr) return;
  if (!per_lane) return shadow->write(offset_of(address, lane), bytes, poison);
  for_each_run(address, lane, bytes, [&](uint64_t offset, uint64_t done, uint64_t run) {
    Poison part = poison;
    part.bytes >>= done;
    part.sound_bits >>= 8 * done;
    shadow->write(offset, run, part);
  });
}

}  // namespace ptxemu
