// Finds a library's functions by name. NVIDIA's libraries grow, so one that we lack may have any name.
#include <dlfcn.h>

#include <map>
#include <mutex>
#include <string>

#include "runtime/faces/hooks.h"
#include "runtime/libraries/call.h"

// The linker's names for the two ends of this library's code.
extern "C" const char kLibrariesStart[] asm("__ehdr_start") __attribute__((visibility("hidden")));
extern "C" const char kLibrariesEnd[] asm("__etext") __attribute__((visibility("hidden")));

// A row of tiny functions, each of which calls ptxemu_refuse with its own number.
asm(R"(
  .pushsection .text
  .balign 16
ptxemu_refusals:
  .set number, 0
  .rept 8192
  movl $number, %edi
  jmp ptxemu_refuse
  .balign 16
  .set number, number + 1
  .endr
  .popsection
)");
extern "C" const char kRefusals[8192][16] asm("ptxemu_refusals") __attribute__((visibility("hidden")));

namespace ptxemu::libraries {
namespace {

struct Lacking {
  std::mutex mutex;
  std::map<std::string, size_t, std::less<>> numbers;
  std::vector<const char*> names;
};

Lacking& lacking() {
  static auto* const all = new Lacking;
  return *all;
}

void* own_handle() {
  host().leave_out_of_stacks(kLibrariesStart, kLibrariesEnd);
  Dl_info info{};
  dladdr(kLibrariesStart, &info);
  return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

extern "C" [[gnu::used]] int ptxemu_refuse(unsigned number) {
  std::unique_lock lock(lacking().mutex);
  Call call(lacking().names[number]);
  lock.unlock();
  call.lack("");
  return call.status();
}

}  // namespace ptxemu::libraries

void* ptxemu_library_entry_point(const char* name) {
  using namespace ptxemu::libraries;
  static void* const self = own_handle();
  if (void* ours = dlsym(self, name)) return ours;
  dlerror();  // which the program must not find
  const std::lock_guard lock(lacking().mutex);
  const auto [known, is_new] = lacking().numbers.try_emplace(name, lacking().names.size());
  if (is_new) lacking().names.push_back(known->first.c_str());
  return const_cast<char*>(kRefusals[std::min(known->second, std::size(kRefusals) - 1)]);
}
