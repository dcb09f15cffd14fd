// NVIDIA does not document this format. The layout below is that of the files that nvcc 13 writes.
#include "frontend/fatbin.h"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <tuple>

#include "frontend/target.h"
#include "support/bytes.h"
#include "support/elf_file.h"
#include "support/text.h"

namespace ptxemu::fatbin {
namespace {

constexpr uint32_t kMagic = 0xBA55ED50;
constexpr uint32_t kWrapperMagic = 0x466243B1;
constexpr uint64_t kMaxContentBytes = LZ4_MAX_INPUT_SIZE;

struct Header {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t content_bytes;
};
static_assert(sizeof(Header) == kHeaderBytes);

// A string inside an entry's header.
struct TextField {
  uint32_t offset;
  uint32_t bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_payload_bytes;
  uint32_t compressed_bytes;
  uint32_t options_field_offset;  // of a TextField
  uint16_t version_minor;
  uint16_t version_major;
  uint32_t architecture;
  TextField identifier;
  uint64_t flags;
  uint64_t reserved;
  uint64_t uncompressed_bytes;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr uint16_t kKindPtx = 1;
constexpr uint16_t kKindCubin = 2;
constexpr uint64_t kFlagLz4 = 0x2000;
constexpr uint64_t kFlagZstd = 0x8000;
constexpr uint64_t kFlagArchitectureSpecific = 0x100000;
constexpr uint64_t kFlagFamilySpecific = 0x200000;

// __fatBinC_Wrapper_t, from the toolkit's fatbinary_section.h.
struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const void* fatbin;
  const void* const* prelinked;  // version 2 only; ends with null
};

template <class T>
std::optional<T> read(Bytes bytes, uint64_t offset = 0) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

Error bad_input(std::string message) { return {ErrorKind::BadInput, {}, std::move(message)}; }
Error damaged(std::string_view why) { return bad_input(fmt::format("the fatbin is damaged: {}", why)); }

std::optional<std::string> read_text(Bytes header, TextField field) {
  if (field.bytes == 0) return "";
  if (uint64_t{field.offset} + field.bytes > header.size()) return std::nullopt;
  return std::string(trimmed(string_at(as_text(header.subspan(field.offset, field.bytes)), 0)));
}

std::optional<std::string> read_options(const EntryHeader& header, Bytes header_bytes) {
  if (header.kind != kKindPtx || header.options_field_offset == 0) return "";
  const auto field = read<TextField>(header_bytes, header.options_field_offset);
  return field ? read_text(header_bytes, *field) : std::nullopt;
}

// Reads the entry at the front of `rest`, and removes it.
Result<Entry> take_entry(Bytes& rest) {
  const auto header = read<EntryHeader>(rest);
  if (!header || header->header_bytes < sizeof(EntryHeader) || header->header_bytes > rest.size()) {
    return damaged("an entry's header is cut short");
  }
  const Bytes header_bytes = rest.first(header->header_bytes);
  rest = rest.subspan(header->header_bytes);
  if (header->padded_payload_bytes > rest.size()) return damaged("an entry runs past its end");

  Entry entry;
  entry.payload = rest.first(header->padded_payload_bytes);
  rest = rest.subspan(header->padded_payload_bytes);
  if (header->kind == kKindPtx) entry.kind = Kind::Ptx;
  if (header->kind == kKindCubin) entry.kind = Kind::Cubin;
  entry.architecture = header->architecture;
  if (header->flags & kFlagArchitectureSpecific) entry.suffix = 'a';
  if (header->flags & kFlagFamilySpecific) entry.suffix = 'f';
  entry.version_major = header->version_major;
  entry.version_minor = header->version_minor;

  auto identifier = read_text(header_bytes, header->identifier);
  auto options = read_options(*header, header_bytes);
  if (!identifier || !options) return damaged("an entry's name or options lie outside its header");
  entry.identifier = std::move(*identifier);
  entry.ptxas_options = std::move(*options);

  entry.uncompressed_bytes = entry.payload.size();
  if (header->flags & (kFlagLz4 | kFlagZstd)) {
    if (header->compressed_bytes > entry.payload.size())
      return damaged("compressed data runs past its entry");
    entry.compression = header->flags & kFlagZstd ? Compression::Zstd : Compression::Lz4;
    entry.payload = entry.payload.first(header->compressed_bytes);
    entry.uncompressed_bytes = header->uncompressed_bytes;
  }
  return entry;
}

Result<Bytes> fatbin_at(const void* start) {
  if (start == nullptr) return bad_input("the fatbin's address is null");
  const auto* bytes = static_cast<const std::byte*>(start);
  if (!is_fatbin({bytes, sizeof kMagic})) return bad_input("this is not a fatbin");
  const auto size = total_size({bytes, kHeaderBytes});
  if (!size) return size.error();
  return Bytes{bytes, *size};
}

Result<std::string> decompress_lz4(const Entry& entry) {
  // LZ4 cannot shrink data further than this, so a damaged size allocates little.
  constexpr uint64_t kMaxRatio = 255;
  if (entry.uncompressed_bytes > entry.payload.size() * kMaxRatio) return damaged("an entry's size is wrong");
  std::string text(entry.uncompressed_bytes, '\0');
  const int written =
      LZ4_decompress_safe(as_text(entry.payload).data(), text.data(), static_cast<int>(entry.payload.size()),
                          static_cast<int>(text.size()));
  if (written != static_cast<int>(text.size())) return damaged("its LZ4 data does not decompress");
  return text;
}

// Streams, so that memory follows the real data and not a size that may be damaged.
Result<std::string> decompress_zstd(const Entry& entry) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) return Error{ErrorKind::OutOfMemory, {}, "no memory to decompress a fatbin"};
  std::string text;
  ZSTD_inBuffer in{entry.payload.data(), entry.payload.size(), 0};
  ZSTD_outBuffer out{nullptr, 0, 0};
  size_t status = 0;
  do {
    text.resize(std::min(entry.uncompressed_bytes + 1, std::max(text.size() * 4, in.size * 32 + 1)));
    out.dst = text.data();
    out.size = text.size();
    status = ZSTD_decompressStream(context.get(), &out, &in);
  } while (status != 0 && !ZSTD_isError(status) && out.pos == out.size &&
           out.pos <= entry.uncompressed_bytes);
  if (status != 0 || out.pos != entry.uncompressed_bytes) return damaged("its zstd data does not decompress");
  text.resize(out.pos);
  return text;
}

Result<std::string> decompress(const Entry& entry) {
  if (entry.uncompressed_bytes > kMaxContentBytes || entry.payload.size() > kMaxContentBytes) {
    return damaged("an entry claims to be larger than 2 GB");
  }
  if (entry.compression == Compression::Lz4) return decompress_lz4(entry);
  if (entry.compression == Compression::Zstd) return decompress_zstd(entry);
  return std::string(as_text(entry.payload));
}

}  // namespace

std::string architecture_name(const Entry& entry) {
  return ptx::Target{entry.architecture, entry.suffix}.name(entry.kind == Kind::Cubin ? "sm_" : "compute_");
}

bool is_fatbin(Bytes bytes) { return read<uint32_t>(bytes) == kMagic; }

Result<size_t> total_size(Bytes header) {
  constexpr uint64_t kMaxFatbinBytes = uint64_t{1} << 40;
  if (!is_fatbin(header)) return bad_input("this is not a fatbin");
  const auto fields = read<Header>(header);
  if (!fields) return damaged("its header is cut short");
  if (fields->version != 1) {
    return Error{
        ErrorKind::Unsupported, {}, fmt::format("fatbin version {} is not supported", fields->version)};
  }
  if (fields->header_bytes < kHeaderBytes || fields->content_bytes > kMaxFatbinBytes) {
    return damaged("its header gives an impossible size");
  }
  return fields->header_bytes + fields->content_bytes;
}

Result<std::vector<Bytes>> unwrap(const void* image) {
  std::vector<const void*> starts{image};
  if (image != nullptr && std::memcmp(image, &kWrapperMagic, sizeof kWrapperMagic) == 0) {
    Wrapper wrapper;
    std::memcpy(&wrapper, image, sizeof wrapper);
    if (wrapper.version != 1 && wrapper.version != 2) {
      return Error{ErrorKind::Unsupported,
                   {},
                   fmt::format("fatbin wrapper version {} is not supported", wrapper.version)};
    }
    starts = {wrapper.fatbin};
    if (wrapper.version == 2 && wrapper.prelinked != nullptr) {
      for (const void* const* next = wrapper.prelinked; *next != nullptr; ++next) starts.push_back(*next);
    }
  }
  std::vector<Bytes> fatbins;
  for (const void* start : starts) {
    const auto fatbin = fatbin_at(start);
    if (!fatbin) return fatbin.error();
    fatbins.push_back(*fatbin);
  }
  return fatbins;
}

Result<std::vector<Bytes>> split_section(Bytes section) {
  std::vector<Bytes> fatbins;
  while (!section.empty()) {
    if (section.front() == std::byte{0}) {  // the linker's padding
      section = section.subspan(1);
      continue;
    }
    const auto size = total_size(section);
    if (!size) return size.error();
    if (*size > section.size()) return damaged("it is cut short");
    fatbins.push_back(section.first(*size));
    section = section.subspan(*size);
  }
  return fatbins;
}

Result<std::vector<Entry>> list_entries(Bytes fatbin) {
  const auto size = total_size(fatbin);
  if (!size) return size.error();
  if (*size > fatbin.size()) return damaged("it is cut short");
  std::vector<Entry> entries;
  for (Bytes rest = fatbin.first(*size).subspan(read<Header>(fatbin)->header_bytes); !rest.empty();) {
    auto entry = take_entry(rest);
    if (!entry) return entry.error();
    entries.push_back(std::move(*entry));
  }
  return entries;
}

Result<Entry> best_ptx(std::span<const Entry> entries, const ptx::Device& device) {
  // The nearer to the device, the better. A newer target with a suffix has the most forms that we lack.
  const auto rank = [&](const Entry& entry) {
    const bool is_newer = entry.architecture > device.architecture;
    return std::tuple(device.takes_ptx(entry.target()), entry.suffix == 0 && is_newer, !is_newer,
                      is_newer ? ~entry.architecture : entry.architecture, entry.suffix != 0);
  };
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::Ptx && (best == nullptr || rank(entry) > rank(*best))) best = &entry;
  }
  if (best != nullptr) return *best;

  std::string held;
  for (const Entry& entry : entries) {
    const char* kind = entry.kind == Kind::Cubin ? "machine code" : "other code";
    held += fmt::format("{}{} for {}", held.empty() ? "" : ", ", kind, architecture_name(entry));
  }
  return Error{ErrorKind::Unsupported,
               {},
               fmt::format("there is no PTX (found {0}); "
                           "add -gencode arch=compute_{1},code=compute_{1} to nvcc's flags",
                           held.empty() ? "no code" : held, device.architecture)};
}

const Entry* cubin_for(std::span<const Entry> entries, const ptx::Device& device) {
  const Entry* best = nullptr;
  for (const Entry& entry : entries) {
    if (entry.kind == Kind::Cubin && device.takes_machine_code(entry.target()) &&
        (best == nullptr ||
         std::pair(entry.architecture, entry.suffix != 0) > std::pair(best->architecture, best->suffix != 0)))
      best = &entry;
  }
  return best;
}

bool has_code_for(std::span<const Entry> entries, const ptx::Device& device) {
  return cubin_for(entries, device) != nullptr || std::ranges::any_of(entries, [&](const Entry& entry) {
           return entry.kind == Kind::Ptx && device.takes_ptx(entry.target());
         });
}

Result<std::string> extract(const Entry& entry) {
  auto contents = decompress(entry);
  if (contents && entry.kind == Kind::Ptx) contents->resize(std::min(contents->find('\0'), contents->size()));
  return contents;
}

}  // namespace ptxemu::fatbin
