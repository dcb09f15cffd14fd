#include "support/sources.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>

#include "support/files.h"

namespace ptxemu {
namespace {

struct Builds {
  std::mutex mutex;
  std::map<std::string, FileTime> times;
};

Builds& builds() {
  static Builds& all = *new Builds;  // kept, as reports are made while a program exits
  return all;
}

}  // namespace

FileTime modified_at(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return FileTime::Unknown;
  return FileTime{status.st_mtim.tv_sec * std::nano::den + status.st_mtim.tv_nsec};
}

void note_build(const std::string& source, FileTime built) {
  if (built == FileTime::Unknown) return;
  const std::lock_guard lock(builds().mutex);
  FileTime& first = builds().times.try_emplace(source, built).first->second;
  first = std::min(first, built);
}

FileTime build_time_of(const std::string& source) {
  const std::lock_guard lock(builds().mutex);
  const auto found = builds().times.find(source);
  return found != builds().times.end() ? found->second : FileTime::Unknown;
}

std::vector<std::string> built_sources() {
  const std::lock_guard lock(builds().mutex);
  std::vector<std::string> sources;
  for (const auto& [source, time] : builds().times) sources.push_back(source);
  return sources;
}

bool has_changed_since_build(const std::string& source) {
  const FileTime built = build_time_of(source);
  return built != FileTime::Unknown && modified_at(source) > built;
}

std::string note_on_changed_source(const std::string& source) {
  return source +
         " has changed since the build, so it is not quoted and its lines may have moved: build again";
}

std::optional<std::string> read_source(const std::string& path) {
  constexpr uint64_t kMostBytes = 64 << 20;
  // Reading a pipe or a terminal would never end.
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  if (has_changed_since_build(path)) return std::nullopt;
  auto text = read_file(path, kMostBytes);
  return text ? std::optional(*std::move(text)) : std::nullopt;
}

}  // namespace ptxemu
