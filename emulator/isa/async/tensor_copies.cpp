// PTX ISA, "Tensor copy", "tensormap.replace" and "tensormap.cp_fenceproxy".
#include <fmt/core.h>

#include <cstring>

#include "emulator/common/address_map.h"
#include "emulator/isa/async/issue.h"
#include "emulator/isa/async/reductions.h"
#include "emulator/tma/box.h"

namespace ptxemu::isa {
namespace {

using ptx::Type;
using tma::ElementType;

constexpr uint32_t kMapBytes = sizeof(tma::EncodedMap);
constexpr uint32_t kMapAlignment = 64;
constexpr uint32_t kMapBytesRead = 64;  // by an H100

enum class Walk : uint8_t { Tiled, Im2col, Wide, Wide128 };

// What a tensor copy's op holds in its mode.
struct TensorMode {
  uint8_t rank = 0;
  Reduction reduction = Reduction::None;
  Walk walk = Walk::Tiled;
  bool stores = false;
  bool multicasts = false;
  bool four_rows = false;  // .tile::gather4 or .tile::scatter4
  bool by_pairs = false;
  uint8_t unused = 0;

  unsigned offsets() const { return stores || walk == Walk::Tiled ? 0 : walk == Walk::Im2col ? rank - 2 : 2; }
};

Type type_of(ElementType type) {
  constexpr std::array kTypes{Type::U8,  Type::U16, Type::U32, Type::S32,  Type::U64, Type::S64,
                              Type::F16, Type::F32, Type::F64, Type::Bf16, Type::F32, Type::F32,
                              Type::F32, Type::U4,  Type::U4,  Type::U4};
  return kTypes.at(static_cast<size_t>(type));
}

void load_as_tf32(std::byte* to, const std::byte* from) {
  uint32_t bits = 0;
  std::memcpy(&bits, from, sizeof bits);
  bits = tma::round_to_tf32(bits);
  std::memcpy(to, &bits, sizeof bits);
}

// Four elements, from a byte each.
constexpr uint32_t kPackedB6Bytes = 3;
void store_as_b6(std::byte* to, const std::byte* from) {
  uint32_t packed = 0;
  for (unsigned i = 0; i < 4; ++i) packed |= static_cast<uint32_t>(from[i]) % 64 << 6 * i;
  std::memcpy(to, &packed, kPackedB6Bytes);
}

// One thread's copy.
class TensorCopy {
 public:
  TensorCopy(Issue& issue, unsigned lane)
      : issue_(issue),
        lane_(lane),
        mode_(std::bit_cast<TensorMode>(issue.op.mode)),
        map_operand_(mode_.stores ? 0 : 1),
        shared_(
            issue.access(1 - map_operand_, lane, tma::kGranuleBytes, tma::kSharedAlignment, !mode_.stores)) {
    if (shared_.anchor == 0) shared_.anchor = shared_.address;
    box_.shared_address = shared_offset_of(shared_.address);
    box_.stores = mode_.stores;
    box_.in_quarters = mode_.walk == Walk::Wide128;
    for (unsigned i = 0; i < mode_.rank; ++i)
      box_.start.at(i) = static_cast<int32_t>(issue.value(issue.source_after(map_operand_) + i, lane));
    for (unsigned i = 0; mode_.four_rows && i < 4; ++i)
      box_.rows.push_back(static_cast<int32_t>(issue.value(issue.source_after(map_operand_) + 1 + i, lane)));
    for (unsigned i = 0; i < mode_.offsets(); ++i)
      box_.offsets.at(i) = issue.value(issue.source_after(2) + i, lane);
  }

  void run() {
    if (!read_map() || !check()) return;
    runs_ = tma::runs_of(map_, box_);
    if (mode_.stores) return issue_.send_in_group(copy_with(shared_), true);

    uint32_t bytes = 0;
    for (const tma::Run& run : runs_) bytes += run.bytes;
    std::optional<size_t> mask;
    if (mode_.multicasts) mask = issue_.source_after(2) + mode_.offsets();
    Access signalled = issue_.mbarrier_access(2, lane_);
    if (mode_.by_pairs)
      signalled = Issue::in_cta(signalled, shared_rank_of(signalled.address));  // maybe the peer's
    issue_.for_each_target(
        lane_, shared_, signalled, mask,
        [&](const Access& to, const Access& mbarrier) {
          issue_.send_to_mbarrier(copy_with(to), lane_, mbarrier, bytes);
        },
        mode_.by_pairs);
  }

 private:
  bool refuse(Misuse::Kind kind, std::string message, std::string hint) const {
    issue_.misuse(lane_, {.kind = kind,
                          .message = std::move(message),
                          .hint = std::move(hint),
                          .fault = Fault::IllegalInstruction});
    return false;
  }

  bool read_map() {
    const Access access = issue_.access(map_operand_, lane_, kMapBytes, kMapAlignment, false);
    const Region* region = issue_.resolve(access, lane_);
    if (region == nullptr) {
      if (!issue_.cta.faulted())
        refuse(Misuse::Kind::TensorMap, "a tensor copy has no map", "check the map's address");
      return false;
    }
    const auto refuse_map = [&](Misuse::Kind kind, std::string message, std::string hint) {
      issue_.misuse(lane_, {{},
                            kind,
                            std::move(message),
                            std::move(hint),
                            "the tensor map",
                            region->object,
                            access.address,
                            Fault::IllegalInstruction});
      return false;
    };
    if (region->per_lane || region->object.space == ptx::Space::Shared) {
      return refuse_map(
          Misuse::Kind::TensorMap, "is where no tensor copy can read it",
          "pass it as a const __grid_constant__ parameter, or keep it in constant or global memory");
    }
    const uint64_t offset = region->offset_of(access.address, 0);
    if (const Shadow* shadow = region->storage->shadow();
        shadow != nullptr && !shadow->clean(offset, kMapBytesRead))
      return refuse_map(Misuse::Kind::Unwritten, "has not been written",
                        "copy the encoded map to the device first");

    tma::EncodedMap words;
    std::memcpy(words.data(), region->storage->data() + offset, kMapBytes);
    map_ = tma::decode(words);
    if (const std::string problem = tma::problem_with(map_, issue_.warp.cta().context().gpu());
        !problem.empty()) {
      return refuse_map(Misuse::Kind::TensorMap, "is not valid: " + problem,
                        "check that cuTensorMapEncodeTiled returned CUDA_SUCCESS");
    }
    const Walk walk = map_.is_wide ? Walk::Wide : map_.im2col ? Walk::Im2col : Walk::Tiled;
    if (map_.rank == mode_.rank && walk == std::min(mode_.walk, Walk::Wide)) return true;
    const auto shape = [](unsigned rank, Walk of) {
      return fmt::format("{}D {}", rank,
                         of == Walk::Tiled    ? "tiled"
                         : of == Walk::Im2col ? "im2col"
                                              : "wide im2col");
    };
    return refuse_map(
        Misuse::Kind::TensorMap,
        fmt::format("is {}, and the copy is {}", shape(map_.rank, walk), shape(mode_.rank, mode_.walk)),
        "an instruction and its map must have one rank and one mode");
  }

  bool check() {
    if (mode_.four_rows && map_.box[1] != 1) {
      return refuse(Misuse::Kind::TensorMap,
                    fmt::format("a gather or scatter of rows has a box of {} rows", map_.box[1]),
                    "give its tensor map a box of one row");
    }
    if (!tma::starts_on_granule(map_, box_)) {
      return refuse(
          Misuse::Kind::Alignment,
          fmt::format("a tensor copy starts at element {} of a row, which is not a multiple of 16 bytes",
                      box_.start[0]),
          "round the innermost coordinate down, and widen the box");
    }
    if (std::string problem = tma::problem_with(map_, box_); !problem.empty())
      return refuse(Misuse::Kind::Range, std::move(problem), "only a tiled load may start anywhere");

    const bool tf32 = map_.type == ElementType::Tf32 || map_.type == ElementType::Tf32Ftz;
    const bool flushes = map_.type == ElementType::F32Ftz || map_.type == ElementType::Tf32Ftz;
    rule_ = tf32 && !mode_.stores ? ElementRule{load_as_tf32, Type::F32}
                                  : reduction_rule(mode_.reduction, type_of(map_.type), flushes);
    if (rule_.reduces && rule_.apply == nullptr) {
      return refuse(Misuse::Kind::TensorMap,
                    fmt::format("this reduction cannot be done on a tensor of {}", ptx::name_of(rule_.type)),
                    "give the tensor map a type that the reduction takes");
    }
    if (mode_.stores && map_.type == ElementType::B6Padded) rule_ = {store_as_b6, Type::B32, false, 4};
    // The pieces are checked one by one, but for this alignment.
    if (shared_.address % tma::kSharedAlignment != 0) issue_.resolve(shared_, lane_);
    return !issue_.cta.faulted();
  }

  AsyncCopy copy_with(const Access& tile) {
    using Place = tma::Run::Place;
    AsyncCopy copy = issue_.begin_copy();
    copy.rule = rule_;
    copy.filler = map_.fills_with_nan != 0 ? tma::kNanFiller : 0;
    copy.pieces.reserve(runs_.size());
    for (const tma::Run& run : runs_) {
      Access shared = tile;
      shared.address += static_cast<int32_t>(run.shared_offset);
      shared.bytes = run.bytes;
      shared.alignment = 1;
      const Access global{
          map_.address + run.tensor_offset, run.bytes, ptx::Space::Global, mode_.stores, map_.address, 1};
      if (!mode_.stores) {
        run.place == Place::Inside ? issue_.add(copy, lane_, shared, global)
                                   : issue_.add_filler(copy, lane_, shared);
      } else if (run.place == Place::Inside ||
                 (run.place == Place::Slack && issue_.find(global) != nullptr)) {
        rule_.source_bytes != 0 ? add_packed(copy, global, shared) : issue_.add(copy, lane_, global, shared);
      }
    }
    return copy;
  }

  void add_packed(AsyncCopy& copy, Access to, Access from) {
    const uint64_t end = to.address + to.bytes;
    to.bytes = kPackedB6Bytes;
    from.bytes = rule_.source_bytes;
    for (; to.address < end; to.address += to.bytes, from.address += from.bytes)
      issue_.add(copy, lane_, to, from);
  }

  Issue& issue_;
  unsigned lane_;
  TensorMode mode_;
  size_t map_operand_;
  Access shared_;
  tma::TensorMap map_;
  tma::Box box_;
  ElementRule rule_;
  std::vector<tma::Run> runs_;
};

const Op* copy_tensor(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  for (const unsigned lane : warp.active()) {
    if (!issue.cta.faulted()) TensorCopy(issue, lane).run();
  }
  return issue.next();
}

const Op* replace_field(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  const size_t last = op->info->sources.size() - 1;
  for (const unsigned lane : warp.active()) {
    const Access access = issue.access(0, lane, kMapBytes, kMapAlignment, true);
    const Region* region = issue.resolve(access, lane);
    if (region == nullptr) continue;
    notify_access(warp, *op, lane, AccessKind::Write, *region, access.address, kMapBytes);
    tma::EncodedMap words;
    region->read(access.address, lane, words.data(), kMapBytes);
    tma::replace(words, static_cast<tma::Field>(op->mode), last == 2 ? issue.value(1, lane) : 0,
                 issue.value(last, lane));
    region->write(access.address, lane, words.data(), kMapBytes);
  }
  return issue.next();
}

// The warp makes one copy between them.
const Op* publish_map(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  const unsigned lane = warp.active().first();
  AsyncCopy copy = issue.begin_copy();
  issue.add(copy, lane, issue.access(0, lane, kMapBytes, kMapAlignment, true),
            issue.access(1, lane, kMapBytes, kMapAlignment, false));
  issue.send_at_once(std::move(copy));
  notify(SyncEvent{SyncEvent::Kind::Fence, warp, op, warp.active()});
  return issue.next();
}

// ---- Selectors ----

Semantics select_copy(Selection& selection) {
  if (!selection.take("tensor") || selection.info.addresses.empty()) return {};
  for (const std::string_view flag : {"async", "bulk", "reduce", "tile"}) selection.take(flag);
  take_spaces_and_hints(selection);
  const TensorMode mode{
      static_cast<uint8_t>(1 + selection.take_one_of({"1d", "2d", "3d", "4d", "5d"})),
      take_reduction(selection),
      selection.take("im2col_no_offs")
          ? Walk::Im2col
          : static_cast<Walk>(1 + selection.take_one_of({"im2col", "im2col::w", "im2col::w::128"})),
      selection.instruction.space == ptx::Space::Global,
      selection.take("multicast::cluster"),
      selection.take_one_of({"tile::gather4", "tile::scatter4"}) >= 0,
      selection.take_one_of({"cta_group::1", "cta_group::2"}) == 1};
  if ((mode.walk != Walk::Tiled && mode.rank < 3) || (mode.four_rows && mode.rank != 2)) return {};
  const size_t expected = selection.info.addresses.size() + (mode.four_rows ? 5 : mode.rank) +
                          mode.offsets() + (mode.multicasts ? 1 : 0) +
                          (selection.instruction.has("L2::cache_hint") ? 1 : 0);
  return selection.sources() == expected ? plain(copy_tensor, std::bit_cast<uint64_t>(mode)) : Semantics{};
}

Semantics select_map(Selection& selection) {
  take_spaces_and_hints(selection);
  if (selection.take("cp_fenceproxy")) {
    for (const std::string_view flag : {"tensormap::generic", "sync", "aligned"}) selection.take(flag);
    return plain(publish_map);
  }
  for (const std::string_view flag : {"replace", "tile", "b1024"}) selection.take(flag);
  const int field = selection.take_one_of({"global_address", "rank", "box_dim", "global_dim", "global_stride",
                                           "element_stride", "elemtype", "interleave_layout", "swizzle_mode",
                                           "fill_mode", "swizzle_atomicity"});
  const uint64_t dimension = selection.sources() == 3 ? selection.instruction.operands[1].value : 0;
  tma::EncodedMap trial{};
  if (field < 0 || dimension >= tma::kMostDimensions) return {};
  return tma::replace(trial, static_cast<tma::Field>(field), dimension, 0) ? plain(replace_field, field)
                                                                           : Semantics{};
}

constexpr Row kRows[] = {
    {Opcode::CpAsync, select_copy}, {Opcode::CpReduce, select_copy}, {Opcode::Tensormap, select_map}};

}  // namespace

Family tensor_copy_family() { return kRows; }

}  // namespace ptxemu::isa
