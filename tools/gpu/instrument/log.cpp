#include "tools/gpu/instrument/log.h"

#include <algorithm>
#include <cstring>

namespace ptxemu::gpu {

uint64_t Probe::words() const {
  uint64_t count = 0;
  for (const ProbedRegister& each : registers) count += each.words;
  return std::max<uint64_t>(count, 1);  // an entry with nothing to say still takes a cell
}

LogReader::LogReader(const LogLayout& layout, std::string bytes)
    : layout_(layout), bytes_(std::move(bytes)), words_(1), next_rows_(layout.threads) {
  for (const Probe& probe : layout.probes) words_.push_back(probe.words());
}

uint64_t LogReader::cell(uint32_t thread, uint64_t row) const {
  const uint64_t offset = row * layout_.row_bytes() + thread * LogLayout::kCellBytes;
  uint64_t bits = 0;
  if (row < layout_.rows && offset + sizeof bits <= bytes_.size())
    std::memcpy(&bits, &bytes_[offset], sizeof bits);
  return bits;
}

uint32_t LogReader::peek(uint32_t thread) const {
  const auto probe = static_cast<uint32_t>(cell(thread, row(thread)));
  return probe < words_.size() && row(thread) + words_[probe] <= layout_.rows ? probe : 0;
}

void LogReader::skip(uint32_t thread) { next_rows_[thread] += words_[peek(thread)]; }

uint64_t LogReader::read(uint32_t thread, uint32_t first_word, uint32_t words) const {
  const auto word = [&](uint32_t which) { return cell(thread, row(thread) + first_word + which) >> 32; };
  return word(0) | (words > 1 ? word(1) << 32 : 0);
}

bool LogReader::overflowed(uint32_t thread) const {
  return static_cast<uint32_t>(cell(thread, layout_.rows - 1)) != 0;
}

}  // namespace ptxemu::gpu
