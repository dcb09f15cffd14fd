// The outer layer of a capture's files: a version, then compressed frames with checksums.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "support/open_file.h"

struct ZSTD_CCtx_s;

namespace ptxemu::capture {

class FrameWriter {
 public:
  // Takes a file that is missing, empty or a capture's. A second writer is refused.
  static Result<OpenFile> take(const std::string& path);
  static Result<FrameWriter> start(OpenFile file);  // afresh

  Result<uint64_t> write(std::string_view bytes);  // gives the frame's offset
  void close() { file_.close(); }

 private:
  explicit FrameWriter(OpenFile file);

  OpenFile file_;
  uint64_t size_;
  std::string buffer_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
};

// Safe from any thread.
class FrameReader {
 public:
  static Result<FrameReader> open(const std::string& path);

  Result<std::string> read(uint64_t offset) const;
  // Reads the frame at `offset` and moves past it. Nothing at the end, or if the last frame is not whole.
  Result<std::optional<std::string>> next(uint64_t& offset) const;
  Error damage(uint64_t offset, std::string_view what) const;

 private:
  explicit FrameReader(OpenFile file) : file_(std::move(file)) {}

  OpenFile file_;
};

}  // namespace ptxemu::capture
