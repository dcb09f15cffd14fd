#include "runtime/core/device.h"

#include <fmt/core.h>

#include <cstdio>

#include "emulator/checks/checks.h"
#include "runtime/core/default_arithmetic.h"
#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

constexpr unsigned kMaxSkippedNotes = 4;

}  // namespace

void Event::set_last_record(OperationRef record) {
  const std::lock_guard lock(mutex_);
  last_record_ = std::move(record);
}

OperationRef Event::last_record() const {
  const std::lock_guard lock(mutex_);
  return last_record_;
}

Device::Device(const EmulatorOptions& options, const KindSet& checks, FindingLog& log)
    : log_(log), observers_(make_checks(checks, log)), emulator_(options) {
  for (const auto& observer : observers_) emulator_.add_observer(*observer);
}

Device::~Device() = default;

std::shared_ptr<Stream> Device::make_stream(Stream::Kind kind, int priority) {
  return std::make_shared<Stream>(Stream{++streams_made_, kind, priority});
}

Outcome<LoadedKernel> Device::load(const std::shared_ptr<Function>& function, const HostCallRef& call) {
  auto module = function->module->load(emulator_, call);
  if (!module) return module.error();
  const DefaultArithmetic arithmetic;
  const auto code = (*module)->kernel(function->name);
  if (code) return LoadedKernel{function, std::move(*module), *code};
  if (code.error().kind == ErrorKind::NotFound) return Failure{Status::NotFound, code.error().message};
  return unsupported(to_string(code.error()));
}

void Device::launch(Stream& stream, LoadedKernel kernel, LaunchConfig config) {
  const std::lock_guard lock(launch_mutex_);
  config.number = launches_++;
  scheduler_.submit(stream, Work::Kernel,
                    [this, kernel = std::move(kernel), config = std::move(config)] { run(kernel, config); });
}

void Device::run(const LoadedKernel& kernel, const LaunchConfig& config) {
  if (has_faulted()) return note_skipped(kernel.function->name, config.call);
  log_.begin_operation(*config.call);
  LaunchResult result;
  std::optional<Status> status;
  try {
    result = emulator_.launch(*kernel.code, config);
    if (result.fault) status = status_of(*result.fault);
  } catch (const std::bad_alloc&) {
    status = Status::OutOfMemory;
  }

  const std::lock_guard lock(mutex_);
  standard_output_ += result.standard_output;
  standard_error_ += result.standard_error;
  if (!status) return;
  fault_finding_ = log_.last_error_in_operation();
  if (fault_finding_ == EntryId::None) {
    fault_finding_ = unseen_finding_ =
        log_.record(unseen_fault_finding(config.call, kernel.function->name, *status));
  }
  fault_ = *status;
}

void Device::note_skipped(const std::string& kernel, const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  if (skipped_ == kMaxSkippedNotes) return;
  const bool is_last = ++skipped_ == kMaxSkippedNotes;
  log_.annotate(fault_finding_, {"skipped",
                                 fmt::format("{} never ran{}, since {} is sticky", kernel_title(kernel),
                                             is_last ? ", nor did any later kernel" : "", name_of(fault_)),
                                 {.call = call}});
}

OperationRef Device::submit(Stream& stream, const HostCallRef& call, std::function<void()> work) {
  return scheduler_.submit(stream, Work::Brief, [this, call, work = std::move(work)] {
    if (has_faulted()) return;
    log_.begin_operation(*call);
    work();
  });
}

void Device::submit_host_function(Stream& stream, std::function<void(Status)> function) {
  scheduler_.submit(stream, Work::HostFunction, [this, function = std::move(function)] {
    print_kernel_output();
    function(fault_);
  });
}

Outcome<> Device::synchronize(const std::vector<OperationRef>& operations) {
  scheduler_.wait(operations);
  const Status fault = fault_;
  print_kernel_output();
  if (fault == Status::Success) return {};
  const std::lock_guard lock(mutex_);
  sticky_error_ = fault;
  log_.withdraw(std::exchange(unseen_finding_, EntryId::None));
  return Failure{fault};
}

Outcome<> Device::query(const std::vector<OperationRef>& operations) {
  if (!scheduler_.are_done(operations)) return Failure{Status::NotReady};
  return synchronize(operations);
}

// Through stdio, so that the text keeps its place among the program's own.
void Device::print_kernel_output() {
  const std::lock_guard lock(mutex_);
  for (const auto& [text, file] : {std::pair{&standard_output_, stdout}, {&standard_error_, stderr}}) {
    if (text->empty()) continue;
    std::fwrite(text->data(), 1, text->size(), file);
    std::fflush(file);
    text->clear();
  }
}

void Device::finish_work() {
  scheduler_.settle();
  print_kernel_output();
}

void Device::reset() {
  scheduler_.wait(scheduler_.outstanding());
  print_kernel_output();
  streams_.clear();
  events_.clear();
  const std::lock_guard lock(mutex_);
  fault_ = sticky_error_ = Status::Success;
  fault_finding_ = unseen_finding_ = EntryId::None;
  skipped_ = 0;
}

}  // namespace ptxemu::runtime
