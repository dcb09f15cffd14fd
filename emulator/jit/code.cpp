#include "emulator/jit/code.h"

#include <sys/mman.h>

#include <cstring>

#include "emulator/jit/image.h"
#include "support/files.h"

namespace ptxemu::jit {
namespace {

constexpr uint64_t kLargestImage = 256 << 20;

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

std::unique_ptr<Code> load_from_cache(const std::string& path) {
  const Result<std::string> image = read_file(path, kLargestImage);
  return image ? Code::load(*image) : nullptr;
}

}  // namespace ptxemu::jit
