// What names mean in a launch, in one of its blocks, and in one of its threads.
#pragma once

#include "replay/debug/inferior.h"
#include "replay/debug/language/value.h"
#include "replay/debug/symbols/code.h"

namespace ptxemu::debug {

// Has only the names that are the same in a whole block, to find the blocks that a condition rules out.
class BlockScope : public Scope {
 public:
  BlockScope(const ModuleCode& code, const LaunchConfig& config, std::optional<uint64_t> cta)
      : code_(code), config_(config), cta_(cta) {}

  TypedValue look_up(const std::string& name) const override;
  std::string read(uint64_t address, uint64_t bytes) const override;

 protected:
  std::optional<TypedValue> built_in(std::string_view name) const;
  // `block` stands for `$block`, unless the program has that name for something.
  std::string with_dollar(const std::string& name) const;

  const ModuleCode& code_;
  const LaunchConfig& config_;
  const std::optional<uint64_t> cta_;
};

// Adds the kernel's arguments, the module's variables, and global memory as the inferior has it now.
class LaunchScope : public BlockScope {
 public:
  LaunchScope(const ModuleCode& code, const capture::Capture& capture, size_t launch,
              const Inferior& inferior, const Launch* running = nullptr, std::optional<uint64_t> cta = {});

  TypedValue look_up(const std::string& name) const override;
  std::string read(uint64_t address, uint64_t bytes) const override;
  const ScriptArray* script_array(const std::string& name) const override {
    return array_named(launch_.config.names, name);
  }

 protected:
  std::optional<TypedValue> find(const std::string& name) const;
  std::optional<TypedValue> argument(const std::string& name) const;
  std::optional<TypedValue> global(const std::string& name) const;
  std::optional<uint64_t> address_of(const std::string& symbol) const override;
  std::optional<TypedValue> by_symbol(const std::string& name,
                                      const std::vector<ptx::Variable>& variables) const;

  const capture::Capture& capture_;
  const capture::CapturedLaunch& launch_;
  const Inferior& inferior_;
  const Program& program_;
};

// One entry of a backtrace.
struct StackFrame {
  const Activation* activation = nullptr;
  const Frame* frame = nullptr;
  const Op* op = nullptr;
};
std::vector<StackFrame> backtrace(const ModuleCode& code, const Moment& moment);  // innermost first
size_t innermost_user_frame(const std::vector<StackFrame>& stack);

class ThreadScope final : public LaunchScope {
 public:
  // `level` is an index into the backtrace.
  ThreadScope(const ModuleCode& code, const capture::Capture& capture, const Inferior& inferior,
              const Moment& moment, unsigned lane, std::optional<size_t> level = {});

  TypedValue look_up(const std::string& name) const override;
  std::string read(uint64_t address, uint64_t bytes) const override;

  TypedValue variable(const Die& entry) const;
  std::optional<TypedValue> register_named(
      std::string_view name) const;  // nothing if the thread has not set it
  const StackFrame& frame() const { return frame_; }

 private:
  std::optional<uint64_t> address_of(const std::string& symbol) const override;
  std::optional<TypedValue> thread_built_in(std::string_view name) const;
  const Die* find_variable(const std::string& name) const;
  std::optional<TypedValue> member_of_this(const std::string& name) const;
  uint32_t next_line() const;
  std::vector<const Region*> regions() const;

  const Moment& moment_;
  const unsigned lane_;
  StackFrame frame_;
};

}  // namespace ptxemu::debug
