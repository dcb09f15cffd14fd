#include "emulator/record/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

#include "emulator/record/catalog.h"
#include "emulator/record/chunk_file.h"
#include "emulator/record/timeline.h"
#include "emulator/record/transcriber.h"
#include "support/files.h"
#include "support/sources.h"

namespace ptxemu::trace {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLeastChunksInLimit = 16;
constexpr int kRecordLevel = 1;  // of zstd

// A program may crash at any time, so events reach the file at once. One that makes very many would spend
// its time on tiny chunks: after the first few, they are gathered for a while.
constexpr uint64_t kEventsWrittenAtOnce = 1024;
constexpr auto kGatheringTime = std::chrono::milliseconds(100);

// Steps are encoded without a lock: while a launch runs, its thread alone touches them. The mutex guards the
// rest. Definitions and events are always written ahead of the steps that need them.
class FileRecorder final : public Recorder {
 public:
  FileRecorder(std::unique_ptr<ChunkWriter> file, Selection selection, ProcessContext context)
      : file_(std::move(file)),
        selection_(std::move(selection)),
        context_(std::move(context)),
        chunk_bytes_(std::min<uint64_t>(kChunkBytes, file_->limit_bytes() / kLeastChunksInLimit)) {
    catalog_.define(describe_run(context_.options, context_.command, *context_.gpu));
    flush_events();
  }

  void on_allocate(const AllocationRef& it) override {
    locked([&] {
      initialisers_.note(*it);
      record(it->call, describe_allocation(*it));
    });
  }
  void on_release(const AllocationRef& it) override {
    locked([&] { record(it->released_by, describe_release(*it)); });
  }
  void on_copy(const ptxemu::Copy& copy, const TransferSide& to, const TransferSide& from) override {
    locked([&] {
      if (initialisers_.is_one(to.allocation.get(), copy.call, copy.extent)) return;
      record(copy.call, describe_copy(copy, to.allocation.get(), from.allocation.get()));
    });
  }
  void on_memset(const Memset& set, const TransferSide& to) override {
    locked([&] {
      if (initialisers_.is_one(to.allocation.get(), set.call, set.extent)) return;
      record(set.call, describe_memset(set, to.allocation.get()));
    });
  }

  void on_library_end(const LibraryEvent& event) override {
    locked([&] { record(event.call, event.operation); });
  }

  void on_launch(const std::shared_ptr<const ptxemu::Launch>& launch) override {
    locked([&] { begin(launch); });
  }
  void on_launch_end(const ptxemu::Launch& /*launch*/, const LaunchResult& result) override {
    if (!take_turn()) return;
    locked([&] {
      end_turn(result.fault);
      unfinished_.erase(std::this_thread::get_id());
      if (result.fault) flush_steps();
    });
  }

  void on_kernel_transfer(const KernelTransfer& transfer) override {
    locked([&] { record(transfer.call(), describe_transfer(transfer), transfer.parent); });
  }

  Subscription subscribe(const ptxemu::Launch& /*launch*/) override {
    return {.instructions = take_turn() && current_->traced != nullptr};
  }
  bool steps_through(uint64_t cta) override { return take_turn() && current_->only_cta.value_or(cta) == cta; }

  void on_instruction(const InstructionEvent& event) override { transcribe(event); }
  void on_async_copy(const AsyncCopyEvent& event) override { transcribe(event); }

  void finish() override {
    locked([&] {
      flush();
      if (!open_) return;
      close(unfinished_.empty() ? Ending::Complete : Ending::CutShort);
    });
  }

  void abandon() override {
    if (open_.exchange(false)) file_->abandon();
  }

 private:
  // One that waits for another stream lets that stream's launches run meanwhile, each on its own thread.
  struct Unfinished {
    std::shared_ptr<const ptxemu::Launch> launch;
    Launch described;
    const DescribedProgram* traced = nullptr;
    std::optional<uint64_t> only_cta;
    std::thread::id thread = std::this_thread::get_id();
  };

  // In a child of fork the mutex may be held for ever, hence the first test.
  template <class Work>
  void locked(Work work) {
    if (!open_) return;
    const std::lock_guard lock(mutex_);
    if (open_) work();
  }

  template <class T>
  void transcribe(const T& event) {
    if (!take_turn()) return;
    steps_.add(event);
    if (steps_.bytes() >= chunk_bytes_) locked([&] { flush_steps(); });
  }

  void begin(const std::shared_ptr<const ptxemu::Launch>& launch) {
    const LaunchConfig& config = launch->config;
    Unfinished& it = unfinished_[std::this_thread::get_id()] = {
        launch, describe_launch(config, catalog_.kernel(launch->program))};
    if (selection_.has_launch(config.number, launch->program->kernel().function->name, config.grid)) {
      it.traced = &catalog_.program(launch->program);
      if (selection_.block) it.only_cta = index_of(*selection_.block, config.grid);
      it.described.program = it.traced->id;
      it.described.only_block = selection_.block;
    }
    start_turn(it);
  }

  // Makes the calling thread's launch the current one. Returns whether the trace is still open.
  bool take_turn() {
    if (!open_.load(std::memory_order_relaxed)) return false;
    if (current_ != nullptr && current_->thread == std::this_thread::get_id()) return true;
    locked([&] { start_turn(unfinished_.at(std::this_thread::get_id())); });
    return open_;
  }

  void start_turn(Unfinished& it) {
    if (current_ != nullptr) end_turn(std::nullopt);
    if (it.traced != nullptr) steps_.start(it.traced->id, it.traced->program, *it.launch->program);
    record(it.launch->config.call, it.described, parent_of(it.launch->config));
    ++it.described.part;
    current_ = &it;
  }

  void end_turn(std::optional<Fault> fault) {
    const LaunchConfig& config = std::exchange(current_, nullptr)->launch->config;
    ended_steps_ = steps_.steps();
    record(config.call, describe_end(config, fault));
  }

  void record(const HostCallRef& call, decltype(Event::what) what, std::optional<uint64_t> parent = {}) {
    timeline_.put(Event{ended_steps_, call ? call->sequence : 0, call ? call->api : "",
                        catalog_.stack(call, context_.resolve), std::move(what), parent});
    if (++events_ <= kEventsWrittenAtOnce || Clock::now() - last_flush_ > kGatheringTime ||
        timeline_.bytes().size() + catalog_.unwritten().bytes().size() >= chunk_bytes_) {
      flush();
    }
  }

  void flush() { current_ != nullptr ? flush_events() : flush_steps(); }

  void flush_events() {
    for (const auto& [kind, records] :
         {std::pair{ChunkKind::Definitions, &catalog_.unwritten()}, {ChunkKind::Timeline, &timeline_}}) {
      if (!records->bytes().empty()) write({kind}, {{records->bytes(), kRecordLevel}});
      records->clear();
    }
    last_flush_ = Clock::now();
  }

  void flush_steps() {
    flush_events();
    if (steps_.bytes() == 0) return;
    write(steps_.header(), {{steps_.control(), kStepLevel}, {steps_.lanes(), kStepLevel}});
    steps_.next_chunk(steps_.steps());
  }

  void write(const ChunkHeader& header, std::initializer_list<ChunkWriter::Part> parts) {
    if (!open_) return;
    const auto written = file_->write(header, parts);
    if (!written) {
      warn_of_failure(written.error());
      close(Ending::CutShort);
    } else if (*written == ChunkWriter::Written::OverLimit) {
      context_.warn(
          fmt::format("{} has reached its limit of {}, so the rest of the run is not traced; narrow it with "
                      "--kernel, --launch or --block, or raise --trace-limit",
                      file_->path(), size_text(file_->limit_bytes())));
      close(Ending::Limit);
    }
  }

  void close(Ending ending) {
    if (ending != Ending::CutShort) {
      if (const auto finished = file_->finish(ending); !finished) warn_of_failure(finished.error());
    }
    abandon();
  }

  void warn_of_failure(const Error& error) const {
    context_.warn(error.message + "; the trace is cut short");
  }

  const std::unique_ptr<ChunkWriter> file_;
  const Selection selection_;
  const ProcessContext context_;
  const size_t chunk_bytes_;
  std::atomic<bool> open_ = true;

  std::mutex mutex_;
  Catalog catalog_{context_.sources ? context_.sources : read_source};
  Initialisers initialisers_;
  RecordWriter timeline_;
  uint64_t events_ = 0;
  uint64_t ended_steps_ = 0;
  Clock::time_point last_flush_;
  std::map<std::thread::id, Unfinished> unfinished_;
  Unfinished* current_ = nullptr;

  Transcriber steps_;
};

}  // namespace

Result<void> prepare_trace(const TraceOptions& options) {
  const std::string& path = options.path;
  if (access(path.c_str(), F_OK) != 0) {
    if (auto made = make_folder_for(path); !made) return made;
  }
  return path_for_process(path, 0) == path ? reserve_file(path) : Result<void>();
}

Result<std::unique_ptr<Recorder>> start_trace(const TraceOptions& options, ProcessContext context) {
  const auto record_to = [&](std::unique_ptr<ChunkWriter> file) -> std::unique_ptr<Recorder> {
    return std::make_unique<FileRecorder>(std::move(file), options.selection, std::move(context));
  };
  std::string path = path_for_process(options.path, getpid());
  if (path == options.path) {
    auto prepared = ChunkWriter::claim(path, options.limit_bytes);
    if (!prepared) return prepared.error();
    if (*prepared) return record_to(*std::move(prepared));
    path += "." + std::to_string(getpid());
    context.warn(fmt::format("another process has taken {}, so this one writes {}", options.path, path));
  }

  if (const auto reserved = reserve_file(path); !reserved) return reserved.error();
  auto own = ChunkWriter::claim(path, options.limit_bytes);
  if (!own) return own.error();
  if (!*own)
    return Error{ErrorKind::System, {}, fmt::format("cannot write {}: another run is writing it", path)};
  return record_to(*std::move(own));
}

}  // namespace ptxemu::trace
