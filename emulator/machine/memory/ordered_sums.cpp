#include "emulator/machine/memory/ordered_sums.h"

#include <utility>

namespace ptxemu {
namespace {

constexpr uint64_t kMostWordsInALog = 1 << 21;
constexpr uint64_t kMostWordsWaiting = 1 << 23;

}  // namespace

void SumLog::apply() {
  std::span<const uint32_t> rest = words;
  for (const Entry& entry : entries) {
    entry.add(entry.host, rest.first(entry.words));
    rest = rest.subspan(entry.words);
  }
  entries.clear();
  words.clear();
}

void SumOrder::finish(uint64_t batch, SumLog& log) {
  std::unique_lock lock(mutex_);
  turned_.wait(lock, [&] { return turn_ == batch || waiting_words_ < kMostWordsWaiting; });
  if (turn_ != batch) {
    waiting_words_ += log.words.size();
    std::swap(waiting_[batch], log);
    if (spare_.empty()) return;
    log = std::move(spare_.back());
    return spare_.pop_back();
  }
  for (;;) {
    lock.unlock();
    log.apply();
    lock.lock();
    auto next = waiting_.extract(++turn_);
    if (!next) break;
    waiting_words_ -= next.mapped().words.size();
    spare_.push_back(std::exchange(log, std::move(next.mapped())));
  }
  turned_.notify_all();
}

void SumOrder::wait_for_turn(uint64_t batch) {
  // A small CTA takes less time than waking a thread does.
  constexpr unsigned kSpins = 1024;
  for (unsigned spin = 0; spin < kSpins; ++spin) {
    if (is_turn_of(batch)) return;
    __builtin_ia32_pause();
  }
  std::unique_lock lock(mutex_);
  turned_.wait(lock, [&] { return is_turn_of(batch); });
}

void OrderedSums::begin(uint64_t batch) {
  batch_ = batch;
  has_turn_ = order_.is_turn_of(batch);
}

void OrderedSums::note(uint64_t object_start, bool sums) {
  if (!seen_.emplace(object_start, sums).second || !seen_.contains({object_start, !sums})) return;
  sees_its_sums_ = true;
  take_turn();
}

SumLog* OrderedSums::log() {
  if (sees_its_sums_ || log_.words.size() > kMostWordsInALog) take_turn();
  return has_turn_ ? nullptr : &log_;
}

void OrderedSums::take_turn() {
  if (std::exchange(has_turn_, true)) return;
  order_.wait_for_turn(batch_);
  log_.apply();
}

}  // namespace ptxemu
