#include "support/elf_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace ptxemu {
namespace {

using Bytes = std::span<const std::byte>;

template <class T>
std::span<const T> array_at(Bytes file, uint64_t offset, uint64_t count) {
  if (offset > file.size() || offset % alignof(T) != 0 || count > (file.size() - offset) / sizeof(T))
    return {};
  return {reinterpret_cast<const T*>(file.data() + offset), count};
}

const Elf64_Ehdr& header(Bytes file) { return array_at<Elf64_Ehdr>(file, 0, 1).front(); }

std::span<const Elf64_Shdr> sections(Bytes file) {
  return array_at<Elf64_Shdr>(file, header(file).e_shoff, header(file).e_shnum);
}

template <class T>
std::span<const T> contents(Bytes file, const Elf64_Shdr& section) {
  if (section.sh_type == SHT_NOBITS) return {};
  return array_at<T>(file, section.sh_offset, section.sh_size / sizeof(T));
}

std::string_view string_at(Bytes file, uint32_t table, uint64_t offset) {
  if (table >= sections(file).size()) return "";
  const auto strings = contents<char>(file, sections(file)[table]);
  if (offset >= strings.size() || strings.back() != '\0') return "";
  return &strings[offset];
}

std::vector<ElfSymbol> read_symbols(Bytes file, uint32_t section_type) {
  std::vector<ElfSymbol> symbols;
  for (const Elf64_Shdr& section : sections(file)) {
    if (section.sh_type != section_type) continue;
    for (const Elf64_Sym& symbol : contents<Elf64_Sym>(file, section)) {
      symbols.push_back({string_at(file, section.sh_link, symbol.st_name), symbol.st_value, symbol.st_size,
                         ELF64_ST_TYPE(symbol.st_info) == STT_FUNC, symbol.st_shndx != SHN_UNDEF});
    }
  }
  return symbols;
}

}  // namespace

ElfFile::ElfFile(std::shared_ptr<const std::byte> mapping, size_t bytes)
    : mapping_(std::move(mapping)), file_(mapping_.get(), bytes) {}

Result<ElfFile> ElfFile::open(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return Error{ErrorKind::System, {}, path + ": " + std::strerror(errno)};
  struct stat status {};
  const size_t bytes = fstat(descriptor, &status) == 0 ? status.st_size : 0;
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);

  const Error not_elf{ErrorKind::BadInput, {}, path + " is not a 64-bit ELF file"};
  if (start == MAP_FAILED) return not_elf;
  ElfFile file({static_cast<const std::byte*>(start), [=](const std::byte*) { munmap(start, bytes); }},
               bytes);
  if (bytes < sizeof(Elf64_Ehdr) || std::memcmp(start, ELFMAG, SELFMAG) != 0) return not_elf;
  if (header(file.file_).e_ident[EI_CLASS] != ELFCLASS64) return not_elf;
  return file;
}

bool ElfFile::is_x86_64() const { return header(file_).e_machine == EM_X86_64; }

bool ElfFile::has_interpreter() const {
  const auto segments = array_at<Elf64_Phdr>(file_, header(file_).e_phoff, header(file_).e_phnum);
  return std::ranges::any_of(segments, [](const Elf64_Phdr& segment) { return segment.p_type == PT_INTERP; });
}

Bytes ElfFile::section(std::string_view name) const {
  for (const Elf64_Shdr& section : sections(file_)) {
    if (string_at(file_, header(file_).e_shstrndx, section.sh_name) == name) {
      return contents<std::byte>(file_, section);
    }
  }
  return {};
}

uint64_t ElfFile::address_of(std::string_view section) const {
  for (const Elf64_Shdr& each : sections(file_)) {
    if (string_at(file_, header(file_).e_shstrndx, each.sh_name) == section) return each.sh_addr;
  }
  return 0;
}

std::vector<ElfSymbol> ElfFile::symbols() const { return read_symbols(file_, SHT_SYMTAB); }

std::vector<ElfSymbol> ElfFile::dynamic_symbols() const { return read_symbols(file_, SHT_DYNSYM); }

}  // namespace ptxemu
