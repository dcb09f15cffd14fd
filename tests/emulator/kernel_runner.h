// Runs PTX through the emulator's front door, for tests.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "emulator/session.h"

namespace ptxemu::test {

struct Shape {
  Dim3 grid;
  Dim3 block{32};
  uint32_t dynamic_shared_bytes = 0;
};

struct Observed {
  LaunchResult result;
  std::vector<Finding> findings;
};

// Single-stepping takes every op through the careful step, which must change nothing.
using SingleStepper = ListensAs<InstructionListener>;

// One module on an emulator of its own, with every check listening. It throws what does not load.
class Bench final : FindingSink {
 public:
  Bench(const std::string& ptx, const EmulatorOptions& options, Listener* listener = nullptr,
        bool races = true);
  Bench(const std::string& ptx, const EmulatorOptions& options, KindSet checks, Listener* listener = nullptr);

  const ptx::Module& module() const { return module_->source(); }

  // Runs a kernel whose one argument points to a copy of `data`, and copies that back.
  template <class T>
  Observed run(const std::string& kernel, std::vector<T>& data, const Shape& shape = {}) {
    return run_on(kernel, std::as_writable_bytes(std::span(data)), shape);
  }

 private:
  void add(Finding finding) override { findings_.push_back(std::move(finding)); }
  Observed run_on(const std::string& kernel, std::span<std::byte> data, const Shape& shape);

  std::vector<Finding> findings_;
  Session session_;
  Emulator& emulator_ = session_.emulator();
  std::shared_ptr<LoadedModule> module_;
};

}  // namespace ptxemu::test
