#include "python/native/draws.h"

#include "numerics/random.h"
#include "python/native/tensors.h"

namespace ptxemu::python {
namespace {

using Words = std::array<uint32_t, 4>;

// In each round, a thread takes `per_round` of its values, and gives the first `run` to neighbouring
// elements.
struct Grid {
  uint64_t seed, offset, threads, run, per_round;
  uint64_t first_thread;
};

template <class Convert>
void fill(const TensorView& view, const Grid& grid, Convert convert) {
  using Values = decltype(convert(Words{}));
  constexpr uint64_t kAtOnce = std::tuple_size_v<Values>;
  auto* const out = reinterpret_cast<Values::value_type*>(view.start());
  const auto count = static_cast<uint64_t>(view.shape[0]);
  const Unlocked unlocked;
  for (uint64_t turn = 0;; ++turn) {
    std::array<uint64_t, kAtOnce> places;  // thread 0's
    for (uint64_t i = 0, value = turn * kAtOnce; i < kAtOnce; ++i, ++value) {
      const uint64_t within = value % grid.per_round;
      places[i] = within < grid.run ? value / grid.per_round * grid.threads * grid.run + within : count;
    }
    if (places[0] >= count) return;
    for (uint64_t thread = 0; thread < grid.threads && places[0] + thread * grid.run < count; ++thread) {
      const Values values =
          convert(numerics::philox(grid.seed, grid.first_thread + thread, grid.offset / 4 + turn));
      for (uint64_t i = 0; i < kAtOnce; ++i) {
        if (const uint64_t place = places[i] + thread * grid.run; place < count) out[place] = values[i];
      }
    }
  }
}

template <class T>
auto floats_of(const Words& words, bool are_normal) {
  using namespace numerics;
  if constexpr (sizeof(T) == sizeof(double)) {
    const std::array uniform{uniform_double(words[0], words[1]), uniform_double(words[2], words[3])};
    return are_normal ? box_muller(uniform[0], uniform[1]) : uniform;
  } else {
    if (are_normal)
      return std::bit_cast<std::array<float, 4>>(
          std::array{normal_floats(words[0], words[1]), normal_floats(words[2], words[3])});
    return std::array{uniform_float(words[0]), uniform_float(words[1]), uniform_float(words[2]),
                      uniform_float(words[3])};
  }
}

template <class T>
void fill_floats(const TensorView& view, const Grid& grid, bool are_normal, T scale, T shift) {
  fill(view, grid, [=](const Words& words) {
    auto values = floats_of<T>(words, are_normal);
    for (T& value : values) value = scale == 1 && shift == 0 ? value : std::fma(value, scale, shift);
    return values;
  });
}

}  // namespace

Object draw(const Arguments& arguments) {
  const TensorView view = TensorView::of(arguments[0]);
  const std::string kind = arguments[1].text();
  const Object layout = arguments[2];
  const Grid grid{layout[0].integer(), layout[1].integer(), layout[2].integer(),
                  layout[3].integer(), layout[4].integer(), layout[5].integer()};
  if (kind == "uniform" || kind == "normal") {
    const auto [scale, shift] = std::pair(arguments[3].real(), arguments[4].real());
    view.bits == 64 ? fill_floats<double>(view, grid, kind == "normal", scale, shift)
                    : fill_floats<float>(view, grid, kind == "normal", scale, shift);
    return none();
  }
  const auto in_range = [range = arguments[3].integer(), base = arguments[4].integer()](uint64_t bits) {
    return (range != 0 ? bits % range : bits) + base;
  };
  if (kind == "words") {
    fill(view, grid, [&](const Words& it) {
      return std::array{in_range(it[0]), in_range(it[1]), in_range(it[2]), in_range(it[3])};
    });
  } else {
    fill(view, grid, [&](const Words& it) {
      return std::array{in_range(uint64_t{it[0]} << 32 | it[1]), in_range(uint64_t{it[2]} << 32 | it[3])};
    });
  }
  return none();
}

}  // namespace ptxemu::python
