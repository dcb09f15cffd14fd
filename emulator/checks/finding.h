// What a check reports. How it is shown is report/'s business.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "emulator/checks/kinds.h"
#include "emulator/common/basics.h"
#include "frontend/source_map.h"

namespace ptxemu {

enum class Severity : uint8_t { Warning, Error };

struct PtxPlace {
  std::string module;
  uint32_t line = 0;
  std::string instruction;

  static auto fields(auto& it) { return std::tie(it.module, it.line, it.instruction); }
};

// A place in device code (`ptx`, and `stack` given line information) or in host code (`call`).
// One in an operator's kernel has `ptx`, and goes by the `call` that launched it.
struct Place {
  std::vector<SourceFrame> stack;  // innermost first
  std::optional<PtxPlace> ptx;
  HostCallRef call;

  static auto fields(auto& it) { return std::tie(it.stack, it.ptx); }  // a call is its process's own
};

struct Related {
  // "operand", "address", "store", "use", "allocation", "last-write", "free", "launch", "failed-call",
  // "skipped"
  std::string role;
  std::string message;
  Place place;

  static auto fields(auto& it) { return std::tie(it.role, it.message, it.place); }
};

struct ThreadName {
  std::string kernel;  // mangled
  uint64_t launch = 0;
  Dim3 block;
  Dim3 thread;
  uint64_t child = 0;  // see LaunchConfig::child

  static auto fields(auto& it) { return std::tie(it.kernel, it.launch, it.block, it.thread, it.child); }
};

inline std::string launch_text(uint64_t number, uint64_t child) {
  return child == 0 ? fmt::format("launch {}", number) : fmt::format("launch {}, child {}", number, child);
}

struct OperandValue {
  std::string name;  // "%f7", or a literal
  std::string type;  // "f32"
  uint64_t bits = 0;
  std::string text;  // "-0.9375"

  static auto fields(auto& it) { return std::tie(it.name, it.type, it.bits, it.text); }
};

struct Finding {
  FindingKind kind = FindingKind::Unsupported;
  Severity severity = Severity::Error;
  std::string message;
  std::string hint;
  Place location;
  std::optional<ThreadName> thread;  // the first one that it happened to
  std::vector<OperandValue> operands;
  std::vector<Related> related;
  uint64_t count = 1;
  // The sequence number of the host call in which the cause happened. Findings sort by it, and
  // otherwise keep the order in which they were added.
  uint64_t cause = 0;

  static auto fields(auto& it) {
    return std::tie(it.kind, it.severity, it.message, it.hint, it.location, it.thread, it.operands,
                    it.related, it.count, it.cause);
  }
};

class FindingSink {
 public:
  virtual ~FindingSink() = default;
  // One bug may be added many times, by each launch that meets it. The sink folds those into a count.
  virtual void add(Finding finding) = 0;
  virtual void add_dropped_nan(const Finding& /*birth*/) {}
  // Whether the checks hear of all that comes after each launch. If not, all that it stores may be used.
  virtual bool follows_whole_run() const { return false; }
};

}  // namespace ptxemu
