// The capture folder, version 1. docs/captures.md tells the same in prose.
//
//   timeline, blobs = kMagic, version (u32), frame...
//   frame           = FrameHeader, then a zstd frame that carries a checksum
//
// Each frame of `timeline` is one Record, encoded as a trace's records are. What is large lies in `blobs`,
// once. A record refers only to what was written before it, so a capture that lacks its end opens up to
// there.
//
// Nothing here may be renumbered, reordered or removed. Without a new version, a release may add kinds of
// record, and fields at the end of a record: readers skip those.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>
#include <vector>

#include "emulator/common/allocation.h"
#include "emulator/common/launch.h"
#include "emulator/common/library_operation.h"

namespace ptxemu::capture {

constexpr std::string_view kMagic = "\x89PTXCAP\n";
constexpr uint32_t kVersion = 1;
constexpr uint64_t kFileHeaderBytes = kMagic.size() + sizeof kVersion;

constexpr std::string_view kTimelineName = "timeline";
constexpr std::string_view kBlobsName = "blobs";
constexpr std::string_view kAttachmentSuffix = ".attachment";  // one more file of frames

struct FrameHeader {
  uint32_t stored_bytes = 0;
  uint32_t bytes = 0;  // once decompressed
  uint32_t crc = 0;    // CRC-32 of the fields above
};

constexpr uint32_t kMostFrameBytes = 1U << 30;
constexpr uint64_t kPageBytes = 64 << 10;
constexpr uint64_t pages_of(uint64_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes; }

inline bool all_zeros(std::span<const std::byte> bytes) {
  return bytes.empty() ||
         (bytes[0] == std::byte{} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

// These are stored as numbers.
static_assert(static_cast<int>(MemoryKind::Internal) == 8 && static_cast<int>(Fault::Unsupported) == 9 &&
              static_cast<int>(Fill::Random) == 2 && static_cast<int>(Fusion::Off) == 2);

enum class Blob : uint64_t { None };  // where a frame starts in `blobs`
using Id = uint32_t;                  // stacks, modules and allocations are each numbered from 0, in order

// ---- Blobs other than text and pages ----

struct ByteRun {
  uint64_t gap = 0;  // since the end of the run before
  uint64_t bytes = 0;

  static auto fields(auto& it) { return std::tie(it.gap, it.bytes); }
};

// What an allocation held.
struct Image {
  std::vector<Blob> pages;  // None for zeros
  std::vector<ByteRun> unwritten;

  static auto fields(auto& it) { return std::tie(it.pages, it.unwritten); }
};

// ---- Records ----

struct Run {
  std::string release;  // of ptxemu
  std::string options;
  std::vector<std::string> command;
  std::string device;  // the GPU that the program ran on; empty for the emulator
  // What the results depended on.
  Fusion fusion{};
  Fill fill{};
  std::vector<std::string> overrides;
  std::string gpu = "h100";  // as --gpu names it

  static auto fields(auto& it) {
    return std::tie(it.release, it.options, it.command, it.device, it.fusion, it.fill, it.overrides, it.gpu);
  }
};

struct Source {
  std::string path;
  Blob text{};

  static auto fields(auto& it) { return std::tie(it.path, it.text); }
};

struct Frame {
  std::string function;
  std::string file;
  uint32_t line = 0;
  uint32_t column = 0;

  static auto fields(auto& it) { return std::tie(it.function, it.file, it.line, it.column); }
};

struct Stack {
  std::vector<Frame> frames;  // innermost first
  uint32_t own = 0;           // the user's innermost

  static auto fields(auto& it) { return std::tie(it.frames, it.own); }
};

struct Call {
  uint64_t sequence = 0;
  std::string api;
  Id stack = 0;

  static auto fields(auto& it) { return std::tie(it.sequence, it.api, it.stack); }
};

struct Module {
  std::string name;
  Blob text{};
  std::string assembler_options;
  std::vector<Id> variables;  // allocations

  static auto fields(auto& it) { return std::tie(it.name, it.text, it.assembler_options, it.variables); }
};

struct Allocate {
  std::optional<Call> call;
  MemoryKind kind{};
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::string name;
  uint64_t pitch = 0;
  uint64_t row_bytes = 0;

  static auto fields(auto& it) {
    return std::tie(it.call, it.kind, it.address, it.bytes, it.name, it.pitch, it.row_bytes);
  }
};

struct Release {
  std::optional<Call> call;
  Id allocation = 0;

  static auto fields(auto& it) { return std::tie(it.call, it.allocation); }
};

struct PitchedAddress {
  uint64_t address = 0;
  uint64_t row_pitch = 0;
  uint64_t slice_pitch = 0;

  static auto fields(auto& it) { return std::tie(it.address, it.row_pitch, it.slice_pitch); }
};

// A copy, or without `from` a memset. The bytes that came from the host are in the next image of the target.
struct Transfer {
  std::optional<Call> call;
  PitchedAddress to;
  std::optional<PitchedAddress> from;
  uint64_t row_bytes = 0;
  uint64_t rows = 0;
  uint64_t slices = 0;
  uint32_t value = 0;
  uint8_t value_bytes = 0;

  static auto fields(auto& it) {
    return std::tie(it.call, it.to, it.from, it.row_bytes, it.rows, it.slices, it.value, it.value_bytes);
  }
};

struct FunctionFrame {
  std::string function;
  uint32_t bytes = 0;

  static auto fields(auto& it) { return std::tie(it.function, it.bytes); }
};

struct Child {
  std::string kernel;
  uint32_t registers = 0;
  uint32_t max_dynamic_shared_bytes = 0;
  std::vector<FunctionFrame> stack_frames;

  static auto fields(auto& it) {
    return std::tie(it.kernel, it.registers, it.max_dynamic_shared_bytes, it.stack_frames);
  }
};

struct LaunchStart {
  std::optional<Call> call;
  uint64_t number = 0;
  std::optional<Id> module;  // none if the launch was left out
  std::string kernel;
  Dim3 grid;
  Dim3 block;
  uint32_t dynamic_shared_bytes = 0;
  std::string arguments;
  std::optional<Dim3> cluster;
  bool cooperative = false;
  uint64_t stream = 0;
  uint64_t schedule_seed = 0;
  uint64_t stack_limit_bytes = 0;
  std::vector<FunctionFrame> stack_frames;     // none if the limit was not held
  std::optional<std::vector<Child>> children;  // that it may launch, if its module calls the device runtime
  std::vector<NamedArgument> names;
  bool is_operator = false;

  static auto fields(auto& it) {
    return std::tie(it.call, it.number, it.module, it.kernel, it.grid, it.block, it.dynamic_shared_bytes,
                    it.arguments, it.cluster, it.cooperative, it.stream, it.schedule_seed,
                    it.stack_limit_bytes, it.stack_frames, it.children, it.names, it.is_operator);
  }
};

struct Protected {
  uint64_t address = 0;
  uint64_t bytes = 0;
  bool is_readable = false;

  static auto fields(auto& it) { return std::tie(it.address, it.bytes, it.is_readable); }
};

// Comes between a launch's start and its end.
struct Contents {
  uint64_t launch = 0;
  Id allocation = 0;
  bool after = false;
  Blob image{};
  bool is_pool = false;
  std::vector<Protected> protected_parts;  // which the device may not write; in order

  static auto fields(auto& it) {
    return std::tie(it.launch, it.allocation, it.after, it.image, it.is_pool, it.protected_parts);
  }
};

struct LaunchEnd {
  uint64_t launch = 0;
  std::optional<Fault> fault;

  static auto fields(auto& it) { return std::tie(it.launch, it.fault); }
};

struct LibraryCall {
  std::optional<Call> call;
  LibraryOperation operation;
  // For each tensor, an Image of the elements that take part, packed: an input's before, and an output's
  // after. None for any other, and for all if the call was left out.
  std::vector<Blob> images;

  static auto fields(auto& it) { return std::tie(it.call, it.operation, it.images); }
};

struct End {
  static auto fields(auto& /*it*/) { return std::tuple(); }
};

using Record = std::variant<std::monostate, Run, Source, Stack, Module, Allocate, Release, Transfer,
                            LaunchStart, Contents, LaunchEnd, End, LibraryCall>;

}  // namespace ptxemu::capture
