// Finds one launch's races, by happens-before, in the manner of FastTrack.
//
// It hears of the objects that a Survey could not clear, while CTAs take turns, and has three parts:
//  - Order hears of barriers, fences, atomics and asynchronous copies, and keeps vector clocks that say whose
//    past each thread is ordered after. Millions of threads cannot each have a clock, so what a whole CTA or
//    warp knows is kept once (knowledge.h), and the commonest fact, "before my block's last barrier", is one
//    number.
//  - AccessHistory is the shadow memory: for each cell, a few Stamps of earlier accesses.
//  - Comparison checks each new access against those, and records it. A conflict that nothing orders goes to
//    the Reporter, which works out what synchronisation is missing.
//
// Only order counts, never timing, so a race is found even if this run's result was right. Memory that the
// kernel cannot write has no history at all.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/comparison.h"
#include "emulator/checks/race/locks.h"
#include "emulator/checks/race/mbarrier_uses.h"
#include "emulator/checks/race/tensor_memory_order.h"

namespace ptxemu::race {

class Detector {
 public:
  Detector(const std::shared_ptr<const Launch>& launch, std::shared_ptr<const ProgramAccesses> accesses,
           PageStore pages, RaceListener* listener, bool reports_harmless);
  ~Detector() = default;
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;

  void start(const Cta& cta) {
    order_.start(cta);
    tensor_memory_.forget(cta);
  }
  void end(const Cta& cta);
  void access(const AccessEvent& event);
  void access(const TensorMemoryEvent& event) { tensor_memory_.check(event); }
  void synchronise(const SyncEvent& event);
  void open(const BarrierCompleteEvent& event) { order_.open(event); }
  void forget(const Region& region, uint64_t offset, uint64_t bytes);

  std::vector<Race> take_races() { return reporter_.take(); }
  PageStore take_pages();                    // at the end, for another launch
  bool gave_up() const { return gave_up_; }  // a stamp ran out of bits

 private:
  // Most reads of shared memory come between barriers in which nothing writes to their array. They race
  // with nothing earlier, so they are only listed, and go into the history if a write does come.
  struct ListedRead {
    const Warp* warp;
    const Accessor* accessor;
    Time time;
    uint64_t base;
    uint32_t bytes;
    uint32_t first_offset;  // in Watched::offsets
    LaneMask lanes;
    AccessEvent::Shape shape;
  };
  struct Tracked {
    AccessHistory history;
    bool shared = false;
    bool writable = true;
    bool observable = true;
    Time written_at = 0;
    Time copied_at = 0;  // the last asynchronous write
    std::vector<ListedRead> reads;
    std::vector<uint32_t> offsets;
    std::shared_ptr<Storage> storage;  // in global memory: no other may take its place meanwhile
  };

  Tracked& tracked(const AccessEvent& event);
  void access_as(Tracked& object, const AccessEvent& event, const Accessor* accessor);
  void access_by(Tracked& object, const AccessEvent& event, LaneMask lanes, Variant variant);
  void list_read(Tracked& object, const AccessEvent& event, const Accessor& accessor, Time last_barrier);
  void enter_listed_reads(Tracked& object, const Region& region, Time last_barrier);
  void compare(Tracked& object, const AccessEvent& event, const Accessor& accessor, Time time);

  PageStore pages_;
  Accessors accessors_;
  Order order_;
  SyncRecord record_;
  Reporter reporter_;
  Locks locks_{order_, reporter_};
  MbarrierUses mbarriers_{order_, reporter_};
  SameValueWrites same_value_writes_;
  Replicas replicas_;
  const std::unique_ptr<EvictedAccesses> evicted_;
  std::unordered_map<const Storage*, Tracked> global_;
  // Shared memory is not cleared for the next CTA: a stamp's time says whether it counts.
  std::unordered_map<const Storage*, Tracked> shared_;
  struct Recent {
    const Storage* storage = nullptr;
    Tracked* object = nullptr;
  };
  std::vector<Recent> recent_;  // by memory site
  const bool reports_harmless_;
  TensorMemoryOrder tensor_memory_{accessors_, order_, reporter_, reports_harmless_};
  bool gave_up_ = false;
};

}  // namespace ptxemu::race
