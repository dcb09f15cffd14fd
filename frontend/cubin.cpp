#include "frontend/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "support/bytes.h"

namespace ptxemu::cubin {
namespace {

// Each module's name, options and text, with a NUL after each.
constexpr std::string_view kOurSection = ".ptxemu.ptx";
// The text without debug directives, with a NUL after each line. A linker keeps one for each input.
constexpr std::string_view kAssemblersSection = ".nv_debug_ptx_txt";

template <class T>
void append(std::string& file, const T& value) {
  file.append(object_bytes(value));
}

struct Tables {
  static std::optional<Tables> read(std::string_view file) {
    Tables tables{file};
    if (file.size() < sizeof header || !file.starts_with(ELFMAG) || file[EI_CLASS] != ELFCLASS64)
      return std::nullopt;
    std::memcpy(&tables.header, file.data(), sizeof header);
    const size_t count = tables.header.e_shnum;
    const std::string_view bytes = tables.slice(tables.header.e_shoff, count * sizeof(Elf64_Shdr));
    if (bytes.empty() || tables.header.e_shstrndx >= count) return std::nullopt;
    tables.sections.resize(count);
    std::memcpy(tables.sections.data(), bytes.data(), bytes.size());
    return tables;
  }

  std::string_view slice(uint64_t offset, uint64_t bytes) const {
    return offset <= file.size() && bytes <= file.size() - offset ? file.substr(offset, bytes) : "";
  }
  std::string_view contents(const Elf64_Shdr& section) const {
    return slice(section.sh_offset, section.sh_size);
  }
  std::string_view names() const { return contents(sections[header.e_shstrndx]); }
  std::string_view name_of(const Elf64_Shdr& section) const {
    const std::string_view rest = names().substr(std::min<size_t>(section.sh_name, names().size()));
    return rest.substr(0, rest.find('\0'));
  }

  std::string_view file;
  Elf64_Ehdr header{};
  std::vector<Elf64_Shdr> sections;
};

std::string take_string(std::string_view& rest) {
  const std::string text(rest.substr(0, rest.find('\0')));
  rest.remove_prefix(std::min(text.size() + 1, rest.size()));
  return text;
}

// What is left of the debug sections, at the end, is only their labels.
std::string restore_text(std::string_view lines) {
  std::string text;
  while (!lines.empty()) {
    const std::string line = take_string(lines);
    if (line.starts_with(".section")) break;
    text += line + '\n';
  }
  return text;
}

}  // namespace

Bytes at(const void* start) {
  const auto* bytes = static_cast<const std::byte*>(start);
  Elf64_Ehdr header;
  std::memcpy(&header, bytes, sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return {};
  uint64_t end = std::max<uint64_t>({sizeof header, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                                     header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr)});
  for (size_t i = 0; i < header.e_shnum; ++i) {
    Elf64_Shdr section;
    std::memcpy(&section, bytes + header.e_shoff + i * sizeof section, sizeof section);
    if (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_STRTAB)
      end = std::max(end, section.sh_offset + section.sh_size);
  }
  return {bytes, end};
}

Bytes section(Bytes file, std::string_view name) {
  const std::optional<Tables> tables = Tables::read(as_text(file));
  if (!tables) return {};
  for (const Elf64_Shdr& each : tables->sections) {
    if (tables->name_of(each) == name) return std::as_bytes(std::span(tables->contents(each)));
  }
  return {};
}

std::vector<PtxSource> ptx_in(Bytes file) {
  const std::optional<Tables> tables = Tables::read(as_text(file));
  if (!tables) return {};
  std::vector<PtxSource> ours;
  std::vector<PtxSource> assemblers;
  for (const Elf64_Shdr& section : tables->sections) {
    std::string_view rest = tables->contents(section);
    if (tables->name_of(section).starts_with(kAssemblersSection))
      assemblers.push_back({"", restore_text(rest)});
    // A linker passes on its inputs' sections, ahead of the one that is about its whole result.
    if (tables->name_of(section) == kOurSection) ours.clear();
    while (tables->name_of(section) == kOurSection && !rest.empty()) {
      PtxSource& source = ours.emplace_back();
      for (std::string* field : {&source.name, &source.assembler_options, &source.text})
        *field = take_string(rest);
    }
  }
  return ours.empty() ? assemblers : ours;
}

// New tables go at the end, and the old ones stay where they are, unused.
std::string with_ptx(std::string file, std::span<const PtxSource> sources) {
  std::optional<Tables> tables = Tables::read(file);
  if (!tables || sources.empty()) return file;
  std::string longer = file;
  Elf64_Shdr added{.sh_name = static_cast<Elf64_Word>(tables->names().size()),
                   .sh_type = SHT_PROGBITS,
                   .sh_offset = longer.size(),
                   .sh_addralign = 1};
  for (const PtxSource& source : sources) {
    for (const std::string* field : {&source.name, &source.assembler_options, &source.text})
      longer.append(*field, 0, field->find('\0')).push_back('\0');
  }
  added.sh_size = longer.size() - added.sh_offset;

  const std::string names = std::string(tables->names()).append(kOurSection) + '\0';
  tables->sections[tables->header.e_shstrndx].sh_offset = longer.size();
  tables->sections[tables->header.e_shstrndx].sh_size = names.size();
  longer += names;

  longer.resize((longer.size() + alignof(Elf64_Shdr) - 1) / alignof(Elf64_Shdr) * alignof(Elf64_Shdr));
  tables->sections.push_back(added);
  tables->header.e_shoff = longer.size();
  tables->header.e_shnum = tables->sections.size();
  for (const Elf64_Shdr& section : tables->sections) append(longer, section);
  std::memcpy(longer.data(), &tables->header, sizeof tables->header);
  return longer;
}

}  // namespace ptxemu::cubin
