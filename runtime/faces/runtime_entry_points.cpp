// Finds the runtime's functions by name.
#include <string_view>
#include <unordered_map>

#include "runtime/cudart/per_thread.h"
#include "runtime/cudart/unsupported.h"
#include "runtime/driver/entry_points.h"
#include "runtime/faces/hooks.h"

// Only the addresses are needed, so the types need not be the real ones. CUDA 12's form of a function is
// cuda12_NAME, where that is defined.
#define ENTRY_POINT(name) extern "C" [[gnu::weak]] int name(), cuda12_##name();
#include "cudart_12.inc"
#undef ENTRY_POINT

#define ENTRY_POINT(name) \
  extern "C" int name() { return ptxemu::runtime::refuse_entry_point(#name); }
#include "only_cudart_12.inc"
#undef ENTRY_POINT

namespace {

struct EntryPoint {
  const char* name;
  int (*current)();
  int (*in_cuda_12)();
};

template <int (*plain)()>
int (*twin())() {
  return reinterpret_cast<int (*)()>(reinterpret_cast<void (*)()>(ptxemu::runtime::per_thread<plain>));
}

// A later row takes the place of an earlier one.
const EntryPoint kEntryPoints[] = {
#define ENTRY_POINT(name) {#name, name, cuda12_##name},
#include "cudart_12.inc"
#define PER_THREAD(name, suffix) \
  {#name #suffix, twin<name>(), cuda12_##name != nullptr ? twin<cuda12_##name>() : nullptr},
#include "cudart_12_per_thread.inc"
#include "runtime_per_thread.inc"
};

}  // namespace

void* ptxemu_entry_point(const char* name, int cuda_major) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const EntryPoint*> map;
    for (const EntryPoint& entry : kEntryPoints) map[entry.name] = &entry;
    return map;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) return ptxemu::runtime::driver::find_entry_point(name);
  const EntryPoint& entry = *found->second;
  const bool differs = cuda_major <= 12 && entry.in_cuda_12 != nullptr;
  return reinterpret_cast<void*>(differs ? entry.in_cuda_12 : entry.current);
}
