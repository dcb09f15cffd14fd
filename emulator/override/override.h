// --override PLACE=CHANGES: changes to the float instructions of some source lines.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "emulator/record/selection.h"
#include "frontend/override/change.h"
#include "support/options.h"

namespace ptxemu {

// Copies share what they have learnt.
class Overrides {
 public:
  // PLACE is [FILE:]N[-M] for lines of source, ptx:N[-M] for lines of PTX, or `all`.
  Problem add(const std::string& text);

  bool empty() const { return rules_.empty(); }
  std::vector<std::string> texts() const;
  std::vector<std::string> unused() const;  // those that have changed no instruction so far

  // For EmulatorOptions::rewrite.
  std::shared_ptr<const ptx::Module> operator()(std::shared_ptr<const ptx::Module> module) const;

 private:
  struct Rule {
    std::string text;
    std::string file;  // the end of a path, in whole names; empty for any of the user's
    bool counts_ptx_lines = false;
    trace::Range lines;
    Changes changes;
    std::atomic<bool> used = false;

    bool covers(const ptx::Module& module, const ptx::Function& function,
                const ptx::Instruction& instruction) const;
  };

  std::vector<std::shared_ptr<Rule>> rules_;
};

}  // namespace ptxemu
