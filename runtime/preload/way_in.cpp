#include "runtime/preload/way_in.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <set>

#include "runtime/faces/hooks.h"
#include "runtime/faces/libraries.h"

namespace ptxemu {
namespace {

constexpr std::string_view kRegister = "__cudaRegisterFatBinary";

bool defines(const std::vector<ElfSymbol>& symbols, std::string_view name) {
  return std::ranges::any_of(symbols,
                             [&](const ElfSymbol& symbol) { return symbol.defined && symbol.name == name; });
}

bool mentions(const std::vector<ElfSymbol>& symbols, std::string_view name) {
  return std::ranges::count(symbols, name, &ElfSymbol::name) != 0;
}

std::vector<ElfSymbol> functions_among(const std::vector<ElfSymbol>& symbols, auto is_named_right) {
  std::vector<ElfSymbol> functions;
  std::ranges::copy_if(symbols, std::back_inserter(functions), [&](const ElfSymbol& it) {
    return it.defined && it.is_function && is_named_right(it.name);
  });
  return functions;
}

bool is_runtime_name(std::string_view name) { return name.starts_with("cuda") || name.starts_with("__cuda"); }

bool has_device_code(const ElfFile& file) { return !file.contents(".nvFatBinSegment").empty(); }

}  // namespace

std::vector<ElfSymbol> runtime_entry_points(const std::vector<ElfSymbol>& symbols) {
  if (!defines(symbols, kRegister) || mentions(symbols, kEntryPointHook)) return {};
  return functions_among(symbols, is_runtime_name);
}

// A program's own functions may be named like a library's, but hardly the one that tells its version.
std::vector<ElfSymbol> library_entry_points_in(const std::vector<ElfSymbol>& symbols) {
  std::vector<ElfSymbol> functions = functions_among(symbols, [](std::string_view name) {
    return (name.starts_with("cu") || name.starts_with("nccl")) && library_of(name) != nullptr;
  });
  if (functions.empty() || mentions(symbols, kLibraryEntryPointHook)) return {};
  std::set<const NvidiaLibrary*> linked_in;
  for (const ElfSymbol& function : functions) {
    const NvidiaLibrary* library = library_of(function.name);
    const std::string_view rest = function.name.substr(library->prefix.size());
    if (rest == "GetProperty" || rest.starts_with("GetVersion")) linked_in.insert(library);
  }
  std::erase_if(functions, [&](const ElfSymbol& it) { return !linked_in.contains(library_of(it.name)); });
  return functions;
}

int cuda_major_of(const std::vector<ElfSymbol>& entry_points) {
  return defines(entry_points, "cudaThreadSetLimit") ? 12 : 13;  // which CUDA 13 removed
}

std::optional<std::string> why_no_way_in(const ElfFile& file, const std::string& name) {
  if (!has_device_code(file)) return std::nullopt;
  if (!file.is_x86_64()) return name + " is not an x86-64 program";
  const bool imports_runtime = std::ranges::any_of(file.dynamic_symbols(), [](const ElfSymbol& symbol) {
    // Host code that nvcc has only linked registers nothing.
    return symbol.name == kRegister || (!symbol.defined && is_runtime_name(symbol.name));
  });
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
