// The CUDA runtime as a kernel calls it, for dynamic parallelism. See "CUDA Dynamic Parallelism" in the
// programming guide; child_work.h says when the work is done.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "emulator/common/launch_directives.h"
#include "emulator/isa/caller.h"
#include "emulator/machine/exec/child_work.h"
#include "emulator/machine/memory/device_heap.h"
#include "emulator/model/occupancy.h"
#include "support/text.h"

namespace ptxemu::isa {
namespace {

// As in cudaError_t.
enum Code : uint32_t {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kInvalidConfiguration = 9,
  kInvalidPitch = 12,
  kInvalidDirection = 21,
  kInvalidFunction = 98,
  kInvalidDevice = 101,
  kOutOfResources = 701,
};

struct CodeText {
  Code code;
  const char* name;
  const char* description;
};

constexpr CodeText kCodeTexts[] = {
    {kSuccess, "cudaSuccess", "no error"},
    {kInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
    {kOutOfMemory, "cudaErrorMemoryAllocation", "out of memory"},
    {kInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
    {kInvalidPitch, "cudaErrorInvalidPitchValue", "invalid pitch argument"},
    {kInvalidDirection, "cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy"},
    {kInvalidFunction, "cudaErrorInvalidDeviceFunction", "invalid device function"},
    {kInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {kOutOfResources, "cudaErrorLaunchOutOfResources", "too many resources requested for launch"},
};

constexpr uint64_t kTailStream = 3;
constexpr uint64_t kFirstHandle = 0x100;
constexpr uint64_t kArgumentAlignment = 64;
constexpr uint64_t kMostArgumentBytes = 4096;
constexpr uint32_t kDeviceToDevice = 3;
constexpr uint32_t kAnyDirection = 4;
constexpr uint32_t kRuntimeVersion = 13000;

// By cudaDeviceAttr: those by which kernels size their launches.
std::vector<std::pair<uint32_t, uint32_t>> attributes_of(const GpuModel& gpu) {
  return {
      {1, kMaxThreadsPerBlock},
      {2, kMaxBlock.x},
      {3, kMaxBlock.y},
      {4, kMaxBlock.z},
      {5, kMaxGrid.x},
      {6, kMaxGrid.y},
      {7, kMaxGrid.z},
      {8, kSharedBytesPerBlock},
      {10, kWarpSize},
      {16, gpu.multiprocessors},
      {39, gpu.threads_per_sm},
      {75, gpu.architecture / 10},
      {76, gpu.architecture % 10},
      {81, gpu.shared_bytes_per_sm},
      {106, gpu.blocks_per_sm},
  };
}

ChildWork& work_of(const Caller& caller) { return *caller.context().launch->children; }

DeviceHeap& heap_of(const Caller& caller) { return caller.context().memory.heap(); }

uint32_t& last_error_of(const Caller& caller) {
  return work_of(caller)
      .last_errors[{caller.warp().cta().index(), caller.warp().index() * kWarpSize + caller.lane()}];
}

template <Code (*function)(const Caller&)>
uint64_t keeping_error(const Caller& caller) {
  const Code code = function(caller);
  if (code != kSuccess) last_error_of(caller) = code;
  return code;
}

Code give(const Caller& caller, uint32_t bytes, uint64_t value) {
  if (caller.argument(0) == 0) return kInvalidValue;
  caller.write(caller.argument(0), bytes, value);
  return kSuccess;
}

Code queue(const Caller& caller, uint64_t stream, ChildWork::Item item) {
  ChildWork& work = work_of(caller);
  (stream == kTailStream ? work.tail_items : work.items).push_back(std::move(item));
  return kSuccess;
}

// ---- Launches ----

// Null if there is no kernel there. One that we cannot lower stops the caller too.
std::shared_ptr<const Program> kernel_at(const Caller& caller, uint64_t address) {
  const auto program = work_of(caller).find_kernel(address);
  if (program) return *program;
  if (program.error().kind != ErrorKind::NotFound)
    caller.warp().stop(caller.op(), Fault::Unsupported, to_string(program.error()));
  return nullptr;
}

uint64_t argument_bytes_of(const Program& program) {
  return program.parameters.empty() ? 0 : program.parameters.back().address + program.parameters.back().bytes;
}

// A capture that was made on a GPU has no figures.
ChildKernel figures_of(const Caller& caller, const Program& program) {
  if (const auto& known = caller.context().config().child_kernels) {
    if (const auto found = known->find(program.kernel().function->name); found != known->end())
      return found->second;
  }
  return {.max_dynamic_shared_bytes =
              kSharedBytesPerBlock - std::min(program.shared.dynamic.packed_offset, kSharedBytesPerBlock)};
}

std::string why_refused(const Caller& caller, const Launch& launch) {
  const LaunchConfig& config = launch.config;
  const ChildKernel figures = figures_of(caller, *launch.program);
  const Dim3 bound = size_in_directive(*launch.program->kernel().function, "maxntid").value_or(kMaxBlock);
  const uint64_t threads = config.block.count();
  if (!is_within_limits(config.grid, config.block))
    return fmt::format("no kernel can have a grid of {} and a block of {}", config.grid, config.block);
  if (threads > bound.count())
    return fmt::format("the block has {} threads, and __launch_bounds__ allows {}", threads, bound.count());
  if (const uint32_t most = most_threads_for(figures.registers); threads > most)
    return fmt::format("the block has {} threads, and at {} registers each only {} fit", threads,
                       figures.registers, most);
  if (config.dynamic_shared_bytes <= figures.max_dynamic_shared_bytes) return "";
  return fmt::format("it asks for {} bytes of dynamic shared memory, and the kernel may have {}",
                     config.dynamic_shared_bytes, figures.max_dynamic_shared_bytes);
}

// Unlike the host, a kernel gets one error for all of those. It warns, since few kernels look.
Code check(const Caller& caller, const Launch& launch) {
  if (!launch.program) return kInvalidFunction;
  const std::string why = why_refused(caller, launch);
  if (why.empty()) return kSuccess;
  caller.warp().cta().report_misuse(
      {{caller.warp().site(caller.op()), caller.lane()},
       Misuse::Kind::LibraryCall,
       fmt::format("the launch of {} failed with cudaErrorInvalidConfiguration: {}",
                   bare_name(demangle(launch.program->kernel().function->name)), why)});
  return kInvalidConfiguration;
}

// From the kernel, the grid, the block and the shared bytes, which start at this argument.
Launch describe_launch(const Caller& caller, size_t grid_argument) {
  const LaunchConfig& parent = caller.context().config();
  Launch launch{kernel_at(caller, caller.argument(0)),
                {.grid = caller.dim3_argument(grid_argument),
                 .block = caller.dim3_argument(grid_argument + 1),
                 .dynamic_shared_bytes = static_cast<uint32_t>(caller.argument(grid_argument + 2)),
                 .stack_limit_bytes = parent.stack_limit_bytes,
                 .child_kernels = parent.child_kernels}};
  if (launch.program) launch.config.stack_frames = figures_of(caller, *launch.program).stack_frames;
  return launch;
}

uint64_t make_buffer(const Caller& caller, uint64_t bytes) {
  const auto block = heap_of(caller).allocate(std::max<uint64_t>(bytes, 1), kArgumentAlignment,
                                              DeviceHeap::Owner::DeviceRuntime, nullptr);
  if (!block) last_error_of(caller) = kOutOfMemory;
  return hand_out(caller, block);
}

Code submit(const Caller& caller, Launch launch, uint64_t buffer, uint64_t stream) {
  const DeviceMemory::Mapping arguments = heap_of(caller).map(buffer);
  heap_of(caller).release(buffer, DeviceHeap::Owner::DeviceRuntime, nullptr);
  if (const Code code = check(caller, launch); code != kSuccess) return code;
  const uint64_t bytes = argument_bytes_of(*launch.program);
  if (bytes != 0) {
    if (!arguments || arguments.allocation->bytes < bytes) return kInvalidValue;
    const std::byte* start = arguments.storage->data() + arguments.offset;
    launch.config.arguments.assign(start, start + bytes);
  }
  launch.config.argument_buffer = buffer;
  launch.config.call = caller.as_call("cudaLaunchDevice");
  return queue(caller, stream, std::move(launch));
}

// nvcc turns <<<>>> into these two, and stores the arguments between them.
uint64_t announce_launch(const Caller& caller) {
  Launch launch = describe_launch(caller, 1);
  if (const Code code = check(caller, launch); code != kSuccess) {
    last_error_of(caller) = code;
    return 0;
  }
  const uint64_t buffer = make_buffer(caller, argument_bytes_of(*launch.program));
  if (buffer != 0) work_of(caller).announced[buffer] = std::move(launch);
  return buffer;
}

Code launch_announced(const Caller& caller) {
  auto entry = work_of(caller).announced.extract(caller.argument(0));
  if (!entry) return kInvalidValue;
  return submit(caller, std::move(entry.mapped()), entry.key(), caller.argument(1));
}

uint64_t get_parameter_buffer(const Caller& caller) {
  return caller.argument(1) <= kMostArgumentBytes ? make_buffer(caller, caller.argument(1)) : 0;
}

Code launch_device(const Caller& caller) {
  return submit(caller, describe_launch(caller, 2), caller.argument(1), caller.argument(5));
}

// ---- Memory ----

Code queue_copy(const Caller& caller, Copy copy, uint64_t direction, uint64_t stream) {
  if (direction != kDeviceToDevice && direction != kAnyDirection) return kInvalidDirection;
  if (copy.extent.row_bytes == 0 || copy.extent.rows == 0) return kSuccess;
  for (const Strided& side : {copy.to, copy.from}) {
    if (copy.extent.rows > 1 && side.row_pitch < copy.extent.row_bytes) return kInvalidPitch;
    if (!kernel_may_transfer(caller.context().memory, side, copy.extent)) return kInvalidValue;
  }
  copy.call = caller.as_call("cudaMemcpyAsync");
  return queue(caller, stream, copy);
}

Code queue_memset(const Caller& caller, Memset memset, uint64_t stream) {
  if (memset.extent.row_bytes == 0 || memset.extent.rows == 0) return kSuccess;
  if (!kernel_may_transfer(caller.context().memory, memset.to, memset.extent)) return kInvalidValue;
  memset.call = caller.as_call("cudaMemsetAsync");
  return queue(caller, stream, memset);
}

Code copy_1d(const Caller& it) {
  return queue_copy(it, {{it.argument(0)}, {it.argument(1)}, {it.argument(2)}}, it.argument(3),
                    it.argument(4));
}

Code copy_2d(const Caller& it) {
  return queue_copy(
      it,
      {{it.argument(0), it.argument(1)}, {it.argument(2), it.argument(3)}, {it.argument(4), it.argument(5)}},
      it.argument(6), it.argument(7));
}

Code set_1d(const Caller& it) {
  return queue_memset(it, {{it.argument(0)}, {it.argument(2)}, static_cast<uint8_t>(it.argument(1))},
                      it.argument(3));
}

Code set_2d(const Caller& it) {
  return queue_memset(it,
                      {{it.argument(0), it.argument(1)},
                       {it.argument(3), it.argument(4)},
                       static_cast<uint8_t>(it.argument(2))},
                      it.argument(5));
}

Code allocate(const Caller& caller) {
  if (caller.argument(0) == 0) return kInvalidValue;
  const uint64_t address = allocate_on_heap(caller, caller.argument(1), 1, "cudaMalloc");
  return address != 0 ? give(caller, sizeof address, address) : kOutOfMemory;
}

Code release(const Caller& caller) {
  return free_on_heap(caller, caller.argument(0), "cudaFree") ? kSuccess : kInvalidValue;
}

// ---- Streams and events, whose order is kept anyway ----

Code make_handle(const Caller& caller) {
  return give(caller, sizeof(uint64_t), kFirstHandle + work_of(caller).handles_made++);
}

Code succeed(const Caller&) { return kSuccess; }

// ---- Questions ----

uint64_t get_last_error(const Caller& caller) { return std::exchange(last_error_of(caller), kSuccess); }

uint64_t peek_at_last_error(const Caller& caller) { return last_error_of(caller); }

template <const char* CodeText::*field>
uint64_t describe_error(const Caller& caller) {
  const auto* known = std::ranges::find(kCodeTexts, caller.argument(0), &CodeText::code);
  const std::string text = known != std::end(kCodeTexts) ? known->*field : "unrecognized error code";
  uint64_t& address = work_of(caller).strings[text];
  if (address != 0) return address;
  address = make_buffer(caller, text.size() + 1);
  for (size_t i = 0; address != 0 && i <= text.size(); ++i) caller.write(address + i, 1, text[i]);
  return address;
}

template <uint32_t value>
Code give_constant(const Caller& caller) {
  return give(caller, sizeof(uint32_t), value);
}

Code get_attribute(const Caller& caller) {
  if (caller.argument(2) != 0) return kInvalidDevice;
  for (const auto& [attribute, value] : attributes_of(caller.context().gpu())) {
    if (attribute == caller.argument(1)) return give(caller, sizeof value, value);
  }
  caller.warp().stop(
      caller.op(), Fault::Unsupported,
      "device attribute " + std::to_string(caller.argument(1)) + " is not supported in a kernel");
  return kInvalidValue;
}

Code get_occupancy(const Caller& caller) {
  const auto program = kernel_at(caller, caller.argument(1));
  if (!program) return kInvalidFunction;
  const auto threads = static_cast<int32_t>(caller.argument(2));
  if (threads <= 0) {
    give(caller, sizeof(int), 0);
    return kInvalidValue;
  }
  const ChildKernel figures = figures_of(caller, *program);
  const uint64_t dynamic_bytes = caller.argument(3);
  if (dynamic_bytes > figures.max_dynamic_shared_bytes) return give(caller, sizeof(int), 0);
  // Unlike the host's, this answer leaves out barriers and the carveout.
  return give(caller, sizeof(int),
              resident_blocks(*program->gpu,
                              {.threads = static_cast<uint32_t>(threads),
                               .registers = figures.registers,
                               .shared_bytes = program->shared.dynamic.packed_offset + dynamic_bytes}));
}

template <Code (*function)(const Caller&)>
constexpr auto kApi = for_each_caller<keeping_error<function>>;

constexpr SystemCall kCalls[] = {
    {"GetParameterBufferV2", 4, for_each_caller<announce_launch>},
    {"LaunchDeviceV2", 2, kApi<launch_announced>},
    {"GetParameterBuffer", 2, for_each_caller<get_parameter_buffer>},
    {"LaunchDevice", 6, kApi<launch_device>},
    {"MemcpyAsync", 5, kApi<copy_1d>},
    {"Memcpy2DAsync", 8, kApi<copy_2d>},
    {"MemsetAsync", 4, kApi<set_1d>},
    {"Memset2DAsync", 6, kApi<set_2d>},
    {"Malloc", 2, kApi<allocate>},
    {"Free", 1, kApi<release>},
    {"StreamCreateWithFlags", 2, kApi<make_handle>},
    {"StreamDestroy", 1, kApi<succeed>},
    {"StreamWaitEvent", 3, kApi<succeed>},
    {"EventCreateWithFlags", 2, kApi<make_handle>},
    {"EventRecord", 2, kApi<succeed>},
    {"EventRecordWithFlags", 3, kApi<succeed>},
    {"EventDestroy", 1, kApi<succeed>},
    {"GetLastError", 0, for_each_caller<get_last_error>},
    {"PeekAtLastError", 0, for_each_caller<peek_at_last_error>},
    {"GetErrorName", 1, for_each_caller<describe_error<&CodeText::name>>},
    {"GetErrorString", 1, for_each_caller<describe_error<&CodeText::description>>},
    {"GetDevice", 1, kApi<give_constant<0>>},
    {"GetDeviceCount", 1, kApi<give_constant<1>>},
    {"RuntimeGetVersion", 1, kApi<give_constant<kRuntimeVersion>>},
    {"DeviceGetAttribute", 3, kApi<get_attribute>},
    {"OccupancyMaxActiveBlocksPerMultiprocessor", 4, kApi<get_occupancy>},
    {"OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", 5, kApi<get_occupancy>},
};

}  // namespace

std::span<const SystemCall> device_runtime_calls() { return kCalls; }

}  // namespace ptxemu::isa
