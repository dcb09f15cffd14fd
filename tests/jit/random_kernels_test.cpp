#include <gtest/gtest.h>

#include "tests/emulator/random_comparison.h"

namespace ptxemu::test {
namespace {

TEST(RandomKernels, GiveTheSameBitsAndFindingsOnBothEngines) {
  compare_with_careful_steps({.engine = Engine::Jit}, 60);
}

TEST(RandomKernels, DoSoWithAvx2Too) {
  if (best_vector_isa() != VectorIsa::Avx512) GTEST_SKIP() << "the other test has used it";
  compare_with_careful_steps({.vectors = VectorIsa::Avx2, .engine = Engine::Jit}, 30);
}

}  // namespace
}  // namespace ptxemu::test
