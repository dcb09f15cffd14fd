#include "tools/gpu/device/driver.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "report/journal.h"

namespace ptxemu::gpu {
namespace {

constexpr const char* kOwnCore = "libptxemu-core.so";

template <class... Arguments>
void bind(void* library, const char* name, CUresult (*&call)(Arguments...)) {
  call = reinterpret_cast<CUresult (*)(Arguments...)>(dlsym(library, name));
  if (call == nullptr) call = [](Arguments...) { return CUDA_ERROR_NOT_SUPPORTED; };
}

void remove_from_list(const char* variable, bool (*is_ours)(const std::string&)) {
  const char* list = std::getenv(variable);
  if (list == nullptr) return;
  std::istringstream items(list);
  std::string kept;
  for (std::string item; std::getline(items, item, ':');) {
    if (!is_ours(item)) kept += (kept.empty() ? "" : ":") + item;
  }
  setenv(variable, kept.c_str(), 1);
}

}  // namespace

Result<Driver> Driver::load() {
  const char* named = std::getenv(kDriverVariable);
  void* library = dlopen(named != nullptr ? named : "libcuda.so.1", RTLD_NOW);
  if (library == nullptr) return Error{ErrorKind::NotFound, {}, dlerror()};
  Driver driver;
  driver.is_ours = dlopen(kOwnCore, RTLD_NOW | RTLD_NOLOAD) != nullptr;
  if (driver.is_ours && named == nullptr) {
    return Error{ErrorKind::NotFound, {}, "the libcuda.so.1 that the loader finds is ptxemu's own"};
  }
#define PTXEMU_QUOTE(name) #name
#define PTXEMU_BIND(name) bind(library, PTXEMU_QUOTE(name), driver.name);
  PTXEMU_DRIVER_CALLS(PTXEMU_BIND)
  return driver;
}

std::string Driver::name_of(CUresult code) const {
  const char* name = nullptr;
  if (cuGetErrorName(code, &name) == CUDA_SUCCESS) return name;
  return fmt::format("error {}", static_cast<int>(code));
}

Result<void> Driver::check(CUresult code, std::string_view doing) const {
  if (code == CUDA_SUCCESS) return {};
  return Error{ErrorKind::System, {}, fmt::format("cannot {}: {}", doing, name_of(code))};
}

std::string Driver::device_name() const {
  CUdevice device = 0;
  std::array<char, 256> name{};
  int major = 0, minor = 0, version = 0;
  cuDeviceGet(&device, 0);
  cuDeviceGetName(name.data(), name.size() - 1, device);
  cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  cuDriverGetVersion(&version);
  return fmt::format("{} (sm_{}{}, CUDA {}.{})", is_ours ? "ptxemu's own driver" : name.data(), major, minor,
                     version / 1000, version % 1000 / 10);
}

uint32_t architecture_in(std::string_view device_name) {
  constexpr std::string_view kMark = "(sm_";
  uint32_t architecture = 90;
  if (const size_t at = device_name.rfind(kMark); at != std::string_view::npos)
    std::from_chars(device_name.data() + at + kMark.size(), device_name.data() + device_name.size(),
                    architecture);
  return architecture;
}

void hide_own_libraries() {
  setenv(kJournalVariable, "", 1);  // or a run around this one would put them back
  remove_from_list("LD_PRELOAD",
                   [](const std::string& file) { return file.ends_with("libptxemu-preload.so"); });
  remove_from_list("LD_LIBRARY_PATH", [](const std::string& folder) {
    const auto holds = [&](const std::string& name) { return access((folder + name).c_str(), F_OK) == 0; };
    return holds(std::string("/") + kOwnCore) ||
           (holds("/libcuda.so.1") && holds(std::string("/../") + kOwnCore));
  });
}

}  // namespace ptxemu::gpu
