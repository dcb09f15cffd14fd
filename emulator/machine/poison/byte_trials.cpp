#include "emulator/machine/poison/byte_trials.h"

#include "emulator/machine/poison/peers.h"

namespace ptxemu {
namespace {

constexpr size_t kMostVaried = 3;

bool cuts_a_byte(uint64_t bits) { return bits != flag_bytes(bits) * 0xff; }

class Trials {
 public:
  explicit Trials(Step& step) : step_(step), trial_(step.op) {
    for (size_t source = 0; source < data_sources(); ++source) {
      if (!step.poisoned(source)) continue;
      const WarpPoison& poison = step.frame.poison.in(step.info.sources[source].slot);
      const uint64_t read = bits_under(byte_mask(bytes_of(step.info.sources[source])));
      unknown_[count_].fill(0);
      for (const unsigned lane : step.poisoned(source))
        unknown_[count_][lane] = poison.group_of(lane).poison.bits() & read;
      varied_[count_++] = source;
    }
    trial_.watch = 0;
    for (uint32_t i = 0; i < step.results.size() + step.sources.size(); ++i)
      trial_.slots[i] = {Bank::Scratch, 2 * i};
    run_all();
  }

  size_t data_sources() const {
    return std::min({step_.info.data_sources(), step_.sources.size(), kMostVaried});
  }
  std::span<const size_t> varied() const { return {varied_.data(), count_}; }

  // Calls `rule` for each set of peers in which the varied sources sway the same bits of the result.
  template <class Rule>
  void for_all_alike(LaneMask lanes, const Rule& rule, size_t v = 0) const {
    for_all_peers(step_, lanes, v < count_ ? &changed_[v] : nullptr, [&](const Peers& peers) {
      v + 1 < count_ ? for_all_alike(peers.lanes(), rule, v + 1) : rule(peers);
    });
  }
  uint64_t changed(size_t v, unsigned lane) const { return changed_[v][lane]; }

 private:
  void run_all() {
    std::array<Lanes<uint64_t>, 1U << kMostVaried> outcomes;
    for (size_t s = 0; s < step_.sources.size(); ++s) set_source(s, step_.sources[s]);
    for (unsigned ones = 0; count_ != 0 && ones < 1U << count_; ++ones) run(ones, outcomes[ones]);

    for (size_t v = 0; v < count_; ++v) {
      changed_[v].fill(0);
      for (unsigned ones = 0; ones < 1U << count_; ++ones) {
        for (unsigned lane = 0; lane < kWarpSize; ++lane)
          changed_[v][lane] |= outcomes[ones][lane] ^ outcomes[ones ^ 1U << v][lane];
      }
    }
  }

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
  std::array<Lanes<uint64_t>, kMostVaried> changed_;  // and the bits of the result that they sway
};

}  // namespace

void trace_bytes(Step& step) {
  if (!step.poisoned()) return;
  const Trials trials(step);
  trials.for_all_alike(step.poisoned(), [&](const Peers& peers) {
    if (const Poison steering = peers.worst_source(trials.data_sources()); steering.taint >= Taint::Unwritten)
      return peers.spoil_results(steering);
    Poison gathered;
    for (size_t v = 0; v < trials.varied().size(); ++v) {
      const uint64_t bits = trials.changed(v, peers.lane());
      Poison poison = peers.source_poison(trials.varied()[v]).on_bits(bits);
      poison.spliced |= step.info.has(kMasks) && cuts_a_byte(bits);
      gathered.merge(std::move(poison));
    }
    peers.give(0, gathered);
  });
}

}  // namespace ptxemu
