#include "emulator/record/recorder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <mutex>

#include "emulator/machine/address_map.h"
#include "emulator/record/catalog.h"
#include "emulator/record/chunk_file.h"
#include "emulator/record/steps.h"

namespace ptxemu::trace {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kChunkBytes = 256 << 10;  // small enough to stay in the cache
constexpr size_t kLeastChunksInLimit = 16;

// A program may crash at any time, so events reach the file at once. One that makes very many would spend
// its time on tiny chunks: after the first few, they are gathered for a while.
constexpr uint64_t kEventsWrittenAtOnce = 1024;
constexpr auto kGatheringTime = std::chrono::milliseconds(100);

// Lane bytes are mostly the noise of mantissas, on which entropy coding spends much and gains little.
constexpr int kControlLevel = 1;
constexpr int kLaneLevel = -200;

const char* name_of(MemoryKind kind) {
  switch (kind) {
    case MemoryKind::Device: break;
    case MemoryKind::Managed: return "managed";
    case MemoryKind::Pinned: return "pinned";
    case MemoryKind::Registered: return "registered";
    case MemoryKind::Variable: return "variable";
    case MemoryKind::Constant: return "constant";
    case MemoryKind::Piece: return "piece";
    case MemoryKind::Array: return "array";
    case MemoryKind::Internal: return "internal";
  }
  return "device";
}

const char* name_of(Fault fault) {
  switch (fault) {
    case Fault::IllegalAddress: return "illegal-address";
    case Fault::MisalignedAddress: return "misaligned-address";
    case Fault::InvalidAddressSpace: return "invalid-address-space";
    case Fault::IllegalInstruction: return "illegal-instruction";
    case Fault::InvalidPc: return "invalid-pc";
    case Fault::StackOverflow: return "stack-overflow";
    case Fault::Assert: return "assert";
    case Fault::Trap: return "trap";
    case Fault::Deadlock: return "deadlock";
    case Fault::Unsupported: break;
  }
  return "unsupported";
}

Side describe(const Strided& place, const TransferSide& side) {
  return {side.allocation ? name_of(side.allocation->kind) : "host", place.address, place.row_pitch,
          place.slice_pitch};
}

Extent describe(const ptxemu::Extent& extent) { return {extent.row_bytes, extent.rows, extent.slices}; }

// Steps are encoded without a lock: while a launch runs, its thread alone touches them. The mutex guards the
// rest. Definitions and events are always written ahead of the steps that need them.
class FileRecorder final : public Recorder {
 public:
  FileRecorder(std::unique_ptr<ChunkWriter> file, Selection selection, Surroundings surroundings)
      : file_(std::move(file)),
        selection_(std::move(selection)),
        surroundings_(std::move(surroundings)),
        chunk_bytes_(std::min<uint64_t>(kChunkBytes, file_->limit_bytes() / kLeastChunksInLimit)) {
    Run run{PTXEMU_VERSION, surroundings_.options, surroundings_.command};
    for (const ptx::Space space : {ptx::Space::Shared, ptx::Space::Local, ptx::Space::Const}) {
      run.windows.push_back({space, base_of(space), kSpaceBytes});
    }
    catalog_.define(run);
    flush_events();
  }

  void on_allocate(const AllocationRef& it) override {
    locked([&] {
      record(it->call,
             Allocate{name_of(it->kind), raw(it->start), it->bytes, it->name, it->pitch, it->row_bytes});
    });
  }
  void on_release(const AllocationRef& it) override {
    locked([&] { record(it->released_by, Free{name_of(it->kind), raw(it->start), it->bytes}); });
  }
  void on_copy(const ptxemu::Copy& copy, const TransferSide& to, const TransferSide& from) override {
    locked([&] {
      record(copy.call, Copy{describe(copy.to, to), describe(copy.from, from), describe(copy.extent)});
    });
  }
  void on_memset(const Memset& set, const TransferSide& to) override {
    locked([&] {
      record(set.call, Set{describe(set.to, to), describe(set.extent), set.value, set.value_bytes});
    });
  }

  void on_launch(const std::shared_ptr<const ptxemu::Launch>& launch) override {
    traced_ = nullptr;
    locked([&] { begin(*launch); });
  }
  void on_launch_end(const ptxemu::Launch& launch, const LaunchResult& result) override {
    locked([&] {
      launching_ = false;
      ended_steps_ = steps_.steps();
      record(launch.config.call, LaunchEnd{launch.config.number, result.fault ? name_of(*result.fault) : ""});
      if (result.fault) flush_steps();
    });
  }

  bool follows(const ptxemu::Launch&) override { return open_ && traced_ != nullptr; }
  bool follows_cta(uint64_t cta) override { return open_ && only_cta_.value_or(cta) == cta; }

  void on_instruction(const InstructionEvent& event) override {
    if (!open_.load(std::memory_order_relaxed)) return;
    const uint32_t index = index_of(event.op);
    steps_.add({traced_->id, event.cta, event.warp, event.call_depth}, event.active, event.executed, index,
               traced_->program.ops[index], event.sources, event.results);
    if (steps_.bytes() >= chunk_bytes_) locked([&] { flush_steps(); });
  }

  void finish() override {
    locked([&] {
      flush();
      if (!open_) return;
      if (selection_.narrows() && !any_traced_) {
        surroundings_.warn(fmt::format(
            "{} holds no instructions: no launch fits --kernel, --launch and --block", file_->path()));
      }
      close(launching_ ? Ending::CutShort : Ending::Complete);
    });
  }

  void abandon() override {
    if (open_.exchange(false)) file_->abandon();
  }

 private:
  // In a child of fork the mutex may be held for ever, hence the first test.
  template <class Work>
  void locked(Work work) {
    if (!open_) return;
    const std::lock_guard lock(mutex_);
    if (open_) work();
  }

  void begin(const ptxemu::Launch& launch) {
    const LaunchConfig& config = launch.config;
    Launch described{config.number,
                     catalog_.kernel(launch.program),
                     config.grid,
                     config.block,
                     config.dynamic_shared_bytes,
                     {reinterpret_cast<const char*>(config.arguments.data()), config.arguments.size()}};
    if (selection_.has_launch(config.number, launch.program->kernel().function->name, config.grid)) {
      traced_ = &catalog_.program(launch.program);
      any_traced_ = true;
      routines_.clear();
      for (const Routine& routine : launch.program->routines) routines_.emplace_back(routine.ops);
      if (selection_.block) only_cta_ = trace::index_of(*selection_.block, config.grid);
      described.program = traced_->id;
      described.only_block = selection_.block;
    }
    record(config.call, std::move(described));
    launching_ = true;
  }

  uint32_t index_of(const ptxemu::Op& op) const {
    uint32_t first = 0;
    for (const std::span<const ptxemu::Op> ops : routines_) {
      if (std::less_equal()(ops.data(), &op) && std::less()(&op, ops.data() + ops.size())) {
        return first + (&op - ops.data());
      }
      first += ops.size();
    }
    std::abort();
  }

  Id stack_of(const HostCallRef& call) {
    if (!call) return catalog_.stack({}, nullptr);
    const auto [known, is_new] = stacks_.try_emplace(call->return_addresses);
    if (is_new) {
      const auto [frames, own] = call->stack ? *call->stack : surroundings_.resolve(*call);
      known->second = catalog_.stack(frames, own < frames.size() ? &frames[own] : nullptr);
    }
    return known->second;
  }

  void record(const HostCallRef& call, decltype(Event::what) what) {
    timeline_.put(Event{ended_steps_, call ? call->sequence : 0, call ? call->api : "", stack_of(call),
                        std::move(what)});
    if (++events_ <= kEventsWrittenAtOnce || Clock::now() - last_flush_ > kGatheringTime ||
        timeline_.bytes().size() + catalog_.unwritten().bytes().size() >= chunk_bytes_) {
      flush();
    }
  }

  void flush() { launching_ ? flush_events() : flush_steps(); }

  void flush_events() {
    for (const auto& [kind, records] :
         {std::pair{ChunkKind::Definitions, &catalog_.unwritten()}, {ChunkKind::Timeline, &timeline_}}) {
      if (!records->bytes().empty()) write({kind}, {{records->bytes(), kControlLevel}});
      records->clear();
    }
    last_flush_ = Clock::now();
  }

  void flush_steps() {
    flush_events();
    if (steps_.bytes() == 0) return;
    write(steps_.header(), {{steps_.control(), kControlLevel}, {steps_.lanes(), kLaneLevel}});
    steps_.next_chunk();
  }

  void write(const ChunkHeader& header, std::initializer_list<ChunkWriter::Part> parts) {
    if (!open_) return;
    const auto written = file_->write(header, parts);
    if (!written) {
      warn_of_failure(written.error());
      close(Ending::CutShort);
    } else if (*written == ChunkWriter::Written::OverLimit) {
      surroundings_.warn(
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
    surroundings_.warn(error.message + "; the trace is cut short");
  }

  const std::unique_ptr<ChunkWriter> file_;
  const Selection selection_;
  const Surroundings surroundings_;
  const size_t chunk_bytes_;
  std::atomic<bool> open_ = true;

  std::mutex mutex_;
  Catalog catalog_;
  std::map<std::vector<uintptr_t>, Id> stacks_;
  RecordWriter timeline_;
  uint64_t events_ = 0;
  uint64_t ended_steps_ = 0;
  Clock::time_point last_flush_;
  bool launching_ = false;
  bool any_traced_ = false;

  StepEncoder steps_;
  const DescribedProgram* traced_ = nullptr;
  std::vector<std::span<const ptxemu::Op>> routines_;
  std::optional<uint64_t> only_cta_;
};

size_t find_process_mark(const std::string& path) { return path.find("%p", path.rfind('/') + 1); }

}  // namespace

Result<void> prepare_trace(const TraceOptions& options) {
  const std::string& path = options.path;
  if (find_process_mark(path) == std::string::npos) return reserve_file(path);
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  if (access(folder.c_str(), W_OK) == 0) return {};
  return Error{
      ErrorKind::System, {}, fmt::format("cannot write {}: its folder is missing or read-only", path)};
}

Result<std::unique_ptr<Recorder>> start_trace(const TraceOptions& options, Surroundings surroundings) {
  const auto record_to = [&](std::unique_ptr<ChunkWriter> file) -> std::unique_ptr<Recorder> {
    return std::make_unique<FileRecorder>(std::move(file), options.selection, std::move(surroundings));
  };
  std::string path = options.path;
  const std::string process = std::to_string(getpid());
  if (const size_t mark = find_process_mark(path); mark != std::string::npos) {
    path.replace(mark, 2, process);
  } else {
    auto prepared = ChunkWriter::claim(path, options.limit_bytes);
    if (!prepared) return prepared.error();
    if (*prepared) return record_to(*std::move(prepared));
    path += "." + process;
    surroundings.warn(fmt::format("another process has taken {}, so this one writes {}", options.path, path));
  }

  if (const auto reserved = reserve_file(path); !reserved) return reserved.error();
  auto own = ChunkWriter::claim(path, options.limit_bytes);
  if (!own) return own.error();
  if (!*own)
    return Error{ErrorKind::System, {}, fmt::format("cannot write {}: another run is writing it", path)};
  return record_to(*std::move(own));
}

}  // namespace ptxemu::trace
