#include "replay/query/stats.h"

#include <algorithm>
#include <cmath>

#include "emulator/common/address_map.h"
#include "emulator/common/float_format.h"
#include "replay/query/objects.h"

namespace ptxemu::trace {
namespace {

using ptx::Space;

constexpr uint64_t kSectorBytes = 32;
constexpr uint64_t kBankBytes = 4;
constexpr unsigned kBanks = 32;

// One warp's addresses in one space.
struct WarpAccess {
  std::array<uint64_t, kWarpSize> addresses{};
  LaneMask lanes;

  void add(unsigned lane, uint64_t address) {
    addresses[lane] = address;
    lanes |= LaneMask::only(lane);
  }
  // Those of some lanes, sorted and each once. Accesses are aligned, so two overlap only if they are equal.
  std::span<const uint64_t> distinct(LaneMask among, std::array<uint64_t, kWarpSize>& room) const {
    auto* end = room.data();
    for (const unsigned lane : lanes& among) *end++ = addresses[lane];
    if (!std::is_sorted(room.data(), end)) std::sort(room.data(), end);
    return {room.data(), std::unique(room.data(), end)};
  }
};

void count(Traffic& traffic, uint64_t cost, uint64_t least_cost) {
  ++traffic.requests;
  traffic.wasteful += cost > least_cost ? 1 : 0;
  traffic.cost += cost;
  traffic.least_cost += least_cost;
}

void count_sectors(Traffic& traffic, const WarpAccess& request, uint64_t bytes) {
  std::array<uint64_t, kWarpSize> room;
  const std::span<const uint64_t> addresses = request.distinct(LaneMask::all(), room);
  uint64_t sectors = 1;
  for (size_t i = 1; i < addresses.size(); ++i)
    sectors += addresses[i] / kSectorBytes != addresses[i - 1] / kSectorBytes ? 1 : 0;
  count(traffic, sectors, std::min(sectors, align_up(addresses.size() * bytes, kSectorBytes) / kSectorBytes));
}

// CUDA C++ Programming Guide, "Shared Memory": lanes that read one word share a pass. Wider accesses are
// served for half or a quarter of the warp at a time, so only those lanes can conflict.
void count_passes(Traffic& traffic, const WarpAccess& request, uint64_t bytes) {
  const auto words =
      static_cast<unsigned>(std::clamp<uint64_t>(std::bit_floor(bytes) / kBankBytes, 1, kBanks));
  const unsigned group = kWarpSize / words;
  uint64_t passes = 0;
  uint64_t groups = 0;
  for (unsigned first = 0; first < kWarpSize; first += group) {
    std::array<uint64_t, kWarpSize> room;
    std::array<uint8_t, kBanks> depths{};
    uint8_t deepest = 0;
    uint64_t last_word = UINT64_MAX;
    for (const uint64_t address :
         request.distinct(LaneMask::below(first + group) - LaneMask::below(first), room)) {
      const uint64_t word = address / kBankBytes;
      if (std::exchange(last_word, word) != word) deepest = std::max(deepest, ++depths[word % kBanks]);
    }
    passes += deepest;
    groups += deepest != 0 ? 1 : 0;
  }
  count(traffic, passes, groups);
}

// Gathers the bytes that one instruction reaches, which may take it several steps.
class TileTally {
 public:
  void add(TileTraffic& traffic, const Location& at, uint64_t bytes) {
    if (traffic_ == nullptr) traffic_ = &traffic;
    if (at.space == Space::Global) global_.emplace_back(at.address, at.address + bytes);
    if ((at.space == Space::Shared || at.space == Space::SharedCluster) &&
        !is_tensor_memory(kSharedBase + at.address))
      shared_.emplace_back(at.address, at.address + bytes);
  }

  void close() {
    if (traffic_ == nullptr) return;
    ++traffic_->requests;
    traffic_->global_bytes += units_in(global_, 1);
    traffic_->sectors += units_in(global_, kSectorBytes);
    traffic_->shared_bytes += units_in(shared_, 1);
    global_.clear();
    shared_.clear();
    traffic_ = nullptr;
  }

 private:
  using Spans = std::vector<std::pair<uint64_t, uint64_t>>;

  static uint64_t units_in(Spans& spans, uint64_t unit_bytes) {
    std::ranges::sort(spans);
    uint64_t units = 0;
    uint64_t counted_to = 0;
    for (const auto& [start, end] : spans) {
      const uint64_t first = std::max(counted_to, start / unit_bytes);
      counted_to = std::max(counted_to, align_up(end, unit_bytes) / unit_bytes);
      units += counted_to - std::min(first, counted_to);
    }
    return units;
  }

  TileTraffic* traffic_ = nullptr;
  Spans global_;
  Spans shared_;
};

// Compares floats by their bits, which is many times quicker than converting them.
class FloatTally {
 public:
  explicit FloatTally(ptx::Type type)
      : type_(type), layout_(type), sign_(layout_.format.sign(true)), most_(layout_.format.max_finite()) {}

  ptx::Type type() const { return type_; }

  void add(const Column& column, LaneMask lanes) {
    if (column.form == ValueForm::Uniform) return add(column.nth(0), lanes.count());
    unsigned k = 0;
    for (const unsigned lane : column.executed) {
      if (const uint64_t bits = column.nth(k++); lanes.has(lane)) add(bits, 1);
    }
  }

  FloatRange range() const {
    FloatRange range = counts_;
    const ptx::Type scalar = ptx::element_of(type_);
    const auto datum = [&](int64_t rank) { return Datum{scalar, rank < 0 ? sign_ | -rank : rank}; };
    if (least_ <= greatest_) {
      range.least = datum(least_);
      range.greatest = datum(greatest_);
    }
    if (below_smallest_ != UINT64_MAX) range.smallest = Datum{scalar, below_smallest_ + 1};
    return range;
  }

 private:
  void add(uint64_t packed, uint64_t times) {
    counts_.values += layout_.count * times;
    for (unsigned i = 0; i < layout_.count; ++i) {
      const uint64_t bits = layout_.element(packed, i);
      const uint64_t magnitude = bits & ~sign_;
      if (magnitude > most_) {
        (layout_.format.is_nan(bits) ? counts_.nans : counts_.infinities) += times;
        continue;
      }
      const auto rank = static_cast<int64_t>(bits != magnitude ? 0 - magnitude : magnitude);
      least_ = std::min(least_, rank);
      greatest_ = std::max(greatest_, rank);
      below_smallest_ = std::min(below_smallest_, magnitude - 1);
      counts_.subnormals += magnitude - 1 < layout_.format.min_normal() - 1 ? times : 0;
    }
  }

  ptx::Type type_;
  FloatLayout layout_;
  uint64_t sign_;
  uint64_t most_;
  int64_t least_ = INT64_MAX;
  int64_t greatest_ = INT64_MIN;
  uint64_t below_smallest_ = UINT64_MAX;
  FloatRange counts_;
};

// One op, as called from one line.
struct Site {
  Id stack = 0;
  Counts counts;
  std::optional<FloatTally> floats;
};

class Gatherer final : public Visitor {
 public:
  explicit Gatherer(const Definitions& definitions) : definitions_(definitions) {}

  bool on_step(const Visit& visit) override {
    const Step& step = visit.step;
    const Op& op = *step.op;
    const bool goes_on =
        last_op_ != nullptr && &op > last_op_ && op.instruction.line == last_op_->instruction.line;
    if (!goes_on) tile_.close();
    last_op_ = &op;
    Site& site = site_of(visit);
    Counts& counts = site.counts;
    if (step.is_landing()) {
      op.has(Flag::Bulk) ? count_moves(counts, visit) : count_copy(counts, visit);
      return true;
    }
    if (step.moved == MoveKind::Touch) count_moves(counts, visit);
    if (op.access)
      op.is(Opcode::LdFragment, Opcode::StFragment) ? count_fragment(counts, visit)
                                                    : count_access(counts, visit);
    if (op.glue) return true;

    ++counts.instructions;
    counts.active_lanes += visit.wanted.count();
    counts.executed_lanes += visit.lanes.count();
    if (op.dataflow() == Dataflow::Control) count_branch(counts, step);
    const bool stores = op.dataflow() == Dataflow::Store && op.access;
    const std::vector<Operand>& operands = stores ? op.sources : op.results;
    for (size_t i = stores ? 1 : 0; visit.lanes && i < operands.size(); ++i) {
      if (!site.floats && ptx::is_float(operands[i].type)) site.floats.emplace(operands[i].type);
      if (site.floats && site.floats->type() == operands[i].type)
        site.floats->add((stores ? step.sources : step.results)[i], visit.lanes);
    }
    return true;
  }

  std::vector<KernelStats> finish() && {
    tile_.close();
    std::vector<std::map<std::pair<Id, uint32_t>, LineStats>> lines(kernels_.size());
    for (auto& [id, program] : programs_) {
      KernelStats& kernel = kernels_[program.kernel];
      for (size_t i = 0; i < program.sites.size(); ++i) {
        const Op& op = definitions_.programs[id].ops[i];
        for (Site& site : program.sites[i]) {
          if (site.floats) site.counts.floats = site.floats->range();
          const Frame* frame = definitions_.own_frame(site.stack);
          const std::pair line = frame != nullptr && frame->line != 0
                                     ? std::pair(frame->file, frame->line)
                                     : std::pair(definitions_.programs[id].module, op.instruction.line);
          lines[program.kernel]
              .try_emplace(line, LineStats{id, &op.instruction, site.stack})
              .first->second.counts += site.counts;
          kernel.opcodes[op.mnemonic] += site.counts;
          kernel.total += site.counts;
        }
      }
    }
    for (size_t i = 0; i < kernels_.size(); ++i) {
      for (const auto& [place, line] : lines[i]) kernels_[i].lines.push_back(line);
    }
    return std::move(kernels_);
  }

 private:
  struct ProgramSites {
    size_t kernel = 0;
    std::vector<std::vector<Site>> sites;  // by op
  };

  Site& site_of(const Visit& visit) {
    const std::vector<Op>& ops = definitions_.programs[visit.step.program].ops;
    const bool is_next_launch = std::exchange(launch_, visit.launch.id()) != visit.launch.id();
    // A damaged trace can give two launches one number.
    if (is_next_launch || program_ != &programs_[visit.step.program]) {
      const Id name = definitions_.kernels[visit.launch.kernel].name;
      const size_t kernel = std::ranges::find(kernels_, name, &KernelStats::name) - kernels_.begin();
      if (kernel == kernels_.size()) kernels_.push_back({name});
      kernels_[kernel].launches += visit.launch.part == 0 ? 1 : 0;
      program_ = &programs_[visit.step.program];
      program_->kernel = kernel;
      program_->sites.resize(ops.size());
    }
    std::vector<Site>& sites = program_->sites[visit.step.op - ops.data()];
    const auto found = std::ranges::find(sites, visit.stack, &Site::stack);
    return found != sites.end() ? *found : sites.emplace_back(Site{visit.stack});
  }

  static void count_branch(Counts& counts, const Step& step) {
    const bool is_indexed = step.op->is(Opcode::Brx);
    if (!is_indexed && (!step.op->guard || !step.op->is(Opcode::Bra))) return;
    ++counts.branches;
    const bool parts = step.executed &&
                       (step.executed != step.active ||
                        (is_indexed && !step.sources.empty() && step.sources[0].form != ValueForm::Uniform));
    counts.divergent_branches += parts ? 1 : 0;
  }

  void count_fragment(Counts& counts, const Visit& visit) {
    for (const unsigned lane : visit.lanes)
      tile_.add(counts.tiles, locate(definitions_, visit.launch, visit.step, lane),
                visit.step.op->access->bytes);
  }

  void count_moves(Counts& counts, const Visit& visit) {
    for (const Move& move : visit.step.moves) {
      for (const uint64_t address : {move.from, move.to}) {
        if (address == 0 || !visit.wanted.has(move.lane)) continue;
        tile_.add(counts.tiles,
                  locate(definitions_, visit.launch, visit.step, move.lane, Space::Generic, address),
                  move.bytes);
      }
    }
  }

  void count_access(Counts& counts, const Visit& visit) const {
    const Step& step = visit.step;
    const Op& op = *step.op;
    const Space named = op.access->space;
    if (named == Space::Local || named == Space::Param || named == Space::Const) return;
    WarpAccess global;
    WarpAccess shared;
    for (const unsigned lane : visit.lanes) {
      const Location at = named == Space::Generic ? locate(definitions_, visit.launch, step, lane)
                                                  : Location{named, 0, step.address(lane)};
      if (at.space == Space::Global) global.add(lane, at.address);
      if (at.space == Space::Shared || at.space == Space::SharedCluster) shared.add(lane, at.address);
    }
    if (global.lanes) count_sectors(counts.global, global, op.access->bytes);
    if (shared.lanes) count_passes(counts.shared, shared, op.access->bytes);
  }

  static void count_copy(Counts& counts, const Visit& visit) {
    WarpAccess global;
    WarpAccess shared;
    uint64_t bytes = 0;
    for (const Move& move : visit.step.moves) {
      if (move.from == 0 || !visit.wanted.has(move.lane)) continue;
      global.add(move.lane, move.from);
      shared.add(move.lane, move.to);
      bytes = std::max<uint64_t>(bytes, move.bytes);
    }
    if (!global.lanes) return;
    count_sectors(counts.global, global, bytes);
    count_passes(counts.shared, shared, bytes);
  }

  const Definitions& definitions_;
  std::vector<KernelStats> kernels_;
  std::map<Id, ProgramSites> programs_;
  std::optional<Launch::Identity> launch_;
  ProgramSites* program_ = nullptr;
  const Op* last_op_ = nullptr;
  TileTally tile_;
};

void add(Traffic& sum, const Traffic& other) {
  sum = {sum.requests + other.requests, sum.wasteful + other.wasteful, sum.cost + other.cost,
         sum.least_cost + other.least_cost};
}

template <class Beats>
void keep_best(std::optional<Datum>& kept, const std::optional<Datum>& other, Beats beats) {
  if (other && (!kept || beats(other->number(), kept->number()))) kept = other;
}

}  // namespace

Counts& Counts::operator+=(const Counts& other) {
  instructions += other.instructions;
  active_lanes += other.active_lanes;
  executed_lanes += other.executed_lanes;
  branches += other.branches;
  divergent_branches += other.divergent_branches;
  add(global, other.global);
  add(shared, other.shared);
  tiles.requests += other.tiles.requests;
  tiles.global_bytes += other.tiles.global_bytes;
  tiles.sectors += other.tiles.sectors;
  tiles.shared_bytes += other.tiles.shared_bytes;
  keep_best(floats.least, other.floats.least, std::less());
  keep_best(floats.greatest, other.floats.greatest, std::greater());
  keep_best(floats.smallest, other.floats.smallest, std::less());
  floats.values += other.floats.values;
  floats.subnormals += other.floats.subnormals;
  floats.infinities += other.floats.infinities;
  floats.nans += other.floats.nans;
  return *this;
}

Result<std::vector<KernelStats>> gather_stats(Trace& trace, const Filter& filter) {
  Gatherer gatherer(trace);
  if (auto walked = walk(trace, filter, gatherer); !walked) return walked.error();
  return std::move(gatherer).finish();
}

}  // namespace ptxemu::trace
