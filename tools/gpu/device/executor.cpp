#include "tools/gpu/device/executor.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "support/bits.h"
#include "support/bytes.h"
#include "support/command_error.h"
#include "tools/gpu/device/faults.h"
#include "tools/gpu/device/job_memory.h"

namespace ptxemu::gpu {
namespace {

// A new process finds zeros in shared memory, as the emulator does, where a program finds what its last
// kernel left. That would hide reads of unwritten data.
constexpr const char* kSoilingPtx = R"(.version 7.0
.target sm_75
.address_size 64
.extern .shared .align 4 .b8 all[];
.visible .entry soil(.param .u32 bytes) {
  .reg .b32 %at, %end, %start;
  .reg .pred %more;
  ld.param.u32 %end, [bytes];
  mov.u32 %start, all;
  add.u32 %end, %end, %start;
  mov.u32 %at, %tid.x;
  mad.lo.u32 %at, %at, 4, %start;
next:
  st.volatile.shared.u32 [%at], 0x4B4B4B4B;
  add.u32 %at, %at, 1024;
  setp.lt.u32 %more, %at, %end;
  @%more bra next;
  ret;
})";
constexpr uint32_t kSoilingThreads = 256;

void* as_option(uintptr_t number) { return reinterpret_cast<void*>(number); }

}  // namespace

Executor::Executor() : cuda_(must(Driver::load())) {
  CUcontext context = nullptr;
  CUresult status = cuda_.cuInit(0);
  if (status == CUDA_SUCCESS) status = cuda_.cuDeviceGet(&device_, 0);
  if (status == CUDA_SUCCESS) status = cuda_.cuDevicePrimaryCtxRetain(&context, device_);
  if (status == CUDA_SUCCESS) status = cuda_.cuCtxSetCurrent(context);
  must(cuda_.check(status, "start the driver"));
}

int Executor::attribute(CUdevice_attribute which) const {
  int value = 0;
  cuda_.cuDeviceGetAttribute(&value, which, device_);
  return value;
}

CUfunction Executor::load(const Job& job, unsigned most_registers) {
  if (module_ == nullptr || assembled_ != std::tie(job.ptx, job.optimize, most_registers)) {
    if (module_ != nullptr) cuda_.cuModuleUnload(std::exchange(module_, nullptr));
    std::array<char, 2048> log{};
    std::vector options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::vector<void*> values{log.data(), as_option(log.size() - 1)};
    const auto add = [&](CUjit_option option, uintptr_t value) {
      options.push_back(option);
      values.push_back(as_option(value));
    };
    if (!job.optimize) add(CU_JIT_OPTIMIZATION_LEVEL, 0);
    if (most_registers != 0) add(CU_JIT_MAX_REGISTERS, most_registers);
    CUmodule module = nullptr;
    const CUresult status =
        cuda_.cuModuleLoadDataEx(&module, job.ptx.c_str(), options.size(), options.data(), values.data());
    if (status != CUDA_SUCCESS) {
      const std::string_view said = log.data();
      throw CommandError("the driver cannot assemble the PTX: {}",
                         said.empty() ? cuda_.name_of(status) : std::string(said.substr(0, said.find('\n'))));
    }
    module_ = module;
    assembled_ = {job.ptx, job.optimize, most_registers};
  }
  CUfunction kernel = nullptr;
  const CUresult status = cuda_.cuModuleGetFunction(&kernel, module_, job.kernel.c_str());
  must(cuda_.check(status, "find the kernel"));
  return kernel;
}

// The assembler does not know the block's size, and may take more registers than a block of it can have.
CUfunction Executor::load_to_fit(const Job& job) {
  constexpr uint64_t kThreadGranule = 128, kRegisterGranule = 8, kMostRegisters = 255;
  CUfunction kernel = load(job, 0);

  int most_threads = 0;
  cuda_.cuFuncGetAttribute(&most_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel);
  if (job.block.count() <= static_cast<uint64_t>(most_threads)) return kernel;
  const uint64_t share =
      attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK) / align_up(job.block.count(), kThreadGranule);
  return load(job, std::min(share / kRegisterGranule * kRegisterGranule, kMostRegisters));
}

void Executor::scramble_shared_memory() {
  if (scrambler_ == nullptr) {
    CUmodule module = nullptr;
    CUresult status = cuda_.cuModuleLoadDataEx(&module, kSoilingPtx, 0, nullptr, nullptr);
    if (status == CUDA_SUCCESS) status = cuda_.cuModuleGetFunction(&scrambler_, module, "soil");
    must(cuda_.check(status, "load a kernel"));
  }
  const uint32_t bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  const uint32_t multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  launch(scrambler_, {.grid = {multiprocessors}, .block = {kSoilingThreads}, .dynamic_shared_bytes = bytes},
         {std::string(object_bytes(bytes))});
}

void Executor::launch(CUfunction kernel, const Job& job, std::vector<std::string> arguments) const {
  // If either is refused, so is the launch.
  cuda_.cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, job.dynamic_shared_bytes);
  if (job.cluster) cuda_.cuFuncSetAttribute(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);

  std::vector<CUlaunchAttribute> attributes;
  if (job.cluster) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION});
    attributes.back().value.clusterDim = {job.cluster->x, job.cluster->y, job.cluster->z};
  }
  if (job.cooperative) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE});
    attributes.back().value.cooperative = 1;
  }
  const Dim3 grid = job.grid_as_given.value_or(job.grid);
  const CUlaunchConfig config{grid.x,
                              grid.y,
                              grid.z,
                              job.block.x,
                              job.block.y,
                              job.block.z,
                              job.dynamic_shared_bytes,
                              nullptr,
                              attributes.data(),
                              static_cast<unsigned>(attributes.size())};
  std::vector<void*> pointers(arguments.size());
  std::ranges::transform(arguments, pointers.begin(), [](std::string& bytes) { return bytes.data(); });
  must(cuda_.check(cuda_.cuLaunchKernelEx(&config, kernel, pointers.data(), nullptr), "launch the kernel"));
}

std::string Executor::await(uint32_t timeout_seconds) const {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(timeout_seconds);
  CUresult status = CUDA_SUCCESS;
  while ((status = cuda_.cuStreamQuery(nullptr)) == CUDA_ERROR_NOT_READY) {
    if (Clock::now() > deadline) return std::string(fault_name(Fault::Deadlock));
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  if (status == CUDA_SUCCESS) status = cuda_.cuCtxSynchronize();
  if (status == CUDA_SUCCESS) return "";
  const std::optional<Fault> fault = fault_of(status);
  return fault ? std::string(fault_name(*fault)) : cuda_.name_of(status);
}

JobResult Executor::run(const Job& job) {
  CUfunction kernel = load_to_fit(job);
  constexpr uint64_t kUsualStackBytes = 1024;
  cuda_.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, std::max(job.stack_limit_bytes, kUsualStackBytes));
  auto memory = std::make_unique<JobMemory>(cuda_, device_, job);
  memory->upload(module_);
  scramble_shared_memory();

  std::vector<std::string> arguments = job.arguments;
  for (std::string& bytes : arguments) bytes = memory->relocated(bytes);
  launch(kernel, job, std::move(arguments));
  std::string fault = await(job.timeout_seconds);
  if (fault.empty()) return memory->download();
  std::ignore = memory.release();  // freeing would wait for a kernel that hangs
  return JobResult{std::move(fault)};
}

}  // namespace ptxemu::gpu
