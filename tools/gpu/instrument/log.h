// What an instrumented kernel writes about one block. Captures store these, so the layout is fixed.
//
// The log is a table of 8-byte cells, with a column for each thread. A thread fills its column downwards. For
// each instruction that it logs, it writes one cell for each 32-bit word: the probe's number, then the word.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace ptxemu::gpu {

struct ProbedRegister {
  uint32_t index = 0;     // in its function
  int64_t component = 0;  // as ptx::Operand has it
  uint32_t words = 0;

  static auto fields(auto& it) { return std::tie(it.index, it.component, it.words); }
};

// One instruction that is logged. Probes count from 1. Within a function, a join has a higher number than
// the branches that lead to it.
struct Probe {
  uint32_t function = 0;     // in the module
  uint32_t instruction = 0;  // in its body
  std::vector<ProbedRegister> registers;

  uint64_t words() const;
  static auto fields(auto& it) { return std::tie(it.function, it.instruction, it.registers); }
};

struct LogLayout {
  static constexpr uint64_t kAddress = 0x3f00'0000'0000;  // apart from the emulator's and from a host's
  static constexpr uint64_t kCellBytes = 8;

  std::vector<Probe> probes;
  uint32_t threads = 0;
  uint32_t rows = 0;   // those that may hold entries
  uint64_t bytes = 0;  // with the instrumentation's own rows, which follow

  uint64_t row_bytes() const { return threads * kCellBytes; }
  static auto fields(auto& it) { return std::tie(it.probes, it.threads, it.rows, it.bytes); }
};

// Reads each thread's entries in turn. Whatever does not fit the layout ends a thread's column.
class LogReader {
 public:
  LogReader(const LogLayout& layout, std::string bytes);

  uint32_t peek(uint32_t thread) const;  // the next entry's probe; 0 if there is none
  void skip(uint32_t thread);
  uint32_t row(uint32_t thread) const { return next_rows_[thread]; }
  // One or two words of the next entry.
  uint64_t read(uint32_t thread, uint32_t first_word, uint32_t words) const;
  bool overflowed(uint32_t thread) const;

 private:
  uint64_t cell(uint32_t thread, uint64_t row) const;

  const LogLayout& layout_;
  std::string bytes_;
  std::vector<uint64_t> words_;  // by probe
  std::vector<uint32_t> next_rows_;
};

}  // namespace ptxemu::gpu
