// The code that fills a log on the device; see log.h.
//
// It has no branch and no guarded access, because ptxas fuses nothing across those. Every thread of the grid
// stores every entry. One that is not to be kept lands where the next will overwrite it, and the threads of
// other blocks write to rows that nobody reads.
#pragma once

#include <functional>

#include "tools/gpu/instrument/body_editor.h"
#include "tools/gpu/instrument/log.h"

namespace ptxemu::gpu {

// A variable that holds the address of the memory that instrumentation writes to.
inline constexpr const char* kLogPointer = "__ptxemu_log";

struct Instrumented {
  ptx::Module module;
  LogLayout layout;
};

struct LogRequest {
  uint32_t kernel = 0;  // among the module's functions
  uint64_t cta = 0;
  uint32_t threads = 0;
  uint64_t bytes = 0;  // roughly
};

// The kernel and every function that is not a kernel.
std::vector<uint32_t> instrumented_functions(const ptx::Module& module, uint32_t kernel);
ptx::Operand add_log_pointer(ptx::Module& module);

// Emits one probed instruction, and returns what to log of it.
struct LogEntry {
  std::vector<ptx::Operand> words;
  std::optional<ptx::Operand> only_if;
};
using Observe = std::function<LogEntry(BodyEditor&, uint32_t number, const Probe&, const ptx::Instruction&)>;

Instrumented write_log(const ptx::Module& module, const LogRequest& request, std::vector<Probe> probes,
                       const Observe& observe);

// Emits an instruction so that its results can be read right after it.
void keep_and_complete(BodyEditor& editor, const ptx::Instruction& instruction);

ProbedRegister probed(const ptx::Function& function, const ptx::Operand& reg);
void append_words(BodyEditor& editor, const ProbedRegister& reg, std::vector<ptx::Operand>& words);

}  // namespace ptxemu::gpu
