// The interpreter of the script that is using CUDA, if there is one. python/native/ has Python's.
#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "emulator/common/launch.h"

namespace ptxemu::runtime {

class Interpreter {
 public:
  virtual ~Interpreter() = default;

  // These two speak of the calling thread.
  virtual void add_frames(std::vector<uintptr_t>& stack) = 0;  // see kScriptFrame
  virtual void describe_launch(LaunchConfig& config) = 0;
  // Calls `wait`. What that waits for may need the interpreter's lock, which this thread may hold.
  virtual void while_blocked(const std::function<void()>& wait) = 0;
};

inline std::atomic<Interpreter*> interpreter = nullptr;

}  // namespace ptxemu::runtime
