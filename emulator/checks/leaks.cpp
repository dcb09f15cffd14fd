#include "emulator/checks/leaks.h"

#include <algorithm>
#include <map>

#include "emulator/checks/describe.h"

namespace ptxemu {

void report_leaks(Ownership owned, bool every_one, FindingSink& sink) {
  std::ranges::stable_sort(owned.unfreed, {}, [](const AllocationRef& it) { return it->call->sequence; });
  std::map<std::vector<uintptr_t>, size_t> repeats;
  for (const AllocationRef& allocation : owned.unfreed) ++repeats[allocation->call->return_addresses];
  for (const AllocationRef& allocation : owned.unfreed) {
    if (!every_one && !owned.has_freed_any && repeats[allocation->call->return_addresses] == 1) continue;
    const std::string_view free = allocation->kind == MemoryKind::Pinned ? "cudaFreeHost"
                                  : allocation->kind == MemoryKind::Array
                                      ? "cudaFreeArray or cudaFreeMipmappedArray"
                                      : owned.free_function;
    sink.add({.kind = FindingKind::Leak,
              .message = allocation_text(*allocation) + " is never freed",
              .hint = fmt::format("free it with {}", free),
              .location = {.call = allocation->call},
              .cause = UINT64_MAX});  // it becomes a bug only at the exit
  }
}

}  // namespace ptxemu
