#include "report/host_symbolizer.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "report/symbolizer/plugin.h"
#include "support/elf_file.h"
#include "support/files.h"

namespace ptxemu {
namespace {

namespace fs = std::filesystem;

auto* plugin() {
  static auto* const symbolize = [] {
    void* library = dlopen(installed_path("lib/libptxemu-symbolizer.so").c_str(), RTLD_LAZY | RTLD_LOCAL);
    return reinterpret_cast<decltype(&ptxemu_symbolize)>(library ? dlsym(library, "ptxemu_symbolize")
                                                                 : nullptr);
  }();
  return symbolize;
}

bool is_plumbing(std::string_view object) {
  const std::string_view name = object.substr(object.rfind('/') + 1);
  return name == "libc.so.6" || name.starts_with("ld-linux") || name == "libptxemu-preload.so";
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
  return frames;
}

}  // namespace

std::vector<CodeAddress> locate(const HostCall& call) {
  std::vector<CodeAddress> addresses;
  for (const uintptr_t address : call.return_addresses) {
    Dl_info info{};
    link_map* object = nullptr;
    if (dladdr1(reinterpret_cast<void*>(address), &info, reinterpret_cast<void**>(&object),
                RTLD_DL_LINKMAP) == 0) {
      continue;
    }
    std::error_code ignored;
    const fs::path path = object->l_name[0] == '\0' ? fs::read_symlink("/proc/self/exe", ignored)
                                                    : fs::absolute(object->l_name, ignored);
    addresses.push_back({path, address - object->l_addr});
  }
  return addresses;
}

std::vector<SourceFrame> HostSymbolizer::stack(const std::vector<CodeAddress>& return_addresses) {
  std::vector<SourceFrame> stack;
  for (const CodeAddress& address : return_addresses) {
    if (is_plumbing(address.object)) continue;
    const auto [entry, is_new] = known_.try_emplace(address);
    if (is_new) entry->second = frames_at(address);
    for (const SourceFrame& frame : entry->second) {
      if (frame.function == "_start") return stack;
      if (!frame.function.empty() || frame.line != 0) stack.push_back(frame);
    }
  }
  return stack;
}

bool HostSymbolizer::can_read_lines() { return plugin() != nullptr; }

}  // namespace ptxemu
