// nvcc: -ldl
// NVML, loaded as programs load it. Its header is not in every toolkit.
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

namespace {

void* library;

template <class... Arguments>
int call(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

template <class... Arguments>
void say(const char* name, Arguments... arguments) {
  unsigned value = 77;
  const int status = call(name, arguments..., &value);
  std::printf("%s gives %d and %u\n", name, status, value);
}

}  // namespace

int main() {
  library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (library == nullptr) return 2;
  void* device = nullptr;
  void* other = nullptr;
  char text[96] = "";
  say("nvmlDeviceGetCount_v2");
  std::printf("init %d\n", call("nvmlInit_v2"));
  say("nvmlDeviceGetCount_v2");
  say("nvmlSystemGetCudaDriverVersion_v2");
  std::printf("second %d\n", call("nvmlDeviceGetHandleByIndex_v2", 1, &other));
  std::printf("first %d\n", call("nvmlDeviceGetHandleByIndex_v2", 0, &device));
  std::printf("short name %d\n", call("nvmlDeviceGetName", device, text, 4));
  std::printf("name %d %s\n", call("nvmlDeviceGetName", device, text, 96), text);
  call("nvmlDeviceGetUUID", device, text, 96);
  std::printf("uuid %.4s of %zu characters\n", text, std::strlen(text));
  const int by_uuid = call("nvmlDeviceGetHandleByUUID", text, &other);
  std::printf("by uuid %d %d\n", by_uuid, other == device);
  std::printf("by another uuid %d\n",
              call("nvmlDeviceGetHandleByUUID", "GPU-11111111-2222-3333-4444-555555555555", &other));
  unsigned pci[32] = {};
  call("nvmlDeviceGetPciInfo_v3", device, pci);
  const int by_bus = call("nvmlDeviceGetHandleByPciBusId_v2", &pci[9], &other);
  std::printf("pci %x, of %zu and %zu characters: %d\n", pci[7], std::strlen(reinterpret_cast<char*>(pci)),
              std::strlen(reinterpret_cast<char*>(&pci[9])), by_bus);
  call("nvmlSystemGetDriverVersion", text, 96);
  std::printf("driver %.4s\n", text);
  int major = 0;
  say("nvmlDeviceGetCudaComputeCapability", device, &major);
  std::printf("major %d\n", major);
  for (const char* name : {"nvmlDeviceGetIndex", "nvmlDeviceGetArchitecture", "nvmlDeviceGetNumGpuCores",
                           "nvmlDeviceGetMemoryBusWidth", "nvmlDeviceGetComputeMode",
                           "nvmlDeviceIsMigDeviceHandle", "nvmlDeviceGetFanSpeed"})
    say(name, device);
  for (const int clock : {0, 1, 2}) say("nvmlDeviceGetMaxClockInfo", device, clock);
  say("nvmlDeviceGetMigMode", device, &major);
  say("nvmlDeviceGetIndex", nullptr);
  unsigned long long memory[3] = {};
  const int of_memory = call("nvmlDeviceGetMemoryInfo", device, memory);
  std::printf("memory %d, %llu GiB, adds up %d\n", of_memory, memory[0] >> 30,
              memory[0] == memory[1] + memory[2]);
  for (const int status : {0, 1, 2, 3, 6, 7})
    std::puts(reinterpret_cast<const char* (*)(int)>(dlsym(library, "nvmlErrorString"))(status));
  std::printf("shutdown %d", call("nvmlShutdown"));
  std::printf(" %d\n", call("nvmlShutdown"));
}
