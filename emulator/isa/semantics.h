#pragma once

#include <array>
#include <cstdint>

#include "emulator/ir/op.h"
#include "emulator/machine/exec/vectors.h"

namespace ptxemu::isa {

using Builds = std::array<Handler, 3>;  // of one handler, by VectorIsa

// Quicker handlers for a form, where lowering knows more of an op than its form. Any may be missing. They are
// never supervised, and leave whatever is unusual to `Op::run`.
struct Shortcuts {
  Builds scalar{};           // the sources are the same in all active lanes, and so then are the results
  Builds row{};              // each lane's address follows the last one's, unless an index has wrapped
  Builds segment_scalars{};  // as those two, within each quarter of the warp
  Builds segment_rows{};
  Builds then_branch{};         // also runs the next op, a branch on the result
  Builds scalar_then_branch{};  // both of those
};

// How to run one form of one instruction. Empty if the form is not supported.
struct Semantics {
  Builds builds{};
  uint64_t mode = 0;
  LaneAccess access = nullptr;  // memory ops only
  // Only memory ops have them, and those whose results are a function of each lane's own sources.
  const Shortcuts* shortcuts = nullptr;

  explicit operator bool() const { return builds[0] != nullptr; }
  constexpr Semantics with(const Shortcuts& quicker) const { return {builds, mode, access, &quicker}; }
  Handler build_for(VectorIsa vectors) const { return builds[static_cast<size_t>(vectors)]; }
};

// The builds of a handler differ only in what the compiler may use. Everything that the body calls is
// inlined into each, so no function is ever shared between them, and one source file serves all. Only another
// build stays a call.
#if defined(__clang__)
#define PTXEMU_BUILD gnu::flatten, gnu::noinline
#else
// Left alone, GCC turns the loop that writes a result into a memcpy through the stack.
#define PTXEMU_BUILD \
  gnu::flatten, gnu::noinline, gnu::optimize("no-tree-loop-distribute-patterns", "fp-contract=off")
#endif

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

// The same for a body that needs to know the instruction set: `Body::run<kIsa>`.
template <class Body>
constexpr Builds builds_of() {
  using enum VectorIsa;
  return {baseline_build<Body::template run<Baseline>>, avx2_build<Body::template run<Avx2>>,
          avx512_build<Body::template run<Avx512>>};
}

template <class Body, VectorIsa kIsa>
constexpr Handler kBuildOf = builds_of<Body>()[static_cast<size_t>(kIsa)];

template <class Body>
constexpr Semantics vectorised(uint64_t mode = 0) {
  return {builds_of<Body>(), mode};
}

// A handler that is built once.
constexpr Semantics plain(Handler handler, uint64_t mode = 0) { return {{handler, handler, handler}, mode}; }

}  // namespace ptxemu::isa
