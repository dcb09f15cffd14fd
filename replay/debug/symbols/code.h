// A captured module, and where each of its instructions is in the user's source.
#pragma once

#include <memory>
#include <unordered_map>

#include "emulator/capture/capture.h"
#include "frontend/source_map.h"
#include "replay/debug/history.h"
#include "replay/debug/symbols/dwarf.h"

namespace ptxemu::debug {

// A function, real or inlined, and the line that it has reached.
struct Activation {
  std::string function;  // bare
  std::string file;      // without line information, the module
  uint32_t line = 0;
  bool is_library = false;
  std::vector<const Die*> scopes;  // its own, outermost first
  bool is_prologue = false;        // the arguments are not in their places yet

  bool same_line(const Activation& other) const {
    return line == other.line && function == other.function && file == other.file;
  }
};

class ModuleCode {
 public:
  explicit ModuleCode(std::shared_ptr<const ptx::Module> module);

  const ptx::Module& module() const { return *module_; }
  const Dwarf& dwarf() const { return dwarf_; }
  const ptx::Function* function(std::string_view name) const;
  const std::set<std::string>& variable_names() const { return variable_names_; }

  // Of the instruction on a line of the PTX, outermost first.
  const std::vector<Activation>& activations(uint32_t ptx_line) const;
  const Activation* user_activation(
      uint32_t ptx_line) const;  // the innermost of those that is the user's, or null
  bool is_prologue(const Op& op) const;
  // The user's own, through all the calls, and without a prologue.
  std::vector<const Activation*> user_stack(const BlockHistory::Step& step) const;

 private:
  std::vector<Activation> describe(const ptx::Function& function, const ptx::Instruction& instruction) const;

  std::shared_ptr<const ptx::Module> module_;
  Dwarf dwarf_;
  std::set<std::string> variable_names_;
  std::unordered_map<uint32_t, std::pair<const ptx::Function*, const ptx::Instruction*>> instructions_;
  mutable std::unordered_map<uint32_t, std::vector<Activation>> activations_;
};

// Reads each module once, when it is first wanted.
class CaptureCode {
 public:
  explicit CaptureCode(const capture::Capture& capture)
      : capture_(capture), codes_(capture.modules().size()) {}

  size_t size() const { return codes_.size(); }
  const ModuleCode& operator[](capture::Id module);
  const ModuleCode& of_launch(size_t index) { return (*this)[*capture_.launches()[index].module]; }

 private:
  const capture::Capture& capture_;
  std::vector<std::unique_ptr<ModuleCode>> codes_;
};

}  // namespace ptxemu::debug
