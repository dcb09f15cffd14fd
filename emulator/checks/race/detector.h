// Finds one launch's races: each access is compared with those remembered for its bytes.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/comparison.h"

namespace ptxemu::race {

class Detector {
 public:
  Detector(const std::shared_ptr<const Launch>& launch, std::shared_ptr<const Survey> survey, PageStore pages,
           RollCall* roll_call);
  ~Detector() = default;
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;

  void start(const Cta& cta) { order_.start(cta); }
  void end(const Cta& cta);
  void access(const AccessEvent& event);
  void synchronise(const SyncEvent& event);
  void open(const BarrierCompleteEvent& event) { order_.open(event); }
  void forget(const Region& region, uint64_t offset, uint64_t bytes);

  std::vector<Race> take_races() { return witness_.take(); }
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
  struct Watched {
    History history;
    bool shared = false;
    bool writable = true;
    bool observable = true;
    Time written_at = 0;
    Time copied_at = 0;  // the last asynchronous write
    std::vector<ListedRead> reads;
    std::vector<uint32_t> offsets;
    std::shared_ptr<Storage> storage;  // in global memory: no other may take its place meanwhile
  };

  Watched& watched(const AccessEvent& event);
  void list_read(Watched& object, const AccessEvent& event, const Accessor& accessor, Time settled);
  void enter_listed_reads(Watched& object, const Region& region, Time settled);
  void compare(Watched& object, const AccessEvent& event, const Accessor& accessor, Time time);

  PageStore pages_;
  Accessors accessors_;
  Order order_;
  Witness witness_;
  Twins twins_;
  const std::unique_ptr<Crowd> crowd_;
  std::unordered_map<const Storage*, Watched> global_;
  // Shared memory is not cleared for the next CTA: a stamp's time says whether it counts.
  std::unordered_map<const Storage*, Watched> shared_;
  struct Recent {
    const Storage* storage = nullptr;
    Watched* object = nullptr;
  };
  std::vector<Recent> recent_;  // by memory site
  bool gave_up_ = false;
};

}  // namespace ptxemu::race
