// Source files, for excerpts. nvcc records no checksum of them, so their times must tell whether they still
// hold what was compiled.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxemu {

enum class FileTime : int64_t { Unknown };  // nanoseconds since 1970

FileTime modified_at(const std::string& path);

// This process remembers when each source was built, or first built if several binaries use it.
void note_build(const std::string& source, FileTime built);
FileTime build_time_of(const std::string& source);
std::vector<std::string> built_sources();

bool has_changed_since_build(const std::string& source);
std::string note_on_changed_source(const std::string& source);

// For a path that a program names: nothing, unless it is a regular file of a sane size that has not changed.
std::optional<std::string> read_source(const std::string& path);

}  // namespace ptxemu
