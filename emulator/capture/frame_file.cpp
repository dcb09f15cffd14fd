#include "emulator/capture/frame_file.h"

#include <fmt/core.h>
#include <zstd.h>

#include <boost/crc.hpp>
#include <cstring>
#include <filesystem>

#include "emulator/capture/format.h"
#include "support/bytes.h"
#include "support/decompression.h"

namespace ptxemu::capture {
namespace {

constexpr int kZstdLevel = 1;

uint32_t crc_of(const FrameHeader& header) {
  boost::crc_32_type crc;
  crc.process_bytes(&header, offsetof(FrameHeader, crc));
  return crc.checksum();
}

// A capture may be a stranger's, and must not lead out of its folder.
Result<OpenFile> open_unless_link(const std::string& path, OpenFile::Mode mode) {
  if (std::error_code ignored; std::filesystem::is_symlink(path, ignored)) {
    return Error{ErrorKind::BadInput,
                 {},
                 path + " is a symbolic link, which a capture may not hold; copy the capture with cp -rL"};
  }
  return OpenFile::open(path, mode);
}

}  // namespace

Result<OpenFile> FrameWriter::take(const std::string& path) {
  auto file = open_unless_link(path, OpenFile::Mode::Create);
  if (!file) return file;
  if (file->size() != 0 && file->read_at(0, kMagic.size()) != kMagic) {
    return file->cannot("it exists and is not part of a capture; remove it or choose another folder");
  }
  if (!file->lock()) return file->cannot("another run is writing it");
  return file;
}

Result<FrameWriter> FrameWriter::start(OpenFile file) {
  if (auto emptied = file.clear(); !emptied) return emptied.error();
  const std::string header = std::string(kMagic).append(object_bytes(kVersion));
  if (auto written = file.append(header); !written) return written.error();
  return FrameWriter(std::move(file));
}

FrameWriter::FrameWriter(OpenFile file)
    : file_(std::move(file)), size_(kFileHeaderBytes), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!compressor_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, kZstdLevel);
}

Result<uint64_t> FrameWriter::write(std::string_view bytes) {
  if (bytes.size() > kMostFrameBytes) return file_.cannot("a frame is too large");
  FrameHeader header{.bytes = static_cast<uint32_t>(bytes.size())};
  buffer_.resize(std::max(buffer_.size(), sizeof header + ZSTD_compressBound(bytes.size())));
  const size_t stored = ZSTD_compress2(compressor_.get(), &buffer_[sizeof header],
                                       buffer_.size() - sizeof header, bytes.data(), bytes.size());
  if (ZSTD_isError(stored) != 0) return file_.cannot(ZSTD_getErrorName(stored));
  header.stored_bytes = stored;
  header.crc = crc_of(header);
  std::memcpy(buffer_.data(), &header, sizeof header);

  const std::string_view frame(buffer_.data(), sizeof header + stored);
  if (size_ + frame.size() > largest_file_bytes())
    return file_.cannot("it has reached the size that ulimit -f allows");
  if (auto appended = file_.append(frame); !appended) return appended.error();
  return std::exchange(size_, size_ + frame.size());
}

Result<FrameReader> FrameReader::open(const std::string& path) {
  auto file = open_unless_link(path, OpenFile::Mode::Read);
  if (!file) return file.error();
  const std::string start = file->read_at(0, kFileHeaderBytes);
  if (start.size() != kFileHeaderBytes || !start.starts_with(kMagic)) {
    return Error{ErrorKind::BadInput, {}, fmt::format("{} is damaged, or not part of a capture", path)};
  }
  uint32_t version = 0;
  std::memcpy(&version, &start[kMagic.size()], sizeof version);
  if (version != kVersion) {
    return Error{
        ErrorKind::Unsupported,
        {},
        fmt::format("{} is of a capture of version {}, and this ptxemu reads version {}; use a newer one",
                    path, version, kVersion)};
  }
  return FrameReader(*std::move(file));
}

Result<std::optional<std::string>> FrameReader::next(uint64_t& offset) const {
  const std::optional<std::string> end;
  FrameHeader header;
  const std::string start = file_.read_at(offset, sizeof header);
  if (start.size() != sizeof header) return end;
  std::memcpy(&header, start.data(), sizeof header);
  if (header.crc != crc_of(header) || header.bytes > kMostFrameBytes ||
      !zstd_can_yield(header.stored_bytes, header.bytes)) {
    return damage(offset, "a frame's header fails its checksum");
  }
  if (offset + sizeof header + header.stored_bytes > file_.size()) return end;

  const std::string stored = file_.read_at(offset + sizeof header, header.stored_bytes);
  std::string bytes(header.bytes, '\0');
  if (!zstd_decompress(stored, bytes)) {
    return damage(offset, "a frame fails its checksum");
  }
  offset += sizeof header + stored.size();
  return std::optional(std::move(bytes));
}

Result<std::string> FrameReader::read(uint64_t offset) const {
  auto frame = next(offset);
  if (!frame) return frame.error();
  if (!*frame) return damage(offset, "a frame is missing");
  return **std::move(frame);
}

Error FrameReader::damage(uint64_t offset, std::string_view what) const {
  return {ErrorKind::BadInput, {}, fmt::format("{} is damaged: {} (at byte {})", file_.path(), what, offset)};
}

}  // namespace ptxemu::capture
