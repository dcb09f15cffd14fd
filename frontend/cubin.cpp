#include "frontend/cubin.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "frontend/ptxas_options.h"
#include "support/bits.h"
#include "support/bytes.h"
#include "support/elf_file.h"

namespace ptxemu::cubin {
namespace {

// Each module's name, options and text, with a NUL after each.
constexpr std::string_view kOurSection = ".ptxemu.ptx";
// The text without debug directives, with a NUL after each line. A linker keeps one for each input.
constexpr std::string_view kAssemblersSection = ".nv_debug_ptx_txt";
constexpr uint8_t kAbiWithNotes = 8;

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

// A note holds the command line of ptxas, among other strings.
std::string options_in(const ElfFile& tables) {
  std::string note(tables.contents(".note.nv.tkinfo"));
  std::ranges::replace(note, '\0', ' ');
  std::string options;
  for (const std::string& option : options_that_shape_code(note)) options += " " + option;
  return options;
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
  const std::optional<ElfFile> tables = ElfFile::read(as_text(file));
  return tables ? std::as_bytes(std::span(tables->contents(name))) : Bytes{};
}

std::optional<Architectures> architectures_of(Bytes file) {
  const std::optional<ElfFile> tables = ElfFile::read(as_text(file));
  if (!tables || tables->header.e_machine != EM_CUDA) return std::nullopt;
  const auto flags_byte = [&](unsigned index) { return tables->header.e_flags >> (8 * index) & 0xFF; };
  if (tables->header.e_ident[EI_ABIVERSION] < kAbiWithNotes)
    return Architectures{flags_byte(0), flags_byte(2)};
  constexpr size_t kPtxArchitectureAt = 26;
  const std::string_view note = tables->contents(".note.nv.cuinfo");
  return Architectures{flags_byte(1), note.size() > kPtxArchitectureAt
                                          ? static_cast<uint8_t>(note[kPtxArchitectureAt])
                                          : flags_byte(1)};
}

bool is_linked(Bytes file) {
  const std::optional<ElfFile> tables = ElfFile::read(as_text(file));
  return tables && tables->header.e_type == ET_EXEC;
}

std::vector<PtxSource> ptx_in(Bytes file) {
  const std::optional<ElfFile> tables = ElfFile::read(as_text(file));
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
  std::vector<PtxSource>& sources = ours.empty() ? assemblers : ours;
  if (sources.size() == 1 && sources.front().assembler_options.empty())
    sources.front().assembler_options = options_in(*tables);
  return std::move(sources);
}

// New tables go at the end, and the old ones stay where they are, unused.
std::string with_ptx(std::string file, std::span<const PtxSource> sources) {
  std::optional<ElfFile> tables = ElfFile::read(file);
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

  longer.resize(align_up(longer.size(), alignof(Elf64_Shdr)));
  tables->sections.push_back(added);
  tables->header.e_shoff = longer.size();
  tables->header.e_shnum = tables->sections.size();
  for (const Elf64_Shdr& section : tables->sections) longer += object_bytes(section);
  std::memcpy(longer.data(), &tables->header, sizeof tables->header);
  return longer;
}

}  // namespace ptxemu::cubin
