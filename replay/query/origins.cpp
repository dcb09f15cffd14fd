// The slicer's way through the host's calls, and the other places where a value's story ends.
#include <fmt/core.h>

#include "replay/query/slicer.h"
#include "support/bits.h"

namespace ptxemu::trace {
namespace {

using Doubt = MemoryWant::Doubt;
using Kind = Node::Kind;
using ptx::Space;

bool host_can_write(const Allocate& allocation) {
  return allocation.memory == "managed" || allocation.memory == "pinned" || allocation.memory == "registered";
}

std::optional<Datum> value_of(const MemoryWant& want) {
  return want.bits ? std::optional(want.value()) : std::nullopt;
}

}  // namespace

// ---- Ends ----

void Slicer::from_argument(uint64_t offset, const Want& want) {
  std::string subject = "an argument";
  const std::vector<Variable>& parameters = definitions_.kernels[launch().kernel].parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const uint64_t inside = offset - parameters[i].address;
    if (inside < parameters[i].bytes)
      subject = fmt::format("arg{}{}", i, inside != 0 ? fmt::format(".{}", inside) : "");
  }
  MemoryWant read{want, {}, 0};
  const std::string_view all = launch().arguments;
  all.substr(std::min<uint64_t>(offset, all.size())).copy(reinterpret_cast<char*>(&*read.bits), want.size);
  read.node = folding_.add({.kind = Kind::Argument,
                            .stack = launch_.stack,
                            .kernel = launch().kernel,
                            .api = launch_.api,
                            .subject = subject},
                           read.value(), want.node);
  if (launch().child == 0) return;
  if (!launch_.parent) return folding_.mark_partial(read.node);  // an earlier release wrote the trace
  read.location = {Space::Global, 0, launch().argument_buffer + offset};
  read.user_line.reset();
  read.is_argument = true;
  arguments_[{launch().number, *launch_.parent}].add(read);
}

void Slicer::from_nowhere(const MemoryWant& want, Node origin) {
  if (want.doubt == Doubt::Named) return;
  origin.element = element_at(want.location, want.value().type);
  if (want.doubt == Doubt::None || origin.kind == Kind::Initial)
    folding_.add(origin, value_of(want), want.node);
  if (want.doubt == Doubt::None) return;
  folding_.add({.kind = Kind::Untraced,
                .subject = "a launch that was not traced, if by anything",
                .element = origin.element},
               value_of(want), want.node);
}

void Slicer::from_elsewhere(const MemoryWant& want) {
  const Allocate* allocation =
      want.location.space == Space::Global ? objects_.allocation_at(want.location.address) : nullptr;
  if (want.is_argument) {
    folding_.mark_partial(want.node);
  } else if (want.is_parameter) {
    folding_.add({.kind = Kind::Untraced, .subject = "a function of the device's own, such as malloc"},
                 value_of(want), want.node);
  } else if (allocation != nullptr && host_can_write(*allocation)) {
    from_nowhere(want, {.kind = Kind::Host, .subject = allocation->memory});
  } else if (want.location.space == Space::Local) {
    from_nowhere(want, {.kind = Kind::Unwritten});  // the store was to an earlier frame
  } else {
    from_nowhere(want, {.kind = Kind::Untraced, .subject = "something that the trace does not hold"});
  }
}

// ---- Launches ----

void Slicer::enter(const Event& launch_event) {
  launch_ = launch_event;
  objects_.enter(launch());
  if (auto stored = arguments_.extract({launch().number, launch().child}))
    entered_arguments_ = stored.mapped().take_all(Space::Global);
  for (const MemoryWant& want : entered_arguments_) memory_.add(want);
}

// Those whose stores are not among the steps, which may be only a part of the launch's.
void Slicer::withdraw_arguments() {
  for (const MemoryWant& entered : std::exchange(entered_arguments_, {})) {
    for (const MemoryWant& want :
         memory_.take(entered.location, entered.size, [](const MemoryWant& it) { return it.is_argument; })) {
      launch().part != 0 ? arguments_[{launch().number, launch().child}].add(want)
                         : folding_.mark_partial(want.node);
    }
  }
}

void Slicer::leave() {
  withdraw_arguments();
  if (launch().part != 0) {
    for (const RegisterWant& want : registers_.take_all()) folding_.mark_partial(want.node);
    for (const Space space : {Space::Local, Space::Shared}) {
      for (const MemoryWant& want : memory_.take_all(space)) folding_.mark_partial(want.node);
    }
  }
  for (const RegisterWant& want : registers_.take_all()) {
    folding_.add({.kind = Kind::Unwritten, .subject = want.operand->name}, std::nullopt, want.node);
  }
  for (const auto& [thread, want] : std::exchange(wanted_offers_, {})) {
    folding_.add({.kind = Kind::Unwritten, .subject = "the value of a lane that took no part"}, std::nullopt,
                 want.node);
  }
  for (const MemoryWant& want : memory_.take_all(Space::Local)) from_elsewhere(want);
  const bool lacks_neighbours = launch().only_block && launch().cluster;
  for (MemoryWant& want : memory_.take_all(Space::Shared)) {
    if (lacks_neighbours) want.doubt = Doubt::Unnamed;
    from_nowhere(want, {.kind = Kind::Unwritten,
                        .subject = objects_.array_at(want.location) == nullptr ? "out of bounds" : ""});
  }
  later_offers_.clear();
  skipped_.reset();
}

void Slicer::doubt() {
  const Node untraced{.kind = Kind::Untraced,
                      .stack = launch_.stack,
                      .kernel = launch().kernel,
                      .api = launch_.api,
                      .subject = launch().program ? "other blocks of this launch" : "this launch"};
  for (MemoryWant& want : memory_.take_all(Space::Global)) {
    const bool is_named = objects_.is_argument(want.location.address);
    if (is_named) folding_.add(untraced, std::nullopt, want.node);
    const Allocate* allocation = objects_.allocation_at(want.location.address);
    if (allocation == nullptr || allocation->memory != "constant")
      want.doubt = std::max(want.doubt, is_named ? Doubt::Named : Doubt::Unnamed);
    memory_.add(want);
  }
}

// ---- Other calls ----

void Slicer::undo(const Event& event) {
  if (const auto* copy = std::get_if<Copy>(&event.what)) undo(event, *copy);
  if (const auto* set = std::get_if<Set>(&event.what)) undo(event, *set);
  if (const auto* allocation = std::get_if<Allocate>(&event.what)) undo(event, *allocation);
  objects_.undo(event);
}

// Each of the wants that it returns lies within one row.
MemoryWants::List Slicer::take_rows(const Rows& rows) {
  MemoryWants::List taken;
  if (rows.side.memory == "host" || rows.end() <= rows.side.address) return taken;
  for (const MemoryWant& want :
       memory_.take({Space::Global, 0, rows.side.address}, rows.end() - rows.side.address)) {
    for (unsigned first = 0, end = 1; first < want.size; first = end++) {
      const auto rank = [&](unsigned byte) { return rows.rank_of(want.location.address + byte); };
      while (end < want.size &&
             (rank(first) ? rank(end) && *rank(end) % rows.extent.row_bytes != 0 : !rank(end)))
        ++end;
      rank(first) ? taken.push_back(want.part(first, end - first))
                  : memory_.add(want.part(first, end - first));
    }
  }
  // The first to be wanted is the one whose value its reader shows.
  std::ranges::stable_sort(taken, {}, &MemoryWant::made_at);
  return taken;
}

void Slicer::undo(const Event& event, const Copy& copy) {
  const Rows to{copy.to, copy.extent};
  for (MemoryWant& want : take_rows(to)) {
    const Location from{Space::Global, 0,
                        Rows{copy.from, copy.extent}.address_of(*to.rank_of(want.location.address))};
    const Array source{"source", Space::Global, {copy.from.address}};
    want.node = folding_.add({.kind = Kind::Copy,
                              .stack = event.stack,
                              .api = event.api,
                              .subject = copy.from.memory,
                              .element = element_of(&source, from, want.value().type)},
                             value_of(want), want.node);
    want.location = from;
    if (copy.from.memory != "host") memory_.add(want);
  }
}

void Slicer::undo(const Event& event, const Set& set) {
  const Rows to{set.to, set.extent};
  for (MemoryWant& want : take_rows(to)) {
    uint64_t bits = 0;
    for (uint64_t i = 0, rank = *to.rank_of(want.location.address); i < want.size; ++i, ++rank) {
      bits |= uint64_t{set.value >> rank % std::clamp(set.value_bytes, 1U, 4U) * 8 & 0xff} << i * 8;
    }
    if (want.bits.value_or(bits) != bits) {
      from_elsewhere(want);
    } else {
      want.bits = bits;
      folding_.add({.kind = Kind::Set, .stack = event.stack, .api = event.api}, want.value(), want.node);
    }
  }
}

// A pool's piece holds what the pool held.
void Slicer::undo(const Event& event, const Allocate& allocation) {
  if (allocation.memory == "piece") return;
  const Kind kind = host_can_write(allocation) ? Kind::Host
                    : allocation.name.empty()  ? Kind::Unwritten
                                               : Kind::Initial;
  for (const MemoryWant& want : memory_.take({Space::Global, 0, allocation.address}, allocation.bytes)) {
    Node origin{.kind = kind, .subject = kind == Kind::Host ? allocation.memory : ""};
    if (allocation.name.empty()) {
      origin.stack = event.stack;
      origin.api = event.api;
    }
    from_nowhere(want, std::move(origin));
  }
}

Slice Slicer::finish() && {
  for (auto& [parent, wants] : arguments_) {
    for (const MemoryWant& want : wants.take_all(Space::Global)) folding_.mark_partial(want.node);
  }
  for (const MemoryWant& want : memory_.take_all(Space::Global)) from_elsewhere(want);
  return std::move(folding_).finish();
}

}  // namespace ptxemu::trace
