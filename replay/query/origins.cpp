// The part of the slicer that handles the host's calls, and the other origins at which a slice ends.
#include <fmt/core.h>

#include "replay/query/slicer.h"
#include "support/bits.h"

namespace ptxemu::trace {
namespace {

using Uncertainty = MemoryUse::Uncertainty;
using Kind = Node::Kind;
using ptx::Space;

bool host_can_write(const Allocate& allocation) {
  return allocation.memory == "managed" || allocation.memory == "pinned" || allocation.memory == "registered";
}

std::optional<Datum> value_of(const MemoryUse& use) {
  return use.bits ? std::optional(use.value()) : std::nullopt;
}

}  // namespace

// ---- Ends ----

void Slicer::from_argument(uint64_t offset, const PendingUse& use) {
  std::string subject = "an argument";
  const std::vector<Variable>& parameters = definitions_.kernels[launch().kernel].parameters;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const uint64_t inside = offset - parameters[i].address;
    if (inside >= parameters[i].bytes) continue;
    const NamedArgument* named = argument_at(launch().names, i);
    subject = named != nullptr ? named->name : fmt::format("arg{}", i);
    if (inside != 0) subject += fmt::format(".{}", inside);
  }
  MemoryUse read{use, {}, 0};
  const std::string_view all = launch().arguments;
  all.substr(std::min<uint64_t>(offset, all.size())).copy(reinterpret_cast<char*>(&*read.bits), use.size);
  read.node = builder_.add({.kind = Kind::Argument,
                            .stack = launch_.stack,
                            .kernel = launch().kernel,
                            .api = launch_.api,
                            .subject = subject},
                           read.value(), use.node);
  if (launch().child == 0) return;
  if (!launch_.parent) return builder_.mark_partial(read.node);  // an earlier release wrote the trace
  read.location = {Space::Global, 0, launch().argument_buffer + offset};
  read.user_line.reset();
  read.is_argument = true;
  arguments_[{launch().number, *launch_.parent}].add(read);
}

void Slicer::end_at_origin(const MemoryUse& use, Node origin) {
  if (use.uncertainty == Uncertainty::Named) return;
  origin.element = element_at(use.location, use.value().type);
  if (use.uncertainty == Uncertainty::None || origin.kind == Kind::Initial)
    builder_.add(origin, value_of(use), use.node);
  if (use.uncertainty == Uncertainty::None) return;
  builder_.add({.kind = Kind::Untraced,
                .subject = "a launch that was not traced, if by anything",
                .element = origin.element},
               value_of(use), use.node);
}

void Slicer::end_at_unseen_write(const MemoryUse& use) {
  const Allocate* allocation =
      use.location.space == Space::Global ? objects_.allocation_at(use.location.address) : nullptr;
  if (use.is_argument) {
    builder_.mark_partial(use.node);
  } else if (use.is_parameter) {
    builder_.add({.kind = Kind::Untraced, .subject = "a function of the device's own, such as malloc"},
                 value_of(use), use.node);
  } else if (allocation != nullptr && host_can_write(*allocation)) {
    end_at_origin(use, {.kind = Kind::Host, .subject = allocation->memory});
  } else if (use.location.space == Space::Local) {
    end_at_origin(use, {.kind = Kind::Unwritten});  // the store was to an earlier frame
  } else {
    end_at_origin(use, {.kind = Kind::Untraced, .subject = "something that the trace does not hold"});
  }
}

// ---- Launches ----

void Slicer::enter(const Event& launch_event) {
  launch_ = launch_event;
  objects_.enter(launch());
  if (auto stored = arguments_.extract({launch().number, launch().child}))
    entered_arguments_ = stored.mapped().take_all(Space::Global);
  for (const MemoryUse& use : entered_arguments_) memory_.add(use);
}

// Those whose stores are not among the steps, which may be only a part of the launch's.
void Slicer::withdraw_arguments() {
  for (const MemoryUse& entered : std::exchange(entered_arguments_, {})) {
    for (const MemoryUse& use :
         memory_.take(entered.location, entered.size, [](const MemoryUse& it) { return it.is_argument; })) {
      launch().part != 0 ? arguments_[{launch().number, launch().child}].add(use)
                         : builder_.mark_partial(use.node);
    }
  }
}

void Slicer::leave() {
  withdraw_arguments();
  if (launch().part != 0) {
    for (const RegisterUse& use : registers_.take_all()) builder_.mark_partial(use.node);
    for (const Space space : {Space::Local, Space::Shared}) {
      for (const MemoryUse& use : memory_.take_all(space)) builder_.mark_partial(use.node);
    }
  }
  for (const RegisterUse& use : registers_.take_all()) {
    builder_.add({.kind = Kind::Unwritten, .subject = use.operand->name}, std::nullopt, use.node);
  }
  for (const auto& [thread, use] : std::exchange(shuffle_uses_, {})) {
    builder_.add({.kind = Kind::Unwritten, .subject = "the value of a lane that took no part"}, std::nullopt,
                 use.node);
  }
  for (const MemoryUse& use : memory_.take_all(Space::Local)) end_at_unseen_write(use);
  const bool lacks_neighbours = launch().only_block && launch().cluster;
  for (MemoryUse& use : memory_.take_all(Space::Shared)) {
    if (lacks_neighbours) use.uncertainty = Uncertainty::Unnamed;
    end_at_origin(use, {.kind = Kind::Unwritten,
                        .subject = objects_.array_at(use.location) == nullptr ? "out of bounds" : ""});
  }
  later_shuffles_.clear();
  skipped_.reset();
}

void Slicer::note_untraced_steps() {
  const Node untraced{.kind = Kind::Untraced,
                      .stack = launch_.stack,
                      .kernel = launch().kernel,
                      .api = launch_.api,
                      .subject = launch().program ? "other blocks of this launch" : "this launch"};
  for (MemoryUse& use : memory_.take_all(Space::Global)) {
    const bool is_named = objects_.is_argument(use.location.address);
    if (is_named) builder_.add(untraced, std::nullopt, use.node);
    const Allocate* allocation = objects_.allocation_at(use.location.address);
    if (allocation == nullptr || allocation->memory != "constant")
      use.uncertainty = std::max(use.uncertainty, is_named ? Uncertainty::Named : Uncertainty::Unnamed);
    memory_.add(use);
  }
}

// ---- Other calls ----

void Slicer::undo(const Event& event) {
  if (const auto* copy = std::get_if<Copy>(&event.what)) undo(event, *copy);
  if (const auto* set = std::get_if<Set>(&event.what)) undo(event, *set);
  if (const auto* allocation = std::get_if<Allocate>(&event.what)) undo(event, *allocation);
  if (const auto* operation = std::get_if<LibraryOperation>(&event.what)) undo(event, *operation);
  objects_.undo(event);
}

// Each of the uses that it returns lies within one row.
LiveMemory::List Slicer::take_rows(const Rows& rows) {
  LiveMemory::List taken;
  if (rows.side.memory == "host" || rows.end() <= rows.side.address) return taken;
  for (const MemoryUse& use :
       memory_.take({Space::Global, 0, rows.side.address}, rows.end() - rows.side.address)) {
    for (unsigned first = 0, end = 1; first < use.size; first = end++) {
      const auto rank = [&](unsigned byte) { return rows.rank_of(use.location.address + byte); };
      while (end < use.size &&
             (rank(first) ? rank(end) && *rank(end) % rows.extent.row_bytes != 0 : !rank(end)))
        ++end;
      rank(first) ? taken.push_back(use.part(first, end - first)) : memory_.add(use.part(first, end - first));
    }
  }
  // The first to be wanted is the one whose value its reader shows.
  std::ranges::stable_sort(taken, {}, &MemoryUse::made_at);
  return taken;
}

void Slicer::undo(const Event& event, const Copy& copy) {
  const Rows to{copy.to, copy.extent};
  for (MemoryUse& use : take_rows(to)) {
    const Location from{Space::Global, 0,
                        Rows{copy.from, copy.extent}.address_of(*to.rank_of(use.location.address))};
    const Array source{"source", Space::Global, {copy.from.address}};
    use.node = builder_.add({.kind = Kind::Copy,
                             .stack = event.stack,
                             .api = event.api,
                             .subject = copy.from.memory,
                             .element = element_of(&source, from, use.value().type)},
                            value_of(use), use.node);
    use.location = from;
    if (copy.from.memory != "host") memory_.add(use);
  }
}

void Slicer::undo(const Event& event, const Set& set) {
  const Rows to{set.to, set.extent};
  for (MemoryUse& use : take_rows(to)) {
    uint64_t bits = 0;
    for (uint64_t i = 0, rank = *to.rank_of(use.location.address); i < use.size; ++i, ++rank) {
      bits |= uint64_t{set.value >> rank % std::clamp(set.value_bytes, 1U, 4U) * 8 & 0xff} << i * 8;
    }
    if (use.bits.value_or(bits) != bits) {
      end_at_unseen_write(use);
    } else {
      use.bits = bits;
      builder_.add({.kind = Kind::Set, .stack = event.stack, .api = event.api}, use.value(), use.node);
    }
  }
}

// A pool's piece holds what the pool held.
void Slicer::undo(const Event& event, const Allocate& allocation) {
  if (allocation.memory == "piece") return;
  const Kind kind = host_can_write(allocation) ? Kind::Host
                    : allocation.name.empty()  ? Kind::Unwritten
                                               : Kind::Initial;
  for (const MemoryUse& use : memory_.take({Space::Global, 0, allocation.address}, allocation.bytes)) {
    Node origin{.kind = kind, .subject = kind == Kind::Host ? allocation.memory : ""};
    if (allocation.name.empty()) {
      origin.stack = event.stack;
      origin.api = event.api;
    }
    end_at_origin(use, std::move(origin));
  }
}

Slice Slicer::finish() && {
  for (auto& [parent, uses] : arguments_) {
    for (const MemoryUse& use : uses.take_all(Space::Global)) builder_.mark_partial(use.node);
  }
  for (const MemoryUse& use : memory_.take_all(Space::Global)) end_at_unseen_write(use);
  return std::move(builder_).finish();
}

}  // namespace ptxemu::trace
