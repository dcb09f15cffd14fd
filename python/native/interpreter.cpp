#include "python/native/interpreter.h"

#include "emulator/common/host_stack.h"
#include "python/native/frames.h"
#include "report/host_symbolizer.h"

namespace ptxemu::python {
namespace {

// What the glue has said of the launch that this thread is about to make.
struct Announcement {
  std::vector<NamedArgument> names;
  bool is_operator = false;
};
thread_local std::optional<Announcement> announced;

Frames& frames() {
  static Frames& all = *new Frames;
  return all;
}

// CuPy launches its own kernels from compiled code, where no glue can announce them.
bool is_from_cupy(const HostCallRef& call) {
  if (!is_from_script(call)) return false;
  const auto caller = object_holding(call->return_addresses.front());
  return caller && (caller->object.find("/cupy/") != std::string::npos ||
                    caller->object.find("/cupy_backends/") != std::string::npos);
}

class Python final : public runtime::Interpreter {
  void add_frames(std::vector<uintptr_t>& stack) override {
    if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) return;
    const Locked locked;
    PendingError unwinding;  // arrays are freed while an exception is on its way
    unwinding.take();
    try {
      frames().add_to(stack);
    } catch (const ErrorIsSet&) {
      PyErr_Clear();  // such as a RecursionError: the call goes without its lines
    }
    unwinding.raise();
  }

  void describe_launch(LaunchConfig& config) override {
    config.is_operator = announced ? announced->is_operator : is_from_cupy(config.call);
    if (announced) config.names = announced->names;
  }

  void while_blocked(const std::function<void()>& wait) override {
    std::optional<Unlocked> unlocked;
    if (WorkNeedingLock::count != 0 && Py_IsInitialized() != 0 && PyGILState_Check() != 0) unlocked.emplace();
    wait();
  }
};

[[gnu::constructor]] void attach() { host().attach(*new Python); }

ScriptArray array_from(const Object& fields) {
  ScriptArray array{fields[0].integer(), fields[1].text(), fields[2].integer()};
  for (const Object& count : fields[3].items()) array.shape.push_back(count.integer());
  for (const Object& stride : fields[4].items())
    array.strides.push_back(static_cast<int64_t>(stride.integer()));
  return array;
}

}  // namespace

Object follow_autograd(const Arguments& arguments) {
  frames().follow_autograd(arguments[0], arguments[1]);
  return none();
}

Object name_arguments(const Arguments& arguments) {
  announced.reset();
  if (arguments[0].is_none()) return none();
  Announcement next{.is_operator = arguments[1].is_true()};
  for (const Object& fields : arguments[0].items()) {
    NamedArgument& named = next.names.emplace_back(NamedArgument{fields[0].text()});
    if (!fields[1].is_none()) named.parameter = fields[1].integer();
    if (!fields[2].is_none()) named.array = array_from(fields[2]);
  }
  announced = std::move(next);
  return none();
}

}  // namespace ptxemu::python
