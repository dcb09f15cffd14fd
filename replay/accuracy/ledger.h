// The lines that make errors, and what was seen of each.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "emulator/checks/describe.h"
#include "replay/accuracy/cause.h"
#include "replay/accuracy/shadow.h"

namespace ptxemu::accuracy {

// A line has a plane for each way to make an error. The two that magnify one only name a kMagnifier.
constexpr uint32_t kPlaneCauses = static_cast<uint32_t>(Cause::Conditioning) + 1;

using Line = uint32_t;  // numbers the lines of source, or of PTX where there are none
constexpr Plane plane_of(Line line, Cause cause) {
  return kFirstShare + line * kPlaneCauses + static_cast<uint32_t>(cause);
}
constexpr Line line_of(Plane plane) { return (plane - kFirstShare) / kPlaneCauses; }
constexpr Cause cause_of(Plane plane) { return static_cast<Cause>((plane - kFirstShare) % kPlaneCauses); }

struct Reading {
  ptx::Type type{};
  double value = 0;
  double error = 0;
};

// One thread's run of one instruction.
struct Example {
  double badness = -1;
  Site site;
  unsigned lane = 0;
  std::vector<Reading> operands;
  std::optional<Reading> result;
  std::optional<Plane> origin;  // of most of the operands' error
  bool is_in_library = false;

  explicit operator bool() const { return badness >= 0; }
};

struct Account {
  uint64_t runs = 0;
  Example worst;

  // Of roundings: the sums of a sample's relative errors.
  double lost = 0;
  double lost_accumulating = 0;  // onto this line's own earlier ones
  double lost_whole = 0;         // where an addend vanished
  Example vanished;

  // Of a comparison whose effect cannot be measured: the threads that it misled, and in which launches.
  uint64_t misled = 0;
  std::vector<uint32_t> launches;
};

class Ledger {
 public:
  Line line_at(const std::string& file, uint32_t number) {
    const auto [found, is_new] = lines_.try_emplace({file, number}, lines_.size());
    if (is_new) accounts_.resize(accounts_.size() + kPlaneCauses);
    return found->second;
  }
  size_t lines() const { return lines_.size(); }
  Account& operator[](Plane plane) { return accounts_[plane - kFirstShare]; }
  const Account& operator[](Plane plane) const { return accounts_[plane - kFirstShare]; }

  std::vector<uint64_t> threads_by_launch;  // that were followed
  // Instructions that took a float with an error, and gave one without.
  std::map<const Op*, Site> unfollowed;

 private:
  std::map<std::pair<std::string, uint32_t>, Line> lines_;
  std::deque<Account> accounts_;
};

}  // namespace ptxemu::accuracy
