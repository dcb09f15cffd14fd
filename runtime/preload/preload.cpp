// The library that `ptxemu run` preloads into every process. Wherever it finds a copy of NVIDIA's runtime,
// it loads our core and sends that copy's entry points there. Other processes load nothing more.
//
// It must act before an object's constructors, which register its kernels. The C library's start-up code in
// each program and library, dlopened or not, first calls __gmon_start__ if anyone defines it. So we do.
// That may be before our own constructors have run, so nothing here may need one.
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

#include "runtime/faces/hooks.h"
#include "runtime/faces/libraries.h"
#include "runtime/preload/rebind.h"
#include "runtime/preload/redirect.h"
#include "runtime/preload/way_in.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxemu {
namespace {

void* symbol_in(const char* file, const char* name) {
  void* library = dlopen(installed_path(file).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library != nullptr) return dlsym(library, name);
  write_all(STDERR_FILENO, std::string("ptxemu: error: ") + dlerror() + "\n");
  _exit(2);
}

#define FROM_CORE(function) \
  reinterpret_cast<decltype(&(function))>(symbol_in("lib/libptxemu-core.so", #function))

auto* library_entry_points() {
  return reinterpret_cast<decltype(&ptxemu_library_entry_point)>(
      symbol_in("lib/libptxemu-libraries.so", kLibraryEntryPointHook));
}

// An RPATH, or a path given to dlopen, has loaded one of NVIDIA's own libraries. It stays, but is not called.
void displace_library(const link_map& library, const ElfFile& file) {
  const std::vector<ElfSymbol> symbols = file.dynamic_symbols();
  if (std::ranges::count(symbols, kLibraryEntryPointHook, &ElfSymbol::name) != 0) return;
  const auto find_ours = library_entry_points();
  std::vector<Rebinding> rebindings;
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].defined && symbols[i].is_function && library_of(symbols[i].name) != nullptr)
      rebindings.push_back({i, find_ours(symbols[i].name.data())});
  }
  rebind(library, rebindings);
}

bool is_compiler(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with("libnvrtc") || name.starts_with("libnvJitLink");
}

void wrap_compiler(const link_map& library, const ElfFile& file) {
  const auto wrap = FROM_CORE(ptxemu_wrap_compiler);
  const std::vector<ElfSymbol> symbols = file.dynamic_symbols();
  std::vector<Rebinding> rebindings;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const auto& [name, address, bytes, is_function, defined] = symbols[i];
    if (!defined || !is_function ||
        !(name.starts_with("nvrtc") || name.find("nvJitLink") != std::string_view::npos))
      continue;
    if (void* ours = wrap(library.l_name, name.data(), reinterpret_cast<void*>(library.l_addr + address)))
      rebindings.push_back({i, ours});
  }
  if (rebindings.empty()) return;
  dlopen(library.l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);  // the wrappers keep its addresses
  rebind(library, rebindings);
}

void enter(void* address_inside) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(address_inside, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return;
  const auto file = ElfFile::open(object->l_name[0] != '\0' ? object->l_name : "/proc/self/exe");
  if (!file) return;
  if (is_compiler(object->l_name)) return wrap_compiler(*object, *file);
  if (is_library_file_name(object->l_name)) return displace_library(*object, *file);

  std::vector<ElfSymbol> symbols = file->symbols();
  if (symbols.empty()) symbols = file->dynamic_symbols();  // NVIDIA's shared runtime has only these
  // A runtime that is out of our reach may never be used. If it is, it asks our driver for its private
  // interface, and is reported there.
  const std::vector<ElfSymbol> entry_points = runtime_entry_points(symbols);
  std::vector<Redirection> redirections;
  const auto send = [&](const ElfSymbol& entry, void* ours) {
    // The program's own functions may be named like CUDA's.
    if (ours != nullptr)
      redirections.push_back(
          {{reinterpret_cast<std::byte*>(object->l_addr + entry.address), entry.bytes}, ours});
  };
  if (!entry_points.empty()) {
    const auto find_ours = FROM_CORE(ptxemu_entry_point);
    const int major = cuda_major_of(entry_points);
    for (const ElfSymbol& entry : entry_points) send(entry, find_ours(entry.name.data(), major));
  }
  if (const std::vector<ElfSymbol> functions = library_entry_points_in(symbols); !functions.empty()) {
    const auto find_ours = library_entry_points();
    for (const ElfSymbol& entry : functions) send(entry, find_ours(entry.name.data()));
  }
  if (const auto done = redirect(std::move(redirections)); !done) {
    write_standard_error("ptxemu: note: cannot redirect the CUDA runtime in " + printable(info.dli_fname) +
                         " (" + done.error().message + "): link it with -cudart shared\n");
  }
}

}  // namespace
}  // namespace ptxemu

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  const int saved_errno = errno;
  ptxemu::enter(__builtin_return_address(0));
  errno = saved_errno;
}
