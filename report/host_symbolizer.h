// Turns a host call's return addresses into source lines. It takes two steps, since an address means
// something only inside its process, and lines may be wanted after that has died.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "emulator/common/basics.h"
#include "frontend/source_map.h"

namespace ptxemu {

// A return address, as an offset in a program or library on disk.
struct CodeAddress {
  std::string object;
  uint64_t offset = 0;
  std::optional<SourceFrame> in_script;  // in place of those

  auto operator<=>(const CodeAddress&) const = default;

  static auto fields(auto& it) { return std::tie(it.object, it.offset, it.in_script); }
};

std::optional<CodeAddress> object_holding(uintptr_t address);

// For a call that this process made. Cheap.
std::vector<CodeAddress> locate(const HostCall& call);

// Lines come from a plug-in around LLVM, loaded on first use. Without it, or without debug information,
// frames have only function names. For one thread at a time.
class HostSymbolizer {
 public:
  // Innermost first, inlined calls included, and without the C library's frames above main.
  std::vector<SourceFrame> stack(const std::vector<CodeAddress>& return_addresses);

  static bool can_read_lines();

 private:
  std::map<CodeAddress, std::vector<SourceFrame>> known_;
};

}  // namespace ptxemu
