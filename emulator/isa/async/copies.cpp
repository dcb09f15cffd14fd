// PTX ISA, "Asynchronous copy", but for tensors; and st.async, st.bulk, red.async and discard.
#include <fmt/core.h>

#include <cstring>

#include "emulator/isa/async/issue.h"
#include "emulator/isa/async/reductions.h"
#include "emulator/machine/poison/step.h"

namespace ptxemu::isa {
namespace {

using Sync = SyncEvent::Kind;

constexpr uint32_t kBulkAlignment = 16;
constexpr size_t kSizeSource = 2;

// What says how much of its source a cp.async reads.
enum class Limit : uint8_t { None, Bytes, Predicate };

uint32_t bytes_read(const Issue& issue, unsigned lane, uint32_t bytes) {
  const auto limit = static_cast<Limit>(issue.op.mode);
  if (limit == Limit::None) return bytes;
  const uint64_t value = issue.value(kSizeSource + 1, lane);
  if (limit == Limit::Predicate) return value != 0 ? 0 : bytes;
  if (value <= bytes) return value;
  issue.misuse(lane, {.kind = Misuse::Kind::Range,
                      .message = fmt::format("a cp.async of {} bytes is told to read {}", bytes,
                                             static_cast<int32_t>(value)),
                      .hint = "clamp the source size between 0 and the size of the copy"});
  return value % bytes != 0 ? value % bytes : bytes;  // as an H100 does
}

// As a rule a lane copies between the same two objects as the one before it. They are shared and global.
bool add_like_the_last(const Issue& issue, AsyncCopy& copy, unsigned lane, uint32_t bytes) {
  if (copy.pieces.empty() || issue.warp.frame().poison.lanes(issue.info.sources[1].slot)) return false;
  const Region* target = copy.pieces.back().target;
  const Region* source = copy.pieces.back().source;
  const uint64_t to = issue.address(0, lane);
  const uint64_t from = issue.address(1, lane);
  if (source == nullptr || source->protected_ranges || !source->object.holds(from, bytes) ||
      !target->object.holds(to, bytes) || ((to | from) & (bytes - 1)) != 0)
    return false;
  CopyPiece& piece = copy.pieces.emplace_back();
  piece = {to, from, bytes, static_cast<uint8_t>(lane), false, target, source};
  return true;
}

const Op* copy_small(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  const uint32_t bytes = issue.value(kSizeSource, 0);
  issue.check_sources(0, 1, warp.active());
  if (static_cast<Limit>(op->mode) != Limit::None)
    issue.check_sources(kSizeSource + 1, kSizeSource + 2, warp.active());
  AsyncCopy copy = issue.begin_copy();
  copy.pieces.reserve(warp.active().count());
  for (const unsigned lane : warp.active()) {
    const uint32_t read = bytes_read(issue, lane, bytes);
    if (read == bytes && add_like_the_last(issue, copy, lane, bytes)) continue;
    if (read != 0) {
      issue.check_sources(1, 2, LaneMask::only(lane));
      issue.add(copy, lane, issue.access(0, lane, read, bytes, true),
                issue.access(1, lane, read, bytes, false));
    }
    if (read == bytes) continue;
    Access rest = issue.access(0, lane, bytes - read, read == 0 ? bytes : 1, true);
    rest.address += read;
    issue.add_filler(copy, lane, rest);
  }
  issue.send_in_group(std::move(copy), false);
  return issue.next();
}

uint32_t bulk_bytes(const Issue& issue, unsigned lane) {
  const uint32_t bytes = issue.value(kSizeSource, lane);
  if (bytes % kBulkAlignment != 0) {
    issue.misuse(lane, {.kind = Misuse::Kind::Alignment,
                        .message = fmt::format("a bulk copy of {} bytes, which is no multiple of 16", bytes),
                        .hint = "an H100 drops the rest: copy that in another way, or pad the buffers"});
  }
  return bytes - bytes % kBulkAlignment;
}

// The mask has a bit for each byte of a granule.
void keep_bytes(AsyncCopy& copy, uint64_t mask) {
  for (const CopyPiece& whole : std::exchange(copy.pieces, {})) {
    for (uint32_t at = 0; at < whole.bytes; ++at) {
      if ((mask >> at % kBulkAlignment & 1) == 0) continue;
      CopyPiece& piece = copy.pieces.emplace_back(whole);
      piece.to += at;
      piece.from += piece.from != 0 ? at : 0;
      piece.bytes = 1;
    }
  }
}

const Op* clear_bulk(Warp& warp, const Op* op) {
  constexpr uint32_t kUnitBytes = 8;
  Issue issue(warp, op);
  issue.check_sources();
  for (const unsigned lane : warp.active()) {
    const auto bytes = static_cast<uint32_t>(std::min<uint64_t>(issue.value(1, lane), 1U << kRankShift));
    if (bytes % kUnitBytes != 0) {
      issue.misuse(lane, {.kind = Misuse::Kind::Alignment,
                          .message = fmt::format("an st.bulk of {} bytes, which is no multiple of 8", bytes),
                          .hint = "clear the rest with ordinary stores"});
    }
    AsyncCopy copy = issue.begin_copy();
    if (bytes != 0) issue.add_filler(copy, lane, issue.access(0, lane, bytes, kUnitBytes, true));
    issue.send_at_once(std::move(copy));
  }
  return issue.next();
}

const Op* copy_bulk(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  const ptx::Instruction& instruction = *op->info->instruction;
  for (const unsigned lane : warp.active()) {
    const uint32_t bytes = bulk_bytes(issue, lane);
    if (bytes == 0) continue;
    const auto copy_to = [&](const Access& to) {
      AsyncCopy copy = issue.begin_copy();
      // The manual has f32 sums flush subnormals. An H200 keeps them.
      copy.rule = reduction_rule(static_cast<Reduction>(op->mode), instruction.type(), false);
      issue.add(copy, lane, to, issue.access(1, lane, bytes, kBulkAlignment, false));
      if (instruction.has("cp_mask")) keep_bytes(copy, issue.value(issue.info.sources.size() - 1, lane));
      return copy;
    };
    const Access to = issue.access(0, lane, bytes, kBulkAlignment, true);
    if (instruction.space == ptx::Space::Global) {
      issue.send_in_group(copy_to(to), true);
      continue;
    }
    const auto mask =
        instruction.has("multicast::cluster") ? std::optional(issue.source_after(2)) : std::nullopt;
    issue.for_each_target(lane, to, issue.mbarrier_access(2, lane), mask,
                          [&](const Access& target, const Access& mbarrier) {
                            issue.send_to_mbarrier(copy_to(target), lane, mbarrier, bytes);
                          });
  }
  return issue.next();
}

std::unique_ptr<Payload> payload_of(Issue& issue, unsigned lane, std::span<const Value> values) {
  auto payload = std::make_unique<Payload>();
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = issue.warp.read(values[i], lane);
    std::memcpy(&payload->bytes.at(i * bytes_of(values[i])), &bits, bytes_of(values[i]));
    if (!issue.warp.frame().poison.lanes(values[i].slot).has(lane)) continue;
    Step step(issue.cta.stepper(), issue.warp, issue.op);
    payload->poisons.at(i) = step.dated(step.poison_of(values[i], lane), lane);
  }
  return payload;
}

const Op* store_to_peer(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  if (!issue.cta.context().config().cluster) {
    issue.misuse(warp.active().first(),
                 {.message = "st.async and red.async need a launch with clusters",
                  .hint = "give the kernel __cluster_dims__, or the launch a cluster dimension",
                  .fault = Fault::IllegalInstruction});
    return nullptr;
  }
  const std::vector<Value>& sources = op->info->sources;
  const auto values = std::span(sources).subspan(1, sources.size() - 2);
  const uint32_t bytes = values.size() * bytes_of(values.front());
  const ptx::Type type = op->info->type;
  issue.check_sources(0, 1, warp.active());
  issue.check_sources(sources.size() - 1, sources.size(), warp.active());
  for (const unsigned lane : warp.active()) {
    AsyncCopy copy = issue.begin_copy();
    copy.rule = reduction_rule(static_cast<Reduction>(op->mode),
                               type == ptx::Type::S64 ? ptx::Type::U64 : type, false);
    copy.rule.type = type;
    copy.payload = payload_of(issue, lane, values);
    issue.add_filler(copy, lane, issue.access(0, lane, bytes, bytes, true));
    issue.send_to_mbarrier(std::move(copy), lane, issue.mbarrier_access(1, lane), bytes);
  }
  return issue.next();
}

CopyGroups& groups_of(Warp& warp, bool bulk) {
  return warp.cta().cluster().in_flight().groups(warp.cta(), warp.index(), bulk);
}

template <bool kBulk>
const Op* commit_group(Warp& warp, const Op* op) {
  groups_of(warp, kBulk).commit(warp.active());
  notify(SyncEvent{kBulk ? Sync::CommitBulk : Sync::CommitCopies, warp, op, warp.active()});
  return op + 1;
}

template <bool kBulk>
const Op* wait_group(Warp& warp, const Op* op) {
  const std::vector<Value>& sources = op->info->sources;
  if (sources.empty()) commit_group<kBulk>(warp, op);  // wait_all
  const uint32_t pending = sources.empty() ? 0 : warp.read(sources.front(), 0);
  groups_of(warp, kBulk).await(warp.active(), pending);
  notify(SyncEvent{kBulk ? Sync::AwaitBulk : Sync::AwaitCopies, warp, op, warp.active(), pending});
  return op + 1;
}

// ---- Selectors ----

Semantics select_group(Selection& selection) {
  selection.take("async");
  const bool bulk = selection.take("bulk");
  if (selection.take("commit_group")) return plain(bulk ? commit_group<true> : commit_group<false>);
  if (selection.take_one_of({"wait_group", "wait_all"}) < 0) return {};
  selection.take("read");  // the bytes are written as they are read
  return plain(bulk ? wait_group<true> : wait_group<false>);
}

Semantics select_small(Selection& selection) {
  if (!selection.instruction.has("ca") && !selection.instruction.has("cg")) return {};
  selection.take("async");
  take_spaces_and_hints(selection);
  const uint64_t bytes = selection.instruction.operands[kSizeSource].value;
  if (bytes != 4 && bytes != 8 && bytes != 16) return {};
  const size_t sources = selection.sources() - (selection.instruction.has("L2::cache_hint") ? 1 : 0);
  if (sources == kSizeSource + 1) return plain(copy_small);
  const bool predicate = selection.info.sources[kSizeSource + 1].width == Width::Predicate;
  return plain(copy_small, static_cast<uint64_t>(predicate ? Limit::Predicate : Limit::Bytes));
}

// The op's mode, or nothing if the instruction's type has no such reduction.
std::optional<uint64_t> reduction_mode(Selection& selection, ptx::Type type) {
  const Reduction reduction = take_reduction(selection);
  if (reduction != Reduction::None && reduction_rule(reduction, type, false).apply == nullptr)
    return std::nullopt;
  return static_cast<uint64_t>(reduction);
}

Semantics select_bulk(Selection& selection) {
  if (!selection.take("bulk") || selection.instruction.has("tensor") || selection.info.addresses.size() < 2)
    return {};
  for (const std::string_view flag : {"async", "reduce", "noftz", "multicast::cluster", "cp_mask"})
    selection.take(flag);
  take_spaces_and_hints(selection);
  const std::optional<uint64_t> mode = reduction_mode(selection, selection.type());
  return mode ? plain(copy_bulk, *mode) : Semantics{};
}

Semantics select_store_to_peer(Selection& selection) {
  if (!selection.take("async") || selection.info.addresses.size() != 2) return {};
  if (ptx::bits_of(selection.type()) / 8 * selection.instruction.vector > sizeof(Payload::bytes)) return {};
  take_spaces_and_hints(selection);
  const bool signed_sum = selection.type() == ptx::Type::S64 && selection.instruction.has("add");
  if (selection.type() == ptx::Type::S64 && selection.info.is(Opcode::RedAsync) && !signed_sum) return {};
  const std::optional<uint64_t> mode =
      reduction_mode(selection, signed_sum ? ptx::Type::U64 : selection.type());
  return mode ? plain(store_to_peer, *mode) : Semantics{};
}

// It writes indeterminate values, so the line counts as unwritten again. Its bytes stay as they are.
const Op* discard(Warp& warp, const Op* op) {
  constexpr uint32_t kLineBytes = 128;
  Issue issue(warp, op);
  issue.check_sources();
  for (const unsigned lane : warp.active()) {
    const Access line = issue.access(0, lane, kLineBytes, kLineBytes, true);
    const Region* region = issue.resolve(line, lane);
    if (issue.cta.faulted()) break;
    if (region == nullptr) continue;
    notify_access(warp, *op, lane, AccessKind::Write, *region, line.address, kLineBytes);
    if (Shadow* shadow = region->storage->shadow(); shadow != nullptr && issue.cta.context().policy.unwritten)
      shadow->mark_unwritten(region->offset_of(line.address, lane), kLineBytes);
  }
  return issue.next();
}

Semantics select_discard(Selection& selection) {
  selection.take("L2");
  return plain(discard);
}

Semantics select_clear(Selection& selection) {
  selection.take("bulk");
  selection.take("weak");
  return selection.instruction.operands.back().value == 0 ? plain(clear_bulk) : Semantics{};
}

constexpr Row kRows[] = {
    {Opcode::StBulk, select_clear},           {Opcode::CpGroup, select_group},
    {Opcode::CpAsync, select_small},          {Opcode::CpAsync, select_bulk},
    {Opcode::CpReduce, select_bulk},          {Opcode::StAsync, select_store_to_peer},
    {Opcode::RedAsync, select_store_to_peer}, {Opcode::Discard, select_discard},
};

}  // namespace

Family async_copy_family() { return kRows; }

}  // namespace ptxemu::isa
