// A float sum depends on the order of its terms, and runs must repeat. So where CTAs share out the threads,
// each batch of them keeps its atomic sums in a log, and the logs are added to memory in the order of their
// CTAs.
//
// A batch that cannot put a sum off waits for its turn, and from then on adds to memory itself. Where
// CTAs use what their atomics return, none is put off.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <vector>

namespace ptxemu {

struct SumLog {
  // Some lanes' sums in one window. Each has a word for its offset, and then those of its term.
  struct Entry {
    void (*add)(std::byte* host, std::span<const uint32_t> words);
    std::byte* host;
    uint32_t words;
  };

  void apply();

  std::vector<Entry> entries;
  std::vector<uint32_t> words;
};

// Of one launch. Its batches count from 0, and each must be finished.
class SumOrder {
 public:
  // Returns at once, as a rule. `log` is left empty.
  void finish(uint64_t batch, SumLog& log);
  bool is_turn_of(uint64_t batch) const { return turn_ == batch; }
  void wait_for_turn(uint64_t batch);

 private:
  std::mutex mutex_;
  std::condition_variable turned_;
  std::atomic<uint64_t> turn_ = 0;
  std::map<uint64_t, SumLog> waiting_;
  uint64_t waiting_words_ = 0;
  std::vector<SumLog> spare_;
};

// Of one thread.
class OrderedSums {
 public:
  OrderedSums(SumOrder& order, bool orders_all) : order_(order), orders_all_(orders_all) {}

  bool orders_all() const { return orders_all_; }  // every atomic needs the turn

  void begin(uint64_t batch);
  void finish() { order_.finish(batch_, log_); }

  // Before the first access of each kind to an object.
  void note(uint64_t object_start, bool sums);
  // Null if this batch has its turn, which it may first have waited for.
  SumLog* log();
  void take_turn();

 private:
  SumOrder& order_;
  const bool orders_all_;
  SumLog log_;
  uint64_t batch_ = 0;
  bool has_turn_ = false;
  std::set<std::pair<uint64_t, bool>> seen_;
  bool sees_its_sums_ = false;  // the kernel has some other use for an object that it adds to
};

}  // namespace ptxemu
