#include "report/host_symbolizer.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <span>

#include "emulator/common/host_stack.h"
#include "report/symbolizer/loader.h"
#include "support/elf_file.h"
#include "support/files.h"
#include "support/sources.h"

namespace ptxemu {
namespace {

namespace fs = std::filesystem;

auto* plugin() {
  static auto* const symbolize = from_plugin<decltype(ptxemu_symbolize)>("ptxemu_symbolize");
  return symbolize;
}

bool is_plumbing(std::string_view object) {
  const std::string_view name = object.substr(object.rfind('/') + 1);
  // A sanitizer has its own memset and the like.
  return std::ranges::any_of(
      std::array{"libc.so.", "ld-linux", "libptxemu-preload.so", "libasan.so", "libtsan.so", "libclang_rt."},
      [&](const char* start) { return name.starts_with(start); });
}

// Below a script, only the user's own extensions are worth showing.
bool serves_scripts(std::string_view object) {
  const std::string_view name = object.substr(object.rfind('/') + 1);
  return is_package_file(object) || object.find("/lib-dynload/") != std::string_view::npos ||
         std::ranges::any_of(
             std::array{"python", "libpython", "libffi", "__triton", "cuda_utils", "libstdc++"},
             [&](const char* start) { return name.starts_with(start); });
}

std::string function_at(const std::string& object, uint64_t offset) {
  const auto file = ElfFile::open(object);
  if (!file) return "";
  for (const auto& table : {file->symbols(), file->dynamic_symbols()}) {
    for (const ElfSymbol& symbol : table) {
      if (symbol.is_function && offset - symbol.address < symbol.bytes) return std::string(symbol.name);
    }
  }
  return "";
}

std::vector<SourceFrame> frames_at(const CodeAddress& address) {
  const uint64_t in_call = address.offset - 1;  // the return address may belong to the next line
  if (plugin() == nullptr) return {{function_at(address.object, in_call)}};

  std::vector<SourceFrame> frames;
  const auto add = [](void* context, const char* function, const char* file, uint32_t line, uint32_t column) {
    static_cast<std::vector<SourceFrame>*>(context)->push_back(
        {function, fs::path(file).lexically_normal(), line, column});
  };
  plugin()(address.object.c_str(), in_call, add, &frames);
  const FileTime built = modified_at(address.object);
  for (const SourceFrame& frame : frames) {
    if (frame.line != 0 && !is_library_file(frame.file)) note_build(frame.file, built);
  }
  return frames;
}

}  // namespace

// Not dladdr: that waits for a dlopen in progress, whose constructors may be waiting for the device.
std::optional<CodeAddress> object_holding(uintptr_t address) {
  struct Search {
    uintptr_t address;
    std::optional<CodeAddress> found;
  } search{address};
  const auto visit = [](dl_phdr_info* object, size_t, void* context) {
    Search& state = *static_cast<Search*>(context);
    const uint64_t offset = state.address - object->dlpi_addr;
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
      state.found = {object->dlpi_name, offset};
      return 1;
    }
    return 0;
  };
  if (dl_iterate_phdr(visit, &search) == 0) return std::nullopt;
  std::string& path = search.found->object;
  std::error_code ignored;
  path = path.empty() ? fs::read_symlink("/proc/self/exe", ignored) : fs::absolute(path, ignored);
  return search.found;
}

std::vector<CodeAddress> locate(const HostCall& call) {
  std::vector<CodeAddress> addresses;
  for (const uintptr_t address : call.return_addresses) {
    if (const SourceFrame* frame = script_frame_at(address)) {
      addresses.push_back({.in_script = *frame});
    } else if (auto found = object_holding(address)) {
      addresses.push_back(std::move(*found));
    }
  }
  return addresses;
}

std::vector<SourceFrame> HostSymbolizer::stack(const std::vector<CodeAddress>& return_addresses) {
  std::vector<SourceFrame> stack;
  const bool has_script = !return_addresses.empty() && return_addresses.back().in_script;
  for (const CodeAddress& address : return_addresses) {
    if (address.in_script) stack.push_back(*address.in_script);
    if (address.in_script || is_plumbing(address.object) || (has_script && serves_scripts(address.object)))
      continue;
    const auto [entry, is_new] = known_.try_emplace(address);
    if (is_new) entry->second = frames_at(address);
    for (const SourceFrame& frame : entry->second) {
      if (has_script && (frame.line == 0 || is_library_file(frame.file))) continue;
      if (frame.function == "_start") return stack;
      if (!frame.function.empty() || frame.line != 0) stack.push_back(frame);
    }
  }
  return stack;
}

bool HostSymbolizer::can_read_lines() { return plugin() != nullptr; }

}  // namespace ptxemu
