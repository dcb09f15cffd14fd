// Runs captured launches in several legal orders, to learn whether their results depend on the order.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "replay/chosen_launches.h"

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

// A verdict for each launch. Each run starts from the launch's captured memory, and its result is the memory
// that it leaves and how it ends. The order of printf's lines does not count. The seeds count on from that of
// `options`.
std::vector<ScheduleVerdict> try_schedules(const ChosenLaunches& chosen, const EmulatorOptions& options,
                                           uint32_t schedules, const std::function<void()>& on_run);

}  // namespace ptxemu
