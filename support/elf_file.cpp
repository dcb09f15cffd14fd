#include "support/elf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace ptxemu {
namespace {

std::string_view slice(std::string_view file, uint64_t offset, uint64_t bytes) {
  return offset <= file.size() && bytes <= file.size() - offset ? file.substr(offset, bytes) : "";
}

std::optional<ElfFile> tables_of(std::string_view bytes) {
  ElfFile file{bytes};
  if (bytes.size() < sizeof file.header || !bytes.starts_with(ELFMAG) || bytes[EI_CLASS] != ELFCLASS64)
    return std::nullopt;
  std::memcpy(&file.header, bytes.data(), sizeof file.header);
  file.sections =
      array_in<Elf64_Shdr>(slice(bytes, file.header.e_shoff, file.header.e_shnum * sizeof(Elf64_Shdr)));
  return file;
}

Elf64_Shdr section_named(const ElfFile& file, std::string_view name) {
  const auto found = std::ranges::find(file.sections, name, [&](const auto& it) { return file.name_of(it); });
  return found != file.sections.end() ? *found : Elf64_Shdr{};
}

std::vector<ElfSymbol> read_symbols(const ElfFile& file, uint32_t section_type) {
  std::vector<ElfSymbol> symbols;
  for (const Elf64_Shdr& section : file.sections) {
    if (section.sh_type != section_type || section.sh_link >= file.sections.size()) continue;
    const std::string_view names = file.contents(file.sections[section.sh_link]);
    for (const Elf64_Sym& symbol : array_in<Elf64_Sym>(file.contents(section))) {
      symbols.push_back({names.ends_with('\0') && symbol.st_name < names.size() ? &names[symbol.st_name] : "",
                         symbol.st_value, symbol.st_size, ELF64_ST_TYPE(symbol.st_info) == STT_FUNC,
                         symbol.st_shndx != SHN_UNDEF});
    }
  }
  return symbols;
}

}  // namespace

std::string_view string_at(std::string_view strings, size_t offset) {
  const std::string_view rest = strings.substr(std::min(offset, strings.size()));
  return rest.substr(0, rest.find('\0'));
}

Result<ElfFile> ElfFile::open(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return Error{ErrorKind::System, {}, path + ": " + std::strerror(errno)};
  struct stat status {};
  const size_t bytes = fstat(descriptor, &status) == 0 ? status.st_size : 0;
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);

  auto file = start != MAP_FAILED ? tables_of({static_cast<const char*>(start), bytes}) : std::nullopt;
  std::shared_ptr<void> mapping(start, [=](void*) { munmap(start, bytes); });
  if (!file) return Error{ErrorKind::BadInput, {}, path + " is not a 64-bit ELF file"};
  file->mapping = std::move(mapping);
  return *std::move(file);
}

std::optional<ElfFile> ElfFile::read(std::string_view bytes) {
  auto file = tables_of(bytes);
  return file && file->header.e_shstrndx < file->sections.size() ? std::move(file) : std::nullopt;
}

bool ElfFile::has_interpreter() const {
  const auto segments =
      array_in<Elf64_Phdr>(slice(bytes, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)));
  return std::ranges::count(segments, uint32_t{PT_INTERP}, &Elf64_Phdr::p_type) != 0;
}

std::string_view ElfFile::name_of(const Elf64_Shdr& section) const {
  return header.e_shstrndx < sections.size() ? string_at(names(), section.sh_name) : "";
}

std::string_view ElfFile::contents(const Elf64_Shdr& section) const {
  return section.sh_type != SHT_NOBITS ? slice(bytes, section.sh_offset, section.sh_size) : "";
}

std::string_view ElfFile::contents(std::string_view section) const {
  return contents(section_named(*this, section));
}
uint64_t ElfFile::address_of(std::string_view section) const { return section_named(*this, section).sh_addr; }
std::vector<ElfSymbol> ElfFile::symbols() const { return read_symbols(*this, SHT_SYMTAB); }
std::vector<ElfSymbol> ElfFile::dynamic_symbols() const { return read_symbols(*this, SHT_DYNSYM); }

}  // namespace ptxemu
