#include "emulator/capture/writer.h"

#include <fmt/core.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <filesystem>

#include "emulator/record/wire.h"
#include "support/bytes.h"
#include "support/files.h"
#include "support/sources.h"

namespace ptxemu::capture {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialSuffix = ".partial";

Error cannot_write(const std::string& path, std::string_view reason) {
  return {ErrorKind::System, {}, fmt::format("cannot write {}: {}", path, reason)};
}

Result<FrameWriter> start_file(const std::string& path) {
  auto file = FrameWriter::take(path);
  if (!file) return file.error();
  return FrameWriter::start(*std::move(file));
}

// Only files that begin as ours do are touched. Whatever else the folder holds stays.
Result<void> reserve_folder(const fs::path& folder) {
  std::error_code failed;
  fs::create_directories(folder, failed);
  if (failed)
    return cannot_write(folder,
                        fs::exists(folder, failed) ? "it exists and is not a folder" : "it cannot be made");
  if (!fs::exists(folder / kTimelineName, failed) && !fs::is_empty(folder, failed)) {
    return cannot_write(folder, "it holds files and is not a capture; choose a new or empty folder");
  }
  auto timeline = FrameWriter::take(folder / kTimelineName);
  if (!timeline) return timeline.error();
  if (const auto blobs = start_file(folder / kBlobsName); !blobs) return blobs.error();
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failed)) {
    if (entry.path().extension() == kAttachmentSuffix && FrameReader::open(entry.path()))
      fs::remove(entry, failed);
  }
  if (const auto started = FrameWriter::start(*std::move(timeline)); !started) return started.error();
  return {};
}

// Null if another process has been here first.
Result<std::unique_ptr<Writer>> claim(const fs::path& folder, const ProcessContext& context) {
  auto file = FrameWriter::take(folder / kTimelineName);
  if (!file || file->size() != kFileHeaderBytes) return std::unique_ptr<Writer>();
  auto timeline = FrameWriter::start(*std::move(file));
  if (!timeline) return timeline.error();
  auto blobs = start_file(folder / kBlobsName);
  if (!blobs) return blobs.error();
  return std::make_unique<Writer>(*std::move(timeline), *std::move(blobs), context);
}

PitchedAddress stored(const Strided& side) { return {side.address, side.row_pitch, side.slice_pitch}; }

std::vector<FunctionFrame> list_of(const std::shared_ptr<const StackFrames>& frames) {
  std::vector<FunctionFrame> list;
  if (!frames) return list;
  for (const auto& [function, bytes] : *frames) list.push_back({function, bytes});
  return list;
}

}  // namespace

Result<void> prepare_folder(const std::string& folder) {
  return path_for_process(folder, 0) == folder ? reserve_folder(folder) : Result<void>();
}

Result<std::unique_ptr<Writer>> Writer::start(const std::string& folder, ProcessContext context) {
  context.run.release = PTXEMU_VERSION;
  std::string own = path_for_process(folder, getpid());
  if (own == folder) {
    if (auto prepared = claim(folder, context); !prepared || *prepared) return prepared;
    own += "." + std::to_string(getpid());
    context.warn(fmt::format("another process has taken {}, so this one writes {}", folder, own));
  }
  if (const auto reserved = reserve_folder(own); !reserved) return reserved.error();
  auto writer = claim(own, context);
  if (writer && !*writer) return cannot_write(own, "another run is writing it");
  return writer;
}

Writer::Writer(FrameWriter timeline, FrameWriter blobs, ProcessContext context)
    : timeline_(std::move(timeline)), blobs_(std::move(blobs)), context_(std::move(context)) {
  record(context_.run);
}

uint64_t Writer::write(FrameWriter& file, std::string_view bytes) {
  if (!open_) return 0;
  const auto offset = file.write(bytes);
  if (offset) return *offset;
  context_.warn(offset.error().message + "; the capture is cut short");
  abandon();
  return 0;
}

void Writer::record(const Record& record) { write(timeline_, trace::encode(record)); }

Blob Writer::blob(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  const auto [known, is_new] = known_blobs_.try_emplace({hash.high64, hash.low64});
  if (is_new) known->second = Blob{write(blobs_, bytes)};
  return known->second;
}

void Writer::source(const std::string& path) {
  if (path.empty() || is_library_file(path) || !sources_.insert(path).second) return;
  if (const auto text = read_source(path)) record(Source{path, blob(*text)});
}

std::optional<Call> Writer::describe(const HostCallRef& call) {
  if (!call) return std::nullopt;
  const auto [known, is_new] = stacks_.try_emplace(call->return_addresses, stacks_.size());
  if (is_new) {
    const HostStack resolved = call->stack ? *call->stack : context_.resolve(*call);
    Stack stack{.own = static_cast<uint32_t>(resolved.own)};
    for (const SourceFrame& frame : resolved.frames) {
      source(frame.file);
      stack.frames.push_back({frame.function, frame.file, frame.line, frame.column});
    }
    record(stack);
  }
  return Call{call->sequence, call->api, known->second};
}

Id Writer::allocate(const Allocation& allocation) {
  record(Allocate{describe(allocation.call), allocation.kind, raw(allocation.start), allocation.bytes,
                  allocation.name, allocation.pitch, allocation.row_bytes});
  return allocations_++;
}

void Writer::release(Id allocation, const HostCallRef& call) { record(Release{describe(call), allocation}); }

void Writer::copy(const Copy& copy) {
  const auto [row_bytes, rows, slices] = copy.extent;
  record(Transfer{describe(copy.call), stored(copy.to), stored(copy.from), row_bytes, rows, slices});
}

void Writer::set(const Memset& memset) {
  const auto [row_bytes, rows, slices] = memset.extent;
  record(Transfer{describe(memset.call),
                  stored(memset.to),
                  {},
                  row_bytes,
                  rows,
                  slices,
                  memset.value,
                  memset.value_bytes});
}

void Writer::library_call(const HostCallRef& call, const LibraryOperation& operation,
                          std::vector<Blob> images) {
  record(LibraryCall{describe(call), operation, std::move(images)});
}

Id Writer::module(const ptx::Module& module, std::string_view assembler_options, std::vector<Id> variables) {
  for (const auto& [number, path] : module.files) source(path);
  record(Module{module.name, blob(module.text), std::string(assembler_options), std::move(variables)});
  return modules_++;
}

void Writer::launch(const LaunchConfig& config, const std::string& kernel, std::optional<Id> module) {
  const std::string arguments(as_text(config.arguments));
  LaunchStart start{describe(config.call),
                    config.number,
                    module,
                    kernel,
                    config.grid,
                    config.block,
                    config.dynamic_shared_bytes,
                    arguments,
                    config.cluster,
                    config.cooperative,
                    config.stream,
                    config.schedule_seed,
                    config.stack_limit_bytes};
  start.names = config.names;
  start.is_operator = config.is_operator;
  if (module) start.stack_frames = list_of(config.stack_frames);
  if (module && config.child_kernels) {
    start.children.emplace();
    for (const auto& [name, it] : *config.child_kernels)
      start.children->push_back({name, it.registers, it.max_dynamic_shared_bytes, list_of(it.stack_frames)});
  }
  record(start);
}

Blob Writer::image(std::span<const std::byte> bytes, std::span<const Shadow::Run> unwritten) {
  std::vector<Blob> pages(pages_of(bytes.size()));
  store_pages(bytes, 0, pages);
  return image(std::move(pages), unwritten);
}

void Writer::store_pages(std::span<const std::byte> bytes, uint64_t offset, std::span<Blob> pages) {
  for (size_t at = 0; at < bytes.size() && open_; at += kPageBytes) {
    // Hashed from a copy, since the host may be writing to pinned memory meanwhile.
    const std::string page(as_text(bytes).substr(at, kPageBytes));
    pages[(offset + at) / kPageBytes] = all_zeros(std::as_bytes(std::span(page))) ? Blob::None : blob(page);
  }
}

Blob Writer::image(std::vector<Blob> pages, std::span<const Shadow::Run> unwritten) {
  Image image{std::move(pages)};
  uint64_t end = 0;
  for (const Shadow::Run& run : unwritten) {
    image.unwritten.push_back({run.offset - end, run.bytes});
    end = run.offset + run.bytes;
  }
  return blob(trace::encode(image));
}

void Writer::contents(uint64_t launch, Id allocation, When when, Blob image, bool is_pool,
                      const ProtectedRanges* protected_ranges) {
  Contents contents{launch, allocation, when == When::After, image, is_pool};
  if (protected_ranges != nullptr) {
    for (const auto& [start, bytes, protection] : *protected_ranges)
      contents.protected_parts.push_back({start, bytes, protection == Protection::ReadOnly});
  }
  record(contents);
}

void Writer::launch_end(uint64_t launch, std::optional<Fault> fault) { record(LaunchEnd{launch, fault}); }

void Writer::finish() {
  record(End{});
  abandon();
}

void Writer::abandon() {
  open_ = false;
  timeline_.close();
  blobs_.close();
}

Result<AttachmentWriter> AttachmentWriter::start(const std::string& folder, const std::string& name) {
  const std::string path = (fs::path(folder) / name).concat(kAttachmentSuffix);
  if (std::error_code ignored; fs::exists(path, ignored)) {
    if (const auto older = FrameWriter::take(path); !older) return older.error();
  }
  auto file = start_file(path + std::string(kPartialSuffix));
  if (!file) return file.error();
  return AttachmentWriter(path, *std::move(file));
}

Result<void> AttachmentWriter::add(std::string_view bytes) {
  if (const auto written = file_.write(bytes); !written) return written.error();
  return {};
}

Result<void> AttachmentWriter::commit() {
  std::error_code failed;
  fs::rename(path_ + std::string(kPartialSuffix), path_, failed);
  if (failed) return cannot_write(path_, failed.message());
  return {};
}

}  // namespace ptxemu::capture
