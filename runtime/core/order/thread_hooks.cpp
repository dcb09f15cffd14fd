#include "runtime/core/order/thread_hooks.h"

#include <link.h>

#include <algorithm>
#include <string_view>

#include "runtime/core/host_epoch.h"
#include "runtime/core/order/libc_hooks.h"

namespace ptxemu::runtime {
namespace {

struct ThreadFunction {
  const char* name;
};
// Each handover has one of these on each side. A loop that yields is waiting for an atomic.
// clang-format off
constexpr ThreadFunction kThreadFunctions[] = {
    {"pthread_mutex_lock"}, {"pthread_mutex_trylock"}, {"pthread_mutex_unlock"}, {"pthread_rwlock_unlock"},
    {"pthread_spin_unlock"}, {"pthread_cond_wait"}, {"pthread_cond_timedwait"}, {"pthread_cond_clockwait"},
    {"pthread_barrier_wait"}, {"pthread_create"}, {"pthread_join"}, {"sem_post"}, {"sem_wait"},
    {"sem_trywait"}, {"sem_timedwait"}, {"sem_clockwait"}, {"sched_yield"}};
// clang-format on

int64_t on_thread_call(size_t index, const HookArguments& arguments);
using ThreadHooks = HookTable<kThreadFunctions, on_thread_call>;

int64_t on_thread_call(size_t index, const HookArguments& arguments) {
  end_epoch_unless_inside();
  return ThreadHooks::call_original(index, arguments);
}

}  // namespace

bool can_follow_threads() {
  const auto has_own_barriers = [](dl_phdr_info* library, size_t, void*) -> int {
    return std::ranges::any_of(std::array{"libgomp", "libomp", "libiomp", "libnvomp", "libtbb"},
                               [&](const char* name) {
                                 return std::string_view(library->dlpi_name).find(name) !=
                                        std::string_view::npos;
                               })
               ? 1
               : 0;
  };
  return dl_iterate_phdr(has_own_barriers, nullptr) == 0;
}

void install_thread_hooks() { install_hooks(ThreadHooks::hooks()); }

}  // namespace ptxemu::runtime
