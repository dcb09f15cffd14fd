#include "emulator/jit/tiers.h"

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "emulator/jit/compilation.h"
#include "emulator/jit/handover.h"
#include "emulator/jit/translate/translate.h"
#include "emulator/machine/exec/cta.h"
#include "support/cache_folder.h"

namespace ptxemu::jit {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr unsigned kLeastOffersBetweenLooks = 8;
constexpr unsigned kMostOffersBetweenLooks = 64;
constexpr uint64_t kMostForesight = 16;
constexpr Clock::duration kTimeBetweenPolls = 250us;
// Where code exists, most of the time between two looks may have been spent in it.
constexpr Clock::duration kTimeLostBetweenLooks = 10us;

// A routine takes each step once the interpreter has spent about as long in it as the step costs.
Clock::duration time_to_translate(size_t ops) { return 300us + ops * 5us; }
// LLVM takes far longer, but on another core, and once for all later runs.
Clock::duration time_to_compile(size_t ops) { return 10ms + ops * 50us; }

// Compilers that this process has started, and has not heard from.
std::atomic<unsigned> compilations = 0;

// A routine on its way from the interpreter to compiled code.
class Unit {
 public:
  ~Unit() { compilations -= compilation_ ? 1 : 0; }

  Entry entry() const { return entry_.load(std::memory_order_acquire); }
  const Plan& plan() const { return *plan_; }

  void warm(const Program& program, const Routine& routine, const Target& target, Clock::duration spent,
            uint64_t foresight) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || settled_) return;
    heat_ += compilation_ ? spent : spent * static_cast<int64_t>(foresight);
    if (!plan_ && heat_ >= time_to_translate(routine.ops.size())) look_up(program, routine, target);
    if (!plan_ || settled_ || heat_ < std::max(time_to_compile(routine.ops.size()), next_poll_)) return;
    next_poll_ = heat_ + kTimeBetweenPolls;
    if (compilation_) {
      if (compilation_->has_ended()) finish();
    } else if (compilations < std::max(2U, std::thread::hardware_concurrency() / 2)) {
      start();
    }
  }

  Result<void> compile_now(const Program& program, const Routine& routine, const Target& target) {
    if (!settled_) look_up(program, routine, target);
    if (!settled_) {
      start();
      finish();
    }
    if (failure_ && failure_->kind == ErrorKind::OutOfMemory) throw std::bad_alloc();
    return failure_ ? *failure_ : Result<void>();
  }

 private:
  void look_up(const Program& program, const Routine& routine, const Target& target) {
    Result<Plan> plan = translate(program, routine, target);
    if (!plan) return fail(plan.error());
    plan_ = *std::move(plan);
    cache_path_ = cache_path_for("LLVM " PTXEMU_LLVM_VERSION "\n" + plan_->text);
    if (cache_path_.empty()) return;
    if (std::unique_ptr<Code> code = load_from_cache(cache_path_)) install(std::move(code));
  }

  void start() {
    compilation_.emplace(plan_->text, cache_path_);
    ++compilations;
  }

  void finish() {
    Result<std::unique_ptr<Code>> code = compilation_->wait();
    compilation_.reset();
    --compilations;
    code ? install(*std::move(code)) : fail(code.error());
  }

  void fail(const Error& error) {
    failure_ = error;
    settled_ = true;
  }

  void install(std::unique_ptr<Code> code) {
    code_ = std::move(code);
    std::string().swap(plan_->text);
    settled_ = true;
    entry_.store(code_->entry(), std::memory_order_release);
  }

  std::atomic<Entry> entry_ = nullptr;
  std::mutex mutex_;
  Clock::duration heat_{};
  Clock::duration next_poll_{};
  bool settled_ = false;  // it has its code, or never will
  std::optional<Error> failure_;
  std::optional<Plan> plan_;
  std::string cache_path_;
  std::optional<Compilation> compilation_;
  std::unique_ptr<Code> code_;
};

}  // namespace

// A program, for one size of CTA.
class Specialisation final : public Accelerator {
 public:
  Specialisation(const std::shared_ptr<const Program>& program, const Target& target)
      : program_(program), target_(target), units_(program->routines.size()) {}

  bool is_stale() const { return program_.expired(); }
  const Target& target() const { return target_; }
  void begin_launch() { launched_.store(Clock::now(), std::memory_order_relaxed); }

  Result<void> compile_now(const Program& program) {
    for (const Routine& routine : program.routines) {
      if (auto compiled = units_[routine.index].second.compile_now(program, routine, minding_poison());
          !compiled)
        return compiled;
    }
    return {};
  }

  const Op* run(Warp& warp, const Op* op) override {
    auto& [first, second] = units_[warp.frame().routine.index];
    if (const Entry entry = second.entry()) return run_compiled(second.plan(), entry, warp, op);
    const Entry entry = first.entry();
    if (entry != nullptr && (op = run_compiled(first.plan(), entry, warp, op)) == nullptr) return nullptr;
    sample(warp, entry != nullptr);
    return op;
  }

  std::optional<uint64_t> scalar_of(const Frame& frame, const Value& value) override {
    const Plan& plan = plan_of(frame);
    for (const uint32_t index :
         plan.calls[plan.call_at[frame.suspended_at - frame.routine.ops.data()]].live_after) {
      const Plan::Scalar& scalar = plan.scalars[index];
      if (scalar.value.slot == value.slot) return scalar.shape.constant ? 0 : frame.scalars[scalar.word];
    }
    return std::nullopt;
  }

 private:
  Target minding_poison() const {
    Target target = target_;
    target.minds_poison = true;
    return target;
  }

  // Charges the time since this thread last looked to the routine that it is in now, and to its caller, which
  // may inline it.
  [[gnu::noinline]] void sample(const Warp& warp, bool has_left_code) {
    thread_local unsigned offers = 0;
    thread_local unsigned offers_between_looks = kLeastOffersBetweenLooks;
    thread_local Clock::time_point looked;
    if (++offers < offers_between_looks) return;
    offers = 0;
    const Clock::time_point since = std::max(looked, launched_.load(std::memory_order_relaxed));
    looked = Clock::now();
    // The Stepper makes an offer at every op, and the clock would be much of its time.
    offers_between_looks = looked - since < kTimeLostBetweenLooks / 2
                               ? std::min(2 * offers_between_looks, kMostOffersBetweenLooks)
                               : kLeastOffersBetweenLooks;
    const LaunchContext& context = warp.cta().context();
    // Early in a grid, most of the time is still to come.
    const uint64_t foresight =
        context.config().only_cta
            ? 1
            : std::min(kMostForesight, context.config().grid.count() / (warp.cta().index() + 1));
    const Clock::duration spent =
        has_left_code ? std::min(kTimeLostBetweenLooks, looked - since) : looked - since;
    const Frame& frame = warp.frame();
    const bool minds_poison = has_left_code || frame.poison.any();
    for (const Frame* each : {static_cast<const Frame*>(frame.caller), &frame}) {
      if (each == nullptr || (each != &frame && minds_poison)) continue;
      auto& [first, second] = units_[each->routine.index];
      (minds_poison ? second : first)
          .warm(context.program(), each->routine, minds_poison ? minding_poison() : target_, spent,
                foresight);
    }
  }

  std::weak_ptr<const Program> program_;
  Target target_;
  // By routine. The second minds poison, and is worth its larger size once warps keep leaving the first.
  std::vector<std::pair<Unit, Unit>> units_;
  std::atomic<Clock::time_point> launched_;
};

Result<std::shared_ptr<Accelerator>> Tiers::accelerator_for(const LaunchContext& context) {
  if (vectors_ == VectorIsa::Baseline && eager_)
    return Error{ErrorKind::Unsupported, {}, "it needs a processor with AVX2"};
  if (vectors_ == VectorIsa::Baseline || (context.follows_accesses() && context.survey == nullptr) ||
      context.config().schedule_seed != 0 || context.config().block.count() == 0) {
    return std::shared_ptr<Accelerator>();
  }
  if (specialisations_.size() >= sweep_at_) {
    std::erase_if(specialisations_, [](const auto& entry) { return entry.second->is_stale(); });
    sweep_at_ = 2 * specialisations_.size() + 1;
  }
  // No older LLVM has been tested with it. See has_doubtful_vpternlog too.
  const bool has_avx512 = PTXEMU_LLVM_MAJOR >= 19 && vectors_ == VectorIsa::Avx512;
  Target target{context.config().block, context.policy.any(), has_avx512, !context.write_listeners.empty(),
                context.survey != nullptr};
  target.is_heard = !context.access_listeners.empty();
  if (target.is_heard) target.heard = context.survey->heard_ops();
  target.muted = context.muted;
  const auto [first, last] = specialisations_.equal_range(&context.program());
  auto found = std::find_if(first, last, [&](const auto& entry) {
    return !entry.second->is_stale() && entry.second->target() == target;
  });
  if (found == last)
    found = specialisations_.emplace(&context.program(),
                                     std::make_shared<Specialisation>(context.launch->program, target));
  if (eager_) {
    if (auto compiled = found->second->compile_now(context.program()); !compiled) return compiled.error();
  }
  found->second->begin_launch();
  return std::shared_ptr<Accelerator>(found->second);
}

}  // namespace ptxemu::jit
