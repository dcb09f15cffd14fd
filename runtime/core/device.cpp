#include "runtime/core/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "emulator/common/stall.h"
#include "numerics/float_environment.h"
#include "runtime/core/environment.h"
#include "runtime/core/graph/executable.h"
#include "runtime/core/host_findings.h"
#include "runtime/core/host_waits.h"
#include "runtime/core/order/check.h"
#include "runtime/core/transfers.h"
#include "support/out_of_memory.h"

namespace ptxemu::runtime {
namespace {

constexpr unsigned kMaxSkippedNotes = 4;

// Another process may write to registered memory.
bool is_shared_with_others(const DeviceMemory& memory) {
  return std::ranges::count(memory.live_allocations(), MemoryKind::Registered, &Allocation::kind) != 0;
}

}  // namespace

// Tells the scheduler of the first memory that both the host and the device can touch.
class Device::Exposure final : public ListensAs<MemoryListener> {
 public:
  explicit Exposure(Scheduler& scheduler) : scheduler_(scheduler) {}

  void on_allocate(const AllocationRef& allocation) override {
    if (!allocation->host_can_touch()) return;
    has_any = true;
    if (!allocation->name.empty()) has_variable = true;
    scheduler_.expose_to_host();
  }

  std::atomic<bool> has_any = false;
  std::atomic<bool> has_variable = false;  // __managed__

 private:
  Scheduler& scheduler_;
};

Device::Device(const SessionOptions& options, FindingLog& log)
    : log_(log),
      order_check_(options.checks.has(FindingKind::StreamOrder) ? std::make_unique<StreamOrderCheck>(log)
                                                                : nullptr),
      exposure_(std::make_unique<Exposure>(scheduler_)),
      // The order check must hear first, since it makes guarded pages readable.
      session_(options, &log,
               order_check_ ? Listeners{order_check_.get(), exposure_.get()} : Listeners{exposure_.get()}),
      may_overlap_(options.checks.is_all()),
      scheduler_(options.emulator.schedule_seed, order_check_.get()) {}

Device::~Device() = default;

std::shared_ptr<Stream> Device::make_stream(DriverContext& context, Stream::Kind kind, int priority) {
  const bool is_first = kind == Stream::Kind::Legacy && &context == DriverContexts::get().primary();
  if (!is_first && (streams_made_ != 0 || kind != Stream::Kind::Blocking)) may_overlap_ = true;
  return std::make_shared<Stream>(Stream{is_first ? 0 : ++streams_made_, kind, priority, &context});
}

std::shared_ptr<Stream> Device::legacy_stream(DriverContext& context) {
  const std::lock_guard lock(legacy_streams_mutex_);
  std::shared_ptr<Stream>& stream = legacy_streams_[&context];
  if (!stream) stream = make_stream(context, Stream::Kind::Legacy);
  return stream;
}

uint64_t Device::stack_limit_bytes() {
  return *DriverContexts::current_or_primary().limits.get(Limit::StackBytes);
}

void Device::set_stack_limit_bytes(uint64_t bytes) {
  DriverContexts::current_or_primary().limits.set(Limit::StackBytes, bytes);
}

void Device::fail_later_waits(Status status) {
  Status none = Status::Success;
  gap_.compare_exchange_strong(none, status);
}

void Device::fault(Status status) { fault_ = status; }

ApiResult<LoadedKernel> Device::load(const std::shared_ptr<Function>& function, const HostCallRef& call,
                                     const DriverContext* context) {
  const auto refuse = [&](const Failure& failure) {
    // Libraries ask about a kernel before they launch it, and some drop the error.
    if (failure.is_our_gap) fail_later_waits(failure.status);
    return failure;
  };
  auto module = function->module->load(emulator(), call, context);
  if (!module) return refuse(module.error());
  const numerics::DefaultFloatEnvironment float_environment;
  const auto code = (*module)->kernel(function->name);
  if (code) return LoadedKernel{function, std::move(*module), *code};
  if (code.error().kind == ErrorKind::NotFound) return Failure{Status::NotFound, code.error().message};
  return refuse(unsupported(to_string(code.error())));
}

ApiResult<OperationRef> Device::enqueue(Stream& stream, Action action, const HostCallRef& call,
                                        EdgeKind edge) {
  if (const auto* launch = std::get_if<KernelAction>(&action); launch != nullptr && stream.context != nullptr)
    stream.context->limits.note_launch(launch->kernel.code->program);
  if (captures_.is_capturing(stream)) {
    const auto captured = captures_.add(stream, {action, call}, edge);
    if (!captured) return captured.error();
    if (*captured) return OperationRef{};
  }
  const std::lock_guard lock(submit_mutex_);
  return scheduler_.submit(stream, prepare(std::move(action), stream.id, call));
}

ApiResult<> Device::record(Stream& stream, const std::shared_ptr<Event>& event) {
  const auto captured = captures_.record(stream, *event);
  if (!captured) return captured.error();
  if (!*captured) event->set_last_record(scheduler_.submit(stream, make_operation(Work::Brief, nullptr)));
  return {};
}

ApiResult<> Device::wait(Stream& stream, const std::shared_ptr<Event>& event) {
  const auto captured = captures_.wait(stream, *event);
  if (!captured) return captured.error();
  if (!*captured) scheduler_.submit(stream, prepare(WaitAction{event}, stream.id, nullptr));
  return {};
}

OperationRef Device::submit(Stream& stream, const HostCallRef& call, std::function<void()> work,
                            bool names_host_memory) {
  const OperationRef operation = prepare_work(Work::Brief, call, std::move(work));
  operation->names_host_memory = names_host_memory;
  return scheduler_.submit(stream, operation);
}

OperationRef Device::submit_after_all(DriverContext& context, OperationRef operation) {
  operation->after = scheduler_.outstanding(&context);
  return scheduler_.submit(*make_stream(context, Stream::Kind::NonBlocking), std::move(operation));
}

void Device::submit_allocation(Stream& stream, const AllocationRef& allocation) {
  if (order_check_)
    submit(stream, allocation->call, [this, allocation] { order_check_->on_allocate(allocation); });
}

void Device::submit_callback(Stream& stream, const HostCallRef& call, std::function<void(Status)> function) {
  scheduler_.submit(stream, prepare_callback(call, std::move(function)));
}

// A kernel may reach more, through pointers in device memory. That is watched only once it has run.
bool Device::names_host_memory(const Action& action) {
  if (!order_check_ || !exposure_->has_any) return false;
  const DeviceMemory& memory = emulator().memory();
  const auto is_hosts = [&](const Strided& side) {
    const AllocationRef allocation = memory.find(DeviceAddress{side.address});
    return allocation && allocation->host_can_touch();
  };
  if (const auto* copy = std::get_if<CopyAction>(&action))
    return is_hosts(copy->copy.to) || is_hosts(copy->copy.from);
  if (const auto* memset = std::get_if<Memset>(&action)) return is_hosts(memset->to);
  if (const auto* launch = std::get_if<KernelAction>(&action)) {
    return exposure_->has_variable ||
           std::ranges::any_of(memory.pointed_into(launch->config.arguments), &Allocation::host_can_touch);
  }
  return std::holds_alternative<LibraryAction>(action);
}

OperationRef Device::prepare(Action action, uint64_t stream, const HostCallRef& call) {
  const bool is_watched = names_host_memory(action);
  OperationRef operation = make_for(std::move(action), stream, call);
  operation->names_host_memory = is_watched;
  return operation;
}

OperationRef Device::make_for(Action action, uint64_t stream, const HostCallRef& call) {
  if (auto* launch = std::get_if<KernelAction>(&action)) {
    launch->config.call = call;
    launch->config.stream = stream;
    launch->config.may_overlap |= may_overlap_;
    return prepare_launch(std::move(*launch));
  }
  if (auto* copy = std::get_if<CopyAction>(&action)) {
    copy->copy.call = call;
    return prepare_work(Work::Brief, call, [this, queued = copy->copy] { perform(*this, queued); });
  }
  if (auto* memset = std::get_if<Memset>(&action)) {
    memset->call = call;
    return prepare_work(Work::Brief, call, [this, queued = *memset] { perform(*this, queued); });
  }
  if (auto* library = std::get_if<LibraryAction>(&action))
    return prepare_work(Work::Brief, call,
                        [this, code = std::move(library->code), call] { run(code, call); });
  if (auto* routine = std::get_if<RoutineAction>(&action))
    return prepare_work(routine->work, call, std::move(routine->run));
  if (const auto* host = std::get_if<HostAction>(&action)) {
    return prepare_callback(call, [queued = *host](Status status) {
      if (status == Status::Success) queued.function(queued.data);
    });
  }
  if (const auto* allocate = std::get_if<AllocateAction>(&action)) {
    graph_memory_.own(allocate->memory);
    return prepare_work(Work::Brief, call, [this, memory = allocate->memory] {
      if (!graph_memory_.map(*memory)) fault_ = Status::OutOfMemory;
    });
  }
  if (const auto* free = std::get_if<FreeAction>(&action)) {
    graph_memory_.disown(*free->memory);
    return make_operation(
        Work::Brief, [this, memory = free->memory, call] { graph_memory_.unmap(*memory, call); }, call);
  }
  OperationRef marker = make_operation(Work::Brief, nullptr);
  if (const auto* record = std::get_if<RecordAction>(&action)) {
    captures_.forget(*record->event);
    record->event->set_last_record(marker);
  }
  if (const auto* wait = std::get_if<WaitAction>(&action))
    marker->after.push_back(wait->event->last_record());
  return marker;
}

OperationRef Device::prepare_launch(KernelAction action) {
  // The limit may have been raised since a graph's node was made.
  action.config.stack_limit_bytes = std::max(action.config.stack_limit_bytes, stack_limit_bytes());
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const void> late = late_numbering_.lock();
  if (!late) action.config.number = launches_++;
  lock.unlock();
  const HostCallRef call = action.config.call;
  const bool may_start_early = action.may_start_early;
  const bool may_signal_host = action.kernel.code->program->may_signal_host;
  auto start = [this, late, kernel = std::move(action.kernel), config = std::move(action.config)]() mutable {
    if (late) config.number = launches_++;
    run(kernel, config);
  };
  OperationRef operation = make_operation(Work::Kernel, std::move(start), call);
  operation->may_start_early = may_start_early;
  operation->may_signal_host = may_signal_host;
  return operation;
}

std::shared_ptr<const void> Device::number_late() {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const void> late = late_numbering_.lock();
  if (!late) late_numbering_ = late = std::make_shared<bool>();
  return late;
}

OperationRef Device::prepare_work(Work work, const HostCallRef& call, std::function<void()> run) {
  auto unless_faulted = [this, call, run = std::move(run)] {
    if (has_faulted()) return;
    log_.begin_operation(*call);
    HostActivity::note_change();
    run();
  };
  return make_operation(work, std::move(unless_faulted), call);
}

OperationRef Device::prepare_callback(const HostCallRef& call, std::function<void(Status)> function) {
  scheduler_.expose_to_host();
  auto call_back = [this, function = std::move(function)] {
    print_kernel_output();
    function(fault_);
  };
  return make_operation(Work::HostFunction, std::move(call_back), call);
}

void Device::run(const LoadedKernel& kernel, const LaunchConfig& config) {
  if (has_faulted()) return note_skipped(kernel.function->name, config.call);
  log_.begin_operation(*config.call);
  log_.count(Counted::Launches);
  HostActivity activity;
  const StallHandler while_stalled([&] {
    scheduler_.let_others_run();
    log_.begin_operation(*config.call);
    return activity.may_end_stall() || is_shared_with_others(emulator().memory());
  });
  LaunchResult result;
  std::optional<Status> status;
  try {
    result = emulator().launch(*kernel.code, config);
    if (result.fault) status = status_of(*result.fault);
  } catch (const std::bad_alloc&) {
    exit_out_of_memory();
  }

  const std::lock_guard lock(mutex_);
  standard_output_ += result.standard_output;
  standard_error_ += result.standard_error;
  if (!status) return;
  fault_finding_ = log_.last_error_in_operation();
  if (fault_finding_ == EntryId::None && result.fault == Fault::Unsupported) {
    fault_finding_ =
        log_.record(unsupported_finding(config.call, kernel_title(kernel.function->name) + " could not run"));
  }
  if (fault_finding_ == EntryId::None && result.interruption != Interruption::Exit) {
    fault_finding_ = unseen_finding_ =
        log_.record(unseen_fault_finding(config.call, kernel.function->name, *status));
  }
  fault_ = *status;
}

void Device::run(const LibraryCode& code, const HostCallRef& call) {
  log_.count(Counted::LibraryCalls);
  std::optional<Fault> fault;
  exit_if_out_of_memory([&] { fault = emulator().run(code, call); });
  if (!fault) return;
  const std::lock_guard lock(mutex_);
  fault_finding_ = log_.last_error_in_operation();
  fault_ = status_of(*fault);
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

ApiResult<> Device::synchronize(const Operations& operations, Progress seen) {
  scheduler_.wait(operations, seen);
  return end_wait();
}

ApiResult<> Device::synchronize(const DriverContext& context) {
  scheduler_.wait_for_all(&context);
  return end_wait();
}

ApiResult<> Device::end_wait() {
  pools_.for_each([](Pool& pool) { pool.trim(); });
  const Status fault = fault_;
  print_kernel_output();
  if (fault == Status::Success) {
    if (gap_ == Status::Success) return {};
    return explained({gap_, "an earlier kernel could not be emulated"});
  }
  const std::lock_guard lock(mutex_);
  sticky_error_ = fault;
  log_.withdraw(std::exchange(unseen_finding_, EntryId::None));
  return Failure{fault};
}

ApiResult<> Device::block_if_asked(const Stream& stream) {
  return launches_block() && !captures_.is_capturing(stream) ? synchronize(*stream.context) : ApiResult<>{};
}

ApiResult<> Device::query(const Operations& operations) {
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
  if (order_check_) order_check_->stop_guarding();
  print_kernel_output();
}

void Device::release_ended() {
  scheduler_.wait(scheduler_.outstanding());
  print_kernel_output();
  sticky_error_ = fault_.load();
  if (!DriverContexts::get().any_is_active()) gap_ = Status::Success;

  const std::lock_guard lock(graph_mutex_);
  const auto forget = [&](const DriverContext* context, const auto& object) {
    if (has_ended(context)) captures_.forget(object);
    return has_ended(context);
  };
  streams_.remove_if([&](const Stream& stream) { return forget(stream.context, stream); });
  events_.remove_if([&](const Event& event) { return forget(event.context(), event); });
  executables_.remove_if([](const Executable& executable) { return has_ended(executable.context); });
  if (!DriverContexts::get().any_is_active()) captures_.clear();
  const std::lock_guard legacy_lock(legacy_streams_mutex_);
  std::erase_if(legacy_streams_, [](const auto& entry) { return has_ended(entry.first); });
}

}  // namespace ptxemu::runtime
