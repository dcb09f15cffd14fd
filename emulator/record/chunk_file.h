// The outer layer of a trace: its file, chunks, checksums and index.
#pragma once

#include <initializer_list>
#include <memory>
#include <utility>

#include "emulator/record/format.h"
#include "support/open_file.h"
#include "support/result.h"

struct ZSTD_CCtx_s;

namespace ptxemu::trace {

// Leaves a trace with no chunks at `path`, for one process to claim. It replaces only an empty file, or a
// trace that nobody is writing.
Result<void> reserve_file(const std::string& path);

class ChunkWriter {
 public:
  enum class Written : uint8_t { Yes, OverLimit };
  struct Part {
    std::string_view bytes;
    int zstd_level;
  };

  // Takes a reserved file. Null if another process has taken it.
  static Result<std::unique_ptr<ChunkWriter>> claim(const std::string& path, uint64_t limit_bytes);

  ChunkWriter(OpenFile file, uint64_t limit_bytes);

  const std::string& path() const { return file_.path(); }
  uint64_t limit_bytes() const { return limit_bytes_; }

  // Fills in the header's sizes and checksum. A chunk that would leave no room for the index is not written.
  Result<Written> write(ChunkHeader header, std::initializer_list<Part> parts);
  Result<void> finish(Ending ending);
  void abandon() { file_.close(); }  // closes the file as it is

 private:
  Result<void> compress(ChunkHeader& header, std::initializer_list<Part> parts);
  Result<void> append(std::string_view bytes);
  OpenFile file_;
  uint64_t limit_bytes_;
  uint64_t size_ = kFileHeaderBytes;
  std::string index_;
  std::string buffer_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
};

struct Chunk : ChunkHeader {
  uint64_t offset = 0;
};

class ChunkReader {
 public:
  static Result<ChunkReader> open(const std::string& path);

  Ending ending() const { return ending_; }
  const std::vector<Chunk>& chunks() const { return chunks_; }
  Result<void> read(const Chunk& chunk, std::string& contents) const;
  Error damage(const Chunk& chunk, std::string_view what) const;

 private:
  explicit ChunkReader(OpenFile file) : file_(std::move(file)), size_(file_.size()) {}

  Result<void> read_index(uint64_t offset);
  Result<void> scan();

  OpenFile file_;
  uint64_t size_;
  Ending ending_ = Ending::CutShort;
  std::vector<Chunk> chunks_;
};

}  // namespace ptxemu::trace
