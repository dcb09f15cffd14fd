#include "report/builds.h"

#include "report/host_symbolizer.h"
#include "support/sources.h"

namespace ptxemu {

void note_sources(const ptx::Module& module, const std::string& file) {
  const FileTime built = modified_at(file);
  for (const auto& [number, path] : module.files) {
    // PTX that is kept beside its source has relative paths, and a checkout gives the two any order.
    if (path.starts_with('/') && !is_library_file(path)) note_build(path, built);
  }
}

void note_sources(const ptx::Module& module, const void* image) {
  if (const auto place = object_holding(reinterpret_cast<uintptr_t>(image)))
    note_sources(module, place->object);
}

}  // namespace ptxemu
