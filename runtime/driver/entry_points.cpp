// A weak definition of every function of NVIDIA's driver, which the linker drops if another file has one,
// and their twins for the per-thread default stream.
#include "runtime/driver/entry_points.h"

#include <cstdint>
#include <unordered_map>

#include "runtime/driver/untyped.h"

namespace driver = ptxemu::runtime::driver;

#define ENTRY_POINT(name) \
  extern "C" [[gnu::weak]] int name() { return driver::refuse(#name); }
#include "driver_functions.inc"
#undef ENTRY_POINT

namespace ptxemu::runtime::driver {
namespace {

using Function = int (*)();
using Word = uint64_t;

// None of these functions takes a float, or more than eleven words; one that takes fewer ignores the rest.
template <Function plain>
int per_thread(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, Word k) {
  const auto function = reinterpret_cast<decltype(&per_thread<plain>)>(reinterpret_cast<void (*)()>(plain));
  const PerThreadDefaultStream scope;
  return function(a, b, c, d, e, f, g, h, i, j, k);
}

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
