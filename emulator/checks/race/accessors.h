#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "emulator/checks/race/program_accesses.h"
#include "emulator/machine/events/listener.h"
#include "emulator/machine/events/site.h"

namespace ptxemu {
class Storage;
}

namespace ptxemu::race {

// An op that accesses memory, as reached through certain calls.
struct Accessor {
  uint32_t id = 0;
  const Op* op = nullptr;
  std::vector<const Op*> calls;
  AccessKind kind = AccessKind::Read;
  Completion completion = Completion::AtOnce;
  uint32_t channel = 0;  // which of its CTA's mbarriers it completes on, or else its variant
  Role role;
  bool warp_wide = false;  // a matrix instruction's: no lane in particular makes it
  bool is_dropped = false;
  bool is_locked = false;
  bool is_read_only = false;    // ld.global.nc
  bool is_async_proxy = false;  // a bulk copy's, or a wgmma's
  const LoadUses* uses = nullptr;
};

// An access that completes at once has other accessors for the lanes that drop its value, or hold a lock.
enum Variant : uint8_t { kPlain, kDropped, kLocked };

// Numbers a launch's accessors, so that a stamp can name one.
class Accessors {
 public:
  explicit Accessors(std::shared_ptr<const ProgramAccesses> accesses)
      : accesses_(std::move(accesses)), recent_(accesses_->program().memory_sites + 1) {}

  const Accessor& operator[](uint32_t id) const { return all_[id]; }
  // Null if there are too many.
  const Accessor* of(const AccessEvent& event, uint32_t channel = 0);
  const Accessor* of(const Warp& warp, const Op& op, AccessKind kind, Completion completion,
                     uint32_t channel);

  // Whether the kernel might write to global memory there, or look at it with a strong read. If every such
  // op is tied to an argument or a variable, most of what a kernel reads needs no history.
  bool may_write(const Storage& storage, const Warp& warp);
  bool may_observe(const Storage& storage, const Warp& warp);

  const ProgramAccesses& program() const { return *accesses_; }
  // These two are of the accessors so far.
  bool has_narrow_scopes() const { return narrow_scopes_; }
  bool has_volatile_stores() const { return volatile_stores_; }

 private:
  using Key = std::tuple<const Op*, AccessKind, uint32_t, std::vector<const Op*>>;
  struct Reach {
    bool everywhere = false;
    std::vector<const Storage*> storages;

    void add(const OpInfo& info, const Warp& warp);
    bool has(const Storage& storage) const;
  };

  void find_reach(const Warp& warp);

  std::shared_ptr<const ProgramAccesses> accesses_;
  std::deque<Accessor> all_;
  std::map<Key, const Accessor*> index_;
  std::vector<const Accessor*> recent_;  // by memory site
  std::optional<Reach> written_;
  Reach observed_;
  bool narrow_scopes_ = false;
  bool volatile_stores_ = false;
};

inline const Accessor* Accessors::of(const AccessEvent& event, uint32_t channel) {
  return of(event.warp, event.op, event.kind, event.completion, channel);
}

}  // namespace ptxemu::race
