// Describes what the machine runs in the trace's own terms, each thing once.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "emulator/common/host_stack.h"
#include "emulator/ir/program.h"
#include "emulator/record/wire.h"
#include "frontend/source_map.h"

namespace ptxemu::trace {

struct DescribedProgram {
  Id id = 0;
  Program program;  // its ops are those of the machine's routines, end to end
};

class Catalog {
 public:
  using MachineProgram = std::shared_ptr<const ptxemu::Program>;

  using SourceReader = std::function<std::optional<std::string>(const std::string& path)>;

  explicit Catalog(SourceReader source) : source_(std::move(source)) {}

  // Each of these adds the definitions that it needs to `unwritten()`.
  Id define(const Definition& definition);
  Id stack(const HostCallRef& call, const std::function<HostStack(const HostCall&)>& resolve);
  Id kernel(const MachineProgram& program);
  Id kernel(const std::string& mangled);  // of which nothing else is known
  const DescribedProgram& program(const MachineProgram& program);

  RecordWriter& unwritten() { return unwritten_; }

 private:
  // Entries do not keep a module that the program has unloaded alive.
  template <class Key, class T>
  using WeakMap = std::map<std::weak_ptr<const Key>, T, std::owner_less<>>;

  Id name(const std::string& text);
  Id stack(const std::vector<SourceFrame>& frames, const SourceFrame* own);
  Id source_file(const std::string& path);
  Id module(const std::shared_ptr<const ptx::Module>& module);
  Instruction instruction(const ptx::Module& module, const ptx::Function& function,
                          const ptx::Instruction& instruction, const std::vector<SourceFrame>& frames);
  Op op(const ptxemu::Program& program, const Routine& routine, const OpInfo& info);

  SourceReader source_;
  RecordWriter unwritten_;
  std::array<Id, std::variant_size_v<Definition>> counts_{};
  std::map<std::string, Id> names_;
  std::map<std::string, Id> files_;
  std::map<std::string, Id> stacks_;  // by their bytes
  std::map<std::vector<uintptr_t>, Id> calls_;
  WeakMap<ptx::Module, Id> modules_;
  WeakMap<ptxemu::Program, Id> kernels_;
  WeakMap<ptxemu::Program, DescribedProgram> programs_;
};

}  // namespace ptxemu::trace
