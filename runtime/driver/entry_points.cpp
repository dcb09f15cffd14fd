// A weak definition of every function of NVIDIA's driver, which the linker drops if another file has one,
// and their twins for the per-thread default stream.
#include "runtime/driver/entry_points.h"

#include <unordered_map>

#include "runtime/cudart/per_thread.h"

namespace driver = ptxemu::runtime::driver;

#define ENTRY_POINT(name) \
  extern "C" [[gnu::weak]] int name() { return driver::refuse(#name); }
#include "driver_functions.inc"
#undef ENTRY_POINT

namespace ptxemu::runtime::driver {
namespace {

struct EntryPoint {
  const char* name;
  void* function;
};

}  // namespace

void* find_entry_point(std::string_view name) {
  static const EntryPoint entry_points[] = {
#define ENTRY_POINT(name) {#name, reinterpret_cast<void*>(name)},
#define PER_THREAD(name, suffix) {#name #suffix, reinterpret_cast<void*>(per_thread<name>)},
#include "driver_functions.inc"
#include "driver_per_thread.inc"
  };
  static const auto by_name = [] {
    std::unordered_map<std::string_view, void*> map;
    for (const EntryPoint& entry : entry_points) map[entry.name] = entry.function;
    return map;
  }();
  const auto found = by_name.find(name);
  return found != by_name.end() ? found->second : nullptr;
}

}  // namespace ptxemu::runtime::driver
