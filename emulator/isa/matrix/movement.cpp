// What brings elements to and from a product: addresses, packing, and the shuffles of ldmatrix and its kin.
#include <bit>

#include "emulator/isa/lanewise.h"
#include "emulator/isa/matrix/matrix.h"
#include "emulator/isa/matrix/results.h"
#include "emulator/isa/selection.h"

namespace ptxemu::isa {
namespace {

using Squares = std::array<Cell, 4>;

const Cell& source(const Warp& warp, const Op* op, size_t index) {
  return warp.at<Cell>(op->info->sources[index].slot);
}

// An 8x8 matrix of 16-bit elements lies in a register row by row.
void transpose(const Cell& square, Cell& transposed) {
  const auto from = std::bit_cast<std::array<uint16_t, 64>>(square);
  alignas(64) std::array<uint16_t, 64> to;
#pragma GCC unroll 1
  for (unsigned row = 0; row < 8; ++row) {
    for (unsigned column = 0; column < 8; ++column) to[row * 8 + column] = from[column * 8 + row];
  }
  transposed = std::bit_cast<Cell>(to);
}

// Each lane has loaded a row into four registers.
template <bool kTransposes>
const Op* rows_to_squares(Warp& warp, const Op* op) {
  const std::array parts = {source(warp, op, 0).data(), source(warp, op, 1).data(),
                            source(warp, op, 2).data(), source(warp, op, 3).data()};
  Squares squares;
  for (size_t i = 0; i < op->info->results.size(); ++i) {
    Cell square;
#pragma GCC unroll 1
    for (unsigned row = 0; row < 8; ++row) {
      for (unsigned part = 0; part < 4; ++part) square[row * 4 + part] = parts[part][i * 8 + row];
    }
    if constexpr (kTransposes) transpose(square, square);
    squares[i] = square;
  }
  return commit_all(warp, op, squares.data());
}

template <bool kTransposes>
const Op* squares_to_rows(Warp& warp, const Op* op) {
  Squares parts{};
  for (size_t i = 0; i < op->info->sources.size(); ++i) {
    Cell square = source(warp, op, i);
    if constexpr (kTransposes) transpose(square, square);
#pragma GCC unroll 1
    for (unsigned row = 0; row < 8; ++row) {
      for (unsigned part = 0; part < 4; ++part) parts[part][i * 8 + row] = square[row * 4 + part];
    }
  }
  return commit_all(warp, op, parts.data());
}

const Op* transpose_square(Warp& warp, const Op* op) {
  Cell transposed;
  transpose(source(warp, op, 0), transposed);
  return commit_all(warp, op, &transposed);
}

const Op* rearrange_elements(Warp& warp, const Op* op) {
  const auto& [from, to] = *op->info->matrix->rearrangement();
  const unsigned bits = from.bits();
  Squares results{};
  for (unsigned row = 0; row < to.rows.size(); ++row) {
    for (unsigned column = 0; column < to.columns.size(); ++column) {
      const auto [operand, lane, bit] = from.at(row, column);
      uint64_t words = source(warp, op, operand)[lane];
      if (bit + bits > 32) words |= uint64_t{source(warp, op, operand + 1)[lane]} << 32;
      const matrix::Place place = to.at(row, column);
      results[place.operand][place.lane] |= (words >> bit & low_bits(bits)) << place.bit;
    }
  }
  return commit_all(warp, op, results.data());
}

template <class C>
void write_active(const Warp& warp, const Op* op, const Value& result, const Lanes<C>& values) {
  Op single{.slots = {result.slot}, .preserve = op->preserve};
  commit(warp, &single, values);
}

const Op* pack_elements(Warp& warp, const Op* op) {
  const OpInfo& info = *op->info;
  const unsigned parts = info.sources.size() / info.results.size();
  for (size_t i = 0; i < info.results.size(); ++i) {
    if (info.results[i].width == Width::Double) {
      write_active(warp, op, info.results[i], warp.at<Lanes<uint64_t>>(info.sources[i].slot));
      continue;
    }
    Cell packed{};
    for (unsigned part = 0; part < parts; ++part) {
      const Cell& elements = source(warp, op, i * parts + part);
      const unsigned bit = part * 32 / parts;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) packed[lane] |= elements[lane] << bit;
    }
    write_active(warp, op, info.results[i], packed);
  }
  return op + 1;
}

const Op* unpack_elements(Warp& warp, const Op* op) {
  const OpInfo& info = *op->info;
  const unsigned parts = info.results.size() / info.sources.size();
  const unsigned bits = 32 / parts;
  for (size_t i = 0; i < info.results.size(); ++i) {
    const Cell& packed = source(warp, op, i / parts);
    Cell elements;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      elements[lane] = packed[lane] >> i % parts * bits & ~0U >> (32 - bits);
    write_active(warp, op, info.results[i], elements);
  }
  return op + 1;
}

struct Reach {
  uint32_t line;
  uint32_t byte;
};

Reach reach_of(const LanePattern& pattern, unsigned warp, unsigned lane) {
  lane = std::min<unsigned>(lane, pattern.last_lane);
  const uint32_t high = lane >> pattern.low_bits;
  const uint32_t low = lane - (high << pattern.low_bits);
  return {low * pattern.lines_per_low + high * pattern.lines_per_high + warp % 4 * pattern.lines_per_warp,
          low * pattern.bytes_per_low + high * pattern.bytes_per_high + warp % 4 * pattern.bytes_per_warp};
}

template <class A>
const Op* address_by_stride(Warp& warp, const Op* op) {
  const auto pattern = std::bit_cast<LanePattern>(op->mode);
  const Source<A> starts(warp, op->slots[1]);
  const Source<int32_t> strides(warp, op->slots[2]);
  const int32_t element_bits = Source<int32_t>(warp, op->slots[3])[0];
  const uint32_t first_line = Source<uint32_t>(warp, op->slots[4])[0];
  Lanes<A> addresses;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const auto [line, byte] = reach_of(pattern, 0, lane);
    const int64_t pitch = int64_t{strides[lane]} * element_bits >> 3;
    addresses[lane] = starts[lane] + static_cast<A>(pitch) * (first_line + line) + byte;
  }
  commit(warp, op, addresses);
  return op + 1;
}

template <bool kTransposed>
const Op* address_by_descriptor(Warp& warp, const Op* op) {
  const auto pattern = std::bit_cast<LanePattern>(op->mode);
  const uint64_t descriptor = Source<uint64_t>(warp, op->slots[1])[warp.active().first()];
  const uint32_t first_line = Source<uint32_t>(warp, op->slots[2])[0];
  const uint32_t first_byte = Source<uint32_t>(warp, op->slots[3])[0];

  const DescribedMatrix matrix(descriptor, kTransposed);
  Cell addresses;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const Reach reach = reach_of(pattern, warp.index(), lane);
    addresses[lane] = matrix.address_of(first_line + reach.line, first_byte + reach.byte);
  }
  commit(warp, op, addresses);
  return op + 1;
}

template <bool kNegated>
const Op* choose_first_lanes(Warp& warp, const Op* op) {
  const LaneMask guard = warp.at<LaneMask>(op->slots[1]);
  commit(warp, op, LaneMask::below(op->mode) & (kNegated ? ~guard : guard));
  return op + 1;
}

// On a device the four warps work as one, and kernels rely on it: when its wait is over, a single thread
// tells the producer that the whole group has finished with a buffer.
const Op* wait_for_warpgroup(Warp& warp, const Op* op) {
  constexpr uint32_t kWarps = 4;
  return warp.wait_at_barrier(op, {Cta::kBarriers + warp.index() / kWarps, kWarps * kWarpSize});
}

}  // namespace

Semantics load_squares(bool transposed) {
  return transposed ? vectorised<rows_to_squares<true>>() : vectorised<rows_to_squares<false>>();
}

Semantics store_squares(bool transposed) {
  return transposed ? vectorised<squares_to_rows<true>>() : vectorised<squares_to_rows<false>>();
}

Semantics move_square() { return vectorised<transpose_square>(); }

Semantics move_elements() { return plain(rearrange_elements); }

Semantics pack() { return vectorised<pack_elements>(); }
Semantics unpack() { return vectorised<unpack_elements>(); }

Semantics strided_addresses(const LanePattern& pattern, Width width) {
  const auto mode = std::bit_cast<uint64_t>(pattern);
  return width == Width::Double ? vectorised<address_by_stride<uint64_t>>(mode)
                                : vectorised<address_by_stride<uint32_t>>(mode);
}

Semantics described_addresses(const LanePattern& pattern, bool transposed) {
  const auto mode = std::bit_cast<uint64_t>(pattern);
  return transposed ? vectorised<address_by_descriptor<true>>(mode)
                    : vectorised<address_by_descriptor<false>>(mode);
}

Semantics first_lanes(unsigned count, bool negated) {
  return plain(negated ? choose_first_lanes<true> : choose_first_lanes<false>, count);
}

Semantics gather_warpgroup() { return plain(wait_for_warpgroup); }

}  // namespace ptxemu::isa
