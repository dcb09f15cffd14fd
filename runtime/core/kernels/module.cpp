#include "runtime/core/kernels/module.h"

#include <fmt/core.h>

#include "emulator/common/gpu_choice.h"
#include "frontend/call_rules.h"
#include "frontend/images.h"
#include "frontend/parser.h"
#include "frontend/rules.h"
#include "frontend/source_map.h"
#include "numerics/float_environment.h"
#include "report/builds.h"
#include "report/host_symbolizer.h"
#include "runtime/core/driver_contexts.h"
#include "runtime/core/environment.h"
#include "runtime/core/kernels/acceptance.h"
#include "support/files.h"
#include "support/out_of_memory.h"

namespace ptxemu::runtime {
namespace {

constexpr uint64_t kMaxImageBytes = uint64_t{2} << 30;

Failure wrong_architecture(uint32_t architecture) {
  return {Status::NoImageForDevice,
          fmt::format("machine code for sm_{} does not run on {}", architecture, visible_gpu().title)};
}

ApiResult<std::shared_ptr<const ptx::Module>> read_ptx(PtxSource& source) {
  auto module = ptx::parse_module(std::move(source.name), std::move(source.text));
  if (!module && module.error().kind == ErrorKind::OutOfMemory) exit_out_of_memory();
  if (!module) return unsupported("cannot read the PTX: " + to_string(module.error()), Status::InvalidPtx);
  return *std::move(module);
}

}  // namespace

Failure failure_to_find_ptx(const Error& error) {
  if (error.kind == ErrorKind::BadInput) return {Status::InvalidImage, to_string(error)};
  return unsupported(to_string(error), Status::NoImageForDevice);
}

ApiResult<std::string> read_image(const std::string& path) {
  auto image = read_file(path, kMaxImageBytes);
  if (!image) return Failure{Status::FileNotFound, image.error().message};
  return std::move(*image);
}

std::shared_ptr<Module> Module::embedded(const void* image, Notes notes) {
  auto module = std::make_shared<Module>();
  module->image_ = image;
  module->notes_ = std::move(notes);
  return module;
}

std::shared_ptr<Module> Module::copied(const void* image, JitOptions options, Notes notes) {
  auto module = embedded(nullptr, std::move(notes));
  module->options_ = std::move(options);
  module->is_text_ = is_text(image);
  module->hold(ptx_in_image_at(image, "", device_of(visible_gpu())),
               is_elf(image) ? cubin::at(image) : cubin::Bytes{});
  return module;
}

ApiResult<std::shared_ptr<Module>> Module::from_file(const std::string& path, JitOptions options,
                                                     Notes notes) {
  const auto image = read_image(path);
  if (!image) return image.error();
  const auto bytes = std::as_bytes(std::span(*image));
  auto module = embedded(nullptr, std::move(notes));
  module->options_ = std::move(options);
  module->path_ = path;
  module->is_text_ = is_text(image->c_str());
  module->hold(ptx_in_image(bytes, path, device_of(visible_gpu())), bytes);
  return module;
}

Result<std::shared_ptr<Module>> Module::direct(std::shared_ptr<const ptx::Module> source,
                                               std::string assembler_options, const GpuModel& gpu,
                                               Notes notes) {
  Result<void> kept = ptx::check_rules(*source);
  if (kept) kept = ptx::check_calls(*source, false);
  if (kept) kept = check_register_bounds(*source, assembler_options, gpu);
  if (!kept) return kept.error();
  if (std::string remark = remark_on_target(ptx::target_of(*source), device_of(gpu)); !remark.empty())
    notes(std::move(remark));
  auto module = std::make_shared<Module>();
  module->is_direct_ = true;
  module->launch_graph_ = std::make_unique<LaunchGraph>(source);
  module->figures_ =
      std::make_unique<FigureSource>(std::move(source), std::move(assembler_options), "", std::move(notes));
  return module;
}

void Module::hold(Result<std::vector<PtxSource>> sources, std::span<const std::byte> cubin) {
  if (const auto made_for = cubin::architectures_of(cubin);
      made_for && !device_of(visible_gpu()).takes_machine_code({made_for->machine})) {
    parsed_ = wrong_architecture(made_for->machine);
  } else if (sources) {
    sources_ = *std::move(sources);
  } else {
    parsed_ = failure_to_find_ptx(sources.error());
  }
}

void Module::forget_image() {
  const std::lock_guard lock(mutex_);
  image_ = nullptr;
  managed_.clear();
}

void Module::add_managed(std::string name, void** pointer) {
  const std::lock_guard lock(mutex_);
  managed_[std::move(name)] = pointer;
}

ApiResult<std::shared_ptr<const ptx::Module>> Module::parse() {
  if (sources_.empty()) {
    if (image_ == nullptr) return Failure{Status::Unloading, "its code has been unloaded"};
    auto found = ptx_in_image_at(image_, "", device_of(visible_gpu()));
    if (!found) return unsupported(to_string(found.error()), Status::NoImageForDevice);
    sources_ = std::move(*found);
  }
  auto linked = link_sources(std::move(sources_));
  if (!linked) return unsupported("cannot link the PTX: " + to_string(linked.error()), Status::InvalidPtx);
  auto module =
      is_text_ && !linked->is_compiled ? accept_text(*linked, options_, Purpose::Run) : read_ptx(*linked);
  if (!module) return module;
  if (const uint32_t wanted = options_.architecture.value_or(visible_gpu().architecture);
      !device_of(visible_gpu()).takes_machine_code({wanted})) {
    Failure failure = wrong_architecture(wanted);
    if (!linked->is_compiled && wanted > visible_gpu().architecture) failure.status = Status::InvalidSource;
    return failure;
  }
  if (image_ != nullptr) note_sources(**module, image_);
  if (!path_.empty()) note_sources(**module, path_);
  // Its user cannot rebuild what pip has installed.
  const std::optional<CodeAddress> holder = object_holding(reinterpret_cast<uintptr_t>(image_));
  if (!linked->remark.empty() && !is_package_file(holder ? holder->object : linked->name))
    notes_(std::move(linked->remark));
  assembler_options_ = linked->assembler_options + (linked->is_compiled ? "" : options_.assembler_options);
  launch_graph_ = std::make_unique<LaunchGraph>(*module);
  figures_ =
      std::make_unique<FigureSource>(*module, assembler_options_, std::move(linked->machine_code), notes_);
  return module;
}

ApiResult<std::shared_ptr<const ptx::Module>> Module::parse_once() {
  const numerics::DefaultFloatEnvironment float_environment;
  if (!parsed_) parsed_ = parse();
  // Few programs ask for the log.
  if (!*parsed_ && !parsed_->error().is_our_gap)
    notes_("the driver refuses a module: " + parsed_->error().reason);
  return options_.logged(*parsed_);
}

ApiResult<std::shared_ptr<const ptx::Module>> Module::source() {
  const std::lock_guard lock(mutex_);
  return parse_once();
}

ApiResult<std::shared_ptr<LoadedModule>> Module::load(Emulator& emulator, const HostCallRef& call,
                                                      const DriverContext* context) {
  DriverContexts& contexts = DriverContexts::get();
  if (const DriverContext* owner = contexts.has_several() ? contexts.owner(this) : nullptr) context = owner;
  if (context == nullptr) context = &DriverContexts::current_or_primary();
  const std::lock_guard lock(mutex_);
  if (const auto found = loaded_.find(context); found != loaded_.end()) return found->second;
  const auto source = parse_once();
  if (!source) return source.error();

  const numerics::DefaultFloatEnvironment float_environment;
  auto loaded = emulator.load(*source, assembler_options_, call, managed_variables_);
  if (!loaded && loaded.error().kind == ErrorKind::OutOfMemory) {
    return Failure{Status::OutOfMemory, loaded.error().message};
  }
  if (!loaded) return unsupported(to_string(loaded.error()), Status::InvalidPtx);
  managed_variables_.clear();
  for (const ptx::Variable& declared : (*loaded)->source().variables) {
    AllocationRef variable = declared.managed ? (*loaded)->variable(declared.name) : nullptr;
    if (!variable) continue;
    if (const auto pointer = managed_.find(declared.name); pointer != managed_.end())
      *pointer->second = reinterpret_cast<void*>(variable->start);
    managed_variables_.push_back(std::move(variable));
  }
  if (!managed_variables_.empty()) sharing_managed_.push_back(*loaded);
  return loaded_[context] = *std::move(loaded);
}

const DriverContext* Module::home() {
  const DriverContext* current = &DriverContexts::current_or_primary();
  const std::lock_guard lock(mutex_);
  return loaded_.empty() || loaded_.contains(current) ? current : loaded_.begin()->first;
}

std::shared_ptr<Function> Module::function(const std::string& name) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Function> function = functions_[name].lock();
  if (!function) functions_[name] = function = std::make_shared<Function>(shared_from_this(), name);
  return function;
}

void Module::unload_ended() {
  const std::lock_guard lock(mutex_);
  std::erase_if(loaded_, [](const auto& entry) { return has_ended(entry.first); });
}

bool ModuleRegistry::remove(const void* handle) {
  const std::lock_guard lock(mutex_);
  if (const auto members = members_.extract(handle)) {
    for (const void* member : members.mapped().handles) {
      if (!functions_.remove(member)) symbols_.remove(member);
      bindings_.remove(member);
    }
  }
  return modules_.remove(handle);
}

std::vector<std::span<const std::byte>> ModuleRegistry::embedded_fatbins() const {
  std::vector<fatbin::Bytes> all;
  modules_.for_each([&](const Module& module) {
    if (module.embedded_image() == nullptr) return;
    if (const auto fatbins = fatbin::unwrap(module.embedded_image()))
      all.insert(all.end(), fatbins->begin(), fatbins->end());
  });
  return all;
}

void ModuleRegistry::unload_ended() {
  modules_.for_each([](Module& module) { module.unload_ended(); });
}

Function* ModuleRegistry::add_function(const std::shared_ptr<Module>& module, const std::string& name,
                                       const void* host_stub) {
  const std::lock_guard lock(mutex_);
  Members& members = members_[module.get()];
  const std::shared_ptr<Function> function = module->function(name);
  if (!functions_.find(function.get())) members.handles.push_back(functions_.add(function));
  // Each file that instantiates a template registers the one stub that the linker kept.
  if (host_stub != nullptr && !functions_.find(host_stub)) {
    functions_.add_as(host_stub, function);
    members.handles.push_back(host_stub);
  }
  return function.get();
}

void* ModuleRegistry::bind(const std::shared_ptr<Function>& function, const DriverContext* context) {
  if (DriverContexts::get().owner(function->module.get()) != nullptr) return function.get();
  const std::lock_guard lock(mutex_);
  Members& members = members_[function->module.get()];
  std::shared_ptr<Binding>& binding = members.bindings[{function.get(), context}];
  if (!binding) {
    binding = std::make_shared<Binding>(Binding{context});
    functions_.add_as(binding.get(), function);
    members.handles.push_back(bindings_.add(binding));
  }
  return binding.get();
}

const DriverContext* ModuleRegistry::context_of(const void* handle) const {
  const auto binding = bindings_.find(handle);
  return binding ? binding->context : nullptr;
}

void ModuleRegistry::add_symbol(const std::shared_ptr<Module>& module, std::string name,
                                const void* host_variable) {
  const std::lock_guard lock(mutex_);
  symbols_.add_as(host_variable, std::make_shared<Symbol>(Symbol{module, std::move(name)}));
  members_[module.get()].handles.push_back(host_variable);
}

}  // namespace ptxemu::runtime
