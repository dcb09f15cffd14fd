#include "replay/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "emulator/common/cluster_shape.h"
#include "emulator/override/override.h"
#include "replay/replay_call.h"
#include "replay/replay_memory.h"

namespace ptxemu::capture {
namespace {

// A capture may come from a GPU with more memory.
EmulatorOptions with_any_capacity(EmulatorOptions options) {
  options.capacity_bytes = options.capacity_bytes.value_or(UINT64_MAX);
  return options;
}

// No device allows more, so a capture that asks for more is not to be believed.
bool is_possible(const LaunchConfig& config, const Kernel& kernel) {
  return is_within_limits(config.grid, config.block) && ClusterShape(config).valid() &&
         config.dynamic_shared_bytes <= 256 << 10 && config.arguments.size() >= kernel.argument_bytes;
}

Error bad_launch(const Capture& capture, const CapturedLaunch& launch, std::string_view why) {
  return {ErrorKind::BadInput,
          {},
          fmt::format("launch {} of {} {}", launch.config.number, capture.folder(), why)};
}

}  // namespace

// One pass through the timeline.
class Replayer::Player final : ListensAs<MemoryListener> {
 public:
  explicit Player(const Replayer& replayer)
      : capture_(replayer.capture_),
        findings_(replayer.findings_),
        session_(replayer.options_, replayer.findings_, replayer.listeners_),
        memory_(capture_, emulator_.memory(), session_.options().emulator.track_unwritten, replayer.refill_) {
    emulator_.add_listener(*this);
    emulator_.add_listener(memory_.listener());
  }

  const DeviceMemory& memory() { return emulator_.memory(); }
  ReplayMemory& replay_memory() { return memory_; }
  bool has_passed(const CapturedLaunch& launch) const { return next_ > launch.event + 1; }

  Result<const Kernel*> prepare(const CapturedLaunch& launch, bool from_stored) {
    if (!launch.module) return bad_launch(capture_, launch, "was left out of it");
    if (from_stored || next_ > launch.event) memory_.invalidate();
    if (auto advanced = advance(launch.event); !advanced) return advanced.error();
    next_ = launch.event + 1;
    // What was allocated while it ran, and that it reached, must be there from its start.
    for (const Buffer& buffer : launch.buffers) {
      if (memory_.allocation(buffer.allocation) || !early_.insert(buffer.allocation).second) continue;
      if (auto made = memory_.allocate(buffer.allocation); !made) return made.error();
    }
    for (const Buffer& buffer : launch.buffers) {
      if (auto restored = memory_.restore(buffer); !restored) return restored.error();
    }
    return kernel_of(launch);
  }

  Result<const Kernel*> kernel_of(const CapturedLaunch& launch) {
    const auto module = load(*launch.module);
    if (!module) return module.error();
    auto kernel = (*module)->kernel(launch.kernel);
    if (kernel && !is_possible(launch.config, **kernel)) return bad_launch(capture_, launch, "is damaged");
    return kernel;
  }

  Result<LaunchResult> run(const CapturedLaunch& launch, const ReplayOptions& options, uint64_t seed) {
    const auto kernel = options.resumes_at
                            ? kernel_of(launch)
                            : prepare(launch, options.from_stored || !capture_.run().device.empty());
    if (!kernel) return kernel.error();
    LaunchConfig config = launch.config;
    config.only_cta = options.only_cta;
    config.first_cta = options.resumes_at.value_or(0);
    config.schedule_seed = seed;
    in_turns_ = options.in_turns;
    stored_.clear();
    for (const Buffer& buffer : launch.buffers) stored_.insert(memory_.allocation(buffer.allocation).get());
    missed_ = nullptr;

    LaunchResult result = emulator_.launch(**kernel, config);
    if (result.interruption == Interruption::Cancelled) return result;
    if (const Allocation* missed = missed_) {
      return bad_launch(
          capture_, launch,
          fmt::format(
              "now uses the {} bytes at {:#x}, which it left alone in the run, so they were not stored",
              missed->bytes, raw(missed->start)));
    }
    if (options.only_cta) memory_.invalidate();
    for (const Buffer& buffer : launch.buffers) {
      if (!options.only_cta) memory_.keep(buffer);
    }
    return result;
  }

  // Plays the host's calls up to `end`, and skips the launches among them.
  Result<void> advance(size_t end) {
    const std::vector<Event>& timeline = capture_.timeline();
    size_t stale_until = next_;  // what happens before a skipped launch is of no more use
    for (size_t i = next_; i < end; ++i) {
      if (std::holds_alternative<Launched>(timeline[i])) stale_until = i + 1;
    }
    if (stale_until != next_) memory_.invalidate();
    for (; next_ < end; ++next_) {
      const Event& event = timeline[next_];
      if (const auto* made = std::get_if<Allocated>(&event)) {
        if (early_.erase(made->allocation) != 0) continue;
        if (auto placed = memory_.allocate(made->allocation); !placed) return placed;
      } else if (const auto* released = std::get_if<Released>(&event)) {
        memory_.release(released->allocation, released->call);
      } else if (const auto* copy = std::get_if<Copy>(&event)) {
        memory_.copy(*copy, next_ >= stale_until);
      } else if (const auto* memset = std::get_if<Memset>(&event)) {
        memory_.set(*memset, next_ >= stale_until);
      } else if (const auto* called = std::get_if<Called>(&event)) {
        const CapturedCall& call = capture_.library_calls()[called->index];
        if (next_ < stale_until) {
          memory_.skip(call);
        } else if (auto played = replay_call(capture_, call, emulator_, memory_, findings_); !played) {
          return played;
        }
      }
    }
    return {};
  }

  // The calls up to the next launch see what the last one left, even if that next one is skipped.
  Result<void> finish() {
    const std::vector<Event>& timeline = capture_.timeline();
    size_t next_launch = next_;
    while (next_launch < timeline.size() && !std::holds_alternative<Launched>(timeline[next_launch]))
      ++next_launch;
    if (auto advanced = advance(next_launch); !advanced) return advanced;
    Result<void> done = advance(timeline.size());
    session_.finish();
    return done;
  }

 private:
  Subscription subscribe(const Launch& /*launch*/) override { return {.in_order = in_turns_}; }
  void on_reach(const AllocationRef& allocation, const Storage& /*storage*/) override {
    if (!stored_.contains(allocation.get()) && memory_.is_captured(*allocation)) missed_ = allocation.get();
  }

  Result<LoadedModule*> load(Id id) {
    if (const auto found = modules_.find(id); found != modules_.end()) return found->second.get();
    const Module& module = capture_.modules()[id];
    const auto parsed = capture_.parse(module);
    if (!parsed) return parsed.error();
    std::vector<AllocationRef> variables;
    for (const Id variable : module.variables) {
      if (AllocationRef live = memory_.allocation(variable)) variables.push_back(std::move(live));
    }
    auto loaded = emulator_.load(*parsed, module.assembler_options, nullptr, std::move(variables));
    if (!loaded) return loaded.error();
    return (modules_[id] = *std::move(loaded)).get();
  }

  const Capture& capture_;
  FindingSink* const findings_;
  Session session_;
  Emulator& emulator_ = session_.emulator();
  ReplayMemory memory_;
  std::map<Id, std::shared_ptr<LoadedModule>> modules_;
  size_t next_ = 0;     // in the timeline
  std::set<Id> early_;  // allocated ahead of their turn
  bool in_turns_ = true;
  std::set<const Allocation*> stored_;  // for the launch that is running
  std::atomic<const Allocation*> missed_ = nullptr;
};

Result<const GpuModel*> gpu_of(const Capture& capture) {
  if (const GpuModel* gpu = gpu_named(capture.run().gpu)) return gpu;
  return Error{ErrorKind::Unsupported,
               {},
               fmt::format("{} was made as a GPU that this release cannot be; choose another with --gpu",
                           capture.folder())};
}

Result<EmulatorOptions> options_of(const Capture& capture) {
  const Run& run = capture.run();
  const Result<const GpuModel*> gpu = gpu_of(capture);
  if (!gpu) return gpu.error();
  EmulatorOptions options{
      .fill = run.fill, .fusion = run.fusion, .track_non_finite = true, .track_unwritten = true, .gpu = *gpu};
  Overrides overrides;
  for (const std::string& text : run.overrides) {
    if (const Problem added = overrides.add(text); !added) {
      return Error{ErrorKind::Unsupported,
                   {},
                   fmt::format("{} was made with --override: {}", capture.folder(), added.error())};
    }
  }
  if (!overrides.empty()) options.rewrite = overrides;
  return options;
}

Replayer::Replayer(const Capture& capture, EmulatorOptions options, Listeners listeners,
                   std::optional<Fill> refill)
    : capture_(capture),
      options_{with_any_capacity(std::move(options))},
      listeners_(std::move(listeners)),
      refill_(refill) {}

Replayer::~Replayer() = default;

void Replayer::enable_checks(const KindSet& kinds, FindingSink& findings) {
  options_.checks = kinds;
  findings_ = &findings;
}

Replayer::Player& Replayer::player_for(const CapturedLaunch& launch) {
  if (!player_ || player_->has_passed(launch)) {
    player_.reset();
    player_ = std::make_unique<Player>(*this);
  }
  return *player_;
}

Result<LaunchResult> Replayer::run(const CapturedLaunch& launch, const ReplayOptions& options) {
  const uint64_t usual =
      options_.emulator.schedule_seed != 0 ? options_.emulator.schedule_seed : launch.config.schedule_seed;
  return player_for(launch).run(launch, options, options.schedule_seed.value_or(usual));
}

Result<const Kernel*> Replayer::prepare(const CapturedLaunch& launch) {
  return player_for(launch).prepare(launch, true);
}

Result<void> Replayer::finish() {
  if (!player_ && !capture_.library_calls().empty()) player_ = std::make_unique<Player>(*this);
  return player_ ? player_->finish() : Result<void>();
}

const DeviceMemory& Replayer::memory() const { return player_->memory(); }

DeviceMemory::Mapping Replayer::mapping(Id allocation) const {
  return player_ ? player_->replay_memory().mapping(allocation) : DeviceMemory::Mapping{};
}

std::span<const std::byte> Replayer::bytes(Id allocation) const {
  const DeviceMemory::Mapping live = mapping(allocation);
  return live ? std::span(live.storage->data(), live.allocation->bytes) : std::span<std::byte>();
}

Result<bool> Replayer::matches_capture(const CapturedLaunch& launch) const {
  for (const Buffer& buffer : launch.buffers) {
    Result<bool> matches = player_ ? player_->replay_memory().matches(buffer) : true;
    if (!matches || !*matches) return matches;
  }
  return true;
}

}  // namespace ptxemu::capture
