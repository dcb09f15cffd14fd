#include "fuzz/readers/mutators.h"

#include <filesystem>

#include "emulator/capture/format.h"
#include "emulator/capture/frame_file.h"
#include "emulator/record/chunk_file.h"
#include "fuzz/readers/readers.h"
#include "support/files.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

namespace ptxemu::fuzz {
namespace {

// Records have lengths in front, so a change that keeps the size goes deeper.
void mutate(std::string& bytes, std::minstd_rand& random) {
  constexpr size_t kWindowBytes = 12;
  const bool keeps_size = random() % 4 != 0;
  const size_t start = random() % (bytes.size() + 1);
  std::string window = bytes.substr(start, kWindowBytes);
  const size_t taken = window.size();
  window.resize(2 * kWindowBytes);
  const size_t size = LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(window.data()), taken, window.size());
  bytes.replace(start, taken, window, 0, keeps_size ? taken : size);
}

std::string take_file(const std::string& path) {
  std::string contents = *read_file(path, UINT64_MAX);
  std::filesystem::remove(path);
  return contents;
}

std::optional<std::string> mutate_frames(const std::string& path, std::minstd_rand& random) {
  const auto reader = capture::FrameReader::open(path);
  if (!reader) return std::nullopt;
  std::vector<std::string> frames;
  for (uint64_t offset = capture::kFileHeaderBytes;;) {
    auto frame = reader->next(offset);
    if (!frame || !*frame) break;
    frames.push_back(**std::move(frame));
  }
  if (frames.empty()) return std::nullopt;
  const auto chosen = frames.begin() + static_cast<int64_t>(random() % frames.size());
  switch (random() % 8) {
    case 0: frames.erase(chosen); break;
    case 1: frames.insert(chosen, std::string(frames[random() % frames.size()])); break;
    default: mutate(*chosen, random);
  }
  const std::string mutant = scratch_path("mutant");
  auto writer = capture::FrameWriter::start(*capture::FrameWriter::take(mutant));
  for (const std::string& frame : frames) static_cast<void>(writer->write(frame));
  return take_file(mutant);
}

}  // namespace

std::optional<std::string> mutate_trace(std::string_view input, std::minstd_rand& random) {
  const auto reader = trace::ChunkReader::open(save("trace", input));
  if (!reader || reader->chunks().empty()) return std::nullopt;
  const trace::Chunk* chosen = &reader->chunks()[random() % reader->chunks().size()];
  const std::string mutant = scratch_path("mutant");
  if (!trace::reserve_file(mutant)) return std::nullopt;
  const auto writer = *trace::ChunkWriter::claim(mutant, UINT64_MAX);
  for (const trace::Chunk& chunk : reader->chunks()) {
    std::string contents;
    if (!reader->read(chunk, contents)) continue;
    trace::ChunkHeader header = static_cast<const trace::ChunkHeader&>(chunk);
    if (&chunk == chosen && random() % 16 == 0) {
      LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(&header), sizeof header, sizeof header);
    } else if (&chunk == chosen) {
      mutate(contents, random);
    }
    header.bytes = 0;
    static_cast<void>(writer->write(header, {{contents, 1}}));
  }
  if (random() % 2 == 0) static_cast<void>(writer->finish(trace::Ending::Complete));
  return take_file(mutant);
}

std::optional<std::string> mutate_capture(std::string_view input, std::minstd_rand& random) {
  const std::string folder = save_capture(input);
  const std::string timeline = folder + std::string(capture::kTimelineName);
  const std::string blobs = folder + std::string(capture::kBlobsName);
  const bool in_blobs = random() % 4 == 0;
  const auto mutant = mutate_frames(in_blobs ? blobs : timeline, random);
  if (!mutant) return std::nullopt;
  return in_blobs ? take_file(timeline) + *mutant : *mutant + take_file(blobs);
}

}  // namespace ptxemu::fuzz
