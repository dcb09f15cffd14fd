#include "runtime/libraries/rand/engines.h"

// For MTGP's parameters, which are Saito and Matsumoto's.
#include <curand_mtgp32dc_p_11213.h>

#include <bit>
#include <boost/random/sobol.hpp>
#include <vector>

#include "runtime/libraries/rand/distributions.h"

namespace ptxemu::libraries {
namespace {

// A linear map of a generator's state, as the image of each vector of the basis.
template <class State>
struct Jump {
  std::array<State, State::kBasis> images;

  static Jump of(auto move) {
    Jump jump;
    for (size_t i = 0; i < State::kBasis; ++i) move(jump.images[i] = State::unit(i));
    return jump;
  }
  Jump squared(int times = 1) const {
    const Jump once = of([&](State& state) { apply(state), apply(state); });
    return times == 1 ? once : once.squared(times - 1);
  }
  void apply(State& state) const { state = state.through(images); }
};

// Moves each state on by the turns that it has had when `offset` values have been dealt.
template <class State>
std::vector<State> deal(State first, size_t threads, int bits_apart, uint64_t offset) {
  Jump<State> step = Jump<State>::of([](State& state) { state.step(); });
  const Jump<State> to_next_thread = step.squared(bits_apart);
  for (uint64_t turns = offset / threads; turns != 0; turns >>= 1, step = step.squared()) {
    if (turns % 2 != 0) step.apply(first);
  }
  std::vector<State> all;
  for (size_t thread = 0; thread < threads; ++thread, to_next_thread.apply(first)) {
    all.push_back(first);
    if (thread < offset % threads) all.back().step();
  }
  return all;
}

// Marsaglia's xorshift of 160 bits.
struct Xorshift {
  static constexpr size_t kBasis = 160;

  std::array<uint32_t, 5> words{};

  static Xorshift unit(size_t bit) {
    Xorshift state;
    state.words[bit / 32] = 1U << bit % 32;
    return state;
  }
  Xorshift through(const std::array<Xorshift, kBasis>& images) const {
    Xorshift sum;
    for (size_t bit = 0; bit < kBasis; ++bit) {
      const uint32_t mask = -(words[bit / 32] >> bit % 32 & 1);
      for (size_t i = 0; i < words.size(); ++i) sum.words[i] ^= images[bit].words[i] & mask;
    }
    return sum;
  }
  uint32_t step() {
    const uint32_t mixed = words[0] ^ words[0] >> 2;
    words = {words[1], words[2], words[3], words[4], words[4] ^ words[4] << 4 ^ mixed ^ mixed << 1};
    return words[4];
  }
};

struct Xorwow {
  static constexpr uint32_t kWeylStep = 362437;

  Xorshift shift;
  uint32_t weyl = 0;

  uint32_t bits() { return shift.step() + (weyl += kWeylStep); }
  void draw(float& value) { value = uniform_float(bits()); }
  void draw(double& value) {
    const uint32_t low = bits();
    value = uniform_double(low, bits());
  }
};

// One half of L'Ecuyer's MRG32k3a. The weights are of the oldest word first.
template <int64_t kModulus, int64_t... kWeights>
struct Recurrence {
  static constexpr size_t kBasis = 3;

  std::array<uint64_t, 3> words{};

  static Recurrence unit(size_t index) {
    Recurrence state;
    state.words[index] = 1;
    return state;
  }
  static Recurrence seeded(uint64_t outer, uint64_t inner) {
    return {{12345 * outer % kModulus, 12345 * inner % kModulus, 12345 * outer % kModulus}};
  }
  Recurrence through(const std::array<Recurrence, kBasis>& images) const {
    Recurrence sum;
    for (size_t from = 0; from < kBasis; ++from) {
      for (size_t i = 0; i < kBasis; ++i)
        sum.words[i] = (sum.words[i] + words[from] * images[from].words[i]) % kModulus;
    }
    return sum;
  }
  int64_t step() {
    size_t i = 0;
    int64_t sum = kModulus << 21;  // keeps it positive
    ((sum += kWeights * static_cast<int64_t>(words[i++])), ...);
    words = {words[1], words[2], static_cast<uint64_t>(sum % kModulus)};
    return sum % kModulus;
  }
};

struct Mrg32k3a {
  static constexpr int64_t kModulus = 4294967087;

  Recurrence<kModulus, -810728, 1403580, 0> first;
  Recurrence<4294944443, -1370589, 0, 527612> second;

  double next() {
    const int64_t difference = first.step() - second.step();
    return static_cast<double>(difference > 0 ? difference : difference + kModulus);
  }
  uint32_t bits() { return static_cast<uint32_t>(static_cast<uint64_t>(next() * 1.000000048662)); }
  template <class T>
  void draw(T& value) {
    value = static_cast<T>(next() * 2.3283065498378288e-10);
  }
};

// Threads take turns. A turn gives one value, or two normal ones.
template <class Thread>
class TakingTurns : public Engine {
 public:
  TakingTurns(std::vector<Thread> threads, uint64_t offset)
      : threads_(std::move(threads)), turn_(offset % threads_.size()) {}

  void fill(Distribution distribution, bool is_wide, void* values, uint64_t count) override {
    if (distribution == Distribution::Bits) {
      std::generate_n(static_cast<uint32_t*>(values), count, [&] { return next().bits(); });
    } else if (is_wide) {
      fill_floats(distribution, static_cast<double*>(values), count);
    } else {
      fill_floats(distribution, static_cast<float*>(values), count);
    }
  }

 private:
  Thread& next() { return threads_[std::exchange(turn_, turn_ + 1 == threads_.size() ? 0 : turn_ + 1)]; }

  template <class T>
  void fill_floats(Distribution distribution, T* values, uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) {
      Thread& thread = next();
      thread.draw(values[i]);
      if (distribution != Distribution::Normal) continue;
      thread.draw(values[++i]);
      std::ranges::copy(box_muller(values[i - 1], values[i]), values + i - 1);
    }
  }

  std::vector<Thread> threads_;
  size_t turn_;
};

// A thread's turn gives four values.
class Philox : public Engine {
 public:
  Philox(uint64_t seed, uint64_t offset)
      : seed_(seed), counters_(kThreads, offset / 4 / kThreads), position_(offset) {
    for (uint64_t thread = 0; thread < offset / 4 % kThreads; ++thread) ++counters_[thread];
  }

  void fill(Distribution distribution, bool is_wide, void* values, uint64_t count) override {
    if (distribution == Distribution::Bits)
      return fill_by_turns(values, count,
                           [&](uint64_t thread, uint64_t counter) { return block(thread, counter); });
    const auto shaped = [&](auto four) {
      for (int i = 0; i < 4 && distribution == Distribution::Normal; i += 2)
        std::ranges::copy(box_muller(four[i], four[i + 1]), &four[i]);
      return four;
    };
    if (is_wide) {
      return fill_by_turns(values, count, [&](uint64_t thread, uint64_t counter) {
        const Block a = block(thread, counter);
        const Block b = block(thread, counter + 1);
        return shaped(std::array{uniform_double(a[0], a[1]), uniform_double(a[2], a[3]),
                                 uniform_double(b[0], b[1]), uniform_double(b[2], b[3])});
      });
    }
    fill_by_turns(values, count, [&](uint64_t thread, uint64_t counter) {
      const Block a = block(thread, counter);
      return shaped(
          std::array{uniform_float(a[0]), uniform_float(a[1]), uniform_float(a[2]), uniform_float(a[3])});
    });
  }

 private:
  using Block = std::array<uint32_t, 4>;
  static constexpr uint64_t kThreads = 65536;

  Block block(uint64_t thread, uint64_t counter) const { return numerics::philox(seed_, thread, counter); }

  void fill_by_turns(void* values, uint64_t count, auto take_turn) {
    for (uint64_t i = 0; i < count;) {
      const uint64_t thread = position_ / 4 % kThreads;
      auto four = take_turn(thread, counters_[thread]);
      do {
        static_cast<decltype(four.data())>(values)[i++] = four[position_++ % 4];
      } while (i < count && position_ % 4 != 0);
      if (position_ % 4 == 0) counters_[thread] += sizeof four > sizeof(Block) ? 2 : 1;
    }
  }

  const uint64_t seed_;
  std::vector<uint64_t> counters_;
  uint64_t position_;
};

// Saito and Matsumoto's Mersenne Twister for Graphic Processors. A block's turn gives 256 values.
class Mtgp32 : public Engine {
 public:
  Mtgp32(uint32_t seed, size_t blocks) {
    for (size_t i = 0; i < blocks; ++i) blocks_.emplace_back(mtgp32dc_params_fast_11213[i], seed + i + 1);
  }

  void fill(Distribution distribution, bool is_wide, void* values, uint64_t count) override {
    fill_from_words(distribution, is_wide, values, count,
                    [&] { return blocks_[position_++ / 256 % blocks_.size()].next(); });
  }

 private:
  class Twister {
   public:
    Twister(const mtgp32_params_fast_t& parameters, uint32_t seed) : parameters_(parameters) {
      const uint32_t hidden = parameters.tbl[4] ^ parameters.tbl[8] << 16;
      const uint32_t folded = hidden + (hidden >> 16);
      const uint32_t filler = ((folded + (folded >> 8)) & 0xff) * 0x01010101;
      ring_[0] = seed;
      for (uint32_t i = 1; i < kWords; ++i)
        ring_[i] = (i == 1 ? hidden : filler) ^ (1812433253 * (ring_[i - 1] ^ ring_[i - 1] >> 30) + i);
    }

    uint32_t next() {
      uint32_t word = (at(0) & parameters_.mask) ^ at(1);
      word ^= word << parameters_.sh1 ^ at(parameters_.pos) >> parameters_.sh2;
      at(kWords) = word ^= parameters_.tbl[word % 16];
      const uint32_t temper = at(parameters_.pos - 1) ^ at(parameters_.pos - 1) >> 16;
      ++start_;
      return word ^ parameters_.tmp_tbl[(temper ^ temper >> 8) % 16];
    }

   private:
    static constexpr uint32_t kWords = 351;

    uint32_t& at(uint32_t index) { return ring_[(start_ + index) % ring_.size()]; }

    const mtgp32_params_fast_t& parameters_;
    std::array<uint32_t, 512> ring_{};
    uint32_t start_ = 0;
  };

  std::vector<Twister> blocks_;
  uint64_t position_ = 0;
};

// A call gives all its points' first coordinates, then their second ones, and so on.
template <class Word>
class Sobol : public Engine {
 public:
  Sobol(unsigned dimensions, uint64_t offset) : directions_(size_t{dimensions} * kBits), position_(offset) {
    fill_sobol_directions(directions_.data(), dimensions);
  }

  void fill(Distribution distribution, bool is_wide, void* values, uint64_t count) override {
    const uint64_t points = count / (directions_.size() / kBits);
    uint64_t done = 0;
    fill_from_words(distribution, is_wide, values, count, [&] {
      const Word* directions = &directions_[done / points * kBits];
      const auto index = static_cast<Word>(position_ + done++ % points);
      Word sum = 0;
      for (Word gray = index ^ index >> 1; gray != 0; gray &= gray - 1)
        sum ^= directions[std::countr_zero(gray)];
      return sum;
    });
    position_ += points;
  }

 private:
  static constexpr size_t kBits = sizeof(Word) * 8;

  std::vector<Word> directions_;
  uint64_t position_;
};

}  // namespace

std::shared_ptr<Engine> make_xorwow(uint64_t seed, uint64_t offset) {
  constexpr size_t kThreads = 4096;
  const uint32_t a = 1099087573 * (static_cast<uint32_t>(seed) ^ 0xaad26b49);
  const uint32_t b = 2591861531U * (static_cast<uint32_t>(seed >> 32) ^ 0xf7dcefdd);
  const Xorshift first{{123456789 + a, 362436069 ^ a, 521288629 + b, 88675123 ^ b, 5783321 + a}};
  std::vector<Xorwow> threads;
  for (const Xorshift& shift : deal(first, kThreads, 67, offset)) {
    const uint64_t turns = offset / kThreads + (threads.size() < offset % kThreads ? 1 : 0);
    threads.push_back({shift, static_cast<uint32_t>(6615241 + a + b + turns * Xorwow::kWeylStep)});
  }
  return std::make_shared<TakingTurns<Xorwow>>(std::move(threads), offset);
}

std::shared_ptr<Engine> make_mrg32k3a(uint64_t seed, uint64_t offset, bool is_legacy) {
  std::vector<Mrg32k3a> threads(is_legacy ? 4096 : 81920);
  const uint64_t low = seed == 0 ? 1 : static_cast<uint32_t>(seed) ^ 0x55555555;
  const uint64_t high = seed == 0 ? 1 : seed >> 32 ^ 0xaaaaaaaa;
  const auto firsts = deal(decltype(Mrg32k3a::first)::seeded(low, high), threads.size(), 76, offset);
  const auto seconds = deal(decltype(Mrg32k3a::second)::seeded(high, low), threads.size(), 76, offset);
  for (size_t i = 0; i < threads.size(); ++i) threads[i] = {firsts[i], seconds[i]};
  return std::make_shared<TakingTurns<Mrg32k3a>>(std::move(threads), offset);
}

std::shared_ptr<Engine> make_philox(uint64_t seed, uint64_t offset) {
  return std::make_shared<Philox>(seed, offset);
}

std::shared_ptr<Engine> make_mtgp32(uint64_t seed, bool is_legacy) {
  return std::make_shared<Mtgp32>(static_cast<uint32_t>(seed ^ seed >> 32), is_legacy ? 64 : 192);
}

template <class Word>
std::shared_ptr<Engine> make_sobol(unsigned dimensions, uint64_t offset) {
  return std::make_shared<Sobol<Word>>(dimensions, offset);
}

template <class Word>
void fill_sobol_directions(Word* directions, unsigned dimensions) {
  constexpr unsigned kBits = sizeof(Word) * 8;
  boost::random::sobol_engine<Word, kBits> sequence(dimensions);
  for (unsigned bit = 0; bit < kBits; ++bit) {
    // The point whose Gray code has only this bit. Boost leaves out the first point.
    sequence.seed(static_cast<Word>((Word{2} << bit) - 2));
    for (size_t dimension = 0; dimension < dimensions; ++dimension)
      directions[dimension * kBits + bit] = sequence();
  }
}

template std::shared_ptr<Engine> make_sobol<uint32_t>(unsigned, uint64_t);
template std::shared_ptr<Engine> make_sobol<uint64_t>(unsigned, uint64_t);
template void fill_sobol_directions(uint32_t*, unsigned);
template void fill_sobol_directions(uint64_t*, unsigned);

}  // namespace ptxemu::libraries
