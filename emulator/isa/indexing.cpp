#include "emulator/isa/indexing.h"

#include "emulator/isa/direct_access.h"

namespace ptxemu::isa {
namespace {

// Whichever of the add's sources is not the product.
Slot base_of(const Op* op) { return op[1].slots[op[1].slots[1] == op->slots[0] ? 2 : 1]; }

template <class T, bool kKeepsProduct>
const Op* add_product(Warp& warp, const Op* op) {
  using Wide = std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>;
  const Source<T> indices(warp, op->slots[1]);
  const Source<T> factors(warp, op->slots[2]);
  const Source<uint64_t> bases(warp, base_of(op));
  Lanes<uint64_t> products;
  Lanes<uint64_t> sums;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    products[lane] = Wide{indices[lane]} * factors[lane];
    sums[lane] = bases[lane] + products[lane];
  }
  if (kKeepsProduct) commit(warp, op, products);
  commit(warp, op + 1, sums);
  return op + 2;
}

template <class T, bool kIsRow>
struct IndexedLoad {
  // An index with its top bit set, whatever its type, is left to the ops' own handlers.
  static constexpr uint32_t kLargestIndex = INT32_MAX - kWarpSize;

  template <VectorIsa kIsa>
  static bool gather(const Warp& warp, const Op* load, uint64_t base, const Lanes<uint32_t>& indices) {
    const Window& window = warp.window(*load);
    if (!Runs<sizeof(T), sizeof(T)>(window).place(0, base) || !window.known_clean() || window.tap.step != 0)
      return false;
    const uint64_t offset = base - window.start;
    const auto count = static_cast<uint32_t>((window.bytes - offset) / sizeof(T));
    Lanes<uint32_t> safe;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      safe[lane] = indices[lane] & spread<uint32_t>(warp.active(), lane);
    if (any_lane_has<kIsa>([&](unsigned lane) { return safe[lane] >= count ? ~0U : 0U; })) return false;
    Lanes<T> result;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      result[lane] = read_at<T>(window.host + offset, safe[lane]);
    commit(warp, load, result);
    return true;
  }

  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    const auto& indices = warp.at<Lanes<uint32_t>>(op->slots[1]);
    const uint64_t base = warp.at<Lanes<uint64_t>>(base_of(op))[warp.active().first()];
    const bool is_row = kIsRow && warp.active() == LaneMask::all() && indices[0] <= kLargestIndex;
    const auto address = [&](unsigned lane) { return base + uint64_t{indices[lane]} * sizeof(T); };
    const bool done =
        is_row ? DirectAccess<uint64_t, T, 1>::template load_runs<kWarpSize, true>(warp, op + 2, address)
               : gather<kIsa>(warp, op + 2, base, indices);
    return done ? op + 3 : op->run(warp, op);
  }
};

template <class T>
Builds add_product_of(bool keeps_product) {
  return (keeps_product ? vectorised<add_product<T, true>>() : vectorised<add_product<T, false>>()).builds;
}

template <class T>
Builds load_of(bool is_row) {
  return is_row ? builds_of<IndexedLoad<T, true>>() : builds_of<IndexedLoad<T, false>>();
}

}  // namespace

Builds index_and_add(bool is_signed, bool keeps_product) {
  return is_signed ? add_product_of<int32_t>(keeps_product) : add_product_of<uint32_t>(keeps_product);
}

Builds index_and_load(uint32_t bytes, bool is_row) {
  return bytes == 4 ? load_of<uint32_t>(is_row) : load_of<uint64_t>(is_row);
}

}  // namespace ptxemu::isa
