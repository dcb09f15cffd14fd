// Runs a capture's launches again. Every client of a capture goes through this.
//
// A Replayer plays the capture's timeline on an emulator of its own, so listeners get the run's allocations,
// copies, memsets and library calls in their order. When launches follow each other, memory and its poison
// carry over, and only what the host wrote between them is read from the capture: a changed launch affects
// the later ones. After a gap, a launch starts from the memory that was stored for it. The timeline only
// moves forwards.
#pragma once

#include <memory>

#include "emulator/capture/capture.h"
#include "emulator/session.h"

namespace ptxemu::capture {

struct ReplayOptions {
  std::optional<uint64_t> only_cta;
  std::optional<uint64_t> schedule_seed;  // by default the emulator's, or else the captured one
  // Goes on from this CTA, on memory as it stands, in a launch that was prepared or cancelled.
  std::optional<uint64_t> resumes_at;
  bool from_stored = false;  // ignore what the launch before left behind
  bool in_turns = true;      // CTAs run in the order of the capture, so that even races repeat
};

// The options under which the emulator gives the captured bits again. Both kinds of poison are tracked.
Result<EmulatorOptions> options_of(const Capture& capture);
Result<const GpuModel*> gpu_of(const Capture& capture);

class Replayer {
 public:
  // The capture and the listeners must outlive it. Unwritten bytes hold what they held, unless `refill` says.
  Replayer(const Capture& capture, EmulatorOptions options, Listeners listeners = {},
           std::optional<Fill> refill = {});
  ~Replayer();

  void enable_checks(const KindSet& kinds, FindingSink& findings);  // before anything runs

  // In any order. Going back starts a fresh emulator, which plays the timeline from its start again.
  Result<LaunchResult> run(const CapturedLaunch& launch, const ReplayOptions& options = {});
  // Loads the kernel and puts all its buffers as they were before the launch, without running it.
  Result<const Kernel*> prepare(const CapturedLaunch& launch);
  Result<void> finish();  // the host's calls after the last launch that ran

  const DeviceMemory& memory() const;  // once a launch has been prepared or run
  // Of an allocation that is live now.
  DeviceMemory::Mapping mapping(Id allocation) const;
  std::span<const std::byte> bytes(Id allocation) const;
  // Whether the launch that has just run left every written byte as the capture has it.
  Result<bool> matches_capture(const CapturedLaunch& launch) const;

 private:
  class Player;

  Player& player_for(const CapturedLaunch& launch);

  const Capture& capture_;
  SessionOptions options_;
  FindingSink* findings_ = nullptr;
  const Listeners listeners_;
  const std::optional<Fill> refill_;
  std::unique_ptr<Player> player_;
};

}  // namespace ptxemu::capture
