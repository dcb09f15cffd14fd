// Reads a 64-bit ELF file's tables. LLVM's Object library would too, but it is slow to load, and this
// runs at the start of every program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace ptxemu {

struct ElfSymbol {
  std::string_view name;  // followed by a NUL
  uint64_t address = 0;   // before the load address is added
  uint64_t bytes = 0;
  bool is_function = false;
  bool defined = false;
};

// Whatever it returns points into the file's mapping, and lives as long as it does. A table that is
// damaged reads as empty.
class ElfFile {
 public:
  static Result<ElfFile> open(const std::string& path);

  bool is_x86_64() const;
  bool has_interpreter() const;  // false for a program linked with -static
  std::span<const std::byte> section(std::string_view name) const;
  uint64_t address_of(std::string_view section) const;  // 0 if there is none, and in an object file
  std::vector<ElfSymbol> symbols() const;               // those that `strip` removes
  std::vector<ElfSymbol> dynamic_symbols() const;

 private:
  ElfFile(std::shared_ptr<const std::byte> mapping, size_t bytes);

  std::shared_ptr<const std::byte> mapping_;
  std::span<const std::byte> file_;
};

}  // namespace ptxemu
