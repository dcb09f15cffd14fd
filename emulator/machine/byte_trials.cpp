#include "emulator/machine/byte_trials.h"

#include "emulator/machine/peers.h"

namespace ptxemu {
namespace {

constexpr size_t kMostVaried = 3;
// For each varied source, a lane's traits have a bit for each byte of the result that depends on it, and one
// more if some byte does only in part.
constexpr unsigned kBitsOfATrait = 9;

constexpr uint64_t kLowBitOfEachByte = 0x0101'0101'0101'0101;

// Bit 0 of each byte says whether the byte has any bit set.
uint64_t flag_bytes(uint64_t bits) {
  for (const unsigned shift : {4, 2, 1}) bits |= bits >> shift;
  return bits & kLowBitOfEachByte;
}

uint64_t bits_under(uint8_t bytes) {
  return flag_bytes(bytes * kLowBitOfEachByte & 0x8040'2010'0804'0201) * 0xff;
}

uint64_t trait_of(uint64_t changed_bits) {
  const uint64_t flags = flag_bytes(changed_bits);
  return flags * 0x0102'0408'1020'4080 >> 56 | (changed_bits != flags * 0xff ? 1 << 8 : 0);
}

class Trials {
 public:
  explicit Trials(Step& step) : step_(step), trial_(step.op) {
    for (size_t source = 0; source < data_sources(); ++source) {
      if (!step.poisoned(source)) continue;
      const WarpPoison& poison = step.frame.poison.in(step.info.sources[source].slot);
      const uint8_t read = byte_mask(bytes_of(step.info.sources[source]));
      unknown_[count_].fill(0);
      for (const unsigned lane : step.poisoned(source))
        unknown_[count_][lane] = bits_under(poison.group_of(lane).poison.bytes & read);
      varied_[count_++] = source;
    }
    trial_.watch = 0;
    for (uint32_t i = 0; i < step.results.size() + step.sources.size(); ++i)
      trial_.slots[i] = {Bank::Scratch, 2 * i};
  }

  size_t data_sources() const {
    return std::min({size_t{step_.info.traits.data_sources}, step_.sources.size(), kMostVaried});
  }
  std::span<const size_t> varied() const { return {varied_.data(), count_}; }

  Lanes<uint64_t> traits() const {
    std::array<Lanes<uint64_t>, 1U << kMostVaried> outcomes;
    for (size_t s = 0; s < step_.sources.size(); ++s) set_source(s, step_.sources[s]);
    for (unsigned ones = 0; count_ != 0 && ones < 1U << count_; ++ones) run(ones, outcomes[ones]);

    Lanes<uint64_t> traits{};
    for (size_t v = 0; v < count_; ++v) {
      Lanes<uint64_t> changed{};
      for (unsigned ones = 0; ones < 1U << count_; ++ones) {
        for (unsigned lane = 0; lane < kWarpSize; ++lane)
          changed[lane] |= outcomes[ones][lane] ^ outcomes[ones ^ 1U << v][lane];
      }
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        traits[lane] |= trait_of(changed[lane]) << v * kBitsOfATrait;
    }
    return traits;
  }

 private:
  void set_source(size_t source, const Lanes<uint64_t>& bits) const {
    step_.warp.write({trial_.slots[step_.results.size() + source], step_.info.sources[source].width}, bits);
  }

  void run(unsigned ones, Lanes<uint64_t>& outcome) const {
    for (size_t v = 0; v < count_; ++v) {
      const uint64_t fill = (ones >> v & 1) != 0 ? UINT64_MAX : 0;
      Lanes<uint64_t> bits = step_.sources[varied_[v]];
      for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] ^= (bits[lane] ^ fill) & unknown_[v][lane];
      set_source(varied_[v], bits);
    }
    step_.warp.run_for(step_.poisoned(), &trial_);
    step_.warp.read({trial_.slots[0], step_.info.results[0].width},
                    outcome);  // a word whole, as its type is .b32
  }

  Step& step_;
  Op trial_;
  size_t count_ = 0;
  std::array<size_t, kMostVaried> varied_{};
  std::array<Lanes<uint64_t>, kMostVaried> unknown_;  // the poisoned bits of each of those
};

}  // namespace

void trace_bytes(Step& step) {
  if (!step.poisoned()) return;
  const Trials trials(step);
  const Lanes<uint64_t> traits = trials.traits();
  for_all_peers(step, step.poisoned(), &traits, [&](const Peers& peers) {
    if (const Poison steering = peers.worst_source(trials.data_sources()); steering.taint >= Taint::Unwritten)
      return peers.spoil_results(steering);
    Poison gathered;
    uint64_t trait = traits[peers.lane()];
    for (const size_t source : trials.varied()) {
      Poison poison = peers.source_poison(source).on(static_cast<uint8_t>(trait));
      poison.spliced |= step.info.traits.masks && (trait >> 8 & 1) != 0;
      gathered.merge(std::move(poison));
      trait >>= kBitsOfATrait;
    }
    peers.give(0, gathered);
  });
}

}  // namespace ptxemu
