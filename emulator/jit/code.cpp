#include "emulator/jit/code.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "emulator/jit/image.h"
#include "support/files.h"

namespace ptxemu::jit {
namespace {

constexpr uint64_t kLargestImage = 256 << 20;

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

std::unique_ptr<Code> Code::load(std::string_view image) {
  ImageHeader header;
  if (image.size() <= sizeof header) return nullptr;
  std::memcpy(&header, image.data(), sizeof header);
  image.remove_prefix(sizeof header);
  if (header.magic != ImageHeader::kMagic || header.checksum != header.checksum_of(image) ||
      header.entry >= image.size())
    return nullptr;

  auto code = std::make_unique<Code>();
  code->pages_ = Pages(image.size(), Pages::Placement::OwnMapping);
  std::memcpy(code->pages_.data(), image.data(), image.size());
  if (mprotect(code->pages_.data(), image.size(), PROT_READ | PROT_EXEC) != 0) return nullptr;
  code->entry_ = reinterpret_cast<Entry>(code->pages_.data() + header.entry);
  return code;
}

// LLVM prunes only files whose names start so.
std::string cache_path_for(std::string_view text) {
  const std::string folder = private_folder();
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return folder.empty() ? "" : fmt::format("{}/llvmcache-{:016x}{:016x}", folder, hash.high64, hash.low64);
}

std::unique_ptr<Code> load_from_cache(const std::string& path) {
  const Result<std::string> image = read_file(path, kLargestImage);
  return image ? Code::load(*image) : nullptr;
}

}  // namespace ptxemu::jit
