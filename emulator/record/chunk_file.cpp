#include "emulator/record/chunk_file.h"

#include <fmt/core.h>
#include <zstd.h>

#include <bit>
#include <boost/crc.hpp>
#include <cstring>

#include "support/bytes.h"
#include "support/decompression.h"

namespace ptxemu::trace {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
T load(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

uint32_t crc_of(const ChunkHeader& header) {
  boost::crc_32_type crc;
  crc.process_bytes(&header, offsetof(ChunkHeader, crc));
  return crc.checksum();
}

bool is_sound(const ChunkHeader& header) {
  return header.crc == crc_of(header) && header.bytes <= kMostChunkBytes &&
         header.control_bytes <= header.bytes && zstd_can_yield(header.stored_bytes, header.bytes);
}

uint64_t end_of(const Chunk& chunk) { return chunk.offset + sizeof(ChunkHeader) + chunk.stored_bytes; }

}  // namespace

Result<void> reserve_file(const std::string& path) {
  auto file = OpenFile::open(path, OpenFile::Mode::Create);
  if (!file) return file.error();
  if (file->size() != 0 && file->read_at(0, kMagic.size()) != kMagic) {
    return file->cannot("it exists and is not a trace; remove it or choose another name");
  }
  if (!file->lock()) return file->cannot("another run is writing it");
  if (auto emptied = file->clear(); !emptied) return emptied;
  return file->append(std::string(kMagic) += object_bytes(kVersion));
}

// ---- Writing ----

Result<std::unique_ptr<ChunkWriter>> ChunkWriter::claim(const std::string& path, uint64_t limit_bytes) {
  auto file = OpenFile::open(path, OpenFile::Mode::Append);
  if (!file) return file.error();
  if (!file->lock() || file->size() != kFileHeaderBytes || file->read_at(0, kMagic.size()) != kMagic) {
    return std::unique_ptr<ChunkWriter>();
  }
  return std::make_unique<ChunkWriter>(*std::move(file), std::min(limit_bytes, largest_file_bytes()));
}

ChunkWriter::ChunkWriter(OpenFile file, uint64_t limit_bytes)
    : file_(std::move(file)), limit_bytes_(limit_bytes), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!compressor_) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);
}

// Leaves the whole chunk at the start of the buffer.
Result<void> ChunkWriter::compress(ChunkHeader& header, std::initializer_list<Part> parts) {
  size_t used = sizeof header;
  for (const auto& [bytes, level] : parts) {
    if (bytes.size() > kMostChunkBytes - header.bytes) return file_.cannot("a chunk is too large");
    buffer_.resize(std::max(buffer_.size(), used + ZSTD_compressBound(bytes.size())));
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, level);
    const size_t stored =
        ZSTD_compress2(compressor_.get(), &buffer_[used], buffer_.size() - used, bytes.data(), bytes.size());
    if (ZSTD_isError(stored) != 0) return file_.cannot(ZSTD_getErrorName(stored));
    used += stored;
    header.bytes += bytes.size();
  }
  header.stored_bytes = used - sizeof header;
  header.crc = crc_of(header);
  std::memcpy(buffer_.data(), &header, sizeof header);
  return {};
}

Result<void> ChunkWriter::append(std::string_view bytes) {
  if (auto appended = file_.append(bytes); !appended) return appended;
  size_ += bytes.size();
  return {};
}

Result<ChunkWriter::Written> ChunkWriter::write(ChunkHeader header, std::initializer_list<Part> parts) {
  if (auto compressed = compress(header, parts); !compressed) return compressed.error();
  const std::string_view chunk(buffer_.data(), sizeof header + header.stored_bytes);
  const uint64_t index_bytes = sizeof(Ending) + index_.size() + sizeof header;
  const uint64_t ending_bytes = sizeof header + ZSTD_compressBound(index_bytes) + kTrailerBytes;
  if (size_ + chunk.size() + ending_bytes > limit_bytes_ || index_bytes > kMostChunkBytes) {
    return Written::OverLimit;
  }
  if (auto appended = append(chunk); !appended) return appended.error();
  index_ += object_bytes(header);
  return Written::Yes;
}

Result<void> ChunkWriter::finish(Ending ending) {
  ChunkHeader header{ChunkKind::Index};
  index_ = std::string(object_bytes(ending)).append(index_);
  if (auto compressed = compress(header, {{index_, 1}}); !compressed) return compressed;
  buffer_.resize(sizeof header + header.stored_bytes);
  return append(buffer_.append(object_bytes(size_)).append(kMagic));
}

// ---- Reading ----

Result<ChunkReader> ChunkReader::open(const std::string& path) {
  auto file = OpenFile::open(path, OpenFile::Mode::Read);
  if (!file) return file.error();
  const uint64_t size = file->size();
  const std::string start = file->read_at(0, kFileHeaderBytes);
  if (start.size() != kFileHeaderBytes || !start.starts_with(kMagic)) {
    return Error{
        ErrorKind::BadInput, {}, fmt::format("{} is not a trace; `ptxemu run --trace` makes one", path)};
  }
  if (const auto version = load<uint32_t>(start.substr(kMagic.size())); version != kVersion) {
    return Error{ErrorKind::Unsupported,
                 {},
                 fmt::format("{} is a trace of version {}, and this ptxemu reads version {}; use a newer one",
                             path, version, kVersion)};
  }

  ChunkReader reader(*std::move(file));
  const std::string trailer = size >= kFileHeaderBytes + kTrailerBytes
                                  ? reader.file_.read_at(size - kTrailerBytes, kTrailerBytes)
                                  : "";
  const auto listed = trailer.ends_with(kMagic) ? reader.read_index(load<uint64_t>(trailer)) : reader.scan();
  if (!listed) return listed.error();
  return reader;
}

Result<void> ChunkReader::read_index(uint64_t offset) {
  const Chunk index{load<ChunkHeader>(file_.read_at(std::min(offset, size_), sizeof(ChunkHeader))), offset};
  if (!is_sound(index) || index.kind != ChunkKind::Index || end_of(index) + kTrailerBytes != size_) {
    return damage(index, "its end does not lead to an index");
  }
  std::string contents;
  if (auto done = read(index, contents); !done) return done;
  ending_ = load<Ending>(contents);

  uint64_t next = kFileHeaderBytes;
  for (size_t at = sizeof(Ending); at < contents.size(); at += sizeof(ChunkHeader)) {
    chunks_.push_back({load<ChunkHeader>(std::string_view(contents).substr(at)), next});
    if (!is_sound(chunks_.back())) return damage(index, "the index holds a bad header");
    next = end_of(chunks_.back());
  }
  if (next != offset || (ending_ != Ending::Complete && ending_ != Ending::Limit)) {
    return damage(index, "the index does not fit the file");
  }
  return {};
}

Result<void> ChunkReader::scan() {
  for (uint64_t offset = kFileHeaderBytes; offset + sizeof(ChunkHeader) <= size_;) {
    const Chunk chunk{load<ChunkHeader>(file_.read_at(offset, sizeof(ChunkHeader))), offset};
    if (!is_sound(chunk)) return damage(chunk, "a chunk's header fails its checksum");
    offset = end_of(chunk);
    if (chunk.kind == ChunkKind::Index && offset + kTrailerBytes <= size_) {
      return damage(chunk, "the index is not followed by the end of a trace");
    }
    if (offset <= size_) chunks_.push_back(chunk);
  }
  return {};
}

Result<void> ChunkReader::read(const Chunk& chunk, std::string& contents) const {
  const std::string stored = file_.read_at(chunk.offset, end_of(chunk) - chunk.offset);
  if (stored.size() != end_of(chunk) - chunk.offset) return damage(chunk, "a chunk cannot be read");
  if (load<ChunkHeader>(stored) != chunk) return damage(chunk, "a chunk's header differs from the index");
  contents.resize(chunk.bytes);
  if (!zstd_decompress(std::string_view(stored).substr(sizeof(ChunkHeader), chunk.stored_bytes), contents))
    return damage(chunk, "a chunk fails its checksum");
  return {};
}

Error ChunkReader::damage(const Chunk& chunk, std::string_view what) const {
  return {ErrorKind::BadInput,
          {},
          fmt::format("{} is damaged: {} (at byte {})", file_.path(), what, chunk.offset)};
}

}  // namespace ptxemu::trace
