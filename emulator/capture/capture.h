// A capture, opened. Its timeline is in memory; what is large is read when it is asked for.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "emulator/capture/format.h"
#include "emulator/capture/frame_file.h"
#include "emulator/common/protection.h"
#include "emulator/common/transfer.h"
#include "emulator/machine/memory/shadow.h"
#include "frontend/module.h"

namespace ptxemu::capture {

// An allocation that a launch reached, or that its arguments point into.
struct Buffer {
  Id allocation = 0;
  Blob before{};
  Blob after{};  // None if the capture ends inside the launch; equal to `before` if nothing changed
  bool is_pool = false;
  ProtectedRanges protected_ranges;
};

struct CapturedLaunch {
  LaunchConfig config;
  std::string kernel;        // mangled
  std::optional<Id> module;  // none if it was left out, and so cannot be replayed
  std::vector<Buffer> buffers;
  bool ended = false;
  std::optional<Fault> fault;
  size_t event = 0;  // its place in the timeline
};

struct CapturedCall {
  HostCallRef call;
  LibraryOperation operation;
  std::vector<Blob> images;  // see LibraryCall
  size_t event = 0;
};

struct Allocated {
  Id allocation = 0;
};
struct Released {
  Id allocation = 0;
  HostCallRef call;
};
struct Launched {
  size_t index = 0;  // in Capture::launches()
};
struct Called {
  size_t index = 0;  // in Capture::library_calls()
};
using Event = std::variant<Allocated, Released, Copy, Memset, Launched, Called>;

// Every host call in it has its HostCall::stack. Safe from any thread.
class Capture {
 public:
  static bool is_folder(const std::string& path);  // as opposed to a trace's file
  static Result<Capture> open(const std::string& folder);

  const std::string& folder() const { return folder_; }
  const Run& run() const { return run_; }
  bool cut_short() const { return cut_short_; }

  const std::vector<Event>& timeline() const { return timeline_; }
  const std::vector<CapturedLaunch>& launches() const { return launches_; }  // in the order that they ran
  const std::vector<CapturedCall>& library_calls() const { return library_calls_; }
  const std::vector<Allocation>& allocations() const { return allocations_; }
  const std::vector<Module>& modules() const { return modules_; }

  Result<std::string> text_of(const Module& module) const {
    return blobs_.read(static_cast<uint64_t>(module.text));
  }
  Result<std::shared_ptr<const ptx::Module>> parse(const Module& module) const;
  std::optional<std::string> source(const std::string& path) const;  // never from the disk

  // An image that has been checked against its allocation's size.
  struct Memory {
    uint64_t bytes = 0;
    std::vector<Blob> pages;
    std::vector<Shadow::Run> unwritten;
  };
  Result<Memory> memory(Id allocation, Blob image) const {
    return memory_of(allocations_[allocation].bytes, image);
  }
  Result<Memory> memory_of(uint64_t size, Blob image) const;
  Result<void> read(const Memory& memory, uint64_t offset, std::span<std::byte> out) const;
  Result<std::vector<std::byte>> read(Id allocation, Blob image) const;

  // Null if there is none of that name. Its first frame is at kFileHeaderBytes.
  Result<std::unique_ptr<FrameReader>> attachment(const std::string& name) const;

 private:
  class Builder;

  Capture(std::string folder, FrameReader blobs) : folder_(std::move(folder)), blobs_(std::move(blobs)) {}

  std::string folder_;
  FrameReader blobs_;
  Run run_;
  bool cut_short_ = true;
  std::vector<Event> timeline_;
  std::vector<CapturedLaunch> launches_;
  std::vector<CapturedCall> library_calls_;
  std::vector<Allocation> allocations_;
  std::vector<Module> modules_;
  std::map<std::string, Blob> sources_;
};

}  // namespace ptxemu::capture
