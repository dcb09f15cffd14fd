#include "replay/schedules/order_probe.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "emulator/checks/describe.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu {
namespace {

using Kind = OrderCause::Kind;

uint64_t hash_of(std::initializer_list<uint64_t> words) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(uint64_t)});
}

std::optional<Kind> kind_of(const OpInfo& op) {
  switch (order_dependence(op, op.routine->def_use.result_is_used(op))) {
    case OrderDependence::FloatSum: return Kind::FloatAtomic;
    case OrderDependence::AtomicResult: return Kind::AtomicResult;
    case OrderDependence::LastWriter: return Kind::LastWriter;
    case OrderDependence::StrongLoad: return Kind::StrongLoad;
    default: return std::nullopt;
  }
}

std::string message_of(Kind kind) {
  switch (kind) {
    case Kind::FloatAtomic: return "a float atomic rounds differently in each order; that is no race";
    case Kind::LastWriter:
      return "an atomic or volatile write keeps the value of whichever thread comes last; that is no race";
    case Kind::AtomicResult: return "an atomic's result tells a thread who came before it; that is no race";
    case Kind::StrongLoad:
      return "a volatile or atomic load sees what other threads have done so far; that is no race";
    default: return "__activemask() tells which lanes happen to run together; that is no race";
  }
}

}  // namespace

void OrderProbe::on_launch(const std::shared_ptr<const Launch>& launch) {
  launch_ = launch;
  roles_.clear();
  summaries_.clear();
  by_site_.assign(launch->program->memory_sites + 1, nullptr);
  writer_ = nullptr;
}

OrderProbe::Summary* OrderProbe::summary_of(const AccessEvent& event) {
  Summary*& known = by_site_[event.op.site];
  if (known != nullptr && known->first.op == &event.op) return known;
  const OpInfo& info = *event.op.info;
  const auto [entry, fresh] = summaries_.try_emplace({info.instruction->line, info.instruction->column});
  if (fresh) {
    const race::Role role = roles_.try_emplace(info.routine, *info.routine).first->second.of(info);
    entry->second = {event.warp.site(&event.op), role, kind_of(info), summaries_.size()};
  }
  return known = &entry->second;
}

void OrderProbe::on_access(const AccessEvent& event) {
  Summary& summary = *summary_of(event);
  const Region& region = event.region;
  const uint64_t to_address = region.object.start - region.storage_offset;
  if (watched_ && event.kind != AccessKind::Read) {
    event.for_each_run([&](uint64_t offset, uint64_t bytes) {
      if (*watched_ - (offset + to_address) < bytes) writer_ = &summary;
    });
  }
  if (!summary.kind) return;
  const std::vector<Value>& sources = event.op.info->sources;
  for (const unsigned lane : event.lanes) {
    const uint64_t offset = event.offset_of(lane);
    uint64_t found = 0;
    std::memcpy(&found, region.storage->data() + offset, std::min<size_t>(event.bytes, sizeof found));
    const uint64_t operand =
        event.op.info->memory && event.kind != AccessKind::Read ? event.warp.read(sources.back(), lane) : 0;
    summary.given += hash_of({offset + to_address, operand});
    summary.found +=
        hash_of({event.warp.cta().index(), event.warp.index(), lane, offset + to_address, found});
    for (const unsigned earlier :
         summary.crowded || event.kind == AccessKind::Read ? LaneMask{} : event.lanes & LaneMask::below(lane))
      summary.crowded |= event.offset_of(earlier) == offset;
  }
}

const OrderProbe::Summary* OrderProbe::counterpart(const Key& key) const {
  const auto found = summaries_.find(key);
  return found != summaries_.end() ? &found->second : nullptr;
}

bool OrderProbe::writer_explains(const OrderProbe& other) const {
  if (writer_ == nullptr || !writer_->kind) return false;
  const ptx::Instruction& instruction = *writer_->first.op->info->instruction;
  const Summary* theirs = other.counterpart({instruction.line, instruction.column});
  return theirs != nullptr && theirs->given == writer_->given;
}

std::vector<OrderCause> OrderProbe::causes(const OrderProbe& other) const {
  // An instruction that was given the same, and found something else, is where a difference begins. A loop
  // that waits finds something else every time, and seldom matters.
  enum Likelihood : uint8_t { Writer, Origin, Passer, Waiter };
  std::vector<std::pair<Likelihood, const Summary*>> suspects;
  const bool writer_first = writer_explains(other);
  for (const auto& [key, summary] : summaries_) {
    const Summary* theirs = other.counterpart(key);
    if (!summary.kind || theirs == nullptr || (theirs->found == summary.found && !summary.crowded)) continue;
    const bool plain_signal = summary.kind == Kind::LastWriter && &summary != writer_;
    suspects.emplace_back(&summary == writer_ && writer_first                                        ? Writer
                          : plain_signal || (summary.role.waits && summary.kind == Kind::StrongLoad) ? Waiter
                          : theirs->given == summary.given || summary.role.waits                     ? Origin
                                                                                                     : Passer,
                          &summary);
  }
  std::ranges::sort(suspects, {}, [](const auto& each) { return std::pair(each.first, each.second->rank); });

  std::vector<OrderCause> causes;
  for (const auto& [likelihood, summary] : suspects) {
    if (likelihood == suspects.front().first)
      causes.push_back({*summary->kind, place_of(summary->first), {}, message_of(*summary->kind)});
  }
  for (const Routine& routine : launch_->program->routines) {
    for (const OpInfo& info : routine.infos) {
      if (!suspects.empty() || !info.is(Opcode::Activemask)) continue;
      causes.push_back({Kind::ActiveMask, place_of({launch_}, info), {}, message_of(Kind::ActiveMask)});
    }
  }
  return causes;
}

}  // namespace ptxemu
