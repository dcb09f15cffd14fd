#include "runtime/core/kernels/module.h"

#include "frontend/images.h"
#include "frontend/parser.h"
#include "report/builds.h"
#include "runtime/core/default_arithmetic.h"
#include "support/files.h"

namespace ptxemu::runtime {
namespace {

constexpr uint64_t kMaxImageBytes = uint64_t{2} << 30;

}  // namespace

Failure failure_to_find_ptx(const Error& error) {
  if (error.kind == ErrorKind::BadInput) return {Status::InvalidImage, to_string(error)};
  return unsupported(to_string(error), Status::NoImageForDevice);
}

Outcome<std::string> read_image(const std::string& path) {
  auto image = read_file(path, kMaxImageBytes);
  if (!image) return Failure{Status::FileNotFound, image.error().message};
  return std::move(*image);
}

std::shared_ptr<Module> Module::embedded(const void* image) {
  auto module = std::make_shared<Module>();
  module->image_ = image;
  return module;
}

Outcome<std::shared_ptr<Module>> Module::holding(Result<std::vector<PtxSource>> sources) {
  if (!sources) return failure_to_find_ptx(sources.error());
  auto module = std::make_shared<Module>();
  module->sources_ = std::move(*sources);
  return module;
}

Outcome<std::shared_ptr<Module>> Module::copied(const void* image, std::string_view assembler_options) {
  auto sources = ptx_in_image_at(image, "");
  if (sources) {
    for (PtxSource& source : *sources) source.assembler_options += assembler_options;
  }
  return holding(std::move(sources));
}

Outcome<std::shared_ptr<Module>> Module::from_file(const std::string& path) {
  const auto image = read_image(path);
  if (!image) return image.error();
  return holding(ptx_in_image(std::as_bytes(std::span(*image)), path));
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

Outcome<std::shared_ptr<const ptx::Module>> Module::parse() {
  if (sources_.empty()) {
    if (image_ == nullptr) return Failure{Status::Unloading, "its code has been unloaded"};
    auto found = ptx_in_image_at(image_, "");
    if (!found) return unsupported(to_string(found.error()), Status::NoImageForDevice);
    sources_ = std::move(*found);
  }
  auto linked = link_sources(std::move(sources_));
  if (!linked) return unsupported("cannot link the PTX: " + to_string(linked.error()), Status::InvalidPtx);
  assembler_options_ = std::move(linked->assembler_options);
  auto module = ptx::parse_module(std::move(linked->name), std::move(linked->text));
  if (!module) return unsupported("cannot read the PTX: " + to_string(module.error()), Status::InvalidPtx);
  if (image_ != nullptr) note_sources(**module, image_);
  return std::move(*module);
}

Outcome<std::shared_ptr<LoadedModule>> Module::load(Emulator& emulator, const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  if (loaded_) return loaded_;
  const DefaultArithmetic arithmetic;
  if (!parsed_) parsed_ = parse();
  if (!*parsed_) return parsed_->error();

  auto loaded = emulator.load(**parsed_, assembler_options_, call);
  if (!loaded && loaded.error().kind == ErrorKind::OutOfMemory) {
    return Failure{Status::OutOfMemory, loaded.error().message};
  }
  if (!loaded) return unsupported(to_string(loaded.error()), Status::InvalidPtx);
  loaded_ = std::move(*loaded);
  for (const auto& [name, pointer] : managed_) {
    if (const AllocationRef variable = loaded_->variable(name))
      *pointer = reinterpret_cast<void*>(variable->start);
  }
  return loaded_;
}

void Module::unload() {
  const std::lock_guard lock(mutex_);
  // nvcc's code asks for a managed variable's address only once.
  if (managed_.empty()) loaded_.reset();
}

bool ModuleRegistry::remove(const void* handle) {
  const std::lock_guard lock(mutex_);
  if (const auto members = members_.extract(handle)) {
    for (const void* member : members.mapped().handles) {
      if (!functions_.remove(member)) symbols_.remove(member);
    }
  }
  return modules_.remove(handle);
}

void ModuleRegistry::unload_all() {
  modules_.for_each([](Module& module) { module.unload(); });
  functions_.for_each([](Function& function) {
    function.max_dynamic_shared_bytes = Function::kUnset;
    function.shared_carveout_percent = Function::kUnset;
    for (auto& size : function.required_cluster) size = 0;
    function.allows_large_clusters = false;
    function.cluster_policy = 0;
  });
}

Function* ModuleRegistry::add_function(const std::shared_ptr<Module>& module, const std::string& name,
                                       const void* host_stub) {
  const std::lock_guard lock(mutex_);
  Members& members = members_[module.get()];
  std::shared_ptr<Function>& function = members.functions[name];
  if (!function) {
    function = std::make_shared<Function>(module, name);
    members.handles.push_back(functions_.add(function));
  }
  // Each file that instantiates a template registers the one stub that the linker kept.
  if (host_stub != nullptr && !functions_.find(host_stub)) {
    functions_.add_as(host_stub, function);
    members.handles.push_back(host_stub);
  }
  return function.get();
}

void ModuleRegistry::add_symbol(const std::shared_ptr<Module>& module, std::string name,
                                const void* host_variable) {
  const std::lock_guard lock(mutex_);
  symbols_.add_as(host_variable, std::make_shared<Symbol>(Symbol{module, std::move(name)}));
  members_[module.get()].handles.push_back(host_variable);
}

}  // namespace ptxemu::runtime
