// A finding as another process can take it in, even after this one has died.
#pragma once

#include "emulator/checks/finding.h"
#include "emulator/common/host_stack.h"
#include "report/host_symbolizer.h"
#include "support/sources.h"

namespace ptxemu {

class PortableFinding {
 public:
  PortableFinding() = default;
  explicit PortableFinding(Finding finding) : finding_(std::move(finding)) {
    each_place([&](Place& place) {
      const HostCallRef& call = place.call;
      if (call && call->stack && place.stack.empty()) place.stack = call->stack->frames;
      Origin& origin = origins_.emplace_back();
      if (call)
        origin = {call->api, call->sequence, call->stack ? std::vector<CodeAddress>() : locate(*call)};
      for (const SourceFrame& frame : place.stack) origin.builds.push_back(build_time_of(frame.file));
    });
  }

  // A host place comes back with its `stack` filled in.
  Finding resolve(HostSymbolizer& symbolizer) && {
    auto origin = origins_.begin();
    each_place([&](Place& place) {
      const auto& [api, sequence, addresses, builds] = *origin++;
      for (size_t i = 0; i < builds.size(); ++i) note_build(place.stack[i].file, builds[i]);
      if (!api) return;
      place.call = std::make_shared<HostCall>(HostCall{sequence, *api});
      if (place.stack.empty()) place.stack = symbolizer.stack(addresses);
    });
    return std::move(finding_);
  }

  static auto fields(auto& it) { return std::tie(it.finding_, it.origins_); }

 private:
  struct Origin {
    std::optional<std::string> api;  // if the place is a host call
    uint64_t sequence = 0;
    std::vector<CodeAddress> addresses;
    std::vector<FileTime> builds;  // of each frame's file

    static auto fields(auto& it) { return std::tie(it.api, it.sequence, it.addresses, it.builds); }
  };

  template <class Visit>
  void each_place(Visit visit) {
    visit(finding_.location);
    for (Related& note : finding_.related) visit(note.place);
  }

  Finding finding_;
  std::vector<Origin> origins_;  // one for each place
};

}  // namespace ptxemu
