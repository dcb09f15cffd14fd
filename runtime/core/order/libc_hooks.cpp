#include "runtime/core/order/libc_hooks.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <string_view>
#include <unordered_map>

#include "runtime/preload/rebind.h"
#include "support/elf_file.h"

namespace ptxemu::runtime {
namespace {

void hook_in(const link_map& library, std::span<const Hook> hooks) {
  const auto file = ElfFile::open(library.l_name);
  if (!file) return;
  std::unordered_map<std::string_view, const Hook*> wanted;
  for (const Hook& hook : hooks) {
    if (*hook.original == nullptr) wanted[hook.name] = &hook;
  }
  const std::vector<ElfSymbol> symbols = file->dynamic_symbols();
  std::vector<Rebinding> rebindings;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const auto found = symbols[i].defined ? wanted.find(symbols[i].name) : wanted.end();
    if (found == wanted.end()) continue;
    // Of several versions, only the one that programs link with today.
    const Hook& hook = *found->second;
    const auto address = reinterpret_cast<HookEntry>(library.l_addr + symbols[i].address);
    if (*hook.original == nullptr) {
      void* handle = dlopen(library.l_name, RTLD_LAZY | RTLD_NOLOAD);
      *hook.original = reinterpret_cast<HookEntry>(handle != nullptr ? dlsym(handle, hook.name) : nullptr);
    }
    if (address == *hook.original) rebindings.push_back({i, reinterpret_cast<void*>(hook.replacement)});
  }
  rebind(library, rebindings);
}

}  // namespace

void install_hooks(std::span<const Hook> hooks) {
  // A sanitizer's library stands in front of the C library, for most of these functions.
  for (void* scope : {RTLD_DEFAULT, dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD)}) {
    Dl_info info{};
    link_map* library = nullptr;
    if (dladdr1(dlsym(scope, "fwrite"), &info, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) != 0 &&
        library->l_name[0] != '\0')
      hook_in(*library, hooks);
  }
}

}  // namespace ptxemu::runtime
