#pragma once

#include <array>
#include <cstdint>

#include "emulator/machine/op.h"

namespace ptxemu {

// The host's vector instructions. Each gives the same bits.
enum class VectorIsa : uint8_t { Baseline, Avx2, Avx512 };
VectorIsa best_vector_isa();

namespace isa {

// How to run one form of one instruction. Empty if the form is not supported.
struct Semantics {
  std::array<Handler, 3> builds{};  // by VectorIsa
  uint64_t mode = 0;
  LaneAccess access = nullptr;  // memory ops only
  Role role = Role::Instruction;

  explicit operator bool() const { return builds[0] != nullptr; }
  Semantics as(Role played) const { return {builds, mode, access, played}; }
  Handler build_for(VectorIsa vectors) const { return builds[static_cast<size_t>(vectors)]; }
};

// The builds of a handler differ only in what the compiler may use. Everything that the body calls is
// inlined into each, so no function is ever shared between them, and one source file serves all.
#if defined(__clang__)
#define PTXEMU_BUILD gnu::flatten
#else
// Left alone, GCC turns the loop that writes a result into a memcpy through the stack.
#define PTXEMU_BUILD gnu::flatten, gnu::optimize("no-tree-loop-distribute-patterns", "fp-contract=off")
#endif
#define PTXEMU_AVX2 "avx2,fma,f16c,bmi,bmi2,lzcnt,popcnt"
#define PTXEMU_AVX512 PTXEMU_AVX2 ",avx512f,avx512vl,avx512bw,avx512dq,avx512cd"

template <Handler Body>
[[PTXEMU_BUILD]] const Op* baseline_build(Warp& warp, const Op* op) {
  return Body(warp, op);
}

template <Handler Body>
[[PTXEMU_BUILD, gnu::target(PTXEMU_AVX2)]] const Op* avx2_build(Warp& warp, const Op* op) {
  return Body(warp, op);
}

template <Handler Body>
[[PTXEMU_BUILD, gnu::target(PTXEMU_AVX512)]] const Op* avx512_build(Warp& warp, const Op* op) {
  return Body(warp, op);
}

// A handler made of loops over all lanes, built for each vector instruction set.
template <Handler Body>
constexpr Semantics vectorised(uint64_t mode = 0) {
  return {{baseline_build<Body>, avx2_build<Body>, avx512_build<Body>}, mode};
}

// A handler that is built once.
constexpr Semantics plain(Handler handler, uint64_t mode = 0) { return {{handler, handler, handler}, mode}; }

}  // namespace isa
}  // namespace ptxemu
