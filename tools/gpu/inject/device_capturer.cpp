#include "tools/gpu/inject/device_capturer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "emulator/common/address_map.h"
#include "emulator/common/launch_directives.h"
#include "emulator/lower/layout.h"
#include "runtime/core/host_call.h"
#include "runtime/core/reporting/recording.h"
#include "support/text.h"
#include "tools/gpu/device/faults.h"

namespace ptxemu::gpu {
namespace {

using When = capture::Writer::When;

Result<std::vector<std::byte>> gather_arguments(const ptx::Function& kernel, const LaunchCall& call) {
  const Result<std::vector<Placement>> layout = lay_out_arguments(kernel);
  if (!layout) return layout.error();
  std::vector<std::byte> arguments(layout->empty() ? 0 : layout->back().address + layout->back().bytes);
  for (size_t i = 0; call.parameters != nullptr && i < layout->size(); ++i)
    std::memcpy(&arguments[(*layout)[i].address], call.parameters[i], (*layout)[i].bytes);

  const void* packed = nullptr;
  size_t packed_bytes = 0;
  for (void** item = call.extra; item != nullptr && item[0] != CU_LAUNCH_PARAM_END; item += 2) {
    if (item[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = item[1];
    if (item[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) packed_bytes = *static_cast<size_t*>(item[1]);
  }
  if (packed != nullptr) std::memcpy(arguments.data(), packed, std::min(packed_bytes, arguments.size()));
  return arguments;
}

// A table of functions, such as a virtual one, must hold the addresses that the emulator knows them by.
void translate_function_addresses(const ptx::Module& module, const Allocation& allocation,
                                  std::vector<std::byte>& bytes) {
  const auto variable = std::ranges::find(module.variables, allocation.name, &ptx::Variable::name);
  if (variable == module.variables.end()) return;
  for (const ptx::Relocation& relocation : variable->relocations) {
    if (relocation.target.kind != ptx::Operand::Kind::Function ||
        relocation.offset + relocation.bytes > bytes.size())
      continue;
    const uint64_t address = function_address(relocation.target.index) >> relocation.first_byte * 8;
    std::memcpy(&bytes[relocation.offset], &address, relocation.bytes);
  }
}

}  // namespace

DeviceCapturer::DeviceCapturer(const Driver& cuda, const RunOptions& options)
    : cuda_(cuda), options_(options) {}

bool DeviceCapturer::start() {
  if (!std::exchange(started_, true)) {
    capture::ProcessContext context = runtime::capture_context(options_);
    context.run.device = cuda_.device_name();
    context.run.gpu = gpu_like(architecture_in(context.run.device)).key;
    auto writer = capture::Writer::start(options_.capture, std::move(context));
    if (!writer) {
      complain(writer.error());
      return false;
    }
    writer_ = *std::move(writer);
    memory_.emplace(*writer_);
  }
  return writer_ && writer_->is_open();
}

void DeviceCapturer::finish() {
  if (writer_) writer_->finish();
}

void DeviceCapturer::abandon() {
  started_ = true;
  if (writer_) writer_->abandon();
}

void DeviceCapturer::note_once(const std::string& text) {
  if (notes_.insert(text).second) print_note(text);
}

bool DeviceCapturer::is_chosen(uint64_t number, const LaunchCall& call) {
  const trace::Selection& selection = options_.trace.selection;
  if (!selection.launches.has(number)) return false;
  auto known = chosen_kernels_.find(std::string_view(call.kernel));
  if (known == chosen_kernels_.end())
    known = chosen_kernels_.emplace(call.kernel, !selection.kernel || selection.kernel(call.kernel)).first;
  return known->second;
}

Image* DeviceCapturer::image_of(CUfunction function) const {
  if (Image* image = code_.find(function)) return image;
  CUmodule module = nullptr;
  if (cuda_.cuFuncGetModule(&module, function) == CUDA_SUCCESS) return code_.find(module);
  CUlibrary library = nullptr;
  return cuda_.cuKernelGetLibrary(&library, reinterpret_cast<CUkernel>(function)) == CUDA_SUCCESS
             ? code_.find(library)
             : nullptr;
}

std::vector<const Allocation*> DeviceCapturer::find_variables(Image& image) {
  std::vector<const Allocation*> found;
  for (const ptx::Variable& variable : module_->variables) {
    if (variable.space != ptx::Space::Global && variable.space != ptx::Space::Const) continue;
    CUdeviceptr address = 0;
    size_t bytes = 0;
    const char* name = variable.name.c_str();
    const CUresult status =
        image.is_library()
            ? cuda_.cuLibraryGetGlobal(&address, &bytes, static_cast<CUlibrary>(image.handle()), name)
            : cuda_.cuModuleGetGlobal(&address, &bytes, static_cast<CUmodule>(image.handle()), name);
    if (status != CUDA_SUCCESS || bytes < variable.bytes || variable.bytes == 0)
      continue;  // it keeps its initial value
    if (!image.captured_as || memory_->at(address) == nullptr) {
      const MemoryKind kind =
          variable.space == ptx::Space::Const ? MemoryKind::Constant : MemoryKind::Variable;
      memory_->allocate(address, {kind, variable.bytes, nullptr, variable.name});
    }
    found.push_back(memory_->at(address));
  }
  return found;
}

Result<std::vector<std::byte>> DeviceCapturer::read(const Allocation& allocation) const {
  std::vector<std::byte> bytes(allocation.bytes);
  const CUresult status = cuda_.cuMemcpyDtoH(bytes.data(), raw(allocation.start), bytes.size());
  if (auto copied = cuda_.check(status, fmt::format("read the memory at {:#x}", raw(allocation.start)));
      !copied)
    return copied.error();
  if (!allocation.name.empty()) translate_function_addresses(*module_, allocation, bytes);
  return bytes;
}

Result<void> DeviceCapturer::begin(const LaunchCall& call, LaunchConfig& config) {
  Image* image = image_of(call.function);
  if (image == nullptr) return Error{ErrorKind::NotFound, {}, "its code was not seen being loaded"};
  if (!image->module()) return Error{ErrorKind::Unsupported, {}, "it has no PTX that ptxemu can run"};
  module_ = image->module()->get();
  const auto kernel = std::ranges::find(module_->functions, call.kernel, &ptx::Function::name);
  if (kernel == module_->functions.end()) return Error{ErrorKind::NotFound, {}, "its module's PTX lacks it"};
  auto arguments = gather_arguments(*kernel, call);
  if (!arguments) return arguments.error();
  config.arguments = *std::move(arguments);
  if (!config.cluster) config.cluster = size_in_directive(*kernel, "reqnctapercluster");
  apply_directives(*kernel, config.grid, config.block);
  cuda_.cuCtxGetLimit(&config.stack_limit_bytes, CU_LIMIT_STACK_SIZE);
  if (auto idle = cuda_.check(cuda_.cuCtxSynchronize(), "wait for earlier work"); !idle) return idle;

  const std::vector<const Allocation*> variables = find_variables(*image);
  std::set<const Allocation*> wanted(variables.begin(), variables.end());
  memory_->add_pointed_into(config.arguments, wanted);
  std::map<const Allocation*, capture::Blob> images;
  while (!wanted.empty()) {
    const Allocation* allocation = wanted.extract(wanted.begin()).value();
    if (images.contains(allocation)) continue;
    const auto bytes = read(*allocation);
    if (!bytes && allocation->kind == MemoryKind::Variable) return bytes.error();
    if (!bytes) continue;  // a stale pointer, to memory that went with its context
    images[allocation] = writer_->image(*bytes);
    memory_->add_pointed_into(*bytes, wanted);
  }

  if (!image->captured_as) {
    std::vector<capture::Id> ids(variables.size());
    std::ranges::transform(variables, ids.begin(),
                           [&](const Allocation* it) { return memory_->declare(*it); });
    image->captured_as = writer_->module(*module_, image->assembler_options(), std::move(ids));
  }
  reached_.clear();
  for (const auto& [allocation, blob] : images) reached_.push_back(allocation);
  std::ranges::sort(reached_, {}, &Allocation::start);
  for (const Allocation* allocation : reached_) memory_->declare(*allocation);
  writer_->launch(config, call.kernel, image->captured_as);
  for (const Allocation* allocation : reached_)
    writer_->contents(config.number, memory_->declare(*allocation), When::Before, images[allocation]);
  return {};
}

bool DeviceCapturer::before_launch(const LaunchCall& call) {
  CUstreamCaptureStatus graph = CU_STREAM_CAPTURE_STATUS_NONE;
  if (call.stream != nullptr) cuda_.cuStreamIsCapturing(call.stream, &graph);
  if (graph != CU_STREAM_CAPTURE_STATUS_NONE) return false;  // it only adds a node
  const uint64_t number = launches_++;
  if (!is_chosen(number, call)) return false;

  LaunchConfig config = call.config;
  config.number = number_ = number;
  config.call = runtime::record_host_call(call.api);
  const Result<void> begun = begin(call, config);
  if (begun) return true;
  note_once(fmt::format("{} is not captured: {}", bare_name(demangle(call.kernel)), begun.error().message));
  writer_->launch(config, call.kernel, std::nullopt);
  writer_->launch_end(number, std::nullopt);
  return false;
}

void DeviceCapturer::after_launch(CUresult status) {
  if (status != CUDA_SUCCESS)
    note_once(
        fmt::format("launch {} is captured, but the driver refused it: {}", number_, cuda_.name_of(status)));
  const CUresult ending = cuda_.cuCtxSynchronize();
  for (const Allocation* allocation : reached_) {
    if (ending != CUDA_SUCCESS) break;
    if (const auto bytes = read(*allocation))
      writer_->contents(number_, memory_->declare(*allocation), When::After, writer_->image(*bytes));
  }
  writer_->launch_end(
      number_, ending == CUDA_SUCCESS ? std::nullopt : std::optional(fault_of(ending).value_or(Fault::Trap)));
}

}  // namespace ptxemu::gpu
