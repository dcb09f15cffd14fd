// What a call asks the device to do. It goes on a stream at once, or becomes a node of a graph.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "emulator/common/library_operation.h"
#include "emulator/common/transfer.h"
#include "runtime/core/kernels/kernel_limits.h"
#include "runtime/core/stream.h"

namespace ptxemu::runtime {

class Graph;
struct Condition;
struct GraphAllocation;

// Which sides of a copy the program says are on the device.
struct Direction {
  bool to_device = false;
  bool from_device = false;
  bool between_hosts = false;  // it says that neither is
};

struct NoAction {};

struct KernelAction {
  LoadedKernel kernel;
  LaunchConfig config;
  const void* handle = nullptr;  // by which the program named the kernel
  Hints hints;
  bool may_start_early = false;  // a programmatic dependent launch
};

struct CopyAction {
  Copy copy;
  Direction direction;
};

struct HostAction {
  void (*function)(void*) = nullptr;
  void* data = nullptr;
};

// Anything else that takes its turn on the device.
struct RoutineAction {
  Work work = Work::Brief;
  std::function<void()> run;
};

struct LibraryAction {
  LibraryCode code;
};

struct RecordAction {
  std::shared_ptr<Event> event;
};

struct WaitAction {
  std::shared_ptr<Event> event;
};

// The rest exist only in graphs.

struct AllocateAction {
  std::shared_ptr<GraphAllocation> memory;
};

struct FreeAction {
  std::shared_ptr<GraphAllocation> memory;
};

struct ChildAction {
  std::shared_ptr<Graph> graph;
};

struct ConditionalAction {
  enum class Kind : uint8_t { If, While, Switch };

  Kind kind = Kind::If;
  std::shared_ptr<Condition> condition;
  std::vector<std::shared_ptr<Graph>> bodies;
};

using Action =
    std::variant<NoAction, KernelAction, CopyAction, Memset, HostAction, RoutineAction, RecordAction,
                 WaitAction, AllocateAction, FreeAction, ChildAction, ConditionalAction, LibraryAction>;

}  // namespace ptxemu::runtime
