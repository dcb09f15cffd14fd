#include "emulator/machine/grid.h"

#include <xmmintrin.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>

#include "emulator/machine/cta.h"

namespace ptxemu {
namespace {

constexpr uint64_t kMostResidentCtas = 132 * 32;  // on an H100
constexpr uint64_t kMostResidentThreads = 132 * 2048;
constexpr uint64_t kBatchesPerThread = 64;

// Handlers count on IEEE defaults, whatever the program has done with fesetround or -ffast-math.
class DefaultFloatState {
 public:
  DefaultFloatState() : saved_(_mm_getcsr()) { _mm_setcsr(_MM_MASK_MASK); }
  ~DefaultFloatState() { _mm_setcsr(saved_); }
  DefaultFloatState(const DefaultFloatState&) = delete;
  DefaultFloatState& operator=(const DefaultFloatState&) = delete;

 private:
  unsigned saved_;
};

// A CTA that waits stays resident and goes to the back of the queue. Then the next one starts, if a
// device would have room for it.
Outcome run_in_turns(const LaunchContext& context) {
  const DefaultFloatState float_state;
  const uint64_t count = context.config().grid.count();
  const uint64_t room = std::min(kMostResidentCtas, kMostResidentThreads / context.config().block.count());
  Outcome outcome;
  std::deque<std::unique_ptr<Cta>> waiting;
  std::unique_ptr<Cta> spare;
  uint64_t next = 0;
  // Each pass over those that wait lets in as many again, so that a whole grid gathers in linear time.
  uint64_t admissions = 1;
  uint64_t revisits = 0;
  while (next < count || !waiting.empty()) {
    const bool can_admit = next < count && waiting.size() < room;
    if (revisits == 0 && (admissions == 0 || !can_admit)) {
      revisits = waiting.size();
      admissions = std::max<uint64_t>(1, waiting.size());
    }
    std::unique_ptr<Cta> cta;
    if (revisits != 0) {
      --revisits;
      cta = std::move(waiting.front());
      waiting.pop_front();
    } else {
      --admissions;
      cta = spare ? std::move(spare) : std::make_unique<Cta>(context);
      cta->start(next++, outcome);
    }
    switch (cta->run()) {
      case Cta::Progress::Finished: spare = std::move(cta); break;
      case Cta::Progress::Waiting: waiting.push_back(std::move(cta)); break;
      case Cta::Progress::Faulted: return outcome;
    }
  }
  return outcome;
}

Outcome run_side_by_side(const LaunchContext& context, WorkerPool& workers) {
  const uint64_t count = context.config().grid.count();
  const uint64_t batch = std::max<uint64_t>(1, count / (workers.threads() * kBatchesPerThread));
  std::atomic<uint64_t> next = 0;
  // CTAs before a faulty one still finish, so that the first fault is always the one reported.
  std::atomic<uint64_t> end = count;
  std::mutex mutex;
  std::map<uint64_t, Outcome> outcomes;

  workers.run(std::min<uint64_t>(count - 1, workers.threads()), [&] {
    const DefaultFloatState float_state;
    std::optional<Cta> cta;
    for (uint64_t first = next.fetch_add(batch); first < end; first = next.fetch_add(batch)) {
      if (!cta) cta.emplace(context);
      Outcome outcome;
      uint64_t index = first;
      for (; index < std::min<uint64_t>(first + batch, end) && !outcome.result.fault; ++index) {
        cta->start(index, outcome);
        while (cta->run() == Cta::Progress::Waiting) {
        }
      }
      if (outcome.empty()) continue;
      const std::lock_guard lock(mutex);
      if (outcome.result.fault) end = std::min<uint64_t>(end, index);
      outcomes.emplace(first, std::move(outcome));
    }
  });

  Outcome whole;
  for (auto& [first, outcome] : outcomes) whole.append(std::move(outcome));
  return whole;
}

}  // namespace

Outcome run_grid(const LaunchContext& context, WorkerPool& workers) {
  if (context.config().grid.count() == 0 || context.config().block.count() == 0) return {};
  const bool in_turns = context.program().order_matters || !context.followers.empty();
  return in_turns ? run_in_turns(context) : run_side_by_side(context, workers);
}

}  // namespace ptxemu
