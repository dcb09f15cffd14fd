// Runs captured launches in several legal orders, to learn whether their results depend on the order.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "replay/replay.h"

namespace ptxemu {

// An instruction through which the order of threads gets into a result.
struct OrderCause {
  enum class Kind : uint8_t { Race, FloatAtomic, LastWriter, AtomicResult, StrongLoad, ActiveMask };

  Kind kind = Kind::Race;
  Place place;
  std::optional<Place> other;  // of a race
  std::string message;
};
std::string_view name_of(OrderCause::Kind kind);  // "float-atomic"

struct ScheduleVerdict {
  uint32_t tried = 0;                     // besides the usual order
  std::vector<uint64_t> differing_seeds;  // those that gave another result
  std::string difference;                 // the first, with the first of those seeds
  std::vector<OrderCause> causes;         // the likeliest first
};

struct ScheduleTrial {
  uint32_t schedules = 0;  // their seeds count on from that of `options`
  EmulatorOptions options;
  std::optional<Fill> refill;
  std::function<void()> progress;  // called after each of the (schedules + 1) runs of each launch
};

struct LaunchToTry {
  const capture::CapturedLaunch* launch = nullptr;
  std::optional<uint64_t> only_cta;
};

// A verdict for each launch. Each run starts from the launch's captured memory, and its result is the memory
// that it leaves and how it ends. The order of printf's lines does not count.
Result<std::vector<ScheduleVerdict>> try_schedules(const capture::Capture& capture,
                                                   std::span<const LaunchToTry> launches,
                                                   const ScheduleTrial& trial);

}  // namespace ptxemu
