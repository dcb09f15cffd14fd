#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "runtime/core/operation.h"

namespace ptxemu::runtime {

// Attributes that change no result, kept by their number for the program to read back.
using Hints = std::map<int, std::array<std::byte, 64>>;

struct DriverContext;

struct Stream {
  enum class Kind : uint8_t { Legacy, Blocking, NonBlocking };

  uint64_t id = 0;  // 0 for the primary context's legacy stream
  Kind kind = Kind::Blocking;
  int priority = 0;
  DriverContext* context = nullptr;
  Hints hints;
  OperationRef last;  // the scheduler's
};

// Safe from any thread.
class Event {
 public:
  Event(bool is_timed, const DriverContext* context) : is_timed_(is_timed), context_(context) {}

  bool is_timed() const { return is_timed_; }
  const DriverContext* context() const { return context_; }

  void set_last_record(OperationRef record) {
    const std::lock_guard lock(mutex_);
    std::swap(last_record_, record);
  }

  OperationRef last_record() const {  // null if there was none
    const std::lock_guard lock(mutex_);
    return last_record_;
  }

 private:
  const bool is_timed_;
  const DriverContext* const context_;
  mutable std::mutex mutex_;
  OperationRef last_record_;
};

}  // namespace ptxemu::runtime
