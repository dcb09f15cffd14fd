#include "support/cache_folder.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdlib>
#include <filesystem>

namespace ptxemu {
namespace {

std::string chosen_folder() {
  if (const char* chosen = secure_getenv("PTXEMU_CACHE")) return chosen;
  if (const char* caches = secure_getenv("XDG_CACHE_HOME"); caches != nullptr && *caches == '/')
    return std::string(caches) + "/ptxemu";
  const char* home = secure_getenv("HOME");
  return home != nullptr && *home == '/' ? std::string(home) + "/.cache/ptxemu" : "";
}

// Whoever can write to the cache can run code as this user.
std::string private_folder() {
  const std::filesystem::path folder = chosen_folder();
  if (folder.empty()) return "";
  std::error_code ignored;
  std::filesystem::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  const bool is_private = stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                          status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
  return is_private ? std::filesystem::absolute(folder, ignored) : "";
}

}  // namespace

// LLVM prunes only files whose names start so.
std::string cache_path_for(std::string_view input) {
  const std::string folder = private_folder();
  const XXH128_hash_t hash = XXH3_128bits(input.data(), input.size());
  return folder.empty() ? "" : fmt::format("{}/llvmcache-{:016x}{:016x}", folder, hash.high64, hash.low64);
}

}  // namespace ptxemu
