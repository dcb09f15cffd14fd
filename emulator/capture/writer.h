// Writes a capture. It needs no emulator, so a run on a real GPU can use it too.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "emulator/capture/format.h"
#include "emulator/capture/frame_file.h"
#include "emulator/common/host_stack.h"
#include "emulator/common/protection.h"
#include "emulator/common/transfer.h"
#include "emulator/machine/memory/shadow.h"

namespace ptxemu::capture {

// Before the processes of a run start: fails now on a folder that cannot be used, and clears an older
// capture.
Result<void> prepare_folder(const std::string& folder);

// What a writer needs from the process that it lives in.
struct ProcessContext {
  Run run;                                            // the writer fills in the release
  std::function<HostStack(const HostCall&)> resolve;  // called once for each distinct stack
  std::function<void(const std::string&)> warn;
};

// Trouble with the files ends the capture with a warning, and the run goes on. For one thread at a time.
class Writer {
 public:
  enum class When : uint8_t { Before, After };

  // The first process to call this gets the prepared folder, and any other gets FOLDER.PID. If the folder's
  // name has %p in it, each process puts its id there.
  static Result<std::unique_ptr<Writer>> start(const std::string& folder, ProcessContext context);
  Writer(FrameWriter timeline, FrameWriter blobs, ProcessContext context);

  bool is_open() const { return open_; }

  Id allocate(const Allocation& allocation);
  void release(Id allocation, const HostCallRef& call);
  void copy(const Copy& copy);
  void set(const Memset& memset);
  void library_call(const HostCallRef& call, const LibraryOperation& operation, std::vector<Blob> images);
  // Stores the user's files that it names, too. Variables are matched to the module's by name.
  Id module(const ptx::Module& module, std::string_view assembler_options, std::vector<Id> variables);

  // A launch without a module is only noted. One with a module needs the contents of all that it reaches.
  void launch(const LaunchConfig& config, const std::string& kernel, std::optional<Id> module);
  void contents(uint64_t launch, Id allocation, When when, Blob image, bool is_pool = false,
                const ProtectedRanges* protected_ranges = nullptr);
  void launch_end(uint64_t launch, std::optional<Fault> fault);

  // Pages and images that were stored before cost nothing more.
  Blob image(std::span<const std::byte> bytes, std::span<const Shadow::Run> unwritten = {});
  // The same, in steps. `pages` has a place for each of the image's, and these bytes start at `offset`.
  void store_pages(std::span<const std::byte> bytes, uint64_t offset, std::span<Blob> pages);
  Blob image(std::vector<Blob> pages, std::span<const Shadow::Run> unwritten);

  void finish();
  void abandon();  // leaves the capture cut short; for a child of fork, which must not touch its parent's

 private:
  using Hash = std::pair<uint64_t, uint64_t>;

  void record(const Record& record);
  Blob blob(std::string_view bytes);
  void source(const std::string& path);
  std::optional<Call> describe(const HostCallRef& call);
  uint64_t write(FrameWriter& file, std::string_view bytes);

  FrameWriter timeline_;
  FrameWriter blobs_;
  ProcessContext context_;
  bool open_ = true;
  std::map<Hash, Blob> known_blobs_;
  std::map<std::vector<uintptr_t>, Id> stacks_;
  std::set<std::string> sources_;
  Id allocations_ = 0;
  Id modules_ = 0;
};

// A named list of byte strings that is kept with a finished capture. It replaces one of the same name, once
// it is whole.
class AttachmentWriter {
 public:
  static Result<AttachmentWriter> start(const std::string& folder, const std::string& name);

  Result<void> add(std::string_view bytes);  // at most kMostFrameBytes
  Result<void> commit();

 private:
  AttachmentWriter(std::string path, FrameWriter file) : path_(std::move(path)), file_(std::move(file)) {}

  std::string path_;
  FrameWriter file_;
};

}  // namespace ptxemu::capture
