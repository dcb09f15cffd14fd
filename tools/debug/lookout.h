// Decides, at each moment of one launch, whether a breakpoint, watchpoint or catchpoint is hit.
#pragma once

#include <set>

#include "tools/debug/catches.h"
#include "tools/debug/points.h"

namespace ptxemu::debug {

struct Hit {
  Position position;
  unsigned lane = 0;
  unsigned point = 0;  // its number; 0 if none was to blame
  const Catch* caught = nullptr;
  std::string old_value;  // of a watchpoint
  std::string new_value;
  std::string remark;
  std::optional<Datum> returned;  // by the function that `finish` left
};

class Lookout {
 public:
  // The tape is wound to the launch.
  Lookout(const capture::Capture& capture, size_t launch, const Code& code, const Tape& tape,
          const std::vector<Point>& points, std::vector<std::pair<unsigned, const Catch*>> catches);

  static bool could_hit(const Point& point, const capture::Capture& capture, size_t launch, const Code& code);

  // While one thread is being stepped, the others pass breakpoints by.
  void break_only_for(const BlockId& block, uint32_t warp, unsigned lane) { stepped_ = {block, warp, lane}; }
  void ignore_watches() { watches_.clear(); }

  bool follows(const Launch& launch, const BlockId& block) const;
  bool minds_write(uint64_t address, uint64_t bytes) const;
  void follow(const BlockId& block);  // because it made such a write

  // It must see every moment of a block that it follows, from some moment before an op.
  std::optional<Hit> look(const Moment& moment);

 private:
  struct Thread {
    BlockId block;
    uint32_t warp = 0;
    unsigned lane = 0;
  };

  bool may_hold(const Point& point, const Launch& launch, const BlockId& block) const;
  bool holds(const Point& point, const Moment& moment, unsigned lane, Hit& hit) const;
  std::optional<Hit> look_for_spot(const Point& point, const Moment& moment) const;
  std::optional<Hit> look_for_change(size_t index, const Moment& moment);
  std::optional<std::string> watched_bytes(const Watch& watch, const Moment& moment) const;

  const capture::Capture& capture_;
  const size_t launch_;
  const Code& code_;
  const Tape& tape_;
  std::vector<const Point*> spots_;
  std::vector<const Point*> watches_;
  std::vector<std::optional<std::string>> before_;  // what each of those held before the op
  std::vector<std::pair<unsigned, const Catch*>> catches_;
  std::set<BlockId> writers_;
  std::optional<Thread> stepped_;
};

}  // namespace ptxemu::debug
