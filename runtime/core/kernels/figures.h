// What a kernel's machine code would need on a device: registers, barriers and stack. PTX does not say, so
// the figures come from the program's own cubin, or else from ptxas. Since that takes time, ask only when
// they matter.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "emulator/emulator.h"
#include "frontend/resources.h"

namespace ptxemu::runtime {

using Notes = std::function<void(std::string)>;  // takes remarks for the user, and drops repeats

struct Figures : cubin::KernelResources {
  std::shared_ptr<const StackFrames> frames;  // null if the figures are only assumed
};

// Of one module. Safe from any thread.
class FigureSource {
 public:
  FigureSource(std::shared_ptr<const ptx::Module> module, std::string assembler_options, std::string cubin,
               Notes notes);

  const Figures& of(const Kernel& kernel);

 private:
  Figures find(const Kernel& kernel);

  const std::shared_ptr<const ptx::Module> module_;  // as written: an --override changes no figure
  const std::string assembler_options_;
  const Notes notes_;
  std::mutex mutex_;
  std::string cubin_;  // until it is read
  cubin::Resources declared_;
  std::map<std::string, Figures, std::less<>> known_;
};

}  // namespace ptxemu::runtime
