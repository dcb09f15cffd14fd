#pragma once

#include <deque>
#include <memory>

#include "emulator/checks/finding.h"
#include "frontend/printer.h"
#include "replay/replay.h"
#include "tools/gpu/device/job.h"
#include "tools/gpu/instrument/log_writer.h"

namespace ptxemu::gpu {

// One captured launch, ready to run on either machine. The capture must outlive it.
class Subject {
 public:
  // Throws, with the reason, if a GPU could not run it from the capture alone.
  Subject(const capture::Capture& capture, const capture::CapturedLaunch& launch,
          capture::Replayer& replayer);
  Subject(const Subject&) = delete;

  const capture::Capture& capture() const { return capture_; }
  const capture::CapturedLaunch& captured() const { return captured_; }
  const std::shared_ptr<const Launch>& launch() const { return launch_; }
  const ptx::Module& module() const { return *launch_->program->module; }
  uint32_t kernel() const { return kernel_; }  // among the module's functions

  const Job& job() const { return job_; }
  Job job(const Instrumented& instrumented) const;
  const Allocation& allocation(size_t region) const;

  Result<JobResult> emulate(capture::Replayer& replayer) const;
  Result<JobResult> captured_outcome() const;  // on whichever machine the program ran

 private:
  void load_memory();
  std::string text_of(ptx::Module module) const;

  const capture::Capture& capture_;
  const capture::CapturedLaunch& captured_;
  std::shared_ptr<const Launch> launch_;
  uint32_t kernel_ = 0;
  bool forbids_fusion_ = false;
  std::vector<uint32_t> pointed_functions_;
  Job job_;  // its regions are the captured buffers, in their order
  std::deque<std::vector<std::byte>> contents_;
};

// The log that an instrumented job wrote. It is taken out of the outcome.
std::string take_log(JobResult& outcome, const LogLayout& layout);

// An instruction as the PTX has it, before any fusion.
inline Place place_of(const ptx::Module& module, const ptx::Function& function, uint32_t index) {
  const ptx::Instruction& instruction = function.body[index];
  return {source_stack(module, function, instruction),
          PtxPlace{module.name, instruction.line, ptx::print_instruction(module, function, instruction)}};
}

}  // namespace ptxemu::gpu
