#include "runtime/preload/static_child.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/preload/way_in.h"

namespace ptxemu {
namespace {

// Linkers put the segments right after the header, and the interpreter's among the first.
bool looks_static(const char* path) {
  struct {
    Elf64_Ehdr header;
    std::array<Elf64_Phdr, 16> segments;
  } start{};
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  const bool whole = pread(descriptor, &start, sizeof start, 0) == sizeof start;
  close(descriptor);
  return whole && std::memcmp(start.header.e_ident, ELFMAG, SELFMAG) == 0 &&
         std::ranges::count(start.segments, PT_INTERP, &Elf64_Phdr::p_type) == 0;
}

bool search_path(std::string_view name, PathBuffer& found) {
  const char* list = std::getenv("PATH");
  for (std::string_view rest = list != nullptr ? list : "/bin:/usr/bin"; !rest.empty();) {
    std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    if (folder.empty()) folder = ".";
    if (folder.size() + name.size() + 2 > found.size()) continue;
    char* end = std::ranges::copy(folder, found.data()).out;
    *end++ = '/';
    *std::ranges::copy(name, end).out = '\0';
    if (access(found.data(), X_OK) == 0) return true;
  }
  return false;
}

}  // namespace

bool find_static_cuda_program(const char* name, Lookup lookup, PathBuffer& path) {
  PathBuffer found;
  if (lookup == Lookup::SearchPath && std::strchr(name, '/') == nullptr) {
    if (!search_path(name, found)) return false;
    name = found.data();
  }
  if (!looks_static(name)) return false;
  const auto file = ElfFile::open(name);
  return file && !file->has_interpreter() && why_cannot_start(*file, name) &&
         realpath(name, path.data()) != nullptr;
}

}  // namespace ptxemu
