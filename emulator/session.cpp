#include "emulator/session.h"

#include "emulator/capture/capturer.h"
#include "emulator/checks/registry.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr size_t kMostUnrecordedKernels = 8;

SessionOptions with_tracking(SessionOptions options) {
  options.track_what_is_needed();
  return options;
}

}  // namespace

// A recording must not depend on the checks: a capture says which bytes were unwritten, and a trace marks the
// math library's answers.
void SessionOptions::track_what_is_needed() {
  emulator.track_non_finite |= !(checks & KindSet::with(kTracksNonFinite)).empty() || !trace.path.empty();
  emulator.track_unwritten |= !(checks & KindSet::with(kTracksUnwritten)).empty() || !capture.empty();
}

Session::Session(SessionOptions options, FindingSink* findings, const Listeners& listeners)
    : options_(with_tracking(std::move(options))), findings_(findings), emulator_(options_.emulator) {
  if (findings != nullptr) checks_ = make_checks(options_.checks, *findings);
  for (Listener* listener : listeners) emulator_.add_listener(*listener);
  for (const auto& check : checks_) emulator_.add_listener(*check);
  if (options_.trace.selection.narrows()) emulator_.add_listener(*this);
}

Session::~Session() = default;

Result<void> Session::start_trace(trace::ProcessContext context) {
  context.gpu = options_.emulator.gpu;
  auto started = trace::start_trace(options_.trace, std::move(context));
  if (!started) return started.error();
  trace_ = *std::move(started);
  emulator_.add_listener(*trace_);
  return {};
}

Result<void> Session::start_capture(capture::ProcessContext context) {
  context.run.gpu = options_.emulator.gpu->key;
  auto writer = capture::Writer::start(options_.capture, std::move(context));
  if (!writer) return writer.error();
  capture_ =
      std::make_unique<capture::Capturer>(*std::move(writer), options_.trace.selection, emulator_.memory());
  emulator_.add_listener(*capture_);
  return {};
}

void Session::on_launch(const std::shared_ptr<const Launch>& launch) {
  const std::string& kernel = launch->program->kernel().function->name;
  const std::lock_guard lock(mutex_);
  has_recorded_ = has_recorded_ ||
                  options_.trace.selection.has_launch(launch->config.number, kernel, launch->config.grid);
  if (!has_recorded_ && unrecorded_.size() < kMostUnrecordedKernels)
    unrecorded_.insert(bare_name(demangle(kernel)));
}

std::set<std::string> Session::unrecorded_kernels() {
  const std::lock_guard lock(mutex_);
  return has_recorded_ ? std::set<std::string>() : unrecorded_;
}

void Session::finish(Ownership owned) {
  for (const auto& check : checks_) check->on_finish();
  if (findings_ != nullptr && options_.checks.has(FindingKind::Leak))
    report_leaks(std::move(owned), options_.reports_every_leak, *findings_);
  if (trace_) trace_->finish();
  if (capture_) capture_->finish();
}

void Session::abandon() {
  if (trace_) trace_->abandon();
  if (capture_) capture_->abandon();
}

}  // namespace ptxemu
