#include "runtime/preload/way_in.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "runtime/faces/hooks.h"

namespace ptxemu {
namespace {

constexpr std::string_view kRegister = "__cudaRegisterFatBinary";

bool defines(const std::vector<ElfSymbol>& symbols, std::string_view name) {
  return std::ranges::any_of(symbols,
                             [&](const ElfSymbol& symbol) { return symbol.defined && symbol.name == name; });
}

bool has_device_code(const ElfFile& file) { return !file.contents(".nvFatBinSegment").empty(); }

}  // namespace

std::vector<ElfSymbol> runtime_entry_points(const ElfFile& file) {
  std::vector<ElfSymbol> symbols = file.symbols();
  if (symbols.empty()) symbols = file.dynamic_symbols();  // NVIDIA's shared runtime has only these
  const bool is_ours = std::ranges::count(symbols, kEntryPointHook, &ElfSymbol::name) != 0;
  if (is_ours || !defines(symbols, kRegister)) return {};
  std::erase_if(symbols, [](const ElfSymbol& symbol) {
    return !symbol.defined || !symbol.is_function ||
           !(symbol.name.starts_with("cuda") || symbol.name.starts_with("__cuda"));
  });
  return symbols;
}

int cuda_major_of(const std::vector<ElfSymbol>& entry_points) {
  return defines(entry_points, "cudaThreadSetLimit") ? 12 : 13;  // which CUDA 13 removed
}

std::optional<std::string> why_no_way_in(const ElfFile& file, const std::string& name) {
  if (!has_device_code(file)) return std::nullopt;
  if (!file.is_x86_64()) return name + " is not an x86-64 program";
  const bool imports_runtime = std::ranges::any_of(
      file.dynamic_symbols(), [](const ElfSymbol& symbol) { return symbol.name == kRegister; });
  if (imports_runtime || defines(file.symbols(), kRegister)) return std::nullopt;
  return name +
         " has the CUDA runtime linked in, and its symbols stripped: link it with -cudart shared, or do not "
         "strip it";
}

std::optional<std::string> why_no_way_in(const void* code) {
  Dl_info info{};
  link_map* object = nullptr;
  if (dladdr1(code, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) return std::nullopt;
  const auto file = ElfFile::open(object->l_name[0] != '\0' ? object->l_name : "/proc/self/exe");
  return file ? why_no_way_in(*file, info.dli_fname) : std::nullopt;
}

std::optional<std::string> why_cannot_start(const ElfFile& file, const std::string& name) {
  if (has_device_code(file) && !file.has_interpreter()) {
    return name + " loads no shared library, so it cannot load ours: link it without -static";
  }
  return why_no_way_in(file, name);
}

}  // namespace ptxemu
