// Reads a 64-bit ELF file's tables. LLVM's Object library would too, but it is slow to load, and this
// runs at the start of every program.
#pragma once

#include <elf.h>

#include <cstring>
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

template <class T>
std::vector<T> array_in(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
  return items;
}

std::string_view string_at(std::string_view strings, size_t offset);

// Whatever it returns points into the file's bytes. A table that is damaged reads as empty.
struct ElfFile {
  static Result<ElfFile> open(const std::string& path);
  static std::optional<ElfFile> read(std::string_view bytes);  // nothing unless its sections have names

  bool is_x86_64() const { return header.e_machine == EM_X86_64; }
  bool has_interpreter() const;  // false for a program linked with -static
  std::string_view names() const { return contents(sections[header.e_shstrndx]); }
  std::string_view name_of(const Elf64_Shdr& section) const;
  std::string_view contents(const Elf64_Shdr& section) const;
  std::string_view contents(std::string_view section) const;
  uint64_t address_of(std::string_view section) const;  // 0 if there is none, and in an object file
  std::vector<ElfSymbol> symbols() const;               // those that `strip` removes
  std::vector<ElfSymbol> dynamic_symbols() const;

  std::string_view bytes;
  Elf64_Ehdr header{};
  std::vector<Elf64_Shdr> sections;
  std::shared_ptr<void> mapping;  // of one that was opened
};

}  // namespace ptxemu
