// Runs parts of a capture's launches again, to learn which blocks matter and to trace those.
//
// The unit is a cluster. In a launch without clusters, that is one CTA.
#pragma once

#include <mutex>
#include <set>

#include "emulator/common/cluster_shape.h"
#include "emulator/record/trace.h"
#include "emulator/record/transcriber.h"
#include "replay/query/family.h"
#include "replay/query/step_file.h"
#include "replay/replay.h"
#include "replay/writer_search.h"

namespace ptxemu::trace {

// A captured launch, or one that it leads to, ready to run.
struct Rerun {
  const capture::CapturedLaunch& launch;  // the host's
  const LaunchConfig& config;
  Id program_id;
  const Program& program;
  bool coupled;                          // its clusters may see what others wrote, so none can run alone
  const FamilyMember* member = nullptr;  // if it has a family

  ClusterShape shape() const { return ClusterShape(config); }
};

// What one run at full speed has shown.
struct WriteProfile {
  std::unique_ptr<WriterSearch> writers;
  std::set<uint64_t> suspects;  // where arithmetic may have given a NaN or an infinity
  bool interleaved = false;     // of a coupled launch: some cluster waited, and went on after a later one
};

class ReplayTracer final : ListensAs<LaunchListener, WriteListener, InstructionListener> {
 public:
  ReplayTracer(const capture::Capture& capture, const EmulatorOptions& options)
      : capture_(capture), replayer_(capture, options, {this, &family_watcher_}) {}

  const capture::Capture& capture() const { return capture_; }

  Result<const ptxemu::Kernel*> load(const capture::CapturedLaunch& launch) {
    return replayer_.prepare(launch);
  }
  Result<Family> family_of(const capture::CapturedLaunch& launch);
  Result<WriteProfile> profile(const Rerun& rerun, const std::vector<Bytes>& watched);
  // Each chunk is one CTA's, whose steps count from 0. Null stands for every cluster. If `in_order`, each is
  // known to end before the next starts.
  Result<void> trace(const Rerun& rerun, const std::set<uint64_t>* clusters, bool in_order,
                     const ChunkSink& sink);
  // Launches that follow each other in one family.
  Result<void> trace_whole(std::span<const Rerun> reruns,
                           const std::function<bool(uint64_t child, const StepEncoder&)>& sink);

  uint64_t cost() const { return cost_; }  // so far, as if it were all steps traced

 private:
  Result<void> run(std::span<const Rerun> reruns, const capture::ReplayOptions& options);
  void turn_to(uint64_t cta);
  void flush();
  void cancel();

  void on_launch(const std::shared_ptr<const ptxemu::Launch>& launch) override;
  void on_launch_end(const ptxemu::Launch& launch, const LaunchResult& result) override;
  Subscription subscribe(const ptxemu::Launch& /*launch*/) override {
    return {.writes = rerun_ != nullptr && profile_ != nullptr,
            .instructions = rerun_ != nullptr && sink_ != nullptr};
  }
  void on_write(uint64_t cta, uint64_t address, uint64_t bytes) override;
  void on_suspect_float(uint64_t cta) override;
  bool steps_through(uint64_t cta) override;
  void on_instruction(const InstructionEvent& event) override;
  void on_async_copy(const AsyncCopyEvent& event) override;

  const capture::Capture& capture_;
  FamilyWatcher family_watcher_;
  capture::Replayer replayer_;
  std::span<const Rerun> reruns_;
  const Rerun* rerun_ = nullptr;            // the one of those that is running
  const ptxemu::Launch* launch_ = nullptr;  // likewise, unless it is cancelled
  uint64_t cost_ = 0;

  std::mutex mutex_;
  WriteProfile* profile_ = nullptr;
  uint64_t last_writer_ = 0;

  const ChunkSink* sink_ = nullptr;
  const std::set<uint64_t>* clusters_ = nullptr;
  bool in_order_ = false;
  bool stopped_ = false;
  Transcriber steps_;
  uint64_t cta_ = 0;
  std::map<uint64_t, uint64_t> counts_;  // of the steps of CTAs that have not ended
};

}  // namespace ptxemu::trace
