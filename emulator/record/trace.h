// An open trace. Its definitions are in memory; events and steps are read a chunk at a time.
#pragma once

#include <string>
#include <vector>

#include "emulator/record/chunk_file.h"
#include "emulator/record/format.h"
#include "support/result.h"

namespace ptxemu::trace {

// Every Id in the definitions has been checked.
class Trace {
 public:
  static Result<Trace> open(const std::string& path);

  const ChunkReader& file() const { return file_; }
  const std::vector<Chunk>& step_chunks() const { return step_chunks_; }
  uint64_t steps() const;

  const Frame* own_frame(Id stack) const;  // null for an empty stack
  bool has_user_line(Id stack) const;
  bool is_sound(const Event& event) const;

  std::optional<Run> run;  // none if no process used the device
  std::vector<Name> names;
  std::vector<File> files;
  std::vector<Stack> stacks;
  std::vector<Kernel> kernels;
  std::vector<Program> programs;

 private:
  explicit Trace(ChunkReader file) : file_(std::move(file)) {}

  Result<void> read_definitions(const Chunk& chunk);
  // Each returns whether the definition makes sense.
  bool add(std::monostate) { return true; }
  bool add(Run definition);
  bool add(Name name);
  bool add(File source);
  bool add(Stack stack);
  bool add(Kernel kernel);
  bool add(Program program);
  bool is_sound(const Op& op, const Program& program) const;

  ChunkReader file_;
  std::vector<Chunk> step_chunks_;
};

}  // namespace ptxemu::trace
