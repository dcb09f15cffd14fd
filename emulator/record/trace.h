// What queries read: a trace file, or a capture that makes its steps again when they are asked for.
#pragma once

#include <functional>
#include <vector>

#include "emulator/record/definitions.h"
#include "emulator/record/selection.h"
#include "emulator/record/steps.h"
#include "support/result.h"

namespace ptxemu::trace {

// The steps of one traced launch.
struct LaunchSteps {
  const Launch& launch;
  uint64_t first = 0;  // as the events of its start and end say
  uint64_t end = UINT64_MAX;
};

// A reader may still pass on steps that these rule out.
struct Hints {
  std::optional<uint64_t> cta;
  Range steps;
  bool non_finite = false;  // only the CTAs in which arithmetic gives a NaN or an infinity matter
};

struct StepId {
  uint64_t cta = 0;
  uint64_t number = 0;
};

struct Bytes {
  uint64_t address = 0;
  uint64_t count = 0;

  uint64_t end() const { return address + count; }
  auto operator<=>(const Bytes&) const = default;
};

// Goes backwards through steps, looking for what wrote some registers and bytes.
class BackwardSearch {
 public:
  virtual ~BackwardSearch() = default;

  virtual bool seeks_in(const Range& ctas) const = 0;  // whether their steps may matter
  virtual bool may_want(const StepHead& step) = 0;
  virtual void take(const Step& step) = 0;

  virtual std::vector<Bytes> global_wants(const Bytes& among) const = 0;
  virtual std::optional<uint64_t> shared_owner() const = 0;  // a CTA whose shared memory is wanted
  virtual bool is_urgent() const = 0;             // it is on its way to a birth, whatever that costs
  virtual void give_up(const Bytes& global) = 0;  // what wrote these will not be shown
};

class Trace : public Definitions {
 public:
  using StepSink = std::function<bool(const Step&)>;  // returns whether to go on

  virtual ~Trace() = default;

  virtual Ending ending() const = 0;
  // None for a capture, whose steps count from 0 in each CTA.
  virtual std::optional<uint64_t> steps() const = 0;

  // The timeline comes in pages, so that it need not fit in memory.
  virtual size_t pages() const = 0;
  virtual Result<std::vector<Event>> page(size_t index) = 0;

  virtual Result<void> read(const LaunchSteps& traced, const Hints& hints, const StepSink& sink) = 0;
  // From the launch's last step, or from `start`, to its first.
  virtual Result<void> read_back(const LaunchSteps& traced, std::optional<StepId> start,
                                 BackwardSearch& search) = 0;

  // Told now and then where the reading is: 0 at the run's start, and 1 at its end.
  std::function<void(double)> on_position = [](double) {};
};

}  // namespace ptxemu::trace
