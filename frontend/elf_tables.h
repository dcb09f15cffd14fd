// The sections and symbols of a 64-bit ELF file in memory. What is damaged reads as empty.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace ptxemu::cubin {

template <class T>
std::vector<T> array_in(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
  return items;
}

inline std::string_view string_at(std::string_view strings, size_t offset) {
  const std::string_view rest = strings.substr(std::min(offset, strings.size()));
  return rest.substr(0, rest.find('\0'));
}

struct Tables {
  static std::optional<Tables> read(std::string_view file) {
    Tables tables{file};
    if (file.size() < sizeof header || !file.starts_with(ELFMAG) || file[EI_CLASS] != ELFCLASS64)
      return std::nullopt;
    std::memcpy(&tables.header, file.data(), sizeof header);
    tables.sections =
        array_in<Elf64_Shdr>(tables.slice(tables.header.e_shoff, tables.header.e_shnum * sizeof(Elf64_Shdr)));
    if (tables.header.e_shstrndx >= tables.sections.size()) return std::nullopt;
    return tables;
  }

  std::string_view slice(uint64_t offset, uint64_t bytes) const {
    return offset <= file.size() && bytes <= file.size() - offset ? file.substr(offset, bytes) : "";
  }
  std::string_view contents(const Elf64_Shdr& section) const {
    return slice(section.sh_offset, section.sh_size);
  }
  std::string_view contents(std::string_view name) const {
    const auto found = std::ranges::find(sections, name, [&](const Elf64_Shdr& it) { return name_of(it); });
    return found != sections.end() ? contents(*found) : "";
  }
  std::string_view names() const { return contents(sections[header.e_shstrndx]); }
  std::string_view name_of(const Elf64_Shdr& section) const { return string_at(names(), section.sh_name); }

  std::string_view file;
  Elf64_Ehdr header{};
  std::vector<Elf64_Shdr> sections;
};

}  // namespace ptxemu::cubin
