#include "emulator/isa/local_access.h"

#include "emulator/isa/direct_access.h"
#include "emulator/machine/exec/cta.h"
#include "emulator/machine/memory/local_rows.h"

namespace ptxemu::isa {
namespace {

// Where the active lanes go, if all go to one object and none goes wrong.
template <VectorIsa kIsa>
class LocalFootprint {
 public:
  LocalFootprint(Warp& warp, const OpInfo& info) : lanes_(warp.active()) {
    using enum ptx::Space;
    const MemoryOperand& memory = *info.memory;
    const Value& address = info.sources.front();
    const uint64_t operand = warp.read(address, lanes_.first());
    const uint64_t generic = generic_address(info, operand);
    const Region* region = warp.frame().region_at(generic);
    const uint32_t alignment = local_alignment_of(memory);
    if (region == nullptr || !region->object.holds(generic, memory.bytes) ||
        (generic & (alignment - 1)) != 0 ||
        (memory.space != Generic && base_of(memory.space) != kLocalBase) || memory.anchor ||
        warp.cta().memory().sample())
      return;
    memory_ = LocalRows(*region);
    first_ = generic - region->object.start;
    const uint32_t last = region->object.bytes - memory.bytes;
    good_ = address.width == Width::Double
                ? place<uint64_t>(warp.at<Lanes<uint64_t>>(address.slot), operand, last, alignment)
                : place<uint32_t>(warp.at<Lanes<uint32_t>>(address.slot), operand, last, alignment);
  }

  bool good() const { return good_; }

  // These three take at most a word, `at` bytes into each lane's access. It is in the low bits.
  bool clean(uint32_t at, unsigned bytes) const {
    if (uniform_) return memory_.clean(row(at), row_bytes(at, bytes));
    if (memory_.clean_bits == nullptr) return true;
    // A word of the bitmap has eight lanes' bits.
    Lanes<uint32_t> places;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) places[lane] = place_of(lane, at) / 32 * 4;
    Lanes<uint32_t> bits;
    gather<uint32_t>(reinterpret_cast<const std::byte*>(memory_.clean_bits), places, bits);
    return !any_lane_has<kIsa>([&](unsigned lane) {
      return ~(bits[lane] >> place_of(lane, at) % 32) & byte_mask(bytes) & spread<uint32_t>(lanes_, lane);
    });
  }

  Lanes<uint32_t> load(uint32_t at) const {
    Lanes<uint32_t> words;
    if (uniform_) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        words[lane] = memory_.rows[row(at)][lane] >> shift(first_ + at);
      return words;
    }
    Lanes<uint32_t> places;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) places[lane] = place_of(lane, at) & -kLocalWordBytes;
    gather<uint32_t>(reinterpret_cast<const std::byte*>(memory_.rows), places, words);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) words[lane] >>= shift(offsets_[lane] + at);
    return words;
  }

  void store(uint32_t at, unsigned bytes, const Lanes<uint32_t>& words) const {
    const auto bits = static_cast<uint32_t>(low_bits(8 * bytes));
    if (uniform_) {
      Lanes<uint32_t> moved;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) moved[lane] = words[lane] << shift(first_ + at);
      memory_.store(row(at), moved, lanes_, bits << shift(first_ + at));
      return memory_.mark_clean(row(at), row_bytes(at, bytes));
    }
    for (const unsigned lane : lanes_) {
      const uint32_t offset = offsets_[lane] + at;
      uint32_t& word = memory_.rows[offset / kLocalWordBytes][lane];
      word = bytes == kLocalWordBytes
                 ? words[lane]
                 : word ^ ((word ^ words[lane] << shift(offset)) & bits << shift(offset));
      if (memory_.clean_bits != nullptr)
        memory_.clean_bits[place_of(lane, at) / 64] |= uint64_t{byte_mask(bytes)} << place_of(lane, at) % 64;
    }
  }

 private:
  // Inactive lanes get the first one's offset, which is safe to read.
  template <class A>
  bool place(const Lanes<A>& operands, A operand, uint32_t last, uint32_t alignment) {
    const auto distance = [&](unsigned lane) { return (operands[lane] - operand) & spread<A>(lanes_, lane); };
    uniform_ = !any_lane_has<kIsa>(distance);
    if (uniform_) return true;
    const uint32_t first = first_;
    Lanes<uint32_t> offsets;  // not the member, which might be the operands for all the compiler knows
    const bool strays = any_lane_has<kIsa>([&](unsigned lane) {
      const A whole = first + distance(lane);
      const uint32_t offset = offsets[lane] = static_cast<uint32_t>(whole);
      return static_cast<uint32_t>(uint64_t{whole} >> 32) | (offset > last ? ~0U : 0U) |
             ((offset - first) & (alignment - 1));
    });
    offsets_ = offsets;
    return !strays;
  }

  static unsigned shift(uint32_t offset) { return offset % kLocalWordBytes * 8; }
  uint32_t row(uint32_t at) const { return (first_ + at) / kLocalWordBytes; }
  RowBytes row_bytes(uint32_t at, unsigned bytes) const {
    return {lanes_, unsigned{byte_mask(bytes)} << (first_ + at) % kLocalWordBytes};
  }
  uint32_t place_of(unsigned lane, uint32_t at) const { return interleaved(offsets_[lane] + at, lane); }

  Lanes<uint32_t> offsets_;  // unless it is uniform
  LocalRows memory_;
  LaneMask lanes_;
  uint32_t first_ = 0;
  bool good_ = false;
  bool uniform_ = false;
};

struct LoadLocal {
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    const OpInfo& info = *op->info;
    const LocalFootprint<kIsa> where(warp, info);
    if (!where.good()) return warp.trip(op);
    const unsigned size = info.memory->element_bytes;
    const unsigned step = std::min(size, kLocalWordBytes);
    for (uint32_t at = 0; at < info.memory->bytes; at += step) {
      if (!where.clean(at, step)) return warp.trip(op);
    }
    for (unsigned element = 0; element < info.results.size(); ++element) {
      Lanes<uint32_t> words = where.load(element * size);
      if (size == sizeof(uint64_t)) {
        const Lanes<uint32_t> high = where.load(element * size + kLocalWordBytes);
        Lanes<uint64_t> doubles;
        for (unsigned lane = 0; lane < kWarpSize; ++lane)
          doubles[lane] = uint64_t{high[lane]} << 32 | words[lane];
        commit(warp, op, doubles, element);
        continue;
      }
      if (size < kLocalWordBytes) {
        const uint32_t bits = low_bits(8 * size);
        const uint32_t sign = ptx::is_signed(info.results[element].type) ? bits / 2 + 1 : 0;
        for (uint32_t& word : words) word = ((word & bits) ^ sign) - sign;
      }
      commit(warp, op, words, element);
    }
    return op + 1;
  }
};

struct StoreLocal {
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    const OpInfo& info = *op->info;
    const LocalFootprint<kIsa> where(warp, info);
    if (!where.good()) return warp.trip(op);
    const unsigned size = info.memory->element_bytes;
    for (uint32_t at = 0, source = 1; at < info.memory->bytes; at += size, ++source) {
      if (size != sizeof(uint64_t)) {
        where.store(at, size, warp.at<Lanes<uint32_t>>(op->slots[source]));
        continue;
      }
      const auto& doubles = warp.at<Lanes<uint64_t>>(op->slots[source]);
      for (const unsigned half : {0U, kLocalWordBytes}) {
        Lanes<uint32_t> words;
        for (unsigned lane = 0; lane < kWarpSize; ++lane)
          words[lane] = static_cast<uint32_t>(doubles[lane] >> 8 * half);
        where.store(at + half, kLocalWordBytes, words);
      }
    }
    return op + 1;
  }
};

}  // namespace

constinit const Builds kLoadLocal = builds_of<LoadLocal>();
constinit const Builds kStoreLocal = builds_of<StoreLocal>();

}  // namespace ptxemu::isa
