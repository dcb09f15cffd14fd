#include "runtime/core/process.h"

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdio>
#include <cstdlib>

#include "emulator/common/gpu_choice.h"
#include "numerics/float_environment.h"
#include "runtime/core/host_waits.h"
#include "runtime/core/reporting/crash_handler.h"
#include "runtime/stopping.h"
#include "support/out_of_memory.h"

namespace ptxemu::runtime {
namespace {

RunOptions options_from_environment() {
  const char* text = std::getenv(kOptionsVariable);
  auto options = parse_run_options_text(text != nullptr ? text : "");
  if (!options) {
    _exit(
        complain({ErrorKind::BadInput, {}, std::string(kOptionsVariable) + ": " + options.error().message}));
  }
  if (options->on_device) {
    _exit(complain(
        {ErrorKind::BadInput,
         {},
         std::string(kOptionsVariable) +
             ": a program that is linked against ptxemu cannot run on a GPU; use `ptxemu run --on device`"}));
  }
  return std::move(*options);
}

// A device ends its kernels with the program. Here they get a little longer, to show their bugs.
void finish_work_at_exit(Device& device, bool has_timeout) {
  constexpr std::chrono::seconds kPatience{10};
  const std::jthread timer([&](const std::stop_token& all_done) {
    mark_device_thread();
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, all_done, kPatience, [] { return false; });
    if (!all_done.stop_requested() && !has_timeout) interrupt_process(Interruption::Exit);
  });
  device.finish_work();
}

}  // namespace

Process& Process::get() {
  static Process& process = *new Process(options_from_environment());
  return process;
}

Process::Process(RunOptions options)
    : options_(std::move(options)),
      log_(
          options_.checks,
          [this](const auto& record) {
            const std::lock_guard lock(reporter_mutex_);
            reporter_.write(record);
          },
          [this] {
            const std::lock_guard lock(reporter_mutex_);
            reporter_.on_first_finding();
          }) {
  log_.is_whole_run = true;
  log_.lists_dropped_nans = options_.report.lists_dropped_nans;
  if (const auto started = reporter_.start(); !started) _exit(complain(started.error()));
  if (!recordings_are_prepared(options_)) {
    if (const auto ready = prepare_recordings(options_); !ready) _exit(complain(ready.error()));
  }
  // Registered before main, this runs after every destructor of the program and of its libraries.
  ::on_exit([](int status, void*) { exit_if_out_of_memory([=] { get().on_exit(status); }); }, nullptr);
  pthread_atfork([] { get().reporter_mutex_.lock(); }, [] { get().reporter_mutex_.unlock(); },
                 [] { get().after_fork_in_child(); });
}

const GpuModel& Process::gpu() {
  std::call_once(gpu_chosen_, [&] {
    if (!options_.given.contains("gpu")) options_.emulator.gpu = &usual_gpu_for(modules_.embedded_fatbins());
  });
  return *options_.emulator.gpu;
}

ActiveDevice& Process::active_device() {
  std::call_once(active_made_, [&] {
    gpu();
    const numerics::DefaultFloatEnvironment float_environment;
    auto* made = new ActiveDevice(options_, log_);
    explain_crashes(made->device.emulator().memory(), made->device.scheduler(), log_);
    stop_kernels_before_dying();
    log_.note_device_used();
    active_ = made;
  });
  return *active_;
}

void Process::release_ended(const HostCallRef& call) {
  ActiveDevice* active = active_;
  if (active == nullptr) return;
  active->device.release_ended();
  active->images.release_ended(call);
  active->allocator.release_ended(call);
  modules_.unload_ended();
}

void Process::on_exit(int status) {
  if (ActiveDevice* active = active_) {
    finish_work_at_exit(active->device, options_.emulator.timeout != Seconds::zero());
    finish_session(active->device.session(), options_, log_, active->allocator.ownership());
    note_unused_overrides(options_);
  }
  std::fflush(nullptr);  // the program's output comes first
  std::unique_lock lock(reporter_mutex_);
  const int final_status = reporter_.finish(status);
  lock.unlock();
  // The C library goes on with the remaining handlers, and then exits with the newer status.
  if (final_status != status) std::exit(final_status);
}

// The device's threads did not come along. A real device is lost to the child too.
void Process::after_fork_in_child() {
  if (ActiveDevice* active = active_.exchange(nullptr)) {
    active->device.session().abandon();
  }
  reporter_.after_fork_in_child();
  reporter_mutex_.unlock();
}

}  // namespace ptxemu::runtime
