#include "tools/offline/npy.h"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "support/files.h"
#include "support/open_file.h"

namespace ptxemu {
namespace {

using ptx::Type;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr uint64_t kMostHeaderBytes = 1 << 20;
constexpr uint64_t kMostDataBytes = uint64_t{1} << 40;
constexpr size_t kMostDimensions = 64;
constexpr size_t kHeaderAlignment = 64;

constexpr std::pair<std::string_view, Type> kTypes[] = {
    {"u1", Type::U8},  {"u2", Type::U16}, {"u4", Type::U32}, {"u8", Type::U64},  {"i1", Type::S8},
    {"i2", Type::S16}, {"i4", Type::S32}, {"i8", Type::S64}, {"f2", Type::F16},  {"f4", Type::F32},
    {"f8", Type::F64}, {"b1", Type::U8},  {"c8", Type::F32}, {"c16", Type::F64},
};

Error bad_file(const std::string& path, std::string_view why) {
  return {ErrorKind::BadInput, {}, fmt::format("{} {}", path, why)};
}

std::optional<uint64_t> data_bytes(const NpyArray& array) {
  if (std::ranges::count(array.shape, 0) != 0) return 0;
  uint64_t bytes = array.item_bytes();
  for (const uint64_t size : array.shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes) || bytes > kMostDataBytes) return std::nullopt;
  }
  return bytes;
}

// The header is a Python dictionary. This gives what follows a key's colon.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t at = std::min(header.find(fmt::format("'{}'", key)), header.find(fmt::format("\"{}\"", key)));
  const size_t value = header.find_first_not_of(": ", std::min(at, header.size()) + key.size() + 2);
  return header.substr(std::min(value, header.size()));
}

std::optional<std::vector<uint64_t>> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) return std::nullopt;
  std::vector<uint64_t> shape;
  text.remove_prefix(1);
  while (shape.size() <= kMostDimensions) {
    text.remove_prefix(std::min(text.find_first_not_of(" ,L"), text.size()));
    if (text.starts_with(')')) return shape;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), shape.emplace_back());
    if (error != std::errc{}) break;
    text.remove_prefix(end - text.begin());
  }
  return std::nullopt;
}

void swap_bytes(NpyArray& array) {
  const size_t width = ptx::bits_of(array.type()) / 8;
  for (size_t at = 0; width > 1 && at < array.data.size(); at += width)
    std::reverse(&array.data[at], &array.data[at + width]);
}

void make_last_axis_fastest(NpyArray& array) {
  const uint64_t item = array.item_bytes();
  const size_t axes = array.shape.size();
  std::vector<uint64_t> strides(axes, item);
  for (size_t axis = 1; axis < axes; ++axis) strides[axis] = strides[axis - 1] * array.shape[axis - 1];

  std::string data;
  data.reserve(array.data.size());
  std::vector<uint64_t> index(axes);
  for (uint64_t from = 0; data.size() < array.data.size();) {
    data.append(array.data, from, item);
    for (size_t axis = axes; axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < array.shape[axis]) break;
      from -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  array.data = std::move(data);
}

}  // namespace

uint64_t NpyArray::item_bytes() const {
  uint32_t bytes = 0;
  const char* end = dtype.data() + dtype.size();
  return dtype.size() > 1 && std::from_chars(dtype.data() + 1, end, bytes).ptr == end ? bytes : 0;
}

Type NpyArray::type() const {
  const auto* found = std::ranges::find(kTypes, dtype, &std::pair<std::string_view, Type>::first);
  return found != std::end(kTypes) ? found->second : Type::None;
}

Result<NpyArray> read_npy(const std::string& path) {
  const auto file = OpenFile::open(path, OpenFile::Mode::Read);
  if (!file) return file.error();
  const std::string start = file->read_at(0, kMagic.size() + 2 + 4);
  if (!start.starts_with(kMagic) || start.size() < kMagic.size() + 2 + 4) {
    return bad_file(path, start.starts_with("PK") ? "is an archive; save one array with numpy.save"
                                                  : "is not a .npy file");
  }
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3)
    return bad_file(path, fmt::format("has version {} of the .npy format, not 1 to 3", version));
  const size_t length_bytes = version == 1 ? 2 : 4;
  uint32_t header_bytes = 0;
  start.copy(reinterpret_cast<char*>(&header_bytes), length_bytes, kMagic.size() + 2);
  const uint64_t header_start = kMagic.size() + 2 + length_bytes;
  const std::string header = file->read_at(header_start, std::min<uint64_t>(header_bytes, kMostHeaderBytes));

  const std::string_view descr = value_of(header, "descr");
  if (descr.starts_with('[')) return bad_file(path, "holds records; save array.view(numpy.uint8) instead");
  const size_t quote = descr.empty() ? std::string_view::npos : descr.find(descr.front(), 1);
  const std::string_view order = value_of(header, "fortran_order");
  const auto shape = parse_shape(value_of(header, "shape"));
  if (header.size() != header_bytes || quote == std::string_view::npos || quote < 3 || !shape ||
      (!order.starts_with("True") && !order.starts_with("False"))) {
    return bad_file(path, "has a damaged header");
  }
  NpyArray array{std::string(descr.substr(2, quote - 2)), *shape};
  if ((array.type() == Type::None && !array.dtype.starts_with('V')) || array.item_bytes() == 0) {
    return bad_file(path, fmt::format("holds the type {}, which is no number that a GPU has",
                                      descr.substr(0, quote + 1)));
  }
  const auto bytes = data_bytes(array);
  const uint64_t data_start = header_start + header_bytes;
  if (!bytes || *bytes > file->size() - data_start) return bad_file(path, "is shorter than its header says");

  array.data = file->read_at(data_start, *bytes);
  if (descr[1] == '>') swap_bytes(array);
  if (order.starts_with("True")) make_last_axis_fastest(array);
  return array;
}

Result<NpyArray> make_npy(Type type, std::vector<uint64_t> shape) {
  const auto* known = std::ranges::find(kTypes, type, &std::pair<std::string_view, Type>::second);
  NpyArray array{
      known != std::end(kTypes) ? std::string(known->first) : fmt::format("u{}", ptx::bits_of(type) / 8),
      std::move(shape)};
  const auto bytes = data_bytes(array);
  if (!bytes || array.shape.size() > kMostDimensions)
    return Error{ErrorKind::BadInput, {}, "the array is too large"};
  array.data.resize(*bytes);
  return array;
}

Result<void> check_npy_target(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0) return make_folder_for(path);
  const auto file = OpenFile::open(path, OpenFile::Mode::Append);
  if (!file) return file.error();
  if (file->size() == 0 || file->read_at(0, kMagic.size()) == kMagic) return {};
  return file->cannot("it exists and is not a .npy file; remove it or choose another name");
}

Result<void> write_npy(const std::string& path, const NpyArray& array) {
  if (auto allowed = check_npy_target(path); !allowed) return allowed;
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   array.item_bytes() == 1 ? '|' : '<', array.dtype,
                                   fmt::join(array.shape, ", "), array.shape.size() == 1 ? "," : "");
  const size_t start_bytes = kMagic.size() + 4;
  header.resize(
      (start_bytes + header.size()) / kHeaderAlignment * kHeaderAlignment + kHeaderAlignment - start_bytes,
      ' ');
  header.back() = '\n';
  const std::string start = std::string(kMagic) + std::string{1, 0, static_cast<char>(header.size()),
                                                              static_cast<char>(header.size() >> 8)};
  return replace_file(path, {start, header, array.data});
}

}  // namespace ptxemu
