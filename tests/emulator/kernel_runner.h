// Runs PTX through the emulator's front door, for tests.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/emulator.h"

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

// Following a launch takes every op through the careful step, which must change nothing.
struct Follower final : Observer {
  bool follows(const Launch& /*launch*/) override { return true; }
};

// One module on an emulator of its own, with every check listening. It throws what does not load.
// The check for races keeps a launch in the interpreter.
class Bench final : FindingSink {
 public:
  Bench(const std::string& ptx, const EmulatorOptions& options, Observer* observer = nullptr,
        bool races = true);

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
  std::vector<std::unique_ptr<Observer>> checks_;
  Emulator emulator_;
  std::shared_ptr<LoadedModule> module_;
};

}  // namespace ptxemu::test
