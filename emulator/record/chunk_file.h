// The outer layer of a trace: its file, chunks, checksums and index.
#pragma once

#include <sys/types.h>

#include <initializer_list>
#include <memory>
#include <utility>

#include "emulator/record/format.h"
#include "support/result.h"

struct ZSTD_CCtx_s;

namespace ptxemu::trace {

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  ~Descriptor() { close(); }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  void close();

 private:
  int number_;
};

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

  ChunkWriter(std::string path, Descriptor file, uint64_t limit_bytes);

  const std::string& path() const { return path_; }
  uint64_t limit_bytes() const { return limit_bytes_; }

  // Fills in the header's sizes and checksum. A chunk that would leave no room for the index is not written.
  Result<Written> write(ChunkHeader header, std::initializer_list<Part> parts);
  Result<void> finish(Ending ending);
  void abandon();  // closes the file as it is

 private:
  Result<void> compress(ChunkHeader& header, std::initializer_list<Part> parts);
  Result<void> append(std::string_view bytes);
  bool still_ours() const;

  std::string path_;
  Descriptor file_;
  std::pair<dev_t, ino_t> identity_;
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
  ChunkReader(std::string path, Descriptor file, uint64_t size)
      : path_(std::move(path)), file_(std::move(file)), size_(size) {}

  Result<void> read_index(uint64_t offset);
  Result<void> scan();

  std::string path_;
  Descriptor file_;
  uint64_t size_;
  Ending ending_ = Ending::CutShort;
  std::vector<Chunk> chunks_;
};

}  // namespace ptxemu::trace
