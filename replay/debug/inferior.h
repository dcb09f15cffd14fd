// The replay that is being debugged, which can be paused and rewound.
//
// A launch runs on a thread of its own, which blocks inside the machine's hooks, so the debugger reads the
// live machine. To rewind is to run again. If blocks are independent, the current block's writes are undone
// and the launch goes on from that block; otherwise it restarts.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <semaphore>
#include <thread>

#include "emulator/machine/exec/cta.h"
#include "replay/debug/history.h"
#include "replay/replay.h"

namespace ptxemu::debug {

struct BlockId {
  uint64_t child = 0;  // see LaunchConfig::child
  uint64_t cta = 0;

  auto operator<=>(const BlockId&) const = default;
};

struct Position {
  size_t launch = 0;  // in Capture::launches()
  BlockId block;
  uint64_t step = 0;  // in BlockHistory::steps()
  bool after = false;

  bool operator==(const Position&) const = default;
};

// A warp just before an op, or just after it.
struct Moment {
  Position position;
  const Launch& launch;
  Warp& warp;
  const Frame& frame;
  const BlockHistory& history;
  const InstructionEvent* event = nullptr;  // if after

  const BlockHistory::Step& step() const { return history.steps().back(); }
  const OpInfo& info() const { return *step().op->info; }
  Dim3 block() const { return launch.config.grid.at(position.block.cta); }
  Dim3 thread(unsigned lane) const {
    return launch.config.block.at(uint64_t{warp.index()} * kWarpSize + lane);
  }
  LaneMask active() const { return event != nullptr ? event->active : warp.active(); }
  uint64_t source(size_t index, unsigned lane) const;
};

// Called on the launch's thread, while the caller of Inferior::play waits.
struct StopCondition {
  std::function<bool(const Launch&, const BlockId&)> follows;
  std::function<bool(const Moment&)> stops_at;
  std::function<bool(uint64_t address, uint64_t bytes)> traps_write;  // of a block that is not followed
};

class Inferior final : ListensAs<LaunchListener, WriteListener, InstructionListener> {
 public:
  enum class StopReason : uint8_t { Stop, Write, End };

  explicit Inferior(const capture::Capture& capture);
  ~Inferior() override { abandon(); }

  // To the start of the launch, or to some point before that block starts.
  void rewind_to(size_t launch, const std::optional<BlockId>& block = {});
  StopReason play(const StopCondition& condition);

  const Moment* moment() const { return moment_; }   // at a stop
  const BlockId& writer() const { return writer_; }  // at a write
  size_t launch() const { return index_; }
  bool has_finished(size_t launch) const { return launch == index_ && ended_; }
  bool blocks_are_independent() const { return independent_; }
  const Kernel& kernel() const { return *kernel_; }
  const capture::Replayer& replayer() const { return replayer_; }

 private:
  struct Undo {
    std::byte* at;
    size_t bytes;
  };
  struct Block {
    BlockHistory history;
    const Cta* cta = nullptr;
    Warp* warp = nullptr;
    const Frame* frame = nullptr;
  };

  void on_launch(const std::shared_ptr<const Launch>& launch) override;
  bool steps_through(uint64_t cta) override;
  void on_write(uint64_t cta, uint64_t address, uint64_t bytes) override;
  void before_instruction(Warp& warp, const Op& op) override;
  void on_instruction(const InstructionEvent& event) override;
  void on_async_copy(const AsyncCopyEvent& event) override;

  void run();
  void offer(const Block& block, uint64_t cta, const InstructionEvent* event);
  void pause(StopReason reason);
  void abandon();
  void undo();
  void keep_for_undo(uint64_t address, uint64_t bytes);

  const capture::Capture& capture_;
  capture::Replayer replayer_;
  size_t index_ = SIZE_MAX;
  const Kernel* kernel_ = nullptr;
  bool independent_ = false;
  uint64_t first_cta_ = 0;
  bool ended_ = false;

  std::thread thread_;
  std::binary_semaphore resumed_{0};
  std::binary_semaphore paused_{0};
  bool abandoning_ = false;
  std::exception_ptr failure_;
  const StopCondition* condition_ = nullptr;
  StopReason reason_ = StopReason::End;
  const Moment* moment_ = nullptr;
  BlockId writer_;

  std::shared_ptr<const Launch> launch_;
  std::map<uint64_t, Block> blocks_;  // that are followed
  std::optional<uint64_t> latest_cta_;
  std::vector<Undo> undo_;  // of the latest CTA
  std::vector<std::byte> undo_bytes_;
  DeviceMemory::Mapping written_;  // last
};

}  // namespace ptxemu::debug
