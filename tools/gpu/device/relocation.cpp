#include "tools/gpu/device/relocation.h"

#include <cstring>

#include "support/bytes.h"

namespace ptxemu::gpu {

Relocation Relocation::inverse() const {
  Relocation back;
  for (const auto& [from, move] : moves_) back.add(move.to, move.bytes, from);
  return back;
}

void Relocation::apply(std::string& data) const {
  if (moves_.empty()) return;
  const uint64_t least = moves_.begin()->first;
  const uint64_t span = moves_.rbegin()->first + moves_.rbegin()->second.bytes - least;
  for (size_t at = 0; at + sizeof(uint64_t) <= data.size(); at += sizeof(uint64_t)) {
    uint64_t word = bits_at(data, at);
    if (word - least > span) continue;
    const auto& [from, move] = *std::prev(moves_.upper_bound(word));
    if (word - from > move.bytes) continue;
    word += move.to - from;
    std::memcpy(&data[at], &word, sizeof word);
  }
}

}  // namespace ptxemu::gpu
