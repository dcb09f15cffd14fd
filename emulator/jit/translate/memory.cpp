#include "emulator/jit/translate/memory.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "emulator/jit/abi.h"
#include "emulator/machine/memory/access.h"

namespace ptxemu::jit {
namespace {

using ptx::Space;

constexpr int64_t kWidestFetch = 16 << 10;
constexpr uint32_t kLookAhead = 256;  // ops
constexpr unsigned kChunkLanes = 8;
constexpr uint64_t kTurnsAhead = 4;
constexpr size_t kMostRuns = 8;

// The bytes that lanes reach, counted from the base.
struct Reach {
  int64_t lowest = 0;
  int64_t end = 0;

  int64_t bytes() const { return end - lowest; }
};

// Empty unless the op can be computed here.
std::optional<Reach> reach_of(const Analysis& analysis, const OpInfo& info, const Shape& address) {
  const MemoryOperand& memory = *info.memory;
  // What comes out of local memory varies, so an address that does not is hardly local unless it was made so.
  // If it is after all, no window fits.
  const bool may_be_local = analysis.single() ? analysis.has_locals : address.from_frame;
  const bool common = memory.space == Space::Global || memory.space == Space::Shared ||
                      memory.space == Space::Const || (memory.space == Space::Generic && !may_be_local);
  if (!common || info.glue || address.varying || analysis.is_heard(info)) return {};
  Reach reach{address.at(0), address.at(0)};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const int64_t offset = address.at(lane);
    if (offset < -kWidestFetch || offset > kWidestFetch || (offset - address.at(0)) % memory.bytes != 0)
      return {};
    reach = {std::min(reach.lowest, offset), std::max<int64_t>(reach.end, offset + memory.bytes)};
  }
  return reach;
}

// Separate branches cost less than combining their conditions.
void go_to_if_any(IrBuilder& ir, std::span<const Ref> conditions, Label target) {
  for (const Ref& condition : conditions) {
    const Label next = ir.label();
    ir.branch(condition, target, next, IrBuilder::Odds::Unlikely);
    ir.place(next);
  }
}

// An op's remembered window, held against some bytes.
class WindowTest {
 public:
  WindowTest(TraceletWriter& out, const Op& op, const Term& address, const Reach& reach)
      : ir_(out.ir), window_(out.window(op)) {
    const Ref start = field(address.ref.kind.element, offsetof(Window, start));
    offset_ = ir_.resize(ir_.binary("sub", ir_.binary("add", address.ref, reach.lowest), start), 64, false);
    const Ref bytes = ir_.resize(field(Element::I32, offsetof(Window, unheard_bytes)), 64, false);
    const Ref misalignment = ir_.resize(field(Element::I8, offsetof(Window, misalignment)), 64, false);
    const Ref remainder =
        ir_.binary("and", ir_.binary("add", offset_, misalignment), op.info->memory->bytes - 1);
    objections_ = {ir_.compare("uge", offset_, bytes),
                   ir_.compare("ugt", ir_.binary("add", offset_, reach.bytes()), bytes),
                   ir_.compare("ne", remainder, 0)};
  }

  void go_to_unless_it_fits(Label otherwise) { go_to_if_any(ir_, objections_, otherwise); }
  const Ref& window() const { return window_; }
  const Ref& offset() const { return offset_; }
  Ref host() { return ir_.offset(field(Element::Pointer, offsetof(Window, host)), offset_); }
  Ref known_clean(int64_t bytes) {
    const Ref prefix =
        ir_.load({Element::I64}, field(Element::Pointer, offsetof(Window, clean_prefix)), 0, 8);
    const Ref start = ir_.binary("add", field(Element::I64, offsetof(Window, shadow_offset)), offset_);
    return ir_.compare("ule", ir_.binary("add", start, bytes), prefix);
  }

 private:
  Ref field(Element element, size_t at) {
    return ir_.load({element}, window_, static_cast<int64_t>(at), bits_of(element) / 8);
  }

  IrBuilder& ir_;
  Ref window_;
  std::array<Ref, 3> objections_;
  Ref offset_;
};

// As Footprint::prefetch. A warp runs a whole loop before the next one starts, so there it also looks some
// turns ahead.
void prefetch(TraceletWriter& out, const OpInfo& info, const Shape& address, const Ref& host) {
  IrBuilder& ir = out.ir;
  const MemoryOperand& memory = *info.memory;
  if (address.uniform() || (memory.space != Space::Global && memory.space != Space::Generic)) return;
  const auto fetch_from = [&](const Ref& start) {
    for (uint32_t at = 0; at < kWarpSize * memory.bytes; at += kCacheLineBytes) ir.prefetch(start, at);
  };
  fetch_from(ir.offset(host, kPrefetchBytes));
  if (!info.routine->flow.block_at(info.index()).loop) return;
  const Ref last = out.new_word();
  const Ref now = ir.cast("ptrtoint", host, Element::I64);
  const Ref stride = ir.binary("sub", now, ir.load({Element::I64}, last, 0, 8));
  ir.store(now, last, 0, 8);
  fetch_from(ir.offset(host, ir.binary("mul", stride, kTurnsAhead)));
}

bool same_value(const Value& a, const Value& b) { return a.reg == b.reg && a.slot == b.slot; }

// This load, and those after it that use the same address operand before memory can change.
Plan::Fetch gather(const OpInfo& leader, const Shape& address, Reach reach, const Analysis& analysis) {
  const Routine& routine = *leader.routine;
  const std::vector<OpInfo>& infos = routine.infos;
  const uint32_t first = leader.index();
  const uint32_t end = std::min(routine.flow.block_at(first).end, first + kLookAhead);
  Plan::Fetch fetch{{&routine.ops[first]}, address};
  Reach whole = reach;
  for (uint32_t op = first + 1; op < end && !leader.guard; ++op) {
    const OpInfo& info = infos[op];
    const auto overwrites = [&](const Value& result) { return result.reg == leader.sources[0].reg; };
    if (std::ranges::any_of(infos[op - 1].results, overwrites) || info.parks() ||
        (analysis.target.logs && info.dataflow() == Dataflow::CrossLane) ||
        (info.memory && info.dataflow() != Dataflow::Load))
      break;
    if (!info.memory || info.guard || info.glue || !same_value(info.sources[0], leader.sources[0]) ||
        info.memory->space != leader.memory->space || info.memory->bytes != leader.memory->bytes ||
        info.order != leader.order || analysis.is_heard(info) ||
        analysis.is_muted(info) != analysis.is_muted(leader) ||
        info.has(Flag::NonCoherent) != leader.has(Flag::NonCoherent)) {
      continue;
    }
    const auto distance =
        static_cast<int64_t>(static_cast<uint64_t>(info.memory->offset) - leader.memory->offset);
    if (distance < -kWidestFetch || distance > kWidestFetch || distance % info.memory->bytes != 0) continue;
    whole = {std::min(whole.lowest, reach.lowest + distance), std::max(whole.end, reach.end + distance)};
    fetch.ops.push_back(&routine.ops[op]);
  }
  fetch.lowest = whole.lowest;
  fetch.bytes = whole.bytes();
  return fetch;
}

std::vector<Shadow::Patch> bytes_read(const Plan::Fetch& fetch, std::span<const int64_t> lanes) {
  std::map<uint32_t, uint64_t> words;
  const MemoryOperand& leader = *fetch.ops.front()->info->memory;
  for (const Op* op : fetch.ops) {
    for (const int64_t lane : lanes) {
      const int64_t start = op->info->memory->offset - leader.offset + lane - fetch.lowest;
      words[start / 64] |= low_bits(leader.bytes) << start % 64;  // it is aligned
    }
  }
  std::vector<Shadow::Patch> patches;
  for (const auto& [word, bytes] : words) patches.push_back({64 * word, bytes});
  return patches;
}

AccessPattern pattern_of(const Shape& address, std::span<const Op* const> ops) {
  const MemoryOperand& leader = *ops.front()->info->memory;
  std::vector<int32_t> distances;
  for (const Op* op : ops)
    distances.push_back(static_cast<int32_t>(op->info->memory->offset - leader.offset));
  return {address.pattern != nullptr ? *address.pattern : Pattern{}, std::move(distances), leader.bytes};
}

void write_fetch(TraceletWriter& out, Plan::Fetch fetch, const Term& address) {
  IrBuilder& ir = out.ir;
  const Op& leader = *fetch.ops.front();
  const Ref lanes = out.lanes(*leader.info);
  const Label slow = ir.label();
  const Label done = ir.label();
  WindowTest test(out, leader, address, {fetch.lowest, fetch.lowest + fetch.bytes});
  test.go_to_unless_it_fits(slow);
  const Ref direct = test.host();
  prefetch(out, *leader.info, address.shape, direct);
  const Label fast = ir.here();
  if (out.analysis.target.has_shadows) {
    ir.branch(test.known_clean(fetch.bytes), done, slow, IrBuilder::Odds::Likely);
  } else {
    ir.jump(done);
  }

  ir.place(slow);
  const Ref found = ir.call(Element::Pointer, out.field({Element::Pointer}, offsetof(Context, find_bytes)),
                            {out.context, IrBuilder::literal(Element::I32, out.plan.fetches.size()),
                             ir.resize(address.ref, 64, false), lanes});
  out.leave_unless(ir.compare("ne", found, 0));
  const Label recovered = ir.here();
  ir.jump(done);

  ir.place(done);
  const Ref bytes = ir.phi(direct, fast, found, recovered);
  if (out.log.is_on()) {
    const Ref start = ir.load({address.ref.kind.element}, test.window(), offsetof(Window, start), 8);
    out.log.add(test.window(), out.log.pattern(pattern_of(address.shape, fetch.ops)),
                ir.resize(ir.binary("sub", address.ref, start), 64, true), lanes);
  }
  for (const Op* op : fetch.ops)
    out.fetched[op] = {bytes, op->info->memory->offset - leader.info->memory->offset - fetch.lowest};
  fetch.scratch_offset = std::exchange(out.scratch_bytes, out.scratch_bytes + fetch.bytes);
  out.plan.scratch_bytes = std::max(out.plan.scratch_bytes, out.scratch_bytes);
  if (!ir.is_silent()) {
    const Pattern pattern = address.shape.pattern != nullptr ? *address.shape.pattern : Pattern{};
    fetch.lowest_lane = std::ranges::min(pattern);
    fetch.bytes_by_lane = fetch.bytes - (std::ranges::max(pattern) - fetch.lowest_lane);
    fetch.read = bytes_read(fetch, pattern);
    fetch.read_by_lane = bytes_read(fetch, std::array{fetch.lowest_lane});
  }
  out.plan.fetches.push_back(std::move(fetch));
}

Ref concatenate(IrBuilder& ir, std::span<const Ref> parts) {
  if (parts.size() == 1) return parts.front();
  const Ref low = concatenate(ir, parts.first(parts.size() / 2));
  const Ref high = concatenate(ir, parts.subspan(parts.size() / 2));
  std::vector<int64_t> all(size_t{2} * low.kind.lanes);
  std::iota(all.begin(), all.end(), 0);
  return ir.shuffle(low, high, all);
}

// One element of each lane's access, for the lanes from `first` on.
Ref load_chunk(IrBuilder& ir, const MemoryOperand& memory, unsigned element, const Ref& bytes, int64_t at,
               const Pattern& pattern, unsigned first) {
  const int64_t size = memory.element_bytes;
  const Element kind = integer_of(8 * size);
  const auto offsets = std::span(pattern).subspan(first, kChunkLanes);
  const auto [least, most] = std::ranges::minmax(offsets);
  if (least == most) return ir.splat(ir.load({kind}, bytes, at + least + element * size), kChunkLanes);
  if (const int64_t count = (most - least + memory.bytes) / size; count <= int64_t{4} * kChunkLanes) {
    const Ref all = ir.load({kind, static_cast<uint16_t>(count)}, bytes, at + least);
    std::array<int64_t, kChunkLanes> indices{};
    for (unsigned lane = 0; lane < kChunkLanes; ++lane)
      indices[lane] = (offsets[lane] - least) / size + element;
    return ir.shuffle(all, all, indices);
  }
  Ref chunk = ir.splat(IrBuilder::literal(kind, 0), kChunkLanes);
  for (unsigned lane = 0; lane < kChunkLanes; ++lane)
    chunk = ir.insert(chunk, ir.load({kind}, bytes, at + offsets[lane] + element * size), lane);
  return chunk;
}

// Lanes that follow each other in memory too.
struct Run {
  unsigned first = 0;
  unsigned lanes = 0;
};

std::vector<Run> runs_of(const Shape& address, uint32_t bytes) {
  if (address.uniform()) return {{0, 1}};
  std::vector<Run> runs;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (lane == 0 || address.at(lane) != address.at(lane - 1) + bytes) runs.push_back({lane});
    ++runs.back().lanes;
  }
  return runs;
}

Ref last_of(IrBuilder& ir, const Ref& lanes) {
  return ir.binary("xor", ir.intrinsic("ctlz", {lanes}, true), kWarpSize - 1);
}

// Of lanes that store to one address, the highest wins.
void store_once(IrBuilder& ir, std::span<const Ref> elements, const Ref& lanes, const Ref& host) {
  const Ref last = last_of(ir, lanes);
  int64_t at = 0;
  for (const Ref& element : elements) {
    ir.store(element.is_vector() ? ir.extract(element, last) : element, host, at);
    at += element.bits() / 8;
  }
}

Ref pattern_of_store(TraceletWriter& out, const Op& store, const Shape& address,
                     std::span<const Ref> elements, const Ref& lanes) {
  IrBuilder& ir = out.ir;
  const Ref plain = out.log.pattern(pattern_of(address, std::array{&store}));
  if (!address.uniform()) return plain;
  Ref differing = IrBuilder::literal(Element::I32, 0);
  for (const Ref& element : elements) {
    if (!element.is_vector()) continue;
    const Ref other = ir.compare("ne", element, ir.extract(element, last_of(ir, lanes)));
    differing = ir.binary("or", differing, out.math.mask(Algebra::of(other)));
  }
  return ir.select(ir.compare("eq", ir.binary("and", differing, lanes), 0),
                   out.log.pattern(AccessPattern::kOneValue), plain);
}

// `mask` is empty if all lanes store.
void store_runs(IrBuilder& ir, std::vector<Ref> elements, const Ref& mask, std::span<const Run> runs,
                const Shape& address, const Ref& base) {
  for (Ref& element : elements) element = ir.splat(element, kWarpSize);
  const Ref all = concatenate(ir, elements);
  for (const Run& run : runs) {
    std::vector<int64_t> indices;
    for (unsigned lane = run.first; lane < run.first + run.lanes; ++lane) {
      for (size_t element = 0; element < elements.size(); ++element)
        indices.push_back(static_cast<int64_t>(element * kWarpSize + lane));
    }
    const Ref values = ir.shuffle(all, all, indices);
    if (mask) {
      ir.store_masked(values, ir.shuffle(mask, mask, indices), base, address.at(run.first));
    } else {
      ir.store(values, base, address.at(run.first));
    }
  }
}

}  // namespace

Results write_load(TraceletWriter& out, const Op& op) {
  IrBuilder& ir = out.ir;
  const OpInfo& info = *op.info;
  const MemoryOperand& memory = *info.memory;
  const Term address = out.read(info.sources[0]);
  if (!out.fetched.contains(&op)) {
    const std::optional<Reach> reach = reach_of(out.analysis, info, address.shape);
    if (!reach || out.log.is_full()) return {};
    write_fetch(out, gather(info, address.shape, *reach, out.analysis), address);
  }
  const auto [bytes, at] = out.fetched.extract(&op).mapped();
  Results results;
  for (const Value& result : info.results) {
    const auto element = static_cast<unsigned>(results.size());
    Ref loaded;
    if (address.shape.uniform()) {
      loaded = ir.load({integer_of(8 * memory.element_bytes)}, bytes,
                       at + int64_t{element} * memory.element_bytes);
    } else {
      std::array<Ref, kWarpSize / kChunkLanes> chunks;
      for (unsigned i = 0; i < chunks.size(); ++i)
        chunks[i] = load_chunk(ir, memory, element, bytes, at, *address.shape.pattern, i * kChunkLanes);
      loaded = concatenate(ir, chunks);
    }
    results.push_back(
        Algebra::of(ir.resize(loaded, 32 * cells_of(result.width), ptx::is_signed(result.type))));
  }
  return results;
}

bool write_store(TraceletWriter& out, const Op& store) {
  IrBuilder& ir = out.ir;
  const OpInfo& info = *store.info;
  const uint32_t op = info.index();
  const MemoryOperand& memory = *info.memory;
  const Term address = out.read(info.sources[0]);
  const std::optional<Reach> reach = reach_of(out.analysis, info, address.shape);
  if (!reach || (info.sources.size() - 1) * memory.element_bytes != memory.bytes) return false;
  const std::vector<Run> runs = runs_of(address.shape, memory.bytes);
  if (runs.size() > kMostRuns) return false;

  const Ref lanes = out.lanes(info);
  std::vector<Ref> elements;
  for (const Value& source : std::span(info.sources).subspan(1)) {
    Term value = out.read_suspect(source);
    if (memory.space == Space::Global) value.suspicion[kWhileZero] = {};  // see publication_of
    for (Ref& suspect : value.suspicion) suspect = suspect ? ir.binary("and", suspect, lanes) : suspect;
    elements.push_back(ir.resize(out.math.value(out.math.trust(value)), 8 * memory.element_bytes, false));
  }
  out.end_before(op);
  out.log.commit();

  const Label some = ir.label();
  const Label whole = ir.label();
  const Label partial = ir.label();
  const Label slow = ir.label();
  const Label stored = ir.label();
  const Label done = ir.label();
  ir.branch(info.guard ? ir.compare("ne", lanes, 0) : IrBuilder::literal(Element::I1, 1), some, done);
  ir.place(some);
  WindowTest test(out, store, address, *reach);
  test.go_to_unless_it_fits(slow);
  prefetch(out, info, address.shape, test.host());
  const Ref base = ir.offset(test.host(), -reach->lowest);
  if (address.shape.uniform()) {
    store_once(ir, elements, lanes, base);
  } else {
    const bool can_mask = elements.size() == 1 && memory.bytes >= 4 && runs.size() <= 2;
    ir.branch(ir.compare("eq", lanes, UINT32_MAX), whole, can_mask ? partial : slow, IrBuilder::Odds::Likely);
    if (can_mask) {
      ir.place(partial);
      if (out.analysis.target.has_shadows)
        go_to_if_any(ir, std::array{ir.binary("xor", test.known_clean(reach->bytes()), 1)}, slow);
      store_runs(ir, elements, out.math.condition(Algebra::of_mask(lanes), 8 * memory.bytes), runs,
                 address.shape, base);
      ir.jump(stored);
    }
    ir.place(whole);
    store_runs(ir, elements, {}, runs, address.shape, base);
  }
  if (out.analysis.target.has_shadows) {
    const Label fresh = ir.label();
    ir.branch(test.known_clean(reach->bytes()), stored, fresh);
    ir.place(fresh);
    for (const Run& run : runs) {
      ir.call(Element::Void, out.field({Element::Pointer}, offsetof(Context, mark_clean)),
              {test.window(), ir.binary("add", test.offset(), address.shape.at(run.first) - reach->lowest),
               IrBuilder::literal(Element::I64, uint64_t{run.lanes} * memory.bytes)});
    }
  }
  ir.jump(stored);
  ir.place(stored);
  if (out.log.is_on()) {
    out.log.add(test.window(), pattern_of_store(out, store, address.shape, elements, lanes),
                ir.binary("sub", test.offset(), reach->lowest), lanes);
    out.log.commit();
  }
  ir.jump(done);

  ir.place(slow);
  out.store_the_rest();
  out.call_handler(op);
  ir.jump(done);
  ir.place(done);
  return true;
}

}  // namespace ptxemu::jit
