#include "emulator/checks/kinds.h"

namespace ptxemu {
namespace {

struct KindRow {
  FindingKind kind;
  std::string_view name;
  unsigned traits;
};

constexpr KindRow kKindRows[] = {
#define PTXEMU_CHECK(kind, name, traits, make) {FindingKind::kind, name, traits},
#include "emulator/checks/checks.def"
};
static_assert(std::size(kKindRows) <= 32, "a KindSet has 32 bits");

}  // namespace

std::string_view name_of(FindingKind kind) { return kKindRows[static_cast<size_t>(kind)].name; }

std::optional<FindingKind> finding_kind_named(std::string_view name) {
  for (const KindRow& row : kKindRows) {
    if (row.name == name) return row.kind;
  }
  return std::nullopt;
}

KindSet KindSet::all() {
  KindSet kinds;
  for (const KindRow& row : kKindRows) kinds.add(row.kind);
  return kinds;
}

KindSet KindSet::with(CheckTrait trait) {
  KindSet kinds;
  for (const KindRow& row : kKindRows) {
    if ((row.traits & trait) != 0) kinds.add(row.kind);
  }
  return kinds;
}

std::vector<FindingKind> KindSet::list() const {
  std::vector<FindingKind> kinds;
  for (const KindRow& row : kKindRows) {
    if (has(row.kind)) kinds.push_back(row.kind);
  }
  return kinds;
}

std::vector<std::string_view> KindSet::names() const {
  std::vector<std::string_view> names;
  for (const FindingKind kind : list()) names.push_back(name_of(kind));
  return names;
}

}  // namespace ptxemu
