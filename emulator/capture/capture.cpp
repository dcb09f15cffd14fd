#include "emulator/capture/capture.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "emulator/common/host_stack.h"
#include "emulator/record/wire.h"
#include "frontend/parser.h"

namespace ptxemu::capture {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostAllocationBytes = uint64_t{1} << 44;

Strided strided(const PitchedAddress& side) { return {side.address, side.row_pitch, side.slice_pitch}; }

// CUDA refuses any other transfer. Rows on top of each other could keep a replay busy for ever.
bool rows_are_apart(const PitchedAddress& side, const Extent& extent) {
  if (extent.rows == 0 || extent.slices == 0) return true;
  return (extent.rows == 1 || side.row_pitch >= extent.row_bytes) &&
         (extent.slices == 1 || side.slice_pitch / extent.rows >= extent.row_bytes);
}

std::shared_ptr<const StackFrames> frames_of(const std::vector<FunctionFrame>& stored) {
  if (stored.empty()) return nullptr;
  StackFrames frames;
  for (const FunctionFrame& frame : stored) frames[frame.function] = frame.bytes;
  return std::make_shared<const StackFrames>(std::move(frames));
}

std::shared_ptr<const ChildKernels> children_of(const LaunchStart& start) {
  if (!start.children) return nullptr;
  ChildKernels children;
  for (const Child& it : *start.children)
    children[it.kernel] = {it.registers, it.max_dynamic_shared_bytes, frames_of(it.stack_frames)};
  return std::make_shared<const ChildKernels>(std::move(children));
}

}  // namespace

// Takes the records in order, and checks that each refers only to what came before.
class Capture::Builder {
 public:
  explicit Builder(Capture& capture) : capture_(capture) {}

  bool add(const Record& record) {
    std::visit([&](const auto& each) { take(each); }, record);
    return sound_;
  }

 private:
  bool require(bool condition) { return sound_ = sound_ && condition; }
  bool require_allocation(Id id) { return require(id < capture_.allocations_.size()); }

  HostCallRef call_of(const std::optional<Call>& call) {
    if (!call || !require(call->stack < stacks_.size())) return nullptr;
    return std::make_shared<HostCall>(
        HostCall{call->sequence, call->api, {call->stack}, stacks_[call->stack]});
  }
  // For what the checks expect the host to have asked for.
  HostCallRef required_call(const std::optional<Call>& call) {
    HostCallRef known = call_of(call);
    return known ? known : std::make_shared<HostCall>(HostCall{.stack = std::make_shared<HostStack>()});
  }

  CapturedLaunch* running(uint64_t number) {
    const auto found = running_.find(number);
    return require(found != running_.end()) ? &capture_.launches_[found->second] : nullptr;
  }

  void take(std::monostate /*of a later release*/) {}
  void take(const Run& run) { capture_.run_ = run; }
  void take(const Source& source) { capture_.sources_[source.path] = source.text; }
  void take(const End& /*end*/) { capture_.cut_short_ = false; }

  void take(const Stack& stack) {
    require(stack.own < std::max<size_t>(stack.frames.size(), 1));
    HostStack resolved{.own = stack.own};
    for (const Frame& frame : stack.frames) {
      resolved.frames.push_back({frame.function, frame.file, frame.line, frame.column});
    }
    stacks_.push_back(std::make_shared<HostStack>(std::move(resolved)));
  }

  void take(const Module& module) {
    for (const Id variable : module.variables) require_allocation(variable);
    capture_.modules_.push_back(module);
  }

  void take(const Allocate& made) {
    require(made.bytes <= kMostAllocationBytes && made.row_bytes <= made.pitch);
    capture_.timeline_.emplace_back(Allocated{static_cast<Id>(capture_.allocations_.size())});
    capture_.allocations_.push_back(
        {{made.kind, made.bytes, call_of(made.call), made.name, made.pitch, made.row_bytes},
         DeviceAddress{made.address}});
  }

  void take(const Release& release) {
    require_allocation(release.allocation);
    capture_.timeline_.emplace_back(Released{release.allocation, call_of(release.call)});
  }

  void take(const Transfer& transfer) {
    const Extent extent{transfer.row_bytes, transfer.rows, transfer.slices};
    require(rows_are_apart(transfer.to, extent) &&
            rows_are_apart(transfer.from.value_or(transfer.to), extent));
    const HostCallRef call = required_call(transfer.call);
    if (transfer.from) {
      capture_.timeline_.emplace_back(Copy{strided(transfer.to), strided(*transfer.from), extent, call});
    } else if (require(transfer.value_bytes >= 1 && transfer.value_bytes <= sizeof transfer.value)) {
      capture_.timeline_.emplace_back(
          Memset{strided(transfer.to), extent, transfer.value, transfer.value_bytes, call});
    }
  }

  void take(const LibraryCall& made) {
    require(made.operation.is_sound() && made.images.size() == made.operation.tensors.size());
    capture_.library_calls_.push_back(
        {required_call(made.call), made.operation, made.images, capture_.timeline_.size()});
    capture_.timeline_.emplace_back(Called{capture_.library_calls_.size() - 1});
  }

  void take(const LaunchStart& start) {
    require(!start.module || *start.module < capture_.modules_.size());
    const auto arguments = std::as_bytes(std::span(start.arguments));
    require(running_.try_emplace(start.number, capture_.launches_.size()).second);
    LaunchConfig config{.number = start.number,
                        .grid = start.grid,
                        .block = start.block,
                        .dynamic_shared_bytes = start.dynamic_shared_bytes,
                        .arguments = {arguments.begin(), arguments.end()},
                        .call = required_call(start.call),
                        .cluster = start.cluster,
                        .cooperative = start.cooperative,
                        .stream = start.stream,
                        .stack_limit_bytes = start.stack_limit_bytes,
                        .stack_frames = frames_of(start.stack_frames),
                        .child_kernels = children_of(start),
                        .names = start.names,
                        .is_operator = start.is_operator,
                        .schedule_seed = start.schedule_seed};
    capture_.launches_.push_back({.config = std::move(config),
                                  .kernel = start.kernel,
                                  .module = start.module,
                                  .event = capture_.timeline_.size()});
    capture_.timeline_.emplace_back(Launched{capture_.launches_.size() - 1});
  }

  void take(const Contents& contents) {
    CapturedLaunch* launch = running(contents.launch);
    if (!require_allocation(contents.allocation)) return;
    const auto [at, is_new] =
        buffers_.try_emplace({contents.launch, contents.allocation}, launch->buffers.size());
    if (!require(is_new != contents.after)) return;
    if (is_new) {
      ProtectedRanges ranges;
      for (const auto& [address, bytes, is_readable] : contents.protected_parts) {
        const uint64_t reached = ranges.empty() ? 0 : ranges.back().start + ranges.back().bytes;
        if (!require(address >= reached && address + bytes >= address)) return;
        ranges.push_back({address, bytes, is_readable ? Protection::ReadOnly : Protection::Closed});
      }
      launch->buffers.push_back(
          {contents.allocation, contents.image, Blob::None, contents.is_pool, std::move(ranges)});
    } else {
      launch->buffers[at->second].after = contents.image;
    }
  }

  void take(const LaunchEnd& end) {
    CapturedLaunch* launch = running(end.launch);
    if (launch == nullptr) return;
    launch->ended = true;
    launch->fault = end.fault;
    running_.erase(end.launch);
    for (const Buffer& buffer : launch->buffers) buffers_.erase({end.launch, buffer.allocation});
  }

  Capture& capture_;
  std::vector<std::shared_ptr<const HostStack>> stacks_;
  std::map<uint64_t, size_t> running_;                 // by number
  std::map<std::pair<uint64_t, Id>, size_t> buffers_;  // of those
  bool sound_ = true;
};

bool Capture::is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Result<Capture> Capture::open(const std::string& folder) {
  if (std::error_code ignored; !fs::exists(fs::path(folder) / kTimelineName, ignored)) {
    return Error{ErrorKind::BadInput,
                 {},
                 fmt::format("{} is not a capture; `ptxemu run --capture` makes one", folder)};
  }
  const auto timeline = FrameReader::open(fs::path(folder) / kTimelineName);
  if (!timeline) return timeline.error();
  auto blobs = FrameReader::open(fs::path(folder) / kBlobsName);
  if (!blobs) return blobs.error();

  Capture capture(folder, *std::move(blobs));
  Builder builder(capture);
  for (uint64_t offset = kFileHeaderBytes;;) {
    const uint64_t start = offset;
    const auto frame = timeline->next(offset);
    if (!frame) return frame.error();
    if (!*frame) break;
    trace::RecordReader reader(**frame);
    Record record;
    reader.get(record);
    if (reader.failed() || !builder.add(record)) return timeline->damage(start, "a record makes no sense");
  }
  // Whoever shows a source line would take a damaged file for a missing one.
  for (const auto& [path, blob] : capture.sources_) {
    if (const auto text = capture.blobs_.read(static_cast<uint64_t>(blob)); !text) return text.error();
  }
  return capture;
}

Result<std::shared_ptr<const ptx::Module>> Capture::parse(const Module& module) const {
  auto text = text_of(module);
  if (!text) return text.error();
  return ptx::parse_module(module.name, *std::move(text));
}

std::optional<std::string> Capture::source(const std::string& path) const {
  const auto found = sources_.find(path);
  if (found == sources_.end()) return std::nullopt;
  auto text = blobs_.read(static_cast<uint64_t>(found->second));
  return text ? std::optional(*std::move(text)) : std::nullopt;
}

Result<Capture::Memory> Capture::memory_of(uint64_t size, Blob image) const {
  const auto offset = static_cast<uint64_t>(image);
  const auto bytes = blobs_.read(offset);
  if (!bytes) return bytes.error();
  trace::RecordReader reader(*bytes);
  Image stored;
  reader.get(stored);

  Memory memory{size, std::move(stored.pages)};
  reader.require(memory.pages.size() == pages_of(memory.bytes));
  uint64_t end = 0;
  for (const ByteRun& run : stored.unwritten) {
    reader.require(run.gap <= memory.bytes - end && run.bytes <= memory.bytes - end - run.gap);
    memory.unwritten.push_back({end + run.gap, run.bytes});
    end += run.gap + run.bytes;
  }
  if (reader.failed()) return blobs_.damage(offset, "an image does not fit its allocation");
  return memory;
}

Result<void> Capture::read(const Memory& memory, uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const uint64_t within = offset % kPageBytes;
    const uint64_t count = std::min<uint64_t>(out.size(), kPageBytes - within);
    if (const Blob blob = memory.pages.at(offset / kPageBytes); blob != Blob::None) {
      const auto page = blobs_.read(static_cast<uint64_t>(blob));
      if (!page) return page.error();
      if (page->size() < within + count)
        return blobs_.damage(static_cast<uint64_t>(blob), "a page is too short");
      std::memcpy(out.data(), page->data() + within, count);
    } else if (!all_zeros(out.first(count))) {  // so that untouched memory still takes no RAM
      std::memset(out.data(), 0, count);
    }
    offset += count;
    out = out.subspan(count);
  }
  return {};
}

Result<std::vector<std::byte>> Capture::read(Id allocation, Blob image) const {
  const auto stored = memory(allocation, image);
  if (!stored) return stored.error();
  std::vector<std::byte> bytes(stored->bytes);
  if (auto done = read(*stored, 0, bytes); !done) return done.error();
  return bytes;
}

Result<std::unique_ptr<FrameReader>> Capture::attachment(const std::string& name) const {
  const fs::path path = (fs::path(folder_) / name).concat(kAttachmentSuffix);
  if (std::error_code ignored; !fs::exists(path, ignored)) return std::unique_ptr<FrameReader>();
  auto file = FrameReader::open(path);
  if (!file) return file.error();
  return std::make_unique<FrameReader>(*std::move(file));
}

}  // namespace ptxemu::capture
