// Python, as the runtime sees it.
#pragma once

#include <atomic>

#include "python/native/object.h"
#include "runtime/faces/script_host.h"

namespace ptxemu::python {

inline ScriptHost& host() { return *ptxemu_script_host(); }

// Lives as long as work, queued or in a graph, that will need Python's lock when its turn comes.
class WorkNeedingLock {
 public:
  explicit WorkNeedingLock(bool does) : weight_(does ? 1 : 0) { count += weight_; }
  WorkNeedingLock(const WorkNeedingLock&) = delete;
  WorkNeedingLock& operator=(const WorkNeedingLock&) = delete;
  ~WorkNeedingLock() { count -= weight_; }

  static inline std::atomic<int> count = 0;

 private:
  int weight_;
};

Object follow_autograd(const Arguments& arguments);
Object name_arguments(const Arguments& arguments);

}  // namespace ptxemu::python
