// What a bisection looks for.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "emulator/emulator.h"
#include "replay/chosen_launches.h"

namespace ptxemu::bisect {

// A block that shows what is wrong.
struct Focus {
  uint64_t launch = 0;
  uint64_t cta = 0;
  std::optional<uint32_t> thread;  // counted through the block
};

struct GoalResult {
  std::string shortfall;  // empty if the goal is reached
  std::optional<Focus> focus;
};

class Goal {
 public:
  virtual ~Goal() = default;
  // Replays the launches. The first call must be with the code as it was captured.
  virtual GoalResult judge(const EmulatorOptions& options) = 0;
  virtual bool may_need_other_rounding() const = 0;
};

// No NaN or infinity that the launches make reaches memory.
std::unique_ptr<Goal> make_finite_goal(const ChosenLaunches& launches);

struct ExpectedArray {
  ptx::Type type{};  // None for plain bytes
  std::string data;
};

// A buffer ends up equal to an array. `buffer` is argN of the last launch, an address, or empty for the only
// buffer of the array's size that the last launch changed.
std::unique_ptr<Goal> make_match_goal(const ChosenLaunches& launches, const EmulatorOptions& options,
                                      ExpectedArray reference, const std::string& buffer, uint64_t ulps);

}  // namespace ptxemu::bisect
