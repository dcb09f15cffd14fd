// Which kernels of a module can launch which, as far as its text tells.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::runtime {

// Safe from any thread.
class LaunchGraph {
 public:
  struct Child {
    std::string name;
    // The parent's code names it, however indirectly, or a variable does. The parent can have the address of
    // any other only from another kernel.
    bool is_foreseen = false;
  };

  explicit LaunchGraph(std::shared_ptr<const ptx::Module> module);

  bool calls_device_runtime() const { return calls_device_runtime_; }
  // Every kernel whose address is taken, or none if this one never calls the device runtime.
  const std::vector<Child>& children_of(const std::string& kernel);

 private:
  const std::shared_ptr<const ptx::Module> module_;
  const bool calls_device_runtime_;
  std::mutex mutex_;
  std::map<std::string, std::vector<Child>> children_;
};

}  // namespace ptxemu::runtime
