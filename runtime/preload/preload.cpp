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
#include <array>
#include <cerrno>
#include <string>

#include "runtime/faces/hooks.h"
#include "runtime/preload/rebind.h"
#include "runtime/preload/redirect.h"
#include "runtime/preload/way_in.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxemu {
namespace {

void* core_symbol(const char* name) {
  void* library = dlopen(installed_path("lib/libptxemu-core.so").c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library != nullptr) return dlsym(library, name);
  write_all(STDERR_FILENO, std::string("ptxemu: error: ") + dlerror() + "\n");
  _exit(2);
}

#define FROM_CORE(function) reinterpret_cast<decltype(&(function))>(core_symbol(#function))

// These are reported when they are called, since many programs link one and never use it.
bool is_nvidia_library(std::string_view path) {
  constexpr std::array<std::string_view, 7> kNames = {
      "/libcublas", "/libcudnn", "/libcufft", "/libcurand", "/libcusolver", "/libcusparse", "/libnccl"};
  return std::ranges::any_of(kNames, [&](auto name) { return path.find(name) != std::string_view::npos; });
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
  if (is_nvidia_library(object->l_name)) return;
  const auto file = ElfFile::open(object->l_name[0] != '\0' ? object->l_name : "/proc/self/exe");
  if (!file) return;
  if (is_compiler(object->l_name)) return wrap_compiler(*object, *file);

  // A runtime that is out of our reach may never be used. If it is, it asks our driver for its private
  // interface, and is reported there.
  const std::vector<ElfSymbol> entry_points = runtime_entry_points(*file);
  if (entry_points.empty()) return;
  const auto find_ours = FROM_CORE(ptxemu_entry_point);
  const int major = cuda_major_of(entry_points);
  std::vector<Redirection> redirections;
  for (const ElfSymbol& entry : entry_points) {
    auto* code = reinterpret_cast<std::byte*>(object->l_addr + entry.address);
    // The program's own functions may be named like CUDA's.
    if (void* ours = find_ours(entry.name.data(), major)) redirections.push_back({{code, entry.bytes}, ours});
  }
  if (const auto done = redirect(std::move(redirections)); !done) {
    write_standard_error("ptxemu: note: cannot redirect the CUDA runtime in " + printable(info.dli_fname) +
                         " (" + done.error().message + "): link it with -cudart shared\n");
  }
}

int refuse_library(const char* function, const std::string& library) {
  const std::string message =
      library + " is not supported: replace the call to " + function + " and what depends on it";
  FROM_CORE(ptxemu_report_unsupported)(function, message.c_str());
  return 1;  // a failure in each of these libraries
}

}  // namespace
}  // namespace ptxemu

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  const int saved_errno = errno;
  ptxemu::enter(__builtin_return_address(0));
  errno = saved_errno;
}

// Whoever uses one of NVIDIA's libraries calls one of these first.
#define REFUSE(function, library)                            \
  extern "C" [[gnu::visibility("default")]] int function() { \
    return ptxemu::refuse_library(#function, library);       \
  }

REFUSE(cublasCreate_v2, "cuBLAS")
REFUSE(cublasLtCreate, "cuBLASLt")
REFUSE(cudnnCreate, "cuDNN")
REFUSE(cufftCreate, "cuFFT")
REFUSE(cufftPlan1d, "cuFFT")
REFUSE(cufftPlan2d, "cuFFT")
REFUSE(cufftPlan3d, "cuFFT")
REFUSE(cufftPlanMany, "cuFFT")
REFUSE(curandCreateGenerator, "cuRAND's host API")
REFUSE(cusolverDnCreate, "cuSOLVER")
REFUSE(cusolverSpCreate, "cuSOLVER")
REFUSE(cusparseCreate, "cuSPARSE")
REFUSE(ncclCommInitAll, "NCCL")
REFUSE(ncclCommInitRank, "NCCL")
