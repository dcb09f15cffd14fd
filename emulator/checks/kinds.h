// The kinds of finding, as checks.def lists them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

namespace ptxemu {

enum class FindingKind : uint8_t {
#define PTXEMU_CHECK(kind, name, traits, make) kind,
#include "emulator/checks/checks.def"
};

enum CheckTrait : uint8_t {
  kOptIn = 1,            // not among the default checks
  kOfHost = 2,           // about the host's calls, so that no replay finds it
  kCausesOthers = 4,     // its listener hears of incidents first, so that the cause is reported first
  kTracksNonFinite = 8,  // see EmulatorOptions
  kTracksUnwritten = 16,
  kOfOrder = 32,  // left out of `--check fast`
};

std::string_view name_of(FindingKind kind);  // "out-of-bounds"
std::optional<FindingKind> finding_kind_named(std::string_view name);

class KindSet {
 public:
  KindSet() = default;
  KindSet(std::initializer_list<FindingKind> kinds) {
    for (const FindingKind kind : kinds) add(kind);
  }
  static KindSet all();
  static KindSet with(CheckTrait trait);

  void add(FindingKind kind) { bits_ |= 1U << static_cast<unsigned>(kind); }
  bool has(FindingKind kind) const { return (bits_ >> static_cast<unsigned>(kind) & 1) != 0; }
  bool is_all() const { return bits_ == all().bits_; }  // then checks also warn of what does no harm
  bool empty() const { return bits_ == 0; }
  std::vector<FindingKind> list() const;
  std::vector<std::string_view> names() const;

  KindSet operator|(KindSet other) const { return other.bits_ |= bits_, other; }
  KindSet operator&(KindSet other) const { return other.bits_ &= bits_, other; }
  KindSet operator-(KindSet other) const { return other.bits_ = bits_ & ~other.bits_, other; }

  static auto fields(auto& it) { return std::tie(it.bits_); }

 private:
  uint32_t bits_ = 0;
};

}  // namespace ptxemu
