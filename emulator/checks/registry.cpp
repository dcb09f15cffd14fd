#include "emulator/checks/registry.h"

#include <algorithm>

namespace ptxemu {
namespace {

constexpr CheckFactory* kFactories[] = {
#define PTXEMU_CHECK(kind, name, traits, make) make,
#include "emulator/checks/checks.def"
};

}  // namespace

std::unique_ptr<Listener> no_listener(const KindSet& /*kinds*/, FindingSink& /*sink*/) { return nullptr; }

std::vector<std::unique_ptr<Listener>> make_checks(const KindSet& kinds, FindingSink& sink) {
  std::vector<CheckFactory*> called;
  std::vector<std::unique_ptr<Listener>> checks;
  const auto add = [&](CheckFactory* make) {
    if (std::ranges::count(called, make) != 0) return;
    called.push_back(make);
    if (auto check = make(kinds, sink)) checks.push_back(std::move(check));
  };
  for (const KindSet& some : {kinds & KindSet::with(kCausesOthers), kinds}) {
    for (const FindingKind kind : some.list()) add(kFactories[static_cast<size_t>(kind)]);
  }
  add(make_stop_check);
  add(make_misuse_check);
  add(make_library_check);
  return checks;
}

}  // namespace ptxemu
