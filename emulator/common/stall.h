// A launch stalls when all that it does is poll memory which only the host, or other work, can change.
#pragma once

#include <functional>
#include <utility>

namespace ptxemu {

// While one lives, it is called again and again for as long as a launch on this thread is stalled. Other
// launches may run meanwhile, from start to end or until they stall too. It returns whether anything could
// still change that memory.
class StallHandler {
 public:
  explicit StallHandler(std::function<bool()> handle)
      : handle_(std::move(handle)), outer_(std::exchange(innermost(), this)) {}
  StallHandler(const StallHandler&) = delete;
  StallHandler& operator=(const StallHandler&) = delete;
  ~StallHandler() { innermost() = outer_; }

  static bool call() {
    StallHandler* handler = innermost();
    if (handler == nullptr) return false;
    innermost() = handler->outer_;  // so that it can pass the stall on
    const bool may_end = handler->handle_();
    innermost() = handler;
    return may_end;
  }

 private:
  static StallHandler*& innermost() {
    thread_local StallHandler* handler = nullptr;
    return handler;
  }

  std::function<bool()> handle_;
  StallHandler* outer_;
};

}  // namespace ptxemu
