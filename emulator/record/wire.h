// Turns records into bytes, and back. format.h says how.
#pragma once

#include <array>
#include <concepts>
#include <limits>
#include <ranges>
#include <set>
#include <utility>

#include "emulator/record/format.h"

namespace ptxemu::trace {

constexpr size_t kMostVarintBytes = 10;

inline char* put_varint(char* out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

constexpr uint64_t zigzag(uint64_t number) { return number << 1 ^ (0 - (number >> 63)); }
constexpr uint64_t unzigzag(uint64_t code) { return code >> 1 ^ (0 - (code & 1)); }

template <class T>
concept Struct = requires(T& value) {
  T::fields(value);
};
template <class T>
concept Number = std::unsigned_integral<T> || std::is_enum_v<T>;

class RecordWriter {
 public:
  const std::string& bytes() const { return bytes_; }
  void clear() { bytes_ = {}; }

  template <Number T>
  void put(T number) {
    std::array<char, kMostVarintBytes> buffer{};
    bytes_.append(buffer.data(), put_varint(buffer.data(), static_cast<uint64_t>(number)));
  }
  void put(int64_t number) { put(zigzag(number)); }
  void put(std::string_view text) {
    put(text.size());
    bytes_ += text;
  }
  void put(ptx::Type type) { put(ptx::name_of(type)); }
  void put(ptx::Space space) { put(ptx::name_of(space)); }
  void put(const Dim3& size) {
    for (const uint32_t each : {size.x, size.y, size.z}) put(each);
  }
  template <std::ranges::sized_range List>
  requires(!std::convertible_to<List, std::string_view>) void put(const List& list) {
    put(list.size());
    for (const auto& item : list) put(item);
  }
  template <class T>
  void put(const std::optional<T>& item) {
    put(item.has_value());
    if (item) put(*item);
  }
  template <class... T>
  void put(const std::variant<std::monostate, T...>& choice) {
    put(choice.index());
    ((std::holds_alternative<T>(choice) ? put(std::get<T>(choice)) : void()), ...);
  }
  template <Struct T>
  void put(const T& record) {
    RecordWriter inside;
    std::apply([&](const auto&... field) { (inside.put(field), ...); }, T::fields(record));
    put(inside.bytes_);
  }

 private:
  std::string bytes_;
};

// After a failure it has no bytes left and gives zeros, so that callers need to check only once.
class RecordReader {
 public:
  explicit RecordReader(std::string_view bytes = {}) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  bool failed() const { return failed_; }
  void require(bool condition) {
    if (condition) return;
    failed_ = true;
    rest_ = {};
  }

  uint64_t varint() {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      number |= uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    require(false);
    return 0;
  }

  template <std::unsigned_integral T>
  void get(T& number) {
    const uint64_t wide = varint();
    require(wide <= std::numeric_limits<T>::max());
    number = static_cast<T>(wide);
  }
  template <class T>
  requires std::is_enum_v<T>
  void get(T& choice) { choice = static_cast<T>(varint()); }
  void get(int64_t& number) { number = static_cast<int64_t>(unzigzag(varint())); }
  void get(std::string& value) { value = text(); }
  void get(ptx::Type& type) { type = ptx::type_named(text()).value_or(ptx::Type::B64); }
  void get(ptx::Space& space) { space = ptx::space_named(text()).value_or(ptx::Space::Generic); }
  void get(Dim3& size) {
    for (uint32_t* each : {&size.x, &size.y, &size.z}) get(*each);
  }
  template <class T>
  void get(std::vector<T>& list) {
    for (uint64_t count = varint(); count != 0 && !failed_; --count) get(list.emplace_back());
  }
  void get(std::set<std::string>& set) {
    for (uint64_t count = varint(); count != 0 && !failed_; --count) set.emplace(text());
  }
  template <class T>
  void get(std::optional<T>& item) {
    if (varint() != 0) get(item.emplace());
  }
  template <class... T>
  void get(std::variant<std::monostate, T...>& choice) {
    const uint64_t wanted = varint();
    uint64_t index = 0;
    ((++index == wanted ? get(choice.template emplace<T>()) : void()), ...);
    if (choice.index() == 0) text();
  }
  template <Struct T>
  void get(T& record) {
    RecordReader inside(text());
    // Fields that an earlier release did not write keep their defaults.
    std::apply([&](auto&... field) { ((inside.empty() ? void() : inside.get(field)), ...); },
               T::fields(record));
    require(!inside.failed_);
  }

 private:
  std::string_view text() {
    const uint64_t size = varint();
    require(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  bool failed_ = false;
};

std::string encode(const auto& value) {
  RecordWriter writer;
  writer.put(value);
  return writer.bytes();
}

}  // namespace ptxemu::trace
