#include "runtime/core/module.h"

#include <fmt/core.h>

#include <cstring>

#include "frontend/fatbin.h"
#include "frontend/parser.h"
#include "runtime/core/default_arithmetic.h"

namespace ptxemu::runtime {
namespace {

// nvcc records the source file's name only with -lineinfo or -G.
std::string module_name(const std::string& source_file) {
  static std::atomic<unsigned> nameless = 0;
  if (source_file.empty()) return fmt::format("module{}.ptx", ++nameless);
  const std::string name = source_file.substr(source_file.rfind('/') + 1);
  return name.substr(0, name.rfind('.')) + ".ptx";
}

// Reads no further than a short string's end.
bool starts_with(const void* image, std::string_view magic) {
  return std::strncmp(static_cast<const char*>(image), magic.data(), magic.size()) == 0;
}

bool is_fatbin_or_wrapper(const void* image) {
  return starts_with(image, "\x50\xED\x55\xBA") || starts_with(image, "\xB1\x43\x62\x46");
}

Failure no_image(const Error& error) { return unsupported(to_string(error), Status::NoImageForDevice); }

}  // namespace

std::shared_ptr<Module> Module::embedded(const void* image) {
  auto module = std::make_shared<Module>();
  module->image_ = image;
  return module;
}

Outcome<std::shared_ptr<Module>> Module::copied(const void* image, std::string name) {
  if (starts_with(image, "\177ELF")) {
    return unsupported("a cubin holds only machine code: load PTX (nvcc -ptx) or a fatbin that has some",
                       Status::NoImageForDevice);
  }
  auto module = std::make_shared<Module>();
  if (is_fatbin_or_wrapper(image)) {
    auto ptx = find_ptx(image);
    if (!ptx) return ptx.error();
    module->ptx_ = std::move(*ptx);
  } else {
    module->ptx_ = {name.empty() ? module_name("") : std::move(name), static_cast<const char*>(image)};
  }
  return module;
}

bool Module::is_whole_image(const std::string& bytes) {
  if (!is_fatbin_or_wrapper(bytes.c_str())) return true;
  const auto size = fatbin::total_size(std::as_bytes(std::span(bytes)));  // a wrapper has none
  return size && *size <= bytes.size();
}

Outcome<Module::Ptx> Module::find_ptx(const void* image) {
  const auto fatbins = fatbin::unwrap(image);
  if (!fatbins) return no_image(fatbins.error());
  std::vector<fatbin::Entry> candidates;
  Error why_none{ErrorKind::NotFound, {}, "the program's fatbin is empty"};
  for (const fatbin::Bytes bytes : *fatbins) {
    const auto entries = fatbin::list_entries(bytes);
    if (!entries) return no_image(entries.error());
    auto best = fatbin::best_ptx(*entries);
    if (best) candidates.push_back(std::move(*best));
    if (!best) why_none = best.error();
  }
  if (candidates.empty()) return no_image(why_none);
  if (candidates.size() > 1) {
    return unsupported(
        "device code that is linked from several files is not supported: build without -rdc=true",
        Status::NoImageForDevice);
  }
  auto text = fatbin::extract(candidates[0]);
  if (!text) return no_image(text.error());
  return Ptx{module_name(candidates[0].identifier), std::move(*text), candidates[0].ptxas_options};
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
  if (!ptx_) {
    if (image_ == nullptr) return Failure{Status::Unloading, "its code has been unloaded"};
    auto found = find_ptx(image_);
    if (!found) return found.error();
    ptx_ = std::move(*found);
  }
  auto module = ptx::parse_module(ptx_->name, std::move(ptx_->text));
  if (!module) return unsupported("cannot read the PTX: " + to_string(module.error()), Status::InvalidPtx);
  return std::move(*module);
}

Outcome<std::shared_ptr<LoadedModule>> Module::load(Emulator& emulator, const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  if (loaded_) return loaded_;
  const DefaultArithmetic arithmetic;
  if (!parsed_) parsed_ = parse();
  if (!*parsed_) return parsed_->error();

  auto loaded = emulator.load(**parsed_, ptx_->assembler_options, call);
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
